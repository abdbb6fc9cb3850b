"""Writing a finished run's report: beside the run in the store, or where the user asks."""

from dataclasses import dataclass
from pathlib import Path

from racecourse import report
from racecourse.report.folder import PAGE, write_folder, write_page
from racecourse.store import Store
from racecourse.store.manifest import Manifest
from racecourse.store.results import Results


@dataclass(frozen=True)
class Published:
    manifest: Manifest
    analysis: report.Analysis
    #: The page's path or URL.
    report: str


def stored(results: Results) -> Published:
    """A run's analysis, with the page that the store has. It is written only if it is missing."""
    page = f"runs/{results.manifest.id}/{PAGE}"
    if not results.store.exists(page):
        return publish(results)
    return Published(results.manifest, report.analyse(results), results.store.location(page))


def publish(results: Results, out: Path | None = None) -> Published:
    """Write the page, tables and figures; or, if `out` ends in .html, only the page."""
    analysis = report.analyse(results)
    files = report.render(analysis)
    if out is None:
        folder = Store(results.store.location(f"runs/{results.manifest.id}"))
        for name, content in files.items():
            folder.write(name, content)
        page = folder.location(PAGE)
    elif out.suffix.lower() == ".html":
        page = str(write_page(files, out))
    else:
        page = str(write_folder(files, out))
    return Published(results.manifest, analysis, page)
