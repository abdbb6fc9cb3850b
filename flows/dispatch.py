"""Fanning a plan's jobs out over the cluster, and gathering their receipts."""

import queue
import time
from collections import Counter, deque
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any

from distributed import Future, KilledWorker

from racecourse.errors import InputError, RunStopped
from racecourse.flows.context import RunContext
from racecourse.flows.monitor import Monitor
from racecourse.plan import work
from racecourse.plan.packing import Pack
from racecourse.plan.planner import Plan
from racecourse.plan.survey import survey
from racecourse.plan.units import Job, Receipt
from racecourse.services.cluster import Cluster, Worker
from racecourse.tables.locations import redact
from racecourse.tasks import checks
from racecourse.tasks.context import WorkerSettings, task_context
from racecourse.tasks.fit import fit
from racecourse.tasks.sealed import Sealed, unseal

#: A fit is blamed once this many tasks that held nothing else have lost their worker.
_DEATHS = 3
#: After this many such deaths, a strategy's ranges of trials are blamed whole, and at once.
_HOPELESS = 40
#: Seconds for which a run waits when no worker can take its next task.
_DESERTED = 120
#: Seconds after which the workers are counted again, so that one that joins is soon given work.
_RECOUNT = 0.25
_KILLED = "It, or a trial beside it, killed its worker: a native crash, or too little memory."


@dataclass(frozen=True)
class _Running:
    job: Job
    #: How many tasks with the same units have lost their worker.
    deaths: int
    since: float


class Dispatcher:
    """Keeps one task on each worker. Packing only then lets estimates and workers change."""

    def __init__(self, context: RunContext, cluster: Cluster, monitor: Monitor) -> None:
        self.plan, self.cluster, self.monitor = context.plan, cluster, monitor
        self.retries: deque[tuple[Pack, int]] = deque()
        self.running: dict[Future[Any], _Running] = {}
        self.ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self.deaths: Counter[str | None] = Counter()
        self.receipts: list[Receipt] = []
        #: When the workers were last counted.
        self.counted = 0.0
        manifest = self.plan.manifest
        libraries = [manifest.versions, *(s.fingerprint["libraries"] for s in manifest.strategies)]
        self.versions = checks.versions(name for names in libraries for name in names)
        self.settings = WorkerSettings(redact(context.api.url), context.api.login, manifest.id)
        self.context = task_context(self.settings)
        if not cluster.own:
            self._admit()
        cluster.client.subscribe_topic(manifest.id, lambda event: monitor.watcher.tell(event[1]))  # type: ignore[no-untyped-call]

    def run(self, plan: Plan) -> list[Receipt]:
        """Compute what is missing of the run's plan, or of that of its curves."""
        if not plan.stored.missing:
            return []
        self.plan, self.queue, self.receipts = plan, plan.queue(), []
        workers, staffed = self.cluster.wait_for_workers(), time.monotonic()
        try:
            while self.queue or self.retries or self.running:
                if not workers or time.monotonic() - self.counted > _RECOUNT:
                    workers, self.counted = self.cluster.workers(), time.monotonic()
                if slots := self._slots(workers):
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _DESERTED:
                    raise RunStopped(f"For {_DESERTED} s, no worker could take the next task.")
                self._submit(slots)
                self.monitor.update(self._seconds_left(workers))
                try:
                    self._collect(self.ended.get(timeout=0.25))
                except queue.Empty:
                    continue
        finally:
            for future in self.running:
                future.release()  # type: ignore[no-untyped-call]
        return self.receipts

    def _admit(self) -> None:
        """Name at once what an outside cluster's workers lack."""
        manifest, versions = self.plan.manifest, self.versions
        self.cluster.wait_for_workers()
        client = self.cluster.client
        try:
            # The scheduler unpickles each task, so it too must be able to import this.
            client.run_on_scheduler(checks.check_versions, {})  # type: ignore[no-untyped-call]
            faults = client.run(
                checks.inspect, versions, self.plan.store, manifest.id, self.settings
            )
        except Exception as error:
            raise InputError(
                f"The scheduler or a worker cannot run racecourse {versions['racecourse']} "
                f"({type(error).__name__}: {error}). Install the driver's versions on them."
            ) from None
        if fault := next(filter(None, faults.values()), None):
            raise InputError(fault)

    def _slots(self, workers: list[Worker]) -> int:
        """How many tasks can run at once."""
        if self.queue.only_budgeted and (limits := self.plan.limits):
            return sum(worker.can_take(limits) for worker in workers)
        return sum(worker.threads for worker in workers)

    def _seconds_left(self, workers: list[Worker]) -> float | None:
        now, limits = time.monotonic(), self.plan.limits
        begun = [(task.job.units, now - task.since) for task in self.running.values()]
        return self.queue.seconds_left(
            sum(worker.threads for worker in workers),
            sum(worker.can_take(limits) for worker in workers) if limits else 0,
            begun + [(tuple(pack), 0.0) for pack, _ in self.retries],
        )

    def _submit(self, slots: int) -> None:
        while len(self.running) < slots and (self.retries or self.queue):
            was_cheap = not self.queue.only_budgeted
            pack, deaths = self.retries.popleft() if self.retries else (self.queue.take(slots), 0)
            job, limits = self.plan.job(pack, self.versions), pack[0].limits
            future = self.context.run(
                self.cluster.client.submit,
                fit,
                parameters={"sealed": Sealed(job)},
                return_type="state",
                pure=False,
                resources=limits and {"cores": limits.cores, "memory": limits.memory},
            )
            self.running[future] = _Running(job, deaths, time.monotonic())
            future.add_done_callback(self.ended.put)
            if was_cheap and self.queue.only_budgeted and self.plan.limits:
                return  # Fewer workers may be able to take what comes next.

    def _collect(self, future: Future[Any]) -> None:
        task = self.running.pop(future)
        try:
            state = future.result(timeout=60)
        except KilledWorker, TimeoutError:
            # A task too many would wait behind another, and be blamed if that kills its worker.
            self.counted = 0.0
            self.monitor.worker_died(future.task_run_id)  # type: ignore[attr-defined]
            self._recover(task.job, task.deaths)
            return
        except CancelledError, OSError:
            raise self.cluster.lost() from None
        except Exception:
            # Prefect could not start the task, as on a worker that joined with no credentials.
            self._admit()
            raise
        finally:
            # Or Dask would compute it again if the worker that holds its result died.
            future.release()  # type: ignore[no-untyped-call]
        self._accept(unseal(state, f"Task {task.job.name}"))

    def _recover(self, job: Job, deaths: int) -> None:
        """Keep what a task stored before its worker died, and narrow the rest down to the cause."""
        self.monitor.tell(f"A worker died during {job.name}. What it had not stored is done again.")
        left = survey(job.store, job.units, run=job.run)
        self._accept(left.found)
        if len(job.units) > 1:
            self.retries.extend(([unit], 0) for unit in left.missing)
            return
        for unit in left.missing:
            self.deaths[unit.strategy] += 1
            half = len(unit.trials) // 2
            is_hopeless = self.deaths[unit.strategy] > _HOPELESS
            if is_hopeless or deaths + 1 >= _DEATHS:
                self._accept(work.give_up(replace(job, units=(unit,)), _KILLED))
            elif half:
                parts = (unit.trials[:half], unit.trials[half:])
                self.retries.extend(([unit.over(trials)], 0) for trials in parts)
            else:
                self.retries.append(([unit], deaths + 1))

    def _accept(self, receipts: list[Receipt]) -> None:
        self.receipts += receipts
        self.queue.record(receipts)
        self.monitor.finished(receipts)
