"""Writing a report where the user asks, in place of an earlier one and beside their own files."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from racecourse.errors import InputError

PAGE = "report.html"
#: The digest of each file that the last report wrote, by its path in the folder.
_RECORD = ".racecourse-report.json"
#: What tells a report's page from any other.
_PAGE_MARK = b'<section id="verdict"'


def write_page(files: Mapping[str, bytes], path: Path) -> Path:
    """Write only the page, and give its absolute path."""
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[PAGE])
    return path.resolve()


def write_folder(files: Mapping[str, bytes], folder: Path) -> Path:
    """Write a report's files, and give the page's absolute path.

    The last report's other files are removed, unless they have been edited since.
    """
    with _writing(folder):
        earlier = _read_record(folder)
        _refuse_to_overwrite([folder / name for name in files if name not in earlier], folder)
        for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
            digest = earlier.get(path.relative_to(folder).as_posix())
            if digest and digest == sha256(path.read_bytes()).hexdigest():
                path.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        # The record goes first, so that the next report can clear up after one that is cut short.
        record = {name: sha256(content).hexdigest() for name, content in files.items()}
        (folder / _RECORD).write_text(json.dumps(record, indent=1))
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
    return (folder / PAGE).resolve()


def _read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return {}


def _refuse_to_overwrite(unrecorded: list[Path], folder: Path) -> None:
    taken, page = [path for path in unrecorded if path.exists()], folder / PAGE
    # A report that has no record, such as one copied from a store, is known by its page.
    if taken and not (page in taken and _PAGE_MARK in page.read_bytes()):
        raise InputError(
            f"The report would overwrite {taken[0]}, which is not from the last report there. "
            "Move that file, or name another folder with --out."
        )


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
