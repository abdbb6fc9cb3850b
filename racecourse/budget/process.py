"""Run one command under a supervisor: the caller's side of `supervisor.py`."""

import contextlib
import json
import os
import re
import secrets
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from racecourse.budget import supervisor
from racecourse.budget.limits import Limits
from racecourse.errors import InputError

#: Variables that hold credentials or lead to them, or to the run's own servers.
_PRIVATE = re.compile(
    r"^(AWS|AZURE|GOOGLE|GCS|FSSPEC|MINIO|PREFECT|DASK|SSH|PG)_|^RACECOURSE_STORE$"
    r"|SECRET|TOKEN(?!IZER)|PASSW|CREDENTIAL|(^|_)(API)?KEY(_|$)",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*@")
_THREAD_CAPS = ["OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR", "RAYON"]
#: How long a supervisor may take to kill a large tree and report, before it counts as lost.
_PATIENCE = 20.0


@dataclass(frozen=True)
class Ending:
    """Why a command ended, and what it had used by then."""

    ended: Literal["exit", "time", "memory", "host memory", "abandoned"]
    #: The exit code, or minus the signal that killed it.
    code: int | None
    seconds: float
    peak_memory: int
    log: str


@dataclass(frozen=True)
class Workspace:
    """A fit's own folder, and the supervisor that owns it."""

    folder: Path
    _supervisor: subprocess.Popen[bytes]

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        limits: Limits,
        cpus: Sequence[int],
        answer: str,
    ) -> Ending:
        """Run `command` in the folder. Once the file `answer` exists, it is stopped in time."""
        temporary = self.folder / "tmp"
        temporary.mkdir()
        caps = [f"{library}_NUM_THREADS" for library in _THREAD_CAPS]
        caps += ["VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT", "POLARS_MAX_THREADS"]
        order = {
            "command": list(command),
            "environment": {
                **environment,
                **dict.fromkeys(caps, str(limits.cores)),
                **dict.fromkeys(["TMPDIR", "TEMP", "TMP", "JOBLIB_TEMP_FOLDER"], str(temporary)),
                "PYTHONUNBUFFERED": "1",
                "PYTHONFAULTHANDLER": "1",
                "DO_NOT_TRACK": "1",
            },
            "seconds": limits.seconds,
            "memory": limits.memory,
            "cpus": list(cpus),
            "answer": answer,
        }
        started = time.monotonic()
        assert self._supervisor.stdin
        with contextlib.suppress(BrokenPipeError):
            self._supervisor.stdin.write(json.dumps(order).encode() + b"\n")
            self._supervisor.stdin.flush()
        if (line := self._reply(limits.seconds + _PATIENCE)).endswith(b"\n"):
            return Ending(**json.loads(line))
        return Ending("abandoned", None, time.monotonic() - started, 0, "")

    def _reply(self, seconds: float) -> bytes:
        assert self._supervisor.stdout
        deadline = time.monotonic() + seconds
        # select() cannot take the high descriptors of a busy worker.
        pipe = select.poll()
        pipe.register(self._supervisor.stdout, select.POLLIN)
        while time.monotonic() < deadline:
            if pipe.poll(1000):
                return self._supervisor.stdout.readline()
        return b""


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    """Yield a new folder to run a command in. No process or file of it outlasts the block."""
    if os.name != "posix":
        raise InputError("Budgeted fits need Linux or macOS. On Windows, run racecourse in WSL.")
    # Short, because tools make Unix sockets under it, whose paths have about 100 bytes.
    folder = Path(tempfile.gettempdir()).absolute() / f"racecourse-{secrets.token_hex(5)}"
    process = subprocess.Popen(
        [sys.executable, "-P", supervisor.__file__, str(folder), str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=public_environment(),
        start_new_session=True,
    )
    try:
        space = Workspace(folder, process)
        if not space._reply(60):
            raise OSError(f"Could not start a fit in {folder}. Is the disk full?")
        yield space
    finally:
        try:
            process.terminate()
            process.communicate(timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
        if folder.exists():  # the supervisor was killed, so its work falls to us
            while orphans := supervisor.processes_of(folder):
                for orphan in orphans:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        orphan.kill()
            supervisor.remove(folder)


def public_environment() -> dict[str, str]:
    """This process's environment variables, without credentials."""
    return {
        name: value
        for name, value in os.environ.items()
        if not _PRIVATE.search(name) and not _URL_WITH_PASSWORD.search(value)
    }
