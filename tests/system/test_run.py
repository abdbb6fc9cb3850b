import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from racecourse.budget.limits import this_machine
from racecourse.store import Store
from racecourse.store.results import Results
from tests.racing import assert_same_scores, customers, race
from tests.system.session import Resident
from tests.system.shell import BIN, HOUSES, NOBODY, SLOW, until
from tests.system.strangers import assert_closed, assert_hidden, is_private, listeners


def test_a_first_run_needs_no_setup_and_a_second_computes_nothing(alone):
    # Files like these are common beside Prefect users' data.
    for name in ("flows", "tasks", "random"):
        (alone.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    alone.env["http_proxy"] = NOBODY
    alone.env |= {"ALL_PROXY": NOBODY.replace("http:", "socks5:"), "no_proxy": "fd00::/8, [::1]"}
    alone.env["PREFECT_CLIENT_CUSTOM_HEADERS"] = '{"Authorization": "Bearer for-another-server"}'
    first = alone.run("run", "houses.csv", "--target", "Price", "--trials", 3)
    assert "town" in first.err()
    assert "24 fits computed" in first.out()
    assert "extra-trees" in Path(first.out().split("Report: ")[1].strip()).read_text()
    assert alone.processes() == []
    assert list((alone.folder / "tmp").iterdir()) == []
    second = json.loads(
        alone.call("run", "houses.csv", "--target=Price", "--trials=3", "--json").out()
    )
    assert (second["fits_computed"], second["fits_reused"], second["fits_failed"]) == (0, 24, 0)
    (verdict,) = second["verdicts"]
    assert " ".join(verdict) == "split metric leader error beats undecided caveats more_rows"
    assert f"{verdict['leader']} is off by" in second["verdict"][0]
    assert second["seconds"] > 0
    assert [run["outcome"] for run in alone.runs()] == ["done", "done"]
    assert "nothing changed" in alone.call("diff").out()
    written = Path(second["report"]).read_bytes()
    alone.call("report", "--out", "again.html")
    assert (alone.folder / "again.html").read_bytes() == written


def test_a_churn_table_needs_only_its_target_and_an_own_metric_needs_no_fit(
    resident, prefect_server
):
    customers(rows=300).to_csv(resident.folder / "churn.csv", index=False)
    (resident.folder / "costs.py").write_text(
        "def missed(y, said):\n    return (y > said).mean()\n"
    )
    first = resident.json("run", "churn.csv", "--target", "churn")
    (verdict,) = first["verdicts"]
    assert (verdict["leader"], verdict["metric"]) == ("logistic", "log-loss")
    assert "prior" in verdict["beats"]
    assert "ROC" in Path(first["report"]).read_text()
    forecast = verdict["more_rows"]
    assert first["curve_fits_computed"] == 5
    assert forecast["error_low"] < forecast["error"] <= verdict["error"]
    tasks = prefect_server.of(prefect_server.flow_run(first["run"]), "task_runs")
    assert any("logistic · 0.25 of kfold:5x3" in task["name"] for task in tasks)
    stored = resident.finish(
        resident.start("run", "churn.csv", "--target", "churn", PYTHONPROFILEIMPORTTIME="1")
    )
    assert "Twice the rows might" in stored.out()
    assert not re.search(r"\| +(prefect|dask|distributed)\b", stored.err())
    # With the race stored, the curve alone is a flow run.
    results = resident.folder / "racecourse-store" / "results"
    key = Results.open(Store.open(results.parent)).manifest.curves[0].cell.key
    for path in results.glob(f"*/{key}/*"):
        path.unlink()
    again = resident.json("run", "churn.csv", "--target", "churn")
    assert (again["fits_computed"], again["curve_fits_computed"]) == (0, 5)
    assert again["verdicts"][0]["more_rows"] == pytest.approx(forecast)
    second = resident.json("run", "churn.csv", "--target", "churn", "--metric", "costs:missed")
    assert (second["fits_computed"], second["fits_reused"]) == (0, first["fits_computed"])
    assert resident.scores().query("strategy == 'prior'")["missed"].max() == pytest.approx(
        0.3, abs=0.02
    )


def test_scores_are_the_same_on_one_worker_with_a_task_for_each_trial_on_any_terminal(
    shell, store, prefect_server
):
    one_core = str(min(os.sched_getaffinity(0)))
    shell.run(
        *("-c", one_core, BIN / "racecourse", *HOUSES),
        *("--strategies", "ols,zig-qest", "--trials", 6, "--task-per", "trial"),
        program=shutil.which("taskset"),
        PYTHONIOENCODING="ascii",
    )
    (run,) = shell.runs()
    assert_same_scores(shell.scores(), race(store).scores())
    flow_run = prefect_server.flow_run(run["run"])
    tasks = [task for task in prefect_server.of(flow_run, "task_runs") if "trial" in task["name"]]
    assert flow_run["state_type"] == "COMPLETED"
    assert [task["state_type"] for task in tasks] == ["COMPLETED"] * 12
    assert "houses · ols · random:0.75 · trial 5" in {task["name"] for task in tasks}


def test_the_same_command_finishes_a_run_that_was_interrupted_and_then_killed(
    alone, resident, unbroken
):
    command, stored = [*SLOW, "--store", resident.folder / "racecourse-store"], [0]
    for how, code in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
        enough, driver = alone.fits_begun() + 20, alone.start(*command)
        until(lambda enough=enough: alone.fits_begun() >= enough)
        os.killpg(driver.pid, how)
        alone.finish(driver, code)
        until(lambda: not alone.processes(), 30)
        assert list((alone.folder / "tmp").iterdir()) == []
        stored.append(resident.json("plan", *command[1:])["fits_stored"])
    assert 0 < stored[1] < stored[2] < 120
    resumed = resident.json(*command)
    assert (resumed["fits_computed"], resumed["fits_reused"]) == (120 - stored[2], stored[2])
    assert_same_scores(resident.scores(), unbroken)


def test_strategies_that_raise_or_crash_are_recorded_while_the_rest_finish(
    resident, prefect_server
):
    strategies = "models:Raises,models:Segfaults,ols"
    run = resident.json(*HOUSES, "--strategies", strategies, "--split", "kfold:7", code=1)
    scores = resident.scores().query("cohort == 'test'")
    failed = scores[scores["status"] == "error"].groupby("strategy")["trial"].agg(list).to_dict()
    assert failed == {"models:Raises": list(range(7)), "models:Segfaults": [4, 5, 6]}
    assert (run["fits_failed"], len(scores)) == (10, 21)
    page = Path(run["report"]).read_text()
    assert "out of &lt;b&gt;cheese" in page
    assert "killed its worker" in page
    flow_run = prefect_server.flow_run(run["run"])
    assert (flow_run["state_type"], flow_run["state"]["message"]) == ("FAILED", "10 fits failed.")
    states = {task["state_type"] for task in prefect_server.of(flow_run, "task_runs")}
    assert "FAILED" in states
    assert states <= {"FAILED", "CRASHED", "COMPLETED"}


def test_a_model_that_exits_with_0_fails_alone(resident):
    options = ["--strategies", "models:Exits,ols", "--trials", 1]
    said = resident.run(*HOUSES, *options, code=1).out()
    assert "2 fits computed, 0 reused. 1 fit failed." in said


def test_a_fit_past_its_budget_is_a_result_and_the_run_goes_on(resident):
    (resident.folder / "study.toml").write_text("""
        splits = ["holdout:0.8"]
        bound = false
        strategies = [{ name = "models:Slow", budgeted = true }, "ols"]
        budget = { time = "3s", memory = "1GB" }
        datasets = [{ path = "houses.csv", target = "price" }]
    """)
    (resident.folder / "gate").touch()
    first = resident.run("run", "study.toml", code=1)
    assert "machine-hours" in first.err()
    assert resident.scores().set_index("strategy")["status"].to_dict() == {
        "models:Slow": "timeout",
        "ols": "ok",
    }
    assert resident.json("plan", "study.toml")["fits_left"] == 0
    resident.run("export", "--fits", "--out", "fits.csv")
    (seconds,) = pd.read_csv(resident.folder / "fits.csv")["seconds"]
    assert seconds >= 3


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """A process that has run no race."""
    shell = Resident(tmp_path_factory.mktemp("newcomer")).furnished()
    yield shell
    shell.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["heuristic"], "Did you mean 'heuristics'?"),
        (["heuristics", "--strategies", "zigqest"], "Did you mean 'zig-qest'?"),
        (["heuristics", "--datasets", "mass_cat"], "Did you mean 'mass_cats'?"),
        (["heuristics", "--task-per", "trial"], "1,386,000 tasks"),
        (["house.csv", "--target", "price"], "houses.csv"),
        (["houses.csv", "--target", "prize"], "Did you mean 'price'?"),
        (["wrong.toml"], "Did you mean 'trials'?"),
    ],
)
def test_bad_input_gets_a_short_message_before_any_server_starts(newcomer, arguments, message):
    (newcomer.folder / "wrong.toml").write_text("trails = 3")
    assert message in newcomer.run("run", *arguments, code=2).err().splitlines()[-1]
    assert newcomer.session.run("answer = 'prefect' in sys.modules") is False
    assert newcomer.session.services() == {}
    assert not (newcomer.folder / "racecourse-store").exists()


def test_a_script_with_no_main_guard_races_its_own_class_twice(shell):
    (shell.folder / "script.py").write_text("""
import asyncio, pandas as pd, racecourse
from sklearn.dummy import DummyRegressor

class Guess(DummyRegressor):
    def predict(self, X):
        return super().predict(X) + 1

def race(trials):
    options = {"target": "price", "strategies": ["ols", Guess()], "bound": False}
    result = racecourse.run(pd.read_csv("houses.csv"), trials=trials, **options)
    print(result.manifest.fits_computed, len(result.scores), result.summary["strategy"].tolist())

async def as_in_a_notebook():
    race(3)

race(2)
asyncio.run(as_in_a_notebook())
""")
    printed = shell.run("script.py", program="python").out()
    assert printed == "4 8 ['ols', 'Guess']\n2 12 ['ols', 'Guess']\n"
    assert shell.processes() == []


def test_two_runs_share_one_store_at_once_and_let_no_stranger_in(alone, unbroken):
    home, gate = alone.folder / "new home", alone.folder / "gate"
    home.mkdir(mode=0o755)
    gate.touch()
    alone.env |= {"RACECOURSE_HOME": str(home), "GATE": str(gate)}
    drivers = [alone.start(*SLOW, "--json", PAUSE="0.02") for _ in range(2)]
    # Each has a Prefect server, a scheduler and a worker on each core.
    expected = ["dask"] * 2 * (1 + this_machine()[0]) + ["prefect"] * 2
    until(lambda: len(listeners(alone)) >= len(expected) and alone.fits_begun())
    assert sorted(assert_closed(alone)) == expected
    passwords = {path.read_text() for path in home.glob("prefect/logins/*/password")}
    assert len(passwords) == 2
    for password in passwords:
        assert_hidden(password, alone)
    folders = [home / "prefect", *home.glob("bookings/*"), *(alone.folder / "tmp").iterdir()]
    assert all(map(is_private, folders))
    gate.unlink()
    for driver in drivers:
        alone.finish(driver)
    for password in passwords:
        assert not any(password.encode() in content for content in alone.files())
    for run in alone.runs():
        assert_same_scores(alone.scores(run["run"]), unbroken)


def test_a_full_disk_stops_the_run_and_loses_nothing(resident, unbroken):
    disk = resident.folder / "racecourse-store"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=52k", "tmpfs", disk], check=False
    ).returncode:
        pytest.skip("Only root can mount a small disk.")
    try:
        stopped = resident.run(*SLOW, "--task-per", "trial", code=1)
        assert "No space left on device" in stopped.err()
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        assert resident.json(*SLOW)["fits_reused"] > 0
        assert_same_scores(resident.scores(), unbroken)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
