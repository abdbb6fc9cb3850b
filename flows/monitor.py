"""Showing a run's progress, in the terminal and in Prefect, and noticing a cancellation there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from prefect import get_run_logger

from racecourse.errors import RunCancelled
from racecourse.flows.flow_record import FlowRecord
from racecourse.plan.planner import Plan
from racecourse.plan.units import Receipt
from racecourse.progress.displays import Log
from racecourse.progress.tracker import Tracker
from racecourse.progress.watcher import Progress, Watcher


class Monitor:
    """No method waits for Prefect, so none holds the dispatcher up."""

    def __init__(self, watcher: Watcher, flow_run: UUID, plan: Plan) -> None:
        self.watcher, self.flow_run = watcher, flow_run
        self.record = FlowRecord(flow_run, Progress((0, plan.fits_left), (0, plan.bounds_left)))
        self._tracker = Tracker(plan)
        self._log = Log(lambda text: get_run_logger().info("%s", text))

    def tell(self, message: str) -> None:
        get_run_logger().warning("%s", message)
        self.watcher.tell(message)

    def curves_planned(self, curves: Plan) -> None:
        self._tracker.begin_curves(curves.fits_left)

    def finished(self, receipts: Sequence[Receipt]) -> None:
        self._tracker.add(receipts)

    def update(self, seconds_left: float | None) -> None:
        """Show what has finished so far. Raises once the flow run has been cancelled."""
        if self.record.is_cancelled:
            raise RunCancelled("The run was cancelled in Prefect.")
        self._show(seconds_left)

    @contextmanager
    def in_prefect(self) -> Iterator[None]:
        try:
            with self.record.followed():
                yield
                self._show(None)
        finally:
            self._tracker.close()

    def worker_died(self, task_run: UUID) -> None:
        """Have a task ended that cannot do so itself."""
        self.record.lost_tasks.add(task_run)

    def _show(self, seconds_left: float | None) -> None:
        progress = self.record.progress = self._tracker.progress(seconds_left)
        self.watcher.advanced(progress)
        self._log.advanced(progress)
        if self.record.is_deleted:
            self.watcher.tell(
                "The run was deleted in Prefect. It goes on until it ends or is stopped."
            )
