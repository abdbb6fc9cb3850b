"""The driver's side of a Dask cluster: its own, or the user's."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from racecourse.budget.limits import Limits
from racecourse.errors import InputError, RunStopped
from racecourse.services.quiet import hushed

if TYPE_CHECKING:
    from distributed.security import Security
    from prefect_dask.client import PrefectDaskClient

#: Seconds to wait for a scheduler's answer, and for an outside cluster's first worker.
_ANSWER_WITHIN, _FIRST_WORKER_WITHIN = 10, 20


@dataclass(frozen=True)
class Worker:
    """What the scheduler knows of one worker."""

    host: str
    threads: int
    cores: int
    memory: int

    def can_take(self, limits: Limits) -> bool:
        return self.cores >= limits.cores and self.memory >= limits.memory


@dataclass(frozen=True)
class Cluster:
    client: PrefectDaskClient
    address: str
    #: For a cluster that the run started itself, a check that raises if its process has ended.
    own: Callable[[], None] | None = None

    def workers(self) -> list[Worker]:
        """The workers that are there now. Raises if the scheduler is not."""
        if self.own:
            self.own()
        try:
            found = self.client.sync(  # type: ignore[no-untyped-call]
                self.client.scheduler.identity,  # type: ignore[union-attr]
                n_workers=-1,
                callback_timeout=6 * _ANSWER_WITHIN,
            )["workers"]
        except OSError, RuntimeError, AttributeError:
            raise self.lost() from None
        return [_worker(worker) for worker in found.values()]

    def lost(self) -> RunStopped:
        return RunStopped(f"The Dask scheduler at {self.address} no longer answers.")

    def wait_for_workers(self) -> list[Worker]:
        deadline = time.monotonic() + (300 if self.own else _FIRST_WORKER_WITHIN)
        while not (workers := self.workers()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"The cluster at {self.address} has no worker. "
                    f"Start one with `racecourse worker {self.address}`."
                )
            time.sleep(0.02 if self.own else 0.25)
        return workers

    def machine(self) -> tuple[int, int]:
        """The cores and memory that every host which declares any can give to one fit."""
        hosts: dict[str, tuple[int, int]] = {}
        for worker in self.wait_for_workers():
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


def _worker(known: dict[str, Any]) -> Worker:
    offer = known["resources"]
    return Worker(
        known["host"], known["nthreads"], int(offer.get("cores", 0)), int(offer.get("memory", 0))
    )


@contextmanager
def connected(
    address: str, own: Callable[[], None] | None = None, security: Security | None = None
) -> Iterator[Cluster]:
    """Connect to a scheduler. With no `security`, TLS follows Dask's own settings."""
    from distributed.versions import VersionMismatchWarning
    from prefect_dask.client import PrefectDaskClient

    with hushed():
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = PrefectDaskClient(  # type: ignore[no-untyped-call]
                    address, timeout=_ANSWER_WITHIN, set_as_default=False, security=security
                )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            yield Cluster(client, address, own)
        finally:
            with suppress(OSError):
                client.close(timeout=3)  # type: ignore[no-untyped-call]
