"""Several runs in one Python process, which share its servers."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.system.migrated import database_in, used_home
from tests.system.session import Session
from tests.system.shell import HOUSES, Prefect, Shell, until

#: Its error tells which `SHIFT`, `$SHIFT` and `shift.txt` its worker saw.
SHIFTED = """
import os, numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

SHIFT = {}

class Shifted(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        import helper
        shift = SHIFT + helper.SHIFT + int(os.environ.get("SHIFT", 0))
        self.value_ = 10_000 * (shift + int(open("shift.txt").read()))
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)
"""
SHIFT = "answer = round(float(race('shifted:Shifted').scores['mae'].mean()) / 10_000)"
#: Its first fit changes its process for good.
SPOILS = """
from sklearn.linear_model import Ridge

class Spoils(Ridge):
    def fit(self, X, y):
        import sklearn.linear_model
        sklearn.linear_model.Ridge.predict = None
        return self
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    used_home(os.environ["RACECOURSE_HOME"])
    shell = Shell(tmp_path_factory.mktemp("session")).furnished()
    shell.env |= {"GATE": str(shell.folder / "gate"), "PAUSE": "0"}
    session = Session(shell)
    assert session.race() == 2
    yield session
    shell.close()


@pytest.fixture
def session(shared):
    """A process whose servers are up. It is to print nothing, and keep no worker."""
    yield shared
    assert shared.process.out() + shared.process.err() == ""
    assert len(shared.shell.processes()) == 1 + len(shared.services())


def embedded(session):
    """The API of the session's own server."""
    server = session.services()["server"]
    (port,) = {c.laddr.port for c in server.net_connections() if c.status == "LISTEN"}
    home = server.environ()["PREFECT_HOME"]
    (file,) = (f"{home}/logins/{n}" for n in os.listdir(f"{home}/logins") if n.endswith(f"-{port}"))
    with open(f"{file}/password") as password:
        return Prefect(f"http://127.0.0.1:{port}/api", password.read())


def hold_a_race(session, code="race('models:Slow')"):
    """Start a race whose fits wait, and return the file that they wait on."""
    (gate := session.shell.folder / "gate").touch()
    begun = session.shell.fits_begun()
    session.send(code)
    until(lambda: session.shell.fits_begun() > begun)
    return gate


def test_a_second_run_is_a_flow_run_on_the_same_servers(session):
    before = session.services()
    run = session.run("answer = race('ols', 'cart', bound=True).run")
    assert set(before) == {"server", "fork_server"}
    assert session.services() == before
    prefect = embedded(session)
    flow_run = prefect.flow_run(run)
    assert flow_run["state_type"] == "COMPLETED"
    assert {task["state_type"] for task in prefect.of(flow_run, "task_runs")} == {"COMPLETED"}
    assert "Stored" in until(lambda: prefect.logs(flow_run))


def test_workers_see_edited_code_and_changed_variables_and_folders(session):
    def write(folder, model, helper, file):
        folder.mkdir(exist_ok=True)
        (folder / "shifted.py").write_text(SHIFTED.format(model))
        (folder / "helper.py").write_text(f"SHIFT = {helper}")
        (folder / "shift.txt").write_text(str(file))

    here, server = session.shell.folder, session.services()["server"]
    write(here, 1, 10, 100)
    assert session.run(SHIFT) == 111
    write(here, 2, 20, 200)
    assert session.run(SHIFT) == 222
    assert session.run(f"os.environ['SHIFT'] = '1000'; {SHIFT}") == 1222
    write(here / "other", 3, 30, 300)
    assert (
        session.run(f"del os.environ['SHIFT']; os.chdir('other'); {SHIFT}; os.chdir('..')") == 333
    )
    assert session.run(SHIFT) == 222
    assert session.services()["server"] == server


def test_what_a_fit_does_to_its_worker_reaches_no_later_run(session):
    (session.shell.folder / "spoils.py").write_text(SPOILS)
    assert session.race("'spoils:Spoils', trials=8, task_per='trial'") == 0
    assert session.race("'sklearn.linear_model:Ridge', trials=8, task_per='trial'") == 8


def test_an_interrupted_run_leaves_no_work_behind(session):
    before, gate = session.services(), hold_a_race(session)
    os.killpg(session.process.pid, signal.SIGINT)
    assert session.answer() == "KeyboardInterrupt: "
    assert len(session.shell.processes()) == 3
    assert session.race() == 2
    assert session.services() == before
    gate.unlink()


def test_a_cluster_that_dies_stops_only_its_own_run(session):
    gate = hold_a_race(session)
    (cluster,) = session.services()["fork_server"].children()
    cluster.kill()
    assert session.answer().startswith("RunStopped")
    gate.unlink()
    assert session.race() == 2


def test_servers_that_died_between_runs_are_started_again(session):
    dead = session.services()
    for process in dead.values():
        process.kill()
    until(lambda: all(process.status() == psutil.STATUS_ZOMBIE for process in dead.values()))
    assert session.race() == 2
    assert set(session.services()) == set(dead)


def test_a_run_in_one_thread_does_not_wait_for_another_threads(session):
    before = session.services()
    gate = hold_a_race(
        session,
        """
        from concurrent.futures import ThreadPoolExecutor
        held = ThreadPoolExecutor().submit(race, 'models:Slow', trials=1)
        """,
    )
    session.answer()
    if len(os.sched_getaffinity(0)) > 1:  # The held fit has booked a core.
        assert session.race("'ols'") == 2
    gate.unlink()
    assert session.run("answer = held.result().manifest.outcome") == "done"
    assert session.services() == before


def run_nights(session, store, *fields):
    """Run the nightly flow with each list of strategies, and return the flow runs' names."""
    prefect = embedded(session)
    theirs = {"PREFECT_API_URL": prefect.url, "PREFECT_API_AUTH_STRING": ":".join(prefect.auth)}
    return session.run(f"""
        from prefect.settings import temporary_settings
        from racecourse.flows.nightly import nightly
        from racecourse.services.prefect_api import flush
        from racecourse.services.quiet import hushed

        answer = []
        with temporary_settings({theirs!r}), hushed():
            for strategies in {fields!r}:
                options = dict(target="price", strategies=strategies, trials=2, bound=False)
                answer.append(os.urandom(8).hex())
                night = nightly.with_options(flow_run_name=answer[-1])
                night(TABLE, {store!r}, options, return_state=True)
            flush()
    """)


def test_a_nightly_flow_races_as_a_subflow_and_shows_stored_results_itself(session):
    before, prefect = session.services(), embedded(session)
    names = run_nights(session, str(session.shell.folder / "nights"), ["median"], ["median"])
    first, second = map(prefect.flow_run, names)

    def subflows(parent):
        return prefect.post(
            "flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [parent["id"]]}}
        )

    assert [race["state_type"] for race in subflows(first)] == ["COMPLETED"]
    assert subflows(second) == []
    assert {"leaderboard", "changes"} <= {shown["key"] for shown in prefect.of(second, "artifacts")}
    assert session.services() == before


def test_pruning_takes_a_stores_old_runs_out_of_a_live_servers_history(session):
    prefect, store = embedded(session), str(session.shell.folder / "pruned")
    database = database_in(session.shell.env["RACECOURSE_HOME"])
    others = session.run("answer = race('mean').run")
    session.run(f"old = race('mean', store={store!r}).run")
    # The first is refused, and the third has nothing to compute.
    nights = run_nights(session, store, ["no such"], ["median"], ["median"], ["ols"])
    *gone, kept = [session.run("answer = old"), *nights]
    ids = [prefect.flow_run(name)["id"] for name in gone]
    until(lambda: prefect.logs(prefect.flow_run(kept)))

    def prune(*options):
        return session.shell.call("prune", "--keep", 1, "--store", store, *options).out()

    def on_disk():
        return b"".join(part.read_bytes() for part in database.parent.glob(f"{database.name}*"))

    # Three nights, and two races with their reports.
    assert "Would remove 7 flow runs" in prune("--dry-run")
    assert all(map(prefect.flow_run, gone))
    size = len(on_disk())
    assert "Removed 7 flow runs" in prune()
    assert "flow run" not in prune()
    assert len(on_disk()) < size
    assert not any(flow_run.encode() in on_disk() for flow_run in ids)
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
    for name in (others, kept):
        assert prefect.logs(prefect.flow_run(name))
        assert prefect.of(prefect.flow_run(name), "artifacts")
    assert prefect.flow_run(session.run("answer = race('mean').run"))["state_type"] == "COMPLETED"


def test_runs_follow_a_changed_api_or_home_and_keep_an_earlier_releases_history(
    session, prefect_server, tmp_path
):
    first, earlier = session.services()["server"], session.run("answer = race('mean').run")
    # As 0.1.0 left its home: the latest runs are only in the write-ahead log.
    (tmp_path / "prefect").mkdir()
    for part in ("", "-wal"):
        source = f"{database_in(session.shell.env['RACECOURSE_HOME'])}{part}"
        shutil.copy(source, tmp_path / "prefect" / f"prefect.db{part}")
    session.run(f"os.environ['PREFECT_API_URL'] = {prefect_server.url!r}")
    run = session.run("answer = race('mean').run")
    assert prefect_server.flow_run(run)["state_type"] == "COMPLETED"
    session.run("del os.environ['PREFECT_API_URL']")
    session.run(f"os.environ['RACECOURSE_HOME'] = {str(tmp_path)!r}")
    run = session.run("answer = race('mean').run")
    assert not first.is_running()
    assert database_in(tmp_path).exists()
    assert embedded(session).flow_run(earlier)["state_type"] == "COMPLETED"
    assert embedded(session).flow_run(run)["state_type"] == "COMPLETED"
    assert prefect_server.flow_run(run) is None
    shutil.rmtree(tmp_path / "prefect")
    used_home(tmp_path)
    assert session.race() == 2


def test_a_stored_run_starts_nothing_unless_a_pruning_takes_its_results(session):
    alone, options = session.shell, ["--strategies", "zig-qest,ols", "--trials", 2, "--seed", 999]
    assert session.race("'zig-qest', 'ols', seed=999") == 4
    stored = alone.run(*HOUSES, *options, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in stored.err().splitlines()}
    assert "pandas" in imported
    assert imported.isdisjoint({"prefect", "dask", "distributed", "sklearn"})
    assert "0 fits computed, 4 reused" in stored.out()
    assert os.path.getsize(stored.out().split("Report: ")[1].strip())

    session.run("""
        from racecourse.flows.launch import launch
        from racecourse.progress.watcher import Watcher
        from racecourse.store import Store
        from racecourse.study.request import make_study
        from racecourse.plan.planner import make_plan

        options = dict(target="price", strategies=["zig-qest", "ols"], trials=2, bound=False)
        plan = make_plan(make_study(TABLE, options | {"seed": 999}), Store.open(None), "")
    """)
    assert session.run("answer = plan.fits_stored") == 4
    shutil.rmtree(alone.folder / "racecourse-store" / "results")
    assert session.run("answer = launch(plan, None, Watcher()).manifest.fits_computed") == 4


def test_forks_start_their_own_servers_and_keep_none_alive_after_a_kill(shared):
    """The last test, since it ends the process."""
    session, alone = shared, shared.shell
    left_by_other_tests = set((alone.folder / "tmp").iterdir())
    before = session.services()
    code = session.run("""
        if not (fork := os.fork()):
            sys.exit(40 + race('median').manifest.fits_computed)
        answer = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    """)
    assert (code, session.process.err()) == (42, "")
    assert session.race() == 2
    assert session.services() == before
    sleeper = session.run("answer = os.fork() or time.sleep(600)")
    session.process.kill()
    until(lambda: alone.processes() == [psutil.Process(sleeper)], 30)
    assert set((alone.folder / "tmp").iterdir()) <= left_by_other_tests
