"""Races on an S3 server, a separate Prefect server, and a scheduler with two workers."""

import json
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cloudpickle
import psutil
import pytest
from distributed import Client

from tests.racing import assert_same_scores
from tests.system.servers import DaskCluster, PrefectServer
from tests.system.session import Resident
from tests.system.shell import HOUSES, NOBODY, SLOW, until

QUICK = [*HOUSES, "--strategies", "ols", "--trials", "2"]
PASSWORD = f"racer:{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3):
    cluster = DaskCluster(
        tmp_path_factory.mktemp("cluster"), PREFECT_API_AUTH_STRING=PASSWORD, **s3.env
    )
    yield cluster.start()
    cluster.shell.close()


@pytest.fixture(scope="module")
def lasting_driver(tmp_path_factory, s3, prefect_server, cluster):
    driver = Resident(
        tmp_path_factory.mktemp("driver"),
        PREFECT_API_URL=prefect_server.url,
        RACECOURSE_STORE=f"s3://races/{uuid.uuid4().hex}",
        TALLY=cluster.shell.env["TALLY"],
        **s3.env,
    )
    yield driver
    driver.close()


@pytest.fixture
def driver(lasting_driver, s3, cluster):
    """One process runs all its commands, on a store that starts empty."""
    (cluster.shell.folder / "tally").unlink(missing_ok=True)
    yield lasting_driver.furnished()
    lasting_driver.clear()
    with suppress(FileNotFoundError):
        s3.fs.rm(lasting_driver.env["RACECOURSE_STORE"], recursive=True)


@pytest.fixture
def commands(shell, s3, cluster):
    """A driver with a process for each command."""
    (cluster.shell.folder / "tally").unlink(missing_ok=True)
    shell.env |= s3.env | {"TALLY": cluster.shell.env["TALLY"]}
    shell.env["RACECOURSE_STORE"] = f"s3://races/{uuid.uuid4().hex}"
    return shell


def under_way(driver, cluster, *options, code=0):
    arguments = [*SLOW, "--cluster", cluster.address, "--json", *options]
    running = ThreadPoolExecutor().submit(driver.run, *arguments, code=code)
    until(lambda: driver.fits_begun() >= 20 or running.done())
    assert not running.done(), running.result().err()
    return running


def only_run(driver, s3):
    (folder,) = s3.fs.ls(f"{driver.env['RACECOURSE_STORE']}/runs")
    return folder.rpartition("/")[2]


def test_a_cluster_gets_the_local_scores_and_shows_the_secret_nowhere(
    driver, cluster, s3, prefect_server, unbroken
):
    run = driver.json(*SLOW, "--cluster", cluster.address)
    assert run["report"].startswith("s3://races/")
    assert driver.fits_begun() == 60
    assert_same_scores(driver.scores(), unbroken)
    flow_run = prefect_server.flow_run(run["run"])
    until(lambda: all(word in prefect_server.logs(flow_run) for word in ("Stored", "Provisional")))
    (bar,) = (a for a in prefect_server.of(flow_run, "artifacts") if a["key"] == "progress")
    assert bar["data"] == 100
    assert re.fullmatch(r"100%, (\d+) of \1 fits", bar["description"])
    assert (
        "on the cluster, with 2 workers"
        in driver.run("plan", *SLOW[1:], "--cluster", cluster.address, "--fresh").out()
    )
    contents = driver.files() + cluster.shell.files() + prefect_server.shell.files()
    contents += s3.fs.cat(s3.fs.find("races")).values()
    assert not any(s3.secret.encode() in content for content in contents)
    driver.run("prune", "--keep", 0)
    assert [name.rsplit("/")[-1] for name in s3.fs.find(driver.env["RACECOURSE_STORE"])] == [
        "racecourse.json"
    ]


@pytest.fixture
def guarded(tmp_path):
    """A user's Prefect server that asks for a password."""
    server = PrefectServer(tmp_path / "prefect", PREFECT_SERVER_API_AUTH_STRING=PASSWORD)
    server.auth = tuple(PASSWORD.split(":"))
    yield server.start()
    server.shell.close()


def tasks_received(cluster):
    """The tasks that the workers hold, once there are any, as they would be sent on."""

    def held(dask_worker):
        return b"".join(cloudpickle.dumps(task.run_spec) for task in dask_worker.state.executing)

    with Client(cluster.address, set_as_default=False) as client:
        return until(lambda: b"".join(client.run(held).values()))


def test_the_drivers_prefect_secrets_stay_with_it_and_workers_use_their_own(
    commands, cluster, s3, guarded
):
    driver, planted = commands, uuid.uuid4().hex
    driver.env |= {
        "PREFECT_API_URL": guarded.url.replace("//", f"//{PASSWORD}@"),
        "PREFECT_API_AUTH_STRING": PASSWORD,
        "PREFECT_API_KEY": planted,
        "PREFECT_CLIENT_CUSTOM_HEADERS": json.dumps({"X-Token": planted}),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"postgresql+asyncpg://me:{planted}@/prefect",
        "PREFECT_SERVER_DATABASE_PASSWORD": planted,
    }
    process = driver.start(*SLOW, "--cluster", cluster.address, "--trials", 3000)
    received = tasks_received(cluster)
    assert guarded.url.encode() in received
    flow_run = guarded.flow_run(only_run(driver, s3))
    until(lambda: "COMPLETED" in {task["state_type"] for task in guarded.of(flow_run, "task_runs")})
    until(lambda: "Stored" in guarded.logs(flow_run))

    stranger = cluster.add_worker(PREFECT_API_AUTH_STRING="")
    try:
        until(lambda: re.search("401. Set PREFECT_API_KEY .* leaves it out", process.err()))
    finally:
        stranger.terminate()
        stranger.wait()
    process.terminate()
    process.wait()
    contents = [received, *driver.files(), *cluster.shell.files(), *guarded.shell.files()]
    contents += s3.fs.cat(s3.fs.find("races")).values()
    for secret in (planted, PASSWORD.split(":")[1]):
        assert not any(secret.encode() in content for content in contents)


def test_workers_on_the_drivers_machine_can_use_its_embedded_server(commands, cluster):
    del commands.env["PREFECT_API_URL"]
    assert commands.json(*QUICK, "--cluster", cluster.address)["fits_computed"] == 2


def test_a_study_and_its_tables_are_read_from_s3(driver, s3):
    folder = f"races/{uuid.uuid4().hex}"
    study = b'datasets = [{ path = "data/*.csv", target = "price" }]'
    table = (driver.folder / "houses.csv").read_bytes()
    files = {"study.toml": study, "data/north.csv": table, "data/south.csv": table}
    s3.fs.pipe({f"{folder}/{name}": content for name, content in files.items()})
    assert driver.json("plan", f"s3://{folder}/study.toml")["datasets"] == ["north", "south"]
    missing = driver.run("plan", f"s3://{folder}/west.csv", "--target", "price", code=2)
    assert "there is no such file" in missing.err()


def test_workers_die_leave_and_join_in_mid_run(driver, cluster, unbroken):
    running = under_way(driver, cluster)
    (worker,) = psutil.Process(cluster.hosts[0].pid).children()
    worker.kill()
    cluster.hosts.pop().terminate()
    cluster.hosts.append(cluster.add_worker())
    running.result()
    assert_same_scores(driver.scores(), unbroken)
    assert driver.fits_begun() < 100


def test_a_killed_driver_stops_its_budgeted_fits_and_is_shown_as_crashed(
    commands, cluster, prefect_server
):
    driver = commands
    with (driver.folder / "models.py").open("a") as models:
        models.write("\nclass Endless(Ridge):\n    def fit(self, X, y):\n        time.sleep(600)\n")
    name = uuid.uuid4().hex
    (driver.folder / "study.toml").write_text(f"""
        name = "{name}"
        bound = false
        strategies = [{{ name = "models:Endless", budgeted = true }}]
        datasets = [{{ path = "houses.csv", target = "price" }}]
    """)

    def fits():
        """Their supervisors, and what those run."""
        with suppress(psutil.Error):
            every = cluster.shell.processes()
            supervisors = [each for each in every if "supervisor.py" in " ".join(each.cmdline())]
            return supervisors + [fit for each in supervisors for fit in each.children()]
        return fits()

    process = driver.start("run", "study.toml", "--cluster", cluster.address)
    until(lambda: len(fits()) >= 4 or process.poll() is not None)
    assert "of 30 min, 2 GB, 1 core" in process.err()
    process.kill()
    until(lambda: not fits() and not driver.processes(), 30)
    flow_run = prefect_server.flow_run(name)
    assert flow_run["state_type"] == "CRASHED"
    assert {task["state_type"] for task in prefect_server.of(flow_run, "task_runs")} <= {
        "CRASHED",
        "CANCELLED",
    }


def test_a_run_cancelled_in_prefect_stops_and_can_be_resumed(
    driver, cluster, s3, prefect_server, unbroken
):
    running = under_way(driver, cluster, "--trials", 3000, code=130)
    flow_run = prefect_server.flow_run(run := only_run(driver, s3))
    prefect_server.post(f"flow_runs/{flow_run['id']}/set_state", state={"type": "CANCELLING"})
    assert "cancelled" in running.result().err()
    assert prefect_server.flow_run(run)["state_type"] == "CANCELLED"
    begun = driver.fits_begun()
    time.sleep(1)
    assert driver.fits_begun() <= begun + 2
    driver.run(*SLOW, "--cluster", cluster.address)
    assert_same_scores(driver.scores(), unbroken)


def test_a_run_outlasts_20_seconds_without_s3_and_a_restart_of_prefect(
    driver, cluster, s3, prefect_server, unbroken
):
    running = under_way(driver, cluster)
    s3.kill()
    back = time.monotonic() + 20
    prefect_server.kill()
    prefect_server.start()
    time.sleep(max(back - time.monotonic(), 0))
    s3.start()
    run = json.loads(running.result().out())
    assert driver.fits_begun() == 60
    assert_same_scores(driver.scores(), unbroken)
    assert prefect_server.flow_run(run["run"])["state_type"] == "COMPLETED"


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--store", "s3://nobody/races"], {}, "Bucket 'nobody' does not exist"),
        ([], {"AWS_SECRET_ACCESS_KEY": "not-the-secret"}, "Check the credentials"),
        ([], {"PREFECT_API_URL": f"{NOBODY}/api"}, "does not answer"),
    ],
)
def test_what_the_driver_cannot_reach_is_named(commands, cluster, options, env, message):
    said = commands.run(*QUICK, "--cluster", cluster.address, *options, code=2, **env).err()
    assert message in said.splitlines()[-1]
    assert "not-the-secret" not in said


def test_resources_that_no_worker_offers_are_named(driver, cluster):
    options = ["--strategies", "flaml", "--memory", "3GB", "--cluster", cluster.address]
    assert "asks for 3 GB" in driver.run(*HOUSES, *options, code=2).err()


def test_workers_with_other_versions_or_no_store_are_named_and_left_out(
    driver, cluster, tmp_path, unbroken
):
    (tmp_path / "numpy-1.0.dist-info").mkdir()
    (tmp_path / "numpy-1.0.dist-info" / "METADATA").write_text("Name: numpy\nVersion: 1.0\n")
    joined = cluster.process.err().count("Register worker")
    odd = [
        cluster.add_worker(PYTHONPATH=str(tmp_path)),
        cluster.add_worker(AWS_ENDPOINT_URL=NOBODY),
    ]
    until(lambda: cluster.process.err().count("Register worker") == joined + 2)
    try:
        running = under_way(driver, cluster)
        said = running.result().err()
        assert re.search(r"has numpy 1\.0.* The run leaves it out", said)
        assert_same_scores(driver.scores(), unbroken)
        assert driver.fits_begun() == 60

        left = cluster.process.err().count("Remove worker")
        for host in cluster.hosts:
            host.terminate()
        until(lambda: cluster.process.err().count("Remove worker") == left + 2)
        said = driver.run(*QUICK, "--cluster", cluster.address, code=2).err()
        assert "has numpy 1.0" in said
        assert "cannot reach the store" in said
    finally:
        for host in odd:
            host.terminate()
        cluster.hosts = [cluster.add_worker()]


def test_a_killed_scheduler_stops_the_run_and_the_same_command_finishes_it(
    driver, cluster, unbroken
):
    running = under_way(driver, cluster, code=1)
    cluster.kill()
    assert "no longer answers" in running.result().err()
    until(lambda: not cluster.shell.processes())
    cluster.start(workers=1)
    assert driver.json(*SLOW, "--cluster", cluster.address)["fits_reused"] > 0
    assert_same_scores(driver.scores(), unbroken)
