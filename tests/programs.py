"""Real servers and tools for the tests, from conda-forge, with no conda on the machine."""

from pathlib import Path

from filelock import FileLock

from racecourse.budget import conda
from racecourse.support.home import cache_dir


def conda_program(package, executable):
    """The path of `executable`, from a package that is installed once and then cached."""
    prefix = cache_dir() / "test-programs" / package
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "lock"):
        if not (prefix / "ready").exists():
            conda.install(package, prefix)
            (prefix / "ready").touch()
    return Path(prefix, "bin", executable)
