"""Fanning a plan's jobs out over the cluster, and gathering their receipts."""

import queue
import time
from collections import Counter
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
import distributed

from racecourse.flows.context import RunContext
from racecourse.flows.inspection import Inspection
from racecourse.flows.monitor import Monitor
from racecourse.flows.roster import Roster
from racecourse.plan import work
from racecourse.plan.packing import Pack
from racecourse.plan.planner import Plan
from racecourse.plan.retries import Retries, Try
from racecourse.plan.survey import survey
from racecourse.plan.units import Receipt, name_of
from racecourse.plan.versions import OtherVersions, versions
from racecourse.services.cluster import Cluster, Worker
from racecourse.support.reminders import Reminders
from racecourse.tables.locations import redact
from racecourse.tasks import checks
from racecourse.tasks.context import WorkerSettings, task_context
from racecourse.tasks.fit import JobProgress, fit
from racecourse.tasks.sealed import Sealed, unseal

#: Seconds after which the workers are counted again, so that one that joins is soon given work;
#: and the same until the first has come.
_RECOUNT, _AT_FIRST = 0.25, 0.03
#: Seconds after which a task that waits behind someone else's is moved to a free worker.
_QUEUED = 10
#: Seconds that the workers get to send Prefect their last logs.
_LAST_LOGS = 10


@dataclass
class _Task:
    tried: Try
    worker: Worker
    future: distributed.Future[Any]
    since: float


class Dispatcher:
    """Keeps one task on each worker. Packing only then lets estimates and workers change.

    A task is tied to its worker, so that Dask never moves it to one that is left out.
    """

    def __init__(self, context: RunContext, cluster: Cluster, monitor: Monitor) -> None:
        self.plan, self.cluster, self.monitor = context.plan, cluster, monitor
        self.retries, self.reminders = Retries(), Reminders()
        #: By the state that each is to give.
        self.running: dict[Future[Any], _Task] = {}
        self.ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        #: The keys of those that their workers have started.
        self.begun: set[object] = set()
        self.receipts: list[Receipt] = []
        #: When each worker was last given a task.
        self.last_given: dict[str, float] = {}
        manifest = self.plan.manifest
        libraries = [manifest.versions, *(s.fingerprint["libraries"] for s in manifest.strategies)]
        self.versions = versions(name for names in libraries for name in names)
        self.settings = WorkerSettings(redact(context.api.url), context.api.login, manifest.id)
        self.context = task_context(self.settings)
        inspection = Inspection(cluster, self.versions, self.plan.store, self.settings)
        if not cluster.own:
            inspection.check_scheduler()
        self.roster = Roster(cluster, None if cluster.own else inspection.fault_of, self._tell)
        cluster.client.subscribe_topic(manifest.id, lambda event: self._hear(event[1]))  # type: ignore[no-untyped-call]

    def run(self, plan: Plan) -> list[Receipt]:
        """Compute what is missing of the run's plan, or of that of its curves."""
        if not plan.stored.missing:
            return []
        self.plan, self.queue, self.receipts = plan, plan.queue(), []
        counted = float("-inf")
        try:
            while self.queue or self.retries.waiting or self.running:
                if is_due := not self.roster.usable or time.monotonic() - counted > _RECOUNT:
                    self._recount()
                    counted = time.monotonic()
                self._submit()
                self.roster.bear_with(is_idle=not self.running, has_worked=bool(self.last_given))
                if is_due:
                    self.cluster.want(len(self.retries.waiting) + self.queue.workers_wanted())
                self.monitor.update(self._seconds_left())
                with suppress(queue.Empty):
                    self._collect(
                        self.ended.get(timeout=_RECOUNT if self.last_given else _AT_FIRST)
                    )
        finally:
            self.cluster.want(0)
            for result in list(self.running):
                self._withdraw(result)
        return self.receipts

    def send_last_logs(self) -> None:
        client, workers = self.cluster.client, list(self.roster.usable)
        sent = self.cluster.in_background(
            lambda: client.run(checks.send_queued, workers=workers, on_error="ignore")
        )
        with suppress(OSError, CancelledError):
            sent.result(_LAST_LOGS)

    def _tell(self, topic: str, text: str) -> None:
        if self.reminders.is_due(topic):
            self.monitor.tell(text)

    def _hear(self, message: dict[str, str]) -> None:
        """In the client's thread. The task has already logged in Prefect what it says."""
        if "begun" in message:
            self.begun.add(message["begun"])
        elif self.reminders.is_due(message["topic"]):
            self.monitor.watcher.tell(message["text"])

    def _recount(self) -> None:
        """Take back the tasks of workers that are gone."""
        self.roster.refresh()
        for result, task in list(self.running.items()):
            if task.worker.address not in self.roster.usable and not result.done():
                self._lose(self._withdraw(result))

    def _under_way(self) -> list[tuple[Pack, float]]:
        now = time.monotonic()
        return [(task.tried.pack, now - task.since) for task in self.running.values()]

    def _seconds_left(self) -> float | None:
        limits, workers = self.plan.limits, self.roster.usable.values()
        return self.queue.seconds_left(
            sum(worker.threads for worker in workers),
            sum(worker.can_take(limits) for worker in workers) if limits else 0,
            self._under_way() + [(tried.pack, 0.0) for tried in self.retries.waiting],
        )

    def _submit(self) -> None:
        """Fill the free threads, those first whose workers have longest been without a task."""
        workers = self.roster.usable.values()
        taken = Counter(task.worker.address for task in self.running.values())
        free = [w for w in workers if w.takes_work for _ in range(w.threads - taken[w.address])]
        for worker in sorted(free, key=lambda worker: self.last_given.get(worker.address, 0)):
            if tried := self._next_for(worker):
                self._start(tried, worker)

    def _next_for(self, worker: Worker) -> Try | None:
        limits = self.plan.limits
        own = (t.tried for t in self.running.values() if t.worker.address == worker.address)
        has_room = limits and worker.can_take(limits) and not any(t.pack[0].limits for t in own)
        for tried in self.retries.waiting:
            if has_room or not tried.pack[0].limits:
                self.retries.waiting.remove(tried)
                return tried
        if self.queue and (has_room or not self.queue.only_budgeted):
            return Try(self.queue.take(self.roster.threads, self._under_way()))
        for result, task in self.running.items():
            is_stuck = task.future.key not in self.begun and time.monotonic() - task.since > _QUEUED
            if is_stuck and (has_room or not task.tried.pack[0].limits):
                return self._withdraw(result).tried
        return None

    def _start(self, tried: Try, worker: Worker) -> None:
        job = self.plan.job(tried.pack, self.versions)
        future = self.context.run(
            self.cluster.client.submit,
            fit,
            # Pickled, so that a user's code is loaded neither by the scheduler nor by the worker.
            parameters={"name": job.name, "run": job.run, "job": Sealed(cloudpickle.dumps(job))},
            return_type="state",
            pure=False,
            workers=[worker.address],
        )
        result = self.cluster.in_background(future.result)
        self.last_given[worker.address] = now = time.monotonic()
        self.running[result] = _Task(tried, worker, future, now)
        result.add_done_callback(self.ended.put)

    def _withdraw(self, result: Future[Any]) -> _Task:
        """Have Dask forget a task, which ends it if it is running."""
        task = self.running.pop(result)
        result.cancel()
        task.future.release()  # type: ignore[no-untyped-call]
        return task

    def _collect(self, result: Future[Any]) -> None:
        if result not in self.running:
            return
        task = self._withdraw(result)
        try:
            state = result.result()
        except distributed.KilledWorker:
            self._lose(task)
            return
        except CancelledError, OSError:
            raise self.cluster.lost() from None
        try:
            self._settle(task, unseal(state, f"Task {name_of(task.tried.pack)}"))
        except OtherVersions as error:
            self.roster.leave_out(task.worker.address, str(error))
            self.retries.waiting.append(task.tried)

    def _settle(self, task: _Task, progress: JobProgress) -> None:
        """Take a task's receipts, and see to the units that have none."""
        self._accept(list(progress.receipts.values()))
        pack, host = task.tried.pack, task.worker.host
        if not (left := [unit for at, unit in enumerate(pack) if at not in progress.receipts]):
            return
        if progress.crash is None:
            self._tell(f"lost {host}", f"A fit on {host} was ended or frozen. It is done again.")
            self.retries.after_loss(task.tried, left)
            return
        unit = left[0] if progress.current is None else pack[progress.current]
        text = f"The process for {unit.name} died on {host}: {progress.crash}."
        self._tell(f"crash {unit.strategy}", text)
        if self.retries.after_crash(task.tried, left, unit):
            who = "It, or a trial beside it," if unit.fits > 1 else "It"
            reason = f"{who} killed its worker's process: {progress.crash}."
            self._accept(work.give_up(self.plan.job([unit], self.versions), reason))

    def _lose(self, task: _Task) -> None:
        """Keep what a task stored before its worker went, and have the rest done again."""
        host = task.worker.host
        text = f"A worker on {host} was lost. What it had not stored is done again."
        self._tell(f"lost {host}", text)
        self.monitor.worker_died(task.future.task_run_id)  # type: ignore[attr-defined]
        left = survey(self.plan.store, task.tried.pack, run=self.plan.manifest.id)
        self._accept(left.found)
        self.retries.after_loss(task.tried, left.missing)

    def _accept(self, receipts: list[Receipt]) -> None:
        self.receipts += receipts
        self.queue.record(receipts)
        self.monitor.finished(receipts)
