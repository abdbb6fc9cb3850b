"""The libraries that a machine may lack, and how to get each."""

import ctypes
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Library:
    module: str
    #: Its name on PyPI.
    distribution: str
    #: The first Python for which it has no build, if there is one yet.
    lacks_python: tuple[int, int] | None = None
    #: Its compiled part, if that needs an OpenMP library which it does not bring along.
    compiled: str | None = None

    def lack(self) -> str | None:
        """Why it cannot be used here, with the remedy. This imports nothing."""
        if (spec := find_spec(self.module)) is None:
            if self.lacks_python and sys.version_info >= self.lacks_python:
                major, minor = self.lacks_python
                return (
                    f"{self.module} is not installed, and may have no build for Python "
                    f"{major}.{minor} yet. Under Python {major}.{minor - 1}, run: {self._command}"
                )
            return f"{self.module} is not installed. Run: {self._command}"
        files = Path(str(spec.origin)).parent.glob(self.compiled) if self.compiled else ()
        if all(map(_loads, files)):
            return None
        command = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
        return f"{self.module} needs the system's OpenMP library. Run: {command}"

    def installed(self) -> str:
        """The distribution that provides it here, which may be its plain build."""
        names = (self.distribution, self.module)
        return next(name for name in names if any(distributions(name=name)))

    @property
    def _command(self) -> str:
        return f"pip install {self.distribution} (or in a clone, make extras)"


@cache
def _loads(file: Path) -> bool:
    try:
        ctypes.CDLL(file)
    except OSError:
        return False
    return True


LIGHTGBM = Library("lightgbm", "lightgbm", compiled="lib/lib_lightgbm.*")
XGBOOST = Library("xgboost", "xgboost" if sys.platform == "darwin" else "xgboost-cpu")
CATBOOST = Library("catboost", "catboost", lacks_python=(3, 15))
