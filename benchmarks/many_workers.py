"""Large, failing and elastic clusters on loopback: `python -m benchmarks.many_workers`.

The fits sleep, so that a few cores can stand for many. The Prefect server, the scheduler, the
driver and the workers' own overhead all share this machine's real cores.
"""

import argparse
import json
import math
import os
import random
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from distributed import LocalCluster

from benchmarks.commands import ROOT, friedman, scratch
from benchmarks.machines import CORES
from racecourse.store.names import ObjectName
from tests.system.migrated import copy_migrated
from tests.system.servers import DaskCluster, PrefectServer
from tests.system.shell import Shell, until

DATASETS, SLEEP = 16, 5
SLEEPER = f"""
import time
from sklearn.linear_model import Ridge

class Sleeper(Ridge):
    def fit(self, X, y):
        time.sleep({SLEEP})
        return super().fit(X, y)
"""
OWN_BOOKINGS = "import os, tempfile; os.environ['RACECOURSE_HOME'] = tempfile.mkdtemp(dir='.')"


@contextmanager
def cluster_of(name, workers, *options):
    """Yield a scheduler with its workers, and the process that starts their machines."""
    cluster = DaskCluster(Path(name).absolute(), PYTHONPATH=str(ROOT)).start(workers=0)
    try:
        arguments = [cluster.address, workers // CORES, *options]
        site = cluster.shell.start("-m", "benchmarks.machines", *arguments, program="python")
        until(lambda: cluster.process.err().count("Register worker") >= workers, 300)
        yield cluster, psutil.Process(site.pid)
    finally:
        cluster.shell.close()


def start(name, address, strategy, fits, *options):
    study = ["tables/*.csv", "--target", "y", "--no-bound", "--strategies", strategy]
    where = ["--store", f"{name}-store", "--cluster", address]
    return Shell(Path.cwd()).start(
        "run", *study, "--trials", fits // DATASETS, *where, "--json", *options
    )


def outcome(process):
    assert process.wait() == 0, process.err()
    run = json.loads(process.out())
    return f"{run['fits_computed']:,} fits, {run['fits_failed']} failed"


def timed_race(name, cluster, site, workers, seconds, killed_share=0.0):
    draw, killed, began = random.Random(0), 0, time.monotonic()
    driver = start(name, cluster.address, "sleeper:Sleeper", workers * seconds // SLEEP)
    next_kill = began + 60
    while driver.poll() is None:
        time.sleep(0.1)
        if time.monotonic() > next_kill:
            next_kill, machines = next_kill + 60, site.children()
            for machine in draw.sample(machines, math.ceil(len(machines) * killed_share)):
                killed += CORES
                for process in [machine, *machine.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
    taken = time.monotonic() - began
    print(
        f"{name}: {workers} workers, {killed} killed; {outcome(driver)}; the whole command took "
        f"{taken:.0f} s for an ideal {seconds} s, or {seconds / taken:.0%} of ideal",
        flush=True,
    )


def sleeping(workers, seconds):
    """A worker's first task loads its code, and here all do so on the same few cores."""
    with cluster_of("sleeping", workers) as running:
        timed_race("first", *running, workers, SLEEP * 2)
        timed_race("steady", *running, workers, seconds)
        timed_race("killed", *running, workers, seconds // 2, killed_share=1 / 3)


def saturation(workers, _):
    """Tasks of one instant fit each, so that workers are always waiting for the driver."""
    for name, tasks, options in (("bare", 1600, ["bare"]), ("whole", 800, [])):
        with cluster_of(name, workers, *options) as (cluster, _):
            driver = start(name, cluster.address, "mean", tasks, "--task-per", "trial")
            process, readings = psutil.Process(driver.pid), []
            while driver.poll() is None:
                readings.append((time.time(), sum(process.cpu_times()[:2])))
                time.sleep(0.1)
        store = Path(f"{name}-store")
        names = (ObjectName.parse(str(path.relative_to(store))) for path in store.rglob("*"))
        ends = sorted(each.written / 1e9 for each in names if each)
        # The first and last tasks are left out: workers start cold, and end idle.
        ends = ends[2 * workers : -workers]
        (first, before), *_, (last, after) = (r for r in readings if ends[0] < r[0] < ends[-1])
        rate, busy = len(ends) / (ends[-1] - ends[0]), (after - before) / (last - first)
        print(
            f"saturation, {name} tasks: {workers} workers; {outcome(driver)}; {rate:.1f} tasks a "
            f"second, with the driver at {busy:.0%} of a core ({1000 * busy / rate:.0f} ms a task)"
        )


def adaptive(*_):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options |= {"silence_logs": "ERROR", "env": {"PREFECT_LOGGING_LEVEL": "WARNING"}}
    with LocalCluster(n_workers=0, memory_limit=0, preload=[OWN_BOOKINGS], **options) as cluster:
        cluster.adapt(minimum=0, maximum=8)
        driver = start("adaptive", cluster.scheduler_address, "sleeper:Sleeper", 80)
        began, sizes = time.monotonic(), [(0.0, 0)]
        while driver.poll() is None or sizes[-1][1]:
            if (size := len(cluster.scheduler.workers)) != sizes[-1][1]:
                sizes.append((time.monotonic() - began, size))
            time.sleep(0.5)
    steps = ", ".join(f"{size} at {when:.0f} s" for when, size in sizes)
    print(f"adaptive, of at most 8: {outcome(driver)}; workers: {steps}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sleeping, saturation, adaptive)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--workers", type=int, default=128)
    parser.add_argument("--seconds", type=int, default=480, help="of work for each worker")
    asked = parser.parse_args()
    with scratch():
        Path("sleeper.py").write_text(SLEEPER)
        Path("tables").mkdir()
        for seed in range(DATASETS):
            friedman(100, 6, seed).to_csv(f"tables/table{seed}.csv", index=False)
        prefect = PrefectServer(Path("prefect").absolute())
        copy_migrated(prefect.shell.folder / "prefect.db")
        try:
            os.environ["PREFECT_API_URL"] = prefect.start().url
            for part in asked.only:
                parts[part](asked.workers, asked.seconds)
        finally:
            prefect.shell.close()
