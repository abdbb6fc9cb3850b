"""Writing a finished run's report: beside the run in the store, or where the user asks."""

from dataclasses import dataclass
from pathlib import Path

from racecourse import report
from racecourse.errors import InputError, RunStopped
from racecourse.manifest import Manifest
from racecourse.results import Results
from racecourse.store import Store

_PAGE = "report.html"


@dataclass(frozen=True)
class Published:
    manifest: Manifest
    analysis: "report.Analysis"
    #: The page's path or URL.
    report: str


def publish(results: Results, out: Path | None = None) -> Published:
    """Write the page, tables and figures; or, if `out` ends in .html, only the page."""
    analysis = report.analyse(results)
    files, page = report.render(analysis), _PAGE
    if out is None:
        folder = Store(results.store.location(f"runs/{results.manifest.id}"))
    elif out.suffix.lower() == ".html":
        folder, files, page = Store(str(out.parent.resolve())), {out.name: files[_PAGE]}, out.name
    else:
        folder = Store(str(out.resolve()))
    try:
        for name, content in files.items():
            folder.write(name, content)
    except RunStopped as error:
        if out is None:
            raise
        raise InputError(f"Cannot write {out}:{str(error).rpartition(':')[2]}") from None
    return Published(results.manifest, analysis, folder.location(page))
