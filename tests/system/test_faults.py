"""Workers that are lost, frozen, hung, busy or not there yet. This process is the driver."""

import re
from concurrent.futures import ThreadPoolExecutor

import dask.config
import psutil
import pytest
from distributed import Client, Event, LocalCluster

import racecourse
from racecourse.budget.booking import book
from racecourse.budget.limits import this_machine
from racecourse.errors import InputError, RunCancelled
from tests.racing import assert_same_scores, houses, race
from tests.system.faulty import Faulty
from tests.system.servers import DaskCluster
from tests.system.shell import until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """As the docs have it, but quicker to give a silent worker up."""
    cluster = DaskCluster(
        tmp_path_factory.mktemp("cluster"), DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL="6s"
    )
    yield cluster.start(workers=1, cores=2)
    cluster.shell.close()


@pytest.fixture
def run(prefect_server, store, tmp_path, monkeypatch):
    """Race `Faulty`, and check that its scores are those of a run with no fault."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_server.url)

    def run(*faults, trials=6, **options):
        study = {"target": "price", "trials": trials, "bound": False, "curve": False}
        folder = tmp_path / "+".join(set(faults))
        folder.mkdir(exist_ok=True)
        strategies = [Faulty(str(folder), faults), "mean"]
        table = {"houses": houses()}
        result = racecourse.run(
            table, strategies=strategies, store=store.url, fresh=True, **study, **options
        )
        unbroken = race(store, table, strategies=[Faulty(), "mean"], fresh=True, **study)
        assert_same_scores(result.scores, unbroken.scores())
        return result

    return run


def test_48_lost_workers_cost_a_strategy_no_score(run, capsys, tmp_path):
    result = run(*["lose_machine"] * 4, trials=12)
    assert len(list((tmp_path / "lose_machine").iterdir())) == 48
    assert result.manifest.fits_failed == 0
    assert "A worker on 127.0.0.1 was lost" in capsys.readouterr().err


def test_frozen_workers_are_replaced_and_a_long_fit_keeps_its_own(run, cluster, capsys, tmp_path):
    with Client(cluster.address, set_as_default=False) as client:
        before = set(client.nthreads())
        run("hold_the_lock", "freeze", cluster=client, task_per="trial")
        assert set(client.nthreads()) == before
        assert "A fit on 127.0.0.1 was ended or frozen" in capsys.readouterr().err

        run("freeze_machine", cluster=cluster.address)
        assert "A worker on 127.0.0.1 was lost" in capsys.readouterr().err
        until(lambda: len(set(client.nthreads()) - before) == 1)
        assert psutil.STATUS_STOPPED not in {each.status() for each in cluster.shell.processes()}

        # As the scheduler does with one that it has not heard from.
        dropped, kept = client.nthreads()
        client.sync(client.scheduler.unregister, address=dropped, stimulus_id="test")
        until(lambda: len(set(client.nthreads()) - {dropped, kept}) == 1)


def test_a_frozen_worker_that_nothing_ends_is_given_up(run, cluster, capsys):
    """Its whole host stands still, and the driver is less patient than the scheduler."""
    (host,) = cluster.hosts
    psutil.Process(host.pid).suspend()
    try:
        with dask.config.set({"distributed.scheduler.worker-ttl": "3s"}):
            run("freeze_machine", cluster=cluster.address)
    finally:
        psutil.Process(host.pid).resume()
    assert "A worker on 127.0.0.1 has been silent for 3 s" in capsys.readouterr().err


def test_a_hung_model_is_named_to_its_run_and_to_one_that_waits_and_ends_on_cancel(
    run, cluster, capsys, tmp_path, prefect_server, store
):
    said = []

    def hears(pattern):
        said.append(capsys.readouterr().err)
        return re.search(pattern, "".join(said))

    with ThreadPoolExecutor(2) as pool, book(this_machine()[0] - 1, 0):
        hung = pool.submit(run, "hang", trials=1, cluster=cluster.address)
        until(lambda: hears(r"houses · Faulty · \S+ · trial 0 is still running on \S+ after"))
        # Its task may also wait on the hung worker, and is then moved to the other.
        waiting = pool.submit(run, cluster=cluster.address)
        pid = int((tmp_path / "hang" / "pid").read_text())
        owner = until(lambda: hears(rf"booked by .*run (\S+) \(houses · .*\) in process {pid}, "))
        flow_run = prefect_server.flow_run(owner[1])
        assert "is still running" in until(lambda: prefect_server.logs(flow_run))
        prefect_server.post(f"flow_runs/{flow_run['id']}/set_state", state={"type": "CANCELLING"})
        with pytest.raises(RunCancelled):
            hung.result(60)
        waiting.result(60)
    assert not psutil.pid_exists(pid)


def test_a_task_that_waits_behind_other_work_moves_to_a_free_worker(run, cluster, monkeypatch):
    monkeypatch.setattr("racecourse.flows.dispatch._QUEUED", 1)
    with Client(cluster.address, set_as_default=False) as client:
        until(lambda: len(client.nthreads()) == 2)
        done = Event(client=client)
        other = client.submit(Event.wait, done, 120)
        run(cluster=client, task_per="trial")
        assert not other.done()
        done.set()


def test_an_adaptive_cluster_grows_from_nothing_and_shrinks_again(run, capsys):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(
        n_workers=0, processes=False, protocol="tls", security=True, **options
    ) as local:
        adaptive = local.adapt(minimum=0, maximum=2, interval="200ms")
        run(*["pause"] * 24, trials=24, cluster=local)
        assert max(each["n"] for _, each in adaptive.log if each["status"] == "up") == 2
        until(lambda: not local.workers)


def test_a_cluster_that_gets_no_worker_is_named(run, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("racecourse.services.cluster._FIRST_WORKER_WITHIN", 2)
    monkeypatch.setattr("racecourse.services.cluster._NOTICEABLE", 0.5)
    empty = DaskCluster(tmp_path).start(workers=0)
    try:
        with pytest.raises(InputError, match=r"has no worker\. None came in 2 s\. Start one"):
            run(cluster=empty.address)
    finally:
        empty.shell.close()
    assert "has no worker. Waiting for up to 2 s." in capsys.readouterr().err
    with pytest.raises(InputError, match="an address, a Client or a Cluster, not int"):
        run(cluster=8786)
