"""Race regression strategies across tabular datasets.

`run` races them, `error_bound` says how good any model could get, and `compare` tests anyone's
table of results. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from racecourse.api import Result, run
    from racecourse.bounds import error_bound
    from racecourse.errors import InputError, RunStopped
    from racecourse.report import compare
    from racecourse.study import Study

__all__ = ["InputError", "Result", "RunStopped", "Study", "compare", "error_bound", "run"]

_HOMES = {
    "InputError": "errors",
    "Result": "api",
    "RunStopped": "errors",
    "Study": "study",
    "compare": "report",
    "error_bound": "bounds",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
