import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.racing import houses
from tests.system.shell import BIN, SLOW, Prefect, free_port, until
from tests.system.strangers import assert_closed, assert_hidden, printed_password

ROOT = Path(__file__).parents[2]
STUDY = """
features = "binary"
trials = 5
strategies = ["mean", "median"]
datasets = [{ path = "data/*.csv", target = "price" }]
"""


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


def test_a_schedule_fires_twice_and_recomputes_only_the_file_that_changed(alone, wheel):
    assert {path.name for path in wheel.iterdir() if path.is_dir() and "-" not in path.name} == {
        "bin",
        "racecourse",
    }
    (alone.folder / "data").mkdir()
    (alone.folder / "prices.toml").write_text(STUDY)
    for seed, name in enumerate(["north", "south"]):
        houses(seed).to_csv(alone.folder / "data" / f"{name}.csv", index=False)
    port = free_port()
    alone.env |= {"PYTHONPATH": str(wheel), "RACECOURSE_HOME": str(alone.folder / "home")}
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
    assert deployment["global_concurrency_limit"]["limit"] == 1
    parameters = deployment["parameters"]
    assert (parameters["study"], parameters["store"]) == (
        str(alone.folder / "prices.toml"),
        str(store),
    )

    until(lambda: list(store.glob("runs/*/started.json")), 180)
    houses(9).eval("price = 2 * price").to_csv(alone.folder / "data" / "south.csv", index=False)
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
    os.killpg(server.pid, signal.SIGINT)
    server.wait(60)
    until(lambda: not alone.processes(), 30)

    first, second = alone.json("runs")["runs"][:2]
    assert [(run["computed"], run["reused"]) for run in (first, second)] == [(20, 0), (10, 10)]
    said = alone.run("diff", first["run"], second["run"], "--fail-if-worse=5%", code=3).out()
    assert "Data: the prepared rows or columns changed (south)." in said


def test_runs_never_overlap_and_a_killed_schedule_blocks_no_later_run(shell, prefect_server):
    far_hour = (time.localtime().tm_hour + 12) % 24

    shell.env["PREFECT_API_URL"] = prefect_server.url.replace("//", "//me:hunter2@")

    def serve():
        options = ["--trials", 5000, "--name", "slow", "--cron", f"0 {far_hour} * * *"]
        server = shell.start("schedule", *SLOW[1:], *options)
        until(lambda: "Prefect UI" in server.out())
        return server

    def fire():
        (deployment,) = prefect_server.post(
            "deployments/filter", deployments={"name": {"any_": ["slow"]}}
        )
        return prefect_server.post(f"deployments/{deployment['id']}/create_flow_run")["name"]

    def state(name):
        return prefect_server.flow_run(name)["state_type"]

    server, first = serve(), fire()
    until(shell.fits_begun)
    second = fire()
    until(lambda: state(second) == "CANCELLED")
    server.kill()
    until(lambda: not shell.processes(), 30)
    begun, server, third = shell.fits_begun(), serve(), fire()
    until(lambda: shell.fits_begun() > begun)
    os.killpg(server.pid, signal.SIGINT)
    server.wait(60)
    assert [state(first), state(third)] == ["CRASHED", "CRASHED"]
    assert "hunter2" not in server.out() + server.err()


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
        in alone.run("schedule", "houses.csv", "--target", "price", option, value, code=2).err()
    )
