"""Many pretend machines on this one: `python -m benchmarks.machines ADDRESS COUNT [bare]`.

Each is what `racecourse worker --cores 2` runs, with bookings of its own, and is started again
when it is killed. They are forks of one process, so that they share the memory of their imports.
"""

import itertools
import multiprocessing
import os
import pickle
import sys
from multiprocessing.connection import wait

CORES = 2


def without_prefect(parameters, **_):
    """A task with no Prefect engine and no fitter, which leaves the cores to the driver."""
    from prefect.states import Completed

    from racecourse.plan import work
    from racecourse.tasks.fit import JobProgress
    from racecourse.tasks.sealed import Sealed

    events = []
    work.do(pickle.loads(parameters["job"].content), events.append)
    receipts = {
        begun.place: receipt for begun, receipt in itertools.batched(events, 2, strict=True)
    }
    return Completed(data=Sealed(JobProgress(receipts)))


def main(address, count, bare=None):
    from racecourse.services.preloading import DRAWS, ESTIMATORS, ONE_THREAD, preload
    from racecourse.services.workers import host, load_tasks, supervise

    os.environ.update(ONE_THREAD)
    load_tasks()
    preload([*ESTIMATORS, *DRAWS])
    if bare:
        sys.modules["prefect.task_engine"].run_task_sync = without_prefect

    def machine(number):
        os.environ["RACECOURSE_HOME"] = os.path.abspath(f"machine-{number}")
        with host():
            supervise(address, CORES, 2**31)

    fork, numbers, running = multiprocessing.get_context("fork"), itertools.count(), []
    while True:
        running = [process for process in running if process.is_alive()]
        while len(running) < int(count):
            running.append(fork.Process(target=machine, args=(next(numbers),)))
            running[-1].start()
        wait([process.sentinel for process in running], timeout=0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
