"""Several runs in one Python process, which share its servers."""

import os
import shutil
import signal

import psutil
import pytest

from tests.racing import houses
from tests.system.session import Session
from tests.system.shell import HOUSES, MODELS, Prefect, Shell, until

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
    shell = Shell(tmp_path_factory.mktemp("session"))
    shell.env |= {"GATE": str(shell.folder / "gate"), "PAUSE": "0"}
    houses().to_csv(shell.folder / "houses.csv", index=False)
    (shell.folder / "models.py").write_text(MODELS)
    yield Session(shell)
    shell.close()


@pytest.fixture
def session(shared):
    """A process whose servers are up. It is to print nothing, and keep no worker."""
    assert shared.race() == 2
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


def test_a_nightly_flow_races_as_a_subflow_and_shows_stored_results_itself(session):
    before, prefect = session.services(), embedded(session)
    theirs = {"PREFECT_API_URL": prefect.url, "PREFECT_API_AUTH_STRING": ":".join(prefect.auth)}
    names = session.run(f"""
        from prefect.settings import temporary_settings
        from racecourse.flows.nightly import nightly
        from racecourse.services.prefect_api import flush
        from racecourse.services.quiet import hushed

        options = dict(target="price", strategies=["median"], trials=2, bound=False)
        answer = [os.urandom(8).hex(), os.urandom(8).hex()]
        with temporary_settings({theirs!r}), hushed():
            for name in answer:
                nightly.with_options(flow_run_name=name)(TABLE, os.path.abspath("nights"), options)
            flush()
    """)
    first, second = map(prefect.flow_run, names)

    def subflows(parent):
        return prefect.post(
            "flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [parent["id"]]}}
        )

    assert [race["state_type"] for race in subflows(first)] == ["COMPLETED"]
    assert subflows(second) == []
    assert {"leaderboard", "changes"} <= {shown["key"] for shown in prefect.of(second, "artifacts")}
    assert session.services() == before


def test_runs_follow_a_changed_home_or_api(session, prefect_server, tmp_path):
    first = session.services()["server"]
    session.run(f"os.environ['PREFECT_API_URL'] = {prefect_server.url!r}")
    run = session.run("answer = race('mean').run")
    assert prefect_server.flow_run(run)["state_type"] == "COMPLETED"
    session.run("del os.environ['PREFECT_API_URL']")
    session.run(f"os.environ['RACECOURSE_HOME'] = {str(tmp_path)!r}")
    run = session.run("answer = race('mean').run")
    assert not first.is_running()
    assert (tmp_path / "prefect" / "prefect.db").exists()
    assert embedded(session).flow_run(run)["state_type"] == "COMPLETED"
    assert prefect_server.flow_run(run) is None
    shutil.rmtree(tmp_path / "prefect")
    assert session.race() == 2


def test_forks_start_their_own_servers_and_keep_none_alive_after_a_kill(alone):
    session = Session(alone)
    assert session.race() == 2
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
    assert list((alone.folder / "tmp").iterdir()) == []


def test_a_stored_run_starts_nothing_unless_a_pruning_takes_its_results(alone):
    options = ["--strategies", "zig-qest,ols", "--trials", 2]
    alone.run(*HOUSES, *options)
    stored = alone.run(*HOUSES, *options, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in stored.err().splitlines()}
    assert "pandas" in imported
    assert imported.isdisjoint({"prefect", "dask", "distributed", "sklearn"})
    assert "0 fits computed, 4 reused" in stored.out()
    assert os.path.getsize(stored.out().split("Report: ")[1].strip())

    session = Session(alone)
    session.run("""
        from racecourse.flows.launch import launch
        from racecourse.progress.watcher import Watcher
        from racecourse.store import Store
        from racecourse.study.request import make_study
        from racecourse.plan.planner import make_plan

        options = dict(target="price", strategies=["zig-qest", "ols"], trials=2, bound=False)
        plan = make_plan(make_study(TABLE, options), Store.open(None), "")
    """)
    assert session.run("answer = plan.fits_stored") == 4
    shutil.rmtree(alone.folder / "racecourse-store" / "results")
    assert session.run("answer = launch(plan, None, Watcher()).manifest.fits_computed") == 4
