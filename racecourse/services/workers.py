"""A host's Dask workers, forked from one process that has imported everything once."""

import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import c_double
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any

import psutil

from racecourse.budget.limits import this_machine
from racecourse.services.cluster import silence_limit
from racecourse.services.fitter import fork_spare
from racecourse.services.lifeline import end_group, when
from racecourse.services.preloading import load_work

if TYPE_CHECKING:
    from distributed.security import Security

#: Seconds for which a worker waits for its scheduler; and for one that has just let a worker go.
_CONNECT_WITHIN, _REJOIN_WITHIN = 60, 10
#: Dask's watch on its own processes takes a few percent of each core from the fits.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
#: How a worker ends of its own accord.
_UNCONNECTED, _RETIRED, _DROPPED = 75, 76, 77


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
    load_work("racecourse.flows.race", "prefect.task_engine", "prefect_dask")


@contextmanager
def host() -> Iterator[None]:
    """Give the workers that are forked meanwhile their settings, and a folder that goes."""
    import dask.config

    with (
        tempfile.TemporaryDirectory(prefix="racecourse-workers-") as scratch,
        dask.config.set({"temporary-directory": scratch, **_UNWATCHED}),
    ):
        yield


@dataclass(frozen=True)
class _Forked:
    """A worker's process."""

    process: BaseProcess
    offer: dict[str, float]
    #: When its event loop last ran.
    awake: c_double
    #: Whether it replaces one that the scheduler let go, as it does with all when it ends.
    is_rejoining: bool


def supervise(
    address: str,
    cores: int,
    memory: int,
    until: Sequence[int] = (),
    security: Security | None = None,
) -> bool:
    """Run workers, and return whether they found their scheduler.

    One that dies, freezes or is dropped is replaced. This ends when the scheduler does or retires
    them all, or when a descriptor in `until` is readable.
    """

    def start(offer: dict[str, float], is_rejoining: bool = False) -> _Forked:
        awake = multiprocessing.RawValue(c_double, time.monotonic())
        within = _REJOIN_WITHIN if is_rejoining else _CONNECT_WITHIN
        process = _fork(partial(_work, address, offer, security, awake, within), fork_spare)
        return _Forked(process, offer, awake, is_rejoining)

    connected, frozen_after = True, silence_limit()
    running = [start(offer) for offer in offers(cores, memory)]
    try:
        while running:
            ended = wait([*until, *(worker.process.sentinel for worker in running)], timeout=1)
            if set(ended) & set(until):
                break
            for worker in list(running):
                if worker.process.is_alive():
                    if time.monotonic() - worker.awake.value > frozen_after:
                        _kill_frozen(worker.process)
                    continue
                running.remove(worker)
                code = worker.process.exitcode
                connected &= code != _UNCONNECTED or worker.is_rejoining
                if code not in (_RETIRED, _UNCONNECTED):
                    running.append(start(worker.offer, is_rejoining=code == _DROPPED))
    finally:
        for worker in running:
            worker.process.kill()
        for worker in running:
            worker.process.join()
    return connected


def _kill_frozen(worker: BaseProcess) -> None:
    """Its other processes may be frozen too, and must wake to see that it is gone."""
    with suppress(psutil.Error):
        family = psutil.Process(worker.pid).children(recursive=True)
        worker.kill()
        for process in family:
            with suppress(psutil.Error):
                process.resume()


def _fork(
    serve: Callable[[], Coroutine[Any, Any, int]], before_threads: Callable[[], None] = lambda: None
) -> BaseProcess:
    def main() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        before_threads()
        when(parent.join, end_group)
        # Not `sys.exit`, which would wait for a task that is still running in its thread.
        os._exit(asyncio.new_event_loop().run_until_complete(serve()))

    process = multiprocessing.get_context("fork").Process(target=main)
    process.start()
    return process


async def _work(
    address: str, offer: dict[str, float], security: Security | None, awake: c_double, within: float
) -> int:
    from distributed import Worker
    from distributed.comm.addressing import get_address_host
    from distributed.core import Status
    from distributed.utils import get_ip

    class ClosedWorker(_WithoutHttp, Worker):
        is_retired = False

        async def close(self, *args: Any, **kwargs: Any) -> Any:
            self.is_retired |= self.status == Status.closing_gracefully
            return await super().close(*args, **kwargs)

    def show_life() -> None:
        awake.value = time.monotonic()
        asyncio.get_running_loop().call_later(1, show_life)

    show_life()
    try:
        worker = await ClosedWorker(
            address,
            security=security,
            # Only the interface that leads to the scheduler. Dask's default is all of them.
            host=get_ip(get_address_host(address)),  # type: ignore[no-untyped-call]
            nthreads=1,
            resources=offer,
            # Budgets and bookings govern memory.
            memory_limit=0,
            dashboard=False,
            death_timeout=within,
        )
    except Exception as error:
        print(f"A worker could not join {address}: {error}", file=sys.stderr, flush=True)
        return _UNCONNECTED
    await worker.finished()
    return _RETIRED if worker.is_retired else _DROPPED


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
    )
    announce(scheduler.address)
    await scheduler.finished()
    return 0


def run_cluster(announce: Callable[[str], None], until: Sequence[int], security: Security) -> None:
    """Run a scheduler and a worker on each core, until a descriptor in `until` is readable."""
    import dask.config

    dask.config.set({f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")})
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
