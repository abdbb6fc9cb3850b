"""Which of a cluster's workers a run can use just now."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from racecourse.errors import InputError, RunStopped
from racecourse.services.cluster import Cluster, Worker, silence_limit
from racecourse.support.wording import duration

#: Seconds for which a run waits when no worker can take its next task.
_DESERTED = 120
#: Seconds after which a worker that was left out is looked at again: a server may be back.
_LOOK_AGAIN = 30

#: Asks a worker why it cannot take part, which gives None if it can.
type Inspect = Callable[[Worker], Future[str | None]]


@dataclass
class _Member:
    worker: Worker
    #: On the driver's clock, when a new heartbeat was last seen, and when it was last inspected.
    heard: float
    inspected: float = float("-inf")
    inspection: Future[str | None] | None = None
    is_admitted: bool = False
    fault: str | None = None


class Roster:
    """A worker counts once it has passed inspection, and for as long as its heartbeats come."""

    def __init__(
        self, cluster: Cluster, inspect: Inspect | None, tell: Callable[[str, str], None]
    ) -> None:
        self._cluster, self._inspect, self._tell = cluster, inspect, tell
        self._members: dict[str, _Member] = {}
        self._silence = silence_limit()
        self._idle_since: float | None = None
        self._was_empty = True
        #: By address.
        self.usable: dict[str, Worker] = {}

    def refresh(self) -> None:
        workers, now = self._cluster.workers(), time.monotonic()
        members, self._members, self.usable = self._members, {}, {}
        for worker in workers:
            member = members.get(worker.address) or _Member(worker, now)
            if worker.heard != member.worker.heard:
                member.heard = now
            member.worker, self._members[worker.address] = worker, member
            if now - member.heard > self._silence:
                text = f"A worker on {worker.host} has been silent for {duration(self._silence)}."
                self._tell(f"silent {worker.host}", f"{text} It gets no work until it answers.")
            elif self._admits(member, now):
                self.usable[worker.address] = worker

    @property
    def threads(self) -> int:
        """Those that will share the work, which includes workers that await their inspection."""
        return sum(each.worker.threads for each in self._members.values() if not each.fault)

    def leave_out(self, address: str, fault: str) -> None:
        """For the rest of the run."""
        self.usable.pop(address, None)
        if member := self._members.get(address):
            member.inspected = float("inf")
            self._refuse(member, fault)

    def bear_with(self, is_idle: bool, has_worked: bool) -> None:
        """Raise if the run has been idle for as long as it makes sense to wait for a worker."""
        now, is_empty = time.monotonic(), not self._members
        if not is_idle or is_empty != self._was_empty or self._idle_since is None:
            self._idle_since, self._was_empty = now, is_empty
        waited, faults = now - self._idle_since, [each.fault for each in self._members.values()]
        fault = faults[0] if faults and all(faults) else None
        if fault and not has_worked:
            raise InputError(fault)
        if is_empty and (self._cluster.starts_workers or not has_worked):
            self._cluster.bear_with_none(waited, partial(self._tell, "no worker"))
        elif waited > _DESERTED:
            text = f"For {duration(_DESERTED)}, no worker could take the next task."
            raise RunStopped(f"{text} {fault}" if fault else text)

    def _admits(self, member: _Member, now: float) -> bool:
        if member.is_admitted or (self._inspect is None and not member.fault):
            return True
        if member.inspection and member.inspection.done():
            fault, member.inspection = member.inspection.result(), None
            member.is_admitted, member.fault, member.inspected = not fault, None, now
            if fault:
                self._refuse(member, fault)
        elif self._inspect and not member.inspection and now - member.inspected > _LOOK_AGAIN:
            member.inspection = self._inspect(member.worker)
        return member.is_admitted

    def _refuse(self, member: _Member, fault: str) -> None:
        member.is_admitted, member.fault = False, fault
        self._tell(fault, f"{fault} The run leaves it out.")
