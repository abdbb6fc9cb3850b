"""A locked environment for each tool that cannot share ours, built on first use."""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock, Timeout
from uv import find_uv_bin

from racecourse.errors import InputError
from racecourse.support.home import cache_dir

Progress = Callable[[str], None]


class BuildError(InputError):
    """An environment could not be built here: no network, say, or a full disk."""


@dataclass(frozen=True)
class Environment:
    """A Python version and a lock file, for a tool that cannot share racecourse's environment."""

    name: str
    python: str
    #: Code that imports the tool and contacts nobody.
    check: str
    #: The folder of its lock file.
    locks: Path

    @property
    def lock(self) -> Path:
        return self.locks / f"{self.name}.txt"

    def digest(self) -> str:
        """A hash of the lock, less its comments and empty lines."""
        text = re.sub(r"(?m)(^|\s)#.*", "", self.lock.read_text(encoding="utf-8"))
        pins = "".join(f"{line.rstrip()}\n" for line in text.splitlines() if line.strip())
        return hashlib.sha256(pins.encode()).hexdigest()[:16]


def ensure(environment: Environment | None, progress: Progress = lambda line: None) -> Path:
    """Return the interpreter of an environment, or this one if there is none."""
    return Path(sys.executable) if environment is None else interpreter(environment, progress)


def versions(python: Path, libraries: Iterable[str]) -> dict[str, str]:
    """The versions of Python and of these libraries, as installed for `python`."""
    found, path = {"python": platform.python_version()}, sys.path
    if python != Path(sys.executable):
        folder = python.parent.parent
        path = [str(site) for site in folder.glob("lib/*/site-packages")]
        found["python"] = re.findall(r"version_info = (.+)", (folder / "pyvenv.cfg").read_text())[0]
    for name in libraries:
        if installed := next(iter(distributions(name=name, path=path)), None):
            found[name] = installed.version
    return found


def interpreter(environment: Environment, progress: Progress) -> Path:
    """Return an environment's interpreter, building it if need be."""

    def say(line: str) -> None:
        progress(f"{environment.name}: {line}")

    def install(folder: Path) -> Path:
        python = folder / "bin/python"
        uv = find_uv_bin()
        base = _base_python(environment.python, say)
        say("building its environment, which is done once")
        _run([uv, "venv", "--quiet", "--no-project", "--python", base, folder], folder, say)
        # Lock files are complete, and some leave out a GPU library on purpose.
        options = ["--python", str(python), "--require-hashes", "--no-deps"]
        _run([uv, "pip", "install", *options, "-r", environment.lock], folder, say)
        # Besides proving the install, this compiles the bytecode, which no fit should pay for.
        say("checking that it imports")
        _run([python, "-I", "-W", "ignore", "-c", environment.check], folder, say)
        say("ready")
        return python

    return _build_once(f"{environment.name}-{environment.digest()}", install, say)


def _build_once(name: str, build: Callable[[Path], Path], say: Progress) -> Path:
    """Return the interpreter that `build` makes in a folder, calling it only if none did before.

    Each attempt has a folder of its own, which the file `ready` names once it is complete. So a
    killed attempt, or an installer that outlives it, cannot spoil the next one.
    """
    home = cache_dir() / "environments" / f"{name}-{sys.platform}-{platform.machine()}"
    ready = home / "ready"

    def built() -> Path | None:
        python = home / ready.read_text(encoding="utf-8") if ready.exists() else home
        return python if python.is_file() else None

    if python := built():
        return python
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("waiting for another process that is building it")
        lock.acquire()
    try:
        if python := built():
            return python
        for attempt in home.glob("build-*"):
            shutil.rmtree(attempt, ignore_errors=True)
        python = build(Path(tempfile.mkdtemp(prefix="build-", dir=home)))
        draft = home / "draft"
        draft.write_text(str(python.relative_to(home)), encoding="utf-8")
        draft.replace(ready)
        return python
    finally:
        lock.release()


def _base_python(version: str, say: Progress) -> Path:
    """This interpreter if it has that version, else conda-forge's."""
    if platform.python_version().startswith(f"{version}."):
        return Path(sys.executable)

    def fetch(folder: Path) -> Path:
        from racecourse.budget import conda

        say(f"fetching Python {version} from conda-forge")
        conda.install(f"python {version}.*", folder)
        return folder / "bin/python"

    return _build_once(f"python-{version}", fetch, say)


def _run(command: list[str | Path], folder: Path, say: Progress) -> None:
    """Run one step of a build, and pass on what it prints, but for its list of packages."""
    lines = []
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as step:
        for line in map(str.strip, step.stdout or ()):
            if line and not line.startswith(("+", "Using Python")):
                lines.append(line)
                say(line)
    if step.returncode:
        raise BuildError(
            f"Could not build {folder.parent}: {' '.join(lines[-6:])[-600:]}\n"
            "Check the network and the free disk space, then try again."
        )
