"""The embedded Prefect servers' SQLite file: one for each host and release of Prefect.

Hosts may share a home folder, and SQLite's locks do not reach from one to another. Prefect
migrates a database forward only, so an environment with an older release could not open it.
"""

import os
import re
import shutil
import socket
import sqlite3
import time
from contextlib import closing, suppress
from datetime import timedelta
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from racecourse.support.home import make_private, prefect_home

#: The ends of the names of a database's two files with content: itself and its write-ahead log.
_PARTS = ("", "-wal")
#: How often to copy a database that is written to meanwhile.
_TRIES = 20
#: A database that has been copied, and not used for this long since, is taken for superseded.
_UNUSED = timedelta(days=30)


def database_file() -> Path:
    return prefect_home() / "databases" / socket.gethostname() / f"{metadata.version('prefect')}.db"


def prepared_database() -> Path:
    """This release's file. A new one starts as a copy of the latest before it, if there is one."""
    file = database_file()
    if not file.exists():
        make_private(file.parent)
        with FileLock(file.parent / "lock"):
            # The second is where racecourse 0.1.0 kept the history of all hosts and releases.
            for source in (*_older(file), prefect_home() / "prefect.db"):
                if not file.exists() and source.exists():
                    _inherit(source, file)
    return file


def remove_superseded(dry_run: bool) -> list[Path]:
    """Remove this host's unused databases of older releases, whose runs a later one has taken."""
    superseded = []
    for file in _older(database_file()):
        with suppress(FileNotFoundError):
            copied = _mark(file).stat().st_mtime_ns
            is_unused = all(written <= copied for written, _ in _stamps(file))
            if is_unused and time.time() - copied / 1e9 > _UNUSED.total_seconds():
                superseded.append(file)
    if not dry_run:
        for file in superseded:
            for part in list(file.parent.glob(f"{file.name}*")):
                part.unlink(missing_ok=True)
    return superseded


def _older(file: Path) -> list[Path]:
    """The files of older releases beside `file`, the latest first."""

    def release(path: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", path.stem)]

    older = (path for path in file.parent.glob("*.db") if release(path) < release(file))
    return sorted(older, key=release, reverse=True)


def _mark(file: Path) -> Path:
    """An empty file, whose time is that at which `file` was copied."""
    return Path(f"{file}.copied")


def _stamps(file: Path) -> list[tuple[int, int]]:
    stamps = []
    for part in _PARTS:
        with suppress(FileNotFoundError):
            status = os.stat(f"{file}{part}")
            stamps.append((status.st_mtime_ns, status.st_size))
    return stamps


def _inherit(source: Path, file: Path) -> None:
    """Make `file` a copy of `source`, unless that is damaged or has a later release's tables."""
    with TemporaryDirectory(dir=file.parent) as folder:
        copy = Path(folder, file.name)
        if _copy_at_rest(source, copy) and _is_usable(copy):
            copy.chmod(0o600)
            copy.rename(file)
            if source.parent == file.parent:
                _mark(source).touch()


def _copy_at_rest(source: Path, copy: Path) -> bool:
    """Copy the bytes. Opening them with SQLite could damage what another host has open."""
    for _ in range(_TRIES):
        before = _stamps(source)
        for part in _PARTS:
            Path(f"{copy}{part}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source}{part}", f"{copy}{part}")
        if _stamps(source) == before:
            return True
        time.sleep(0.1)
    return False


def _is_usable(copy: Path) -> bool:
    """Whether the copy is whole, and this release can migrate it. Closing it folds its log in."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
        revisions = database.execute("SELECT version_num FROM alembic_version").fetchall()
        is_whole = database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        return is_whole and len(revisions) == 1 and _is_known(revisions[0][0])
    return False


def _is_known(revision: str) -> bool:
    """Prefect names each migration's file after its revision."""
    scripts = "prefect/server/database/_migrations/versions/sqlite"
    folder = Path(str(metadata.distribution("prefect").locate_file(scripts)))
    return any(revision in script.stem.split("_") for script in folder.glob("*.py"))
