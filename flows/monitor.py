"""Showing a run's progress, in the terminal and in Prefect, and noticing a cancellation there."""

import contextvars
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import cast
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.exceptions import PrefectException
from prefect.states import Crashed

from racecourse.errors import RunCancelled
from racecourse.plan.planner import Plan
from racecourse.plan.units import Receipt
from racecourse.progress.displays import Log
from racecourse.progress.lines import status
from racecourse.progress.tracker import Tracker
from racecourse.progress.watcher import Progress, Watcher
from racecourse.services.watchdog import UNFINISHED

#: Prefect only shows the run. The work goes on while its server is away.
PREFECT_AWAY = (httpx.HTTPError, PrefectException)


class Monitor:
    def __init__(self, watcher: Watcher, flow_run: UUID, plan: Plan) -> None:
        self.watcher, self.flow_run = watcher, flow_run
        self._tracker = Tracker(plan)
        self._progress = Progress((0, plan.fits_left), (0, plan.bounds_left))
        self._log = Log(lambda text: get_run_logger().info("%s", text))
        self._cancelled = threading.Event()
        self._crashed: set[UUID] = set()

    def tell(self, message: str) -> None:
        get_run_logger().warning("%s", message)
        self.watcher.tell(message)

    def curves_planned(self, curves: Plan) -> None:
        self._tracker.begin_curves(curves.fits_left)

    def finished(self, receipts: Sequence[Receipt]) -> None:
        self._tracker.add(receipts)

    def update(self, seconds_left: float | None) -> None:
        """Show what has finished so far. Raises once the flow run has been cancelled."""
        if self._cancelled.is_set():
            raise RunCancelled("The run was cancelled in Prefect.")
        self._show(seconds_left)

    @contextmanager
    def in_prefect(self) -> Iterator[None]:
        """Keep a progress artifact up to date, from a thread, so that Prefect holds nothing up."""
        stop = threading.Event()
        thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._follow, stop), daemon=True
        )
        thread.start()
        try:
            yield
            self._show(None)
        finally:
            self._tracker.close()
            stop.set()
            thread.join(timeout=5)

    def worker_died(self, task_run: UUID) -> None:
        """End a task that cannot do so itself."""
        self._crashed.add(task_run)
        with suppress(*PREFECT_AWAY), get_client(sync_client=True) as client:
            client.set_task_run_state(task_run, Crashed(message="Its worker died."), force=True)

    def wait_for_tasks(self) -> None:
        """Give a server that is about to stop the time to record how each task ended."""
        unfinished = TaskRunFilter.model_validate(
            UNFINISHED | {"flow_run_id": {"any_": [self.flow_run]}}
        )
        deadline = time.monotonic() + 10
        with suppress(*PREFECT_AWAY), get_client(sync_client=True) as client:
            while tasks := client.read_task_runs(task_run_filter=unfinished):
                # Prefect learns of tasks from events, and may not have known these when they died.
                for task_run in self._crashed.intersection(task.id for task in tasks):
                    self.worker_died(task_run)
                if time.monotonic() > deadline:
                    return
                time.sleep(0.05)

    def _show(self, seconds_left: float | None) -> None:
        self._progress = self._tracker.progress(seconds_left)
        self.watcher.advanced(self._progress)
        self._log.advanced(self._progress)

    def _follow(self, stop: threading.Event) -> None:
        artifact, shown = None, None
        while True:
            last, progress = stop.is_set(), self._progress
            percent, text = float(progress.percent), status(progress)
            with suppress(*PREFECT_AWAY), get_client(sync_client=True) as client:
                if artifact is None:
                    artifact = cast(UUID, create_progress_artifact(percent, "progress", text))
                elif text != shown:
                    update_progress_artifact(artifact, percent, text)
                shown = text
                state = None if last else client.read_flow_run(self.flow_run).state
                # Pausing stops the run as well: the same command resumes it.
                if state and state.type.value in ("CANCELLING", "CANCELLED", "PAUSED"):
                    self._cancelled.set()
            if last:
                return
            stop.wait(1)
