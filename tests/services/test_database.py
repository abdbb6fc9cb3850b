import os
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from racecourse.services.database import database_file, prepared_database, remove_superseded
from tests.system.migrated import copy_migrated


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    return tmp_path


def change(file, statement):
    with closing(sqlite3.connect(file, autocommit=True)) as database:
        return database.execute(statement).fetchall()


def database_with(flow, file):
    copy_migrated(file)
    change(file, f"INSERT INTO flow (name) VALUES ('{flow}')")
    return file


def release(name):
    return database_file().with_name(f"{name}.db")


def flows():
    return [name for (name,) in change(prepared_database(), "SELECT name FROM flow ORDER BY 1")]


def test_a_new_release_starts_from_this_hosts_latest_older_database_even_while_it_is_open(home):
    database_with("0.1.0", home / "prefect.db")
    database_with("elsewhere", home / "databases" / "elsewhere" / "2.11.0.db")
    for name in ("2.9.0", "2.10.0", "99.0.0"):
        database_with(name, release(name))
    with closing(sqlite3.connect(release("2.10.0"), autocommit=True)) as live:
        live.executescript("PRAGMA journal_mode = WAL; INSERT INTO flow (name) VALUES ('logged')")
        assert flows() == ["2.10.0", "logged"]
        live.execute("INSERT INTO flow (name) VALUES ('later')")
    assert flows() == ["2.10.0", "logged"]
    assert database_file().parent.name == socket.gethostname()


def test_a_database_that_is_damaged_or_has_later_tables_is_passed_over_and_left_as_it_is(home):
    first = database_with("0.1.0", home / "prefect.db")
    later = database_with("later", release("2.1"))
    change(later, "UPDATE alembic_version SET version_num = '1a7e'")
    os.truncate(database_with("cut short", release("2.2")), 50_000)
    before = {file: file.read_bytes() for file in (first, release("2.1"), release("2.2"))}
    assert flows() == ["0.1.0"]
    assert before == {file: file.read_bytes() for file in before}


@pytest.mark.parametrize(
    ("copied", "written", "goes"), [(40, 50, True), (40, 35, False), (10, 50, False)]
)
def test_an_older_database_goes_a_month_after_its_copy_unless_used_since(
    home, copied, written, goes
):
    uncopied, old = (database_with(name, release(name)) for name in ("2.1", "2.2"))
    prepared_database()
    for file, days in [(uncopied, 90), (old, written), (f"{old}.copied", copied)]:
        os.utime(file, (time.time() - days * 86400,) * 2)
    assert remove_superseded(dry_run=True) == remove_superseded(dry_run=False) == [old] * goes
    assert (uncopied.exists(), old.exists()) == (True, not goes)
