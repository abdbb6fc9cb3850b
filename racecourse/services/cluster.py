"""A Dask cluster, the run's own or the user's, as the driver and a task see it."""

import asyncio
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from racecourse.budget.limits import Limits
from racecourse.errors import InputError, RunStopped
from racecourse.services.quiet import hushed
from racecourse.support.reminders import Reminders
from racecourse.support.wording import duration

if TYPE_CHECKING:
    import distributed
    from distributed.security import Security
    from prefect_dask.client import PrefectDaskClient


@runtime_checkable
class Manager(Protocol):
    """What starts a cluster's workers: Dask's `Cluster` and its subclasses, or Dask Gateway's."""

    @property
    def scheduler_address(self) -> str: ...


#: How users name a cluster.
type ClusterLike = str | distributed.Client | Manager

#: Seconds to wait for a scheduler's answer.
_ANSWER_WITHIN = 10
#: Seconds to wait for a first worker; and if something starts workers, as a batch queue may.
_FIRST_WORKER_WITHIN, _STARTED_WITHIN = 60, 12 * 3600
#: Seconds after which a wait for workers is worth a word.
_NOTICEABLE = 5
#: Seconds after which a silent worker counts as frozen. It sends a heartbeat every few.
_SILENCE = 60
#: Dask wants a worker for every 5 s of waiting tasks, and takes a new kind of task to last 0.5 s.
_TASKS_FOR_A_WORKER = 10
#: The most workers to ask for at once. As they come and take work, more are asked for.
_MOST_WANTED = 100


def silence_limit() -> float:
    """Seconds after which a worker is given up: a minute, or Dask's `worker-ttl` if shorter."""
    import dask.config
    from dask.utils import parse_timedelta

    ttl = dask.config.get("distributed.scheduler.worker-ttl", None)
    return min(parse_timedelta(ttl or _SILENCE), _SILENCE)


@dataclass(frozen=True)
class Worker:
    """What the scheduler knows of one worker."""

    address: str
    host: str
    threads: int
    cores: int
    memory: int
    #: The time of its last heartbeat, on the scheduler's clock.
    heard: float
    #: False if it is paused, or about to be retired.
    takes_work: bool

    def can_take(self, limits: Limits) -> bool:
        return self.cores >= limits.cores and self.memory >= limits.memory


@dataclass(frozen=True)
class Cluster:
    client: PrefectDaskClient
    address: str
    #: For a cluster that the run started itself, a check that raises if its process has ended.
    own: Callable[[], None] | None = None
    #: Whether the user handed over an object that starts workers.
    has_manager: bool = False
    _demand: list[distributed.Future[Any]] = field(default_factory=list)

    def workers(self) -> list[Worker]:
        """The workers that are there now. Raises if the scheduler is not."""
        if self.own:
            self.own()
        return [_worker(*each) for each in self._ask("identity", n_workers=-1)["workers"].items()]

    def lost(self) -> RunStopped:
        return RunStopped(f"The Dask scheduler at {self.address} no longer answers.")

    def in_background[T](self, call: Callable[[], Awaitable[T]]) -> Future[T]:
        """Make a call of the client without waiting for it, since a frozen worker never answers."""

        async def run() -> T:
            return await call()

        return asyncio.run_coroutine_threadsafe(run(), self.client.loop.asyncio_loop)  # type: ignore[union-attr]

    def want(self, workers: int) -> None:
        """Show an adaptive cluster that there is work for so many more workers.

        It grows for the tasks that wait on the scheduler, and a run packs each task only once a
        worker is free. So tasks that no worker can take stand in for the work.
        """
        tasks = 0 if self.own else _TASKS_FOR_A_WORKER * min(workers, _MOST_WANTED)
        while len(self._demand) > tasks:
            self._demand.pop().release()  # type: ignore[no-untyped-call]
        if more := tasks - len(self._demand):
            self._demand.extend(
                self.client.map(  # type: ignore[no-untyped-call]
                    int, range(more), key="work-left", pure=False, resources={"another-worker": 1}
                )
            )

    def bear_with_none(self, waited: float, tell: Callable[[str], None]) -> None:
        """Say that the cluster has no worker, or raise once none is to be expected."""
        limit = _STARTED_WITHIN if self.starts_workers else _FIRST_WORKER_WITHIN
        fault = f"The cluster at {self.address} has no worker."
        advice = f" Start one with `racecourse worker {self.address}`." * (not self.starts_workers)
        if waited > limit:
            raise InputError(f"{fault} None came in {duration(limit)}.{advice}")
        if waited > _NOTICEABLE and not self.own:
            tell(f"{fault} Waiting for up to {duration(limit)}.{advice}")

    def machine(self, tell: Callable[[str], None]) -> tuple[int, int]:
        """The cores and memory that every host which declares any can give to one fit."""
        start, reminders = time.monotonic(), Reminders()
        while not (workers := self.workers()):
            self.want(1)
            waited = time.monotonic() - start
            self.bear_with_none(waited, lambda text: tell(text) if reminders.is_due() else None)
            time.sleep(0.25)
        hosts: dict[str, tuple[int, int]] = {}
        for worker in workers:
            if worker.cores:
                hosts[worker.host] = max(
                    hosts.get(worker.host, (0, 0)), (worker.cores, worker.memory)
                )
        if not hosts:
            raise InputError(
                f"No worker at {self.address} offers the cores and memory that budgeted fits book. "
                f"Start the workers with `racecourse worker {self.address}`."
            )
        return min(cores for cores, _ in hosts.values()), min(size for _, size in hosts.values())

    @cached_property
    def starts_workers(self) -> bool:
        """Dask's cluster managers, such as dask-jobqueue's, leave their name with the scheduler."""
        if self.own or self.has_manager:
            return True
        return bool(self._ask("get_metadata", keys=["cluster-manager-info"], default=None))

    def _ask(self, question: str, **arguments: Any) -> Any:
        try:
            ask = getattr(self.client.scheduler, question)
            return self.client.sync(ask, **arguments, callback_timeout=6 * _ANSWER_WITHIN)  # type: ignore[no-untyped-call]
        except OSError, RuntimeError, AttributeError:
            raise self.lost() from None


def _worker(address: str, known: dict[str, Any]) -> Worker:
    offer = known["resources"]
    return Worker(
        address,
        known["host"],
        known["nthreads"],
        int(offer.get("cores", 0)),
        int(offer.get("memory", 0)),
        known["last_seen"],
        known["status"] == "running",
    )


@contextmanager
def connected(
    cluster: ClusterLike, own: Callable[[], None] | None = None, security: Security | None = None
) -> Iterator[Cluster]:
    """Connect to a scheduler with a client of our own, which leaves the user's as it was.

    Given only an address, TLS follows Dask's own settings.
    """
    from distributed import Client
    from distributed.versions import VersionMismatchWarning
    from prefect_dask.client import PrefectDaskClient

    if isinstance(cluster, Client):
        if cluster.scheduler is None:
            raise InputError("The Dask client that was given as `cluster` is closed.")
        security = cluster.security
        cluster = cast(str | Manager, cluster.cluster or cluster.scheduler.address)
    if not isinstance(cluster, str | Manager):
        raise InputError(
            f"`cluster` takes an address, a Client or a Cluster, not {type(cluster).__name__}."
        )
    address = cluster if isinstance(cluster, str) else cluster.scheduler_address
    security = security or getattr(cluster, "security", None)
    with hushed():
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = PrefectDaskClient(  # type: ignore[no-untyped-call]
                    address, timeout=_ANSWER_WITHIN, set_as_default=False, security=security
                )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            yield Cluster(client, address, own, has_manager=not isinstance(cluster, str))
        finally:
            with suppress(OSError):
                client.close(timeout=3)  # type: ignore[no-untyped-call]


class ThisTask:
    """On a worker: the running task's link to its driver, who hears at once that it has begun."""

    def __init__(self, run: str) -> None:
        from distributed import get_worker

        self._run, self._worker = run, get_worker()
        self._state = self._worker.state.tasks[self._worker.get_current_task()]
        self._worker.log_event(run, {"begun": self._state.key})

    @property
    def is_cancelled(self) -> bool:
        # Dask cannot stop a thread. It marks the task when its driver cancels it, or is gone.
        is_gone = self._worker.status.name in ("closing", "closed", "failed")
        return is_gone or self._state.state == "cancelled"

    def tell(self, topic: str, text: str) -> None:
        self._worker.log_event(self._run, {"topic": topic, "text": text})
