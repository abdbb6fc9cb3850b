"""Two workers against one, and what a task costs: `python -m benchmarks.cluster`.

A Prefect server, a scheduler and one-core workers run as separate programs on this machine.
"""

import os
import resource
from pathlib import Path

from benchmarks.commands import friedman, race, scratch
from tests.system.servers import DaskCluster, PrefectServer
from tests.system.shell import until

FOREST = ["table.csv", "--target", "y", "--no-bound", "--strategies", "random-forest"]
TRIVIAL = ["table.csv", "--target", "y", "--no-bound", "--strategies", "mean"]


def cpu_seconds(prefect, cluster):
    """What each party has used so far. The driver counts once it has ended."""
    used = dict.fromkeys(["driver", "worker", "scheduler", "Prefect server"], 0.0)
    used["driver"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    used["Prefect server"] = sum(sum(p.cpu_times()[:2]) for p in prefect.shell.processes())
    for process in cluster.shell.processes():
        party = "scheduler" if process.pid == cluster.process.pid else "worker"
        used[party] += sum(process.cpu_times()[:2])
    return used


def task_cost(prefect, cluster):
    readings = [cpu_seconds(prefect, cluster)]
    for tasks in (20, 220):
        race(*TRIVIAL, "--trials", tasks, "--task-per", "trial", "--cluster", cluster.address)
        readings.append(cpu_seconds(prefect, cluster))
    for party in readings[0]:
        before, few, many = (reading[party] for reading in readings)
        print(f"CPU for each task, {party}: {1000 * (many - few - (few - before)) / 200:.0f} ms")


def main():
    prefect, cluster = (
        PrefectServer(Path("prefect").absolute()),
        DaskCluster(Path("dask").absolute()),
    )
    try:
        os.environ["PREFECT_API_URL"] = prefect.start().url
        cluster.start(workers=1)
        friedman(2500, 10).to_csv("table.csv", index=False)
        study = [*FOREST, "--cluster", cluster.address]
        race(*study, "--trials", 1)
        one = race(*study, "--trials", 200)
        cluster.add_worker()
        until(lambda: cluster.process.err().count("Register worker") == 2)
        two = race(*study, "--trials", 200)
        print(f"One worker {one}; two {two}; {one.seconds / two.seconds:.2f}× as fast")
        task_cost(prefect, cluster)
    finally:
        cluster.shell.close()
        prefect.shell.close()


if __name__ == "__main__":
    with scratch():
        main()
