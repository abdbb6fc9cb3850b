import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from racecourse.store import Store
from tests.racing import houses, race
from tests.system.migrated import used_home
from tests.system.shell import BIN, HOUSES, Prefect, answers, free_port, until
from tests.system.strangers import assert_closed, assert_hidden, printed_password

ROOT = Path(__file__).parents[2]
STUDY = """
features = "binary"
trials = 5
strategies = ["mean", "ols"]
datasets = [{ path = "data/*.csv", target = "price" }]
"""


def corrupted(table):
    """The same prices, with the features of other houses."""
    return houses(9).assign(price=table["price"])


@pytest.fixture
def wheel(tmp_path):
    """A folder with racecourse installed from a wheel, which is built from an sdist."""
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("racecourse", "flows", "tasks"):
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    uv, python = BIN / "uv", ["--python", BIN / "python", "--quiet"]
    subprocess.run([uv, "build", *python], cwd=source, check=True)
    (built,) = source.glob("dist/*.whl")
    subprocess.run(
        [uv, "pip", "install", *python, "--no-deps", "--target", site, built], check=True
    )
    shutil.rmtree(source)
    return site


def test_a_schedule_recomputes_only_a_file_with_corrupted_features_and_fails(alone, wheel):
    assert {path.name for path in wheel.iterdir() if path.is_dir() and "-" not in path.name} == {
        "bin",
        "racecourse",
    }
    (alone.folder / "data").mkdir()
    (alone.folder / "prices.toml").write_text(STUDY)
    for seed, name in enumerate(["north", "south"]):
        houses(seed).to_csv(alone.folder / "data" / f"{name}.csv", index=False)
    port = free_port()
    alone.env |= {"PYTHONPATH": str(wheel), "RACECOURSE_HOME": used_home(alone.folder / "home")}
    every_20_seconds = ["--cron", "* * * * * */20", "--timezone", "Asia/Tokyo"]
    server = alone.start(
        "schedule", "prices.toml", *every_20_seconds, "--port", port, "--fail-if-worse", "5%"
    )
    password = until(lambda: printed_password(server))
    prefect = Prefect(f"http://127.0.0.1:{port}/api", password)
    store = alone.folder / "racecourse-store"

    (deployment,) = prefect.post("deployments/filter")
    assert deployment["entrypoint"] == "racecourse.flows.nightly.nightly"
    assert deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    parameters = deployment["parameters"]
    assert (parameters["study"], parameters["store"]) == (
        str(alone.folder / "prices.toml"),
        str(store),
    )

    until(lambda: list(store.glob("runs/*/started.json")), 180)
    corrupted(houses(1)).to_csv(alone.folder / "data" / "south.csv", index=False)
    assert "prefect" in assert_closed(alone, with_ui=True)
    (artifact,) = until(
        lambda: prefect.post("artifacts/filter", artifacts={"key": {"any_": ["changes"]}}), 300
    )
    assert "south" in artifact["data"]
    assert "north" not in artifact["data"]
    failed = {"state": {"type": {"any_": ["FAILED"]}}}
    (worse,) = until(lambda: prefect.post("flow_runs/filter", flow_runs=failed))
    assert worse["state"]["message"].startswith("Worse by more than 5%. On south")
    assert_hidden(password, alone)

    (embedded,) = (p for p in alone.processes() if "racecourse.services.server" in p.cmdline())
    embedded.kill()
    until(lambda: "Starting it again." in server.out() and answers(f"{prefect.url}/health"), 180)
    assert prefect.flow_run(worse["name"])["state_type"] == "FAILED"
    os.killpg(server.pid, signal.SIGINT)
    server.wait(60)
    until(lambda: not alone.processes(), 30)

    first, second = alone.runs()[:2]
    assert [(run["computed"], run["reused"]) for run in (first, second)] == [(20, 0), (10, 10)]
    said = alone.call("diff", first["run"], second["run"], "--fail-if-worse=5%", code=3).out()
    assert "Data: the prepared rows or columns changed (south)." in said


def test_a_schedule_outlasts_an_outage_and_a_kill_and_its_runs_never_overlap(shell, prefect_server):
    far_hour, gate = (time.localtime().tm_hour + 12) % 24, shell.folder / "gate"
    table, store = shell.folder / "houses.csv", shell.folder / "racecourse-store"
    shell.env |= {
        "PREFECT_API_URL": prefect_server.url.replace("//", "//me:hunter2@"),
        "GATE": str(gate),
        "PAUSE": "0",
        # With no waiting and few retries, a short outage is as bad as a long one.
        "PREFECT_CLIENT_MAX_RETRIES": "2",
        "RACECOURSE_PREFECT_WAIT": "0",
    }
    # As 0.1.0 made it. A run under such a limit ends once it cannot renew its lease.
    flow = prefect_server.post("flows/", name="nightly")
    made = prefect_server.post("deployments/", name="slow", flow_id=flow["id"], concurrency_limit=1)
    deployment = f"deployments/{made['id']}"

    def serve():
        options = ["--strategies", "models:Slow,mean", "--trials", 2, "--fail-if-worse", "5%"]
        options += ["--name", "slow", "--cron", f"0 {far_hour} * * *"]
        server = shell.start("schedule", *HOUSES[1:], *options)
        until(lambda: "Prefect UI" in server.out())
        return server

    def fire():
        return prefect_server.post(f"{deployment}/create_flow_run")["name"]

    def held_night(data):
        data.to_csv(table, index=False)
        gate.touch()
        begun, name = shell.fits_begun(), fire()
        until(lambda: shell.fits_begun() > begun, 180)
        return name

    def state(name):
        return prefect_server.flow_run(name)["state_type"]

    race(Store.open(store), table, strategies=["ols", "mean"], trials=2)
    server = serve()
    assert not httpx.get(f"{prefect_server.url}/{deployment}").json()["global_concurrency_limit"]
    first, second = held_night(corrupted(houses())), fire()
    until(lambda: state(second) == "CANCELLED")

    prefect_server.kill()
    try:
        gate.unlink()
        until(lambda: "does not answer. The schedule waits for it." in server.out())
        until(lambda: list(store.glob("runs/*/changes.md")), 180)
    finally:
        prefect_server.start()
    until(lambda: state(first) != "RUNNING")
    night = prefect_server.flow_run(first)
    assert (state(first), night["state"]["message"][:22]) == ("FAILED", "Worse by more than 5%.")
    assert {"leaderboard", "changes"} <= {a["key"] for a in prefect_server.of(night, "artifacts")}
    assert state(shell.runs()[-1]["run"]) == "COMPLETED"

    third = held_night(houses(1))
    server.kill()
    until(lambda: not shell.processes(), 30)
    again, fourth = serve(), held_night(houses(2))
    os.killpg(again.pid, signal.SIGINT)
    again.wait(60)
    assert [state(third), state(fourth)] == ["CRASHED", "CRASHED"]
    assert "hunter2" not in server.out() + server.err() + again.out() + again.err()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--cron", "at night", "no cron schedule"),
        ("--timezone", "Europe/Zuric", "Did you mean 'Europe/Zurich'?"),
    ],
)
def test_a_wrong_schedule_is_refused(alone, option, value, message):
    assert (
        message
        in alone.call("schedule", "houses.csv", "--target", "price", option, value, code=2).err()
    )
