"""The lower bound on any model's error, after Anderson and Bjarnadóttir."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from racecourse.bounds.api import ErrorBound, error_bound

__all__ = ["ErrorBound", "error_bound"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from racecourse.bounds import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
