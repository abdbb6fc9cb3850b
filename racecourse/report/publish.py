"""Writing a finished run's report: beside the run in the store, or where the user asks."""

from collections.abc import Mapping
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
    analysis = report.analyse(results)
    page = write_report(report.render(analysis), results, out)
    return Published(results.manifest, analysis, page)


def write_report(
    files: Mapping[str, bytes], results: Results, out: Path | None, subfolder: str = ""
) -> str:
    """Write the page, tables and figures; or, if `out` ends in .html, only the page.

    With no `out`, they go into the run's folder in the store, or into a `subfolder` of it.
    """
    if out is not None:
        return str((write_page if out.suffix.lower() == ".html" else write_folder)(files, out))
    folder = Store(results.store.location(f"runs/{results.manifest.id}/{subfolder}".rstrip("/")))
    for name, content in files.items():
        folder.write(name, content)
    return folder.location(PAGE)
