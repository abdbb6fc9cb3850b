"""A host's Dask workers, forked from one process that has imported everything once."""

import asyncio
import importlib
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any, cast

from racecourse.budget.limits import this_machine
from racecourse.services.lifeline import clear_group, end_group, loading, when
from racecourse.support.fingerprint import CORE, OWN_CODE, code_digest, library_versions

if TYPE_CHECKING:
    from distributed.security import Security

#: One worker to a core, so no library may start threads of its own.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
}
#: Seconds for which a worker waits for its scheduler.
CONNECT_WITHIN = 60
#: Dask's watch on its own processes takes a few percent of each core from the fits.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
#: How a worker ends of its own accord. A fit can make it exit with 0.
_UNCONNECTED, _RELEASED = 75, 76


class _WithoutHttp:
    """Dask's nodes serve HTTP even with no dashboard, and ask for no key there."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


def offers(cores: int, memory: int) -> list[dict[str, float]]:
    """The Dask resources of each of a host's workers.

    A worker runs one task at a time, and the k-th offers a k-th of the host. So just as many
    workers can take a budgeted fit as there is room for such fits on the host.
    """
    return [{"cores": cores // k, "memory": memory // k} for k in range(1, cores + 1)]


def load_tasks() -> None:
    """Before any fork: import what every task needs."""
    with loading():
        for module in ("racecourse.flows.race", "prefect.task_engine", "prefect_dask"):
            importlib.import_module(module)
        # Read now, and so remembered: after an upgrade on disk, these are still what is loaded.
        code_digest(*OWN_CODE)
        library_versions(*CORE)


@contextmanager
def host() -> Iterator[None]:
    """Give the workers that are forked meanwhile their settings, and a folder that goes."""
    import dask.config

    with (
        tempfile.TemporaryDirectory(prefix="racecourse-workers-") as scratch,
        dask.config.set({"temporary-directory": scratch, **_UNWATCHED}),
    ):
        yield


def supervise(
    address: str,
    cores: int,
    memory: int,
    until: Sequence[int] = (),
    security: Security | None = None,
) -> bool:
    """Run workers, replacing any that is killed, and return whether they found their scheduler.

    This ends when the scheduler lets them all go, or when a descriptor in `until` is readable.
    """
    connected = True
    jobs = [partial(_work, address, offer, security) for offer in offers(cores, memory)]
    running = {_fork(job): job for job in jobs}
    try:
        while running:
            ended = wait([*until, *(worker.sentinel for worker in running)], timeout=1)
            if set(ended) & set(until):
                break
            for worker in [worker for worker in running if not worker.is_alive()]:
                job = running.pop(worker)
                connected &= worker.exitcode != _UNCONNECTED
                # A process that its fit forked would keep the worker's connections open.
                clear_group(cast(int, worker.pid))
                if worker.exitcode not in (_RELEASED, _UNCONNECTED):
                    running[_fork(job)] = job
    finally:
        for worker in running:
            worker.kill()
        for worker in running:
            worker.join()
            clear_group(cast(int, worker.pid))
    return connected


def _fork(serve: Callable[[], Coroutine[Any, Any, int]]) -> BaseProcess:
    def main() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        os.setpgid(0, 0)
        when(parent.join, end_group)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # Not `sys.exit`, which would wait for a fit that is still running in its thread.
        os._exit(asyncio.new_event_loop().run_until_complete(serve()))

    process = multiprocessing.get_context("fork").Process(target=main)
    process.start()
    return process


async def _work(address: str, offer: dict[str, float], security: Security | None) -> int:
    from distributed import Worker
    from distributed.comm.addressing import get_address_host
    from distributed.utils import get_ip

    class ClosedWorker(_WithoutHttp, Worker):
        pass

    try:
        worker = await ClosedWorker(
            address,
            security=security,
            # Only the interface that leads to the scheduler. Dask's default is all of them.
            host=get_ip(get_address_host(address)),  # type: ignore[no-untyped-call]
            nthreads=1,
            resources=offer,
            # Budgets and bookings govern memory; Dask would only pause a fit that needs it.
            memory_limit=0,
            dashboard=False,
            death_timeout=CONNECT_WITHIN,
        )
    except Exception as error:
        print(f"A worker could not join {address}: {error}", file=sys.stderr, flush=True)
        return _UNCONNECTED
    await worker.finished()
    return _RELEASED


async def _schedule(announce: Callable[[str], None], security: Security) -> int:
    from distributed import Scheduler

    class ClosedScheduler(_WithoutHttp, Scheduler):
        pass

    scheduler = await ClosedScheduler(
        host="127.0.0.1",
        port=0,
        protocol="tls",
        security=security,
        dashboard=False,
        # The driver hears of each death at once, and finds out which unit causes it.
        allowed_failures=0,
    )
    announce(scheduler.address)
    await scheduler.finished()
    return 0


def run_cluster(announce: Callable[[str], None], until: Sequence[int], security: Security) -> None:
    """Run a scheduler and a worker on each core, until a descriptor in `until` is readable."""
    import dask.config

    dask.config.set(
        {
            "distributed.scheduler.worker-ttl": None,
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
        }
    )
    receiver, sender = multiprocessing.Pipe(duplex=False)
    scheduler = _fork(partial(_schedule, sender.send, security))
    try:
        sender.close()
        address = receiver.recv()
        announce(address)
        supervise(address, *this_machine(), [*until, scheduler.sentinel], security)
    finally:
        scheduler.kill()
        scheduler.join()
