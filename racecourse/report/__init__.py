"""The analysis of a run, and the page, tables and figures made from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from racecourse.report.analysis import Analysis
    from racecourse.report.files import notebook_html, render
    from racecourse.report.outside import Compared, compare
    from racecourse.report.run import analyse

__all__ = ["Analysis", "Compared", "analyse", "compare", "notebook_html", "render"]

_HOMES = {
    "Analysis": "analysis",
    "Compared": "outside",
    "analyse": "run",
    "compare": "outside",
    "notebook_html": "files",
    "render": "files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
