"""Turning a run's receipts into its progress."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from racecourse.errors import RunStopped
from racecourse.plan.summary import with_summaries
from racecourse.plan.units import Receipt
from racecourse.progress.standings import Standings
from racecourse.progress.watcher import Board, Progress

if TYPE_CHECKING:
    from racecourse.plan.planner import Plan

#: Seconds for which a count waits for the standings that go with it.
_PATIENCE = 0.02


class Tracker:
    """Counts at once. Standings come from a thread, so that no worker waits for the store."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._fits, self._bounds = (0, plan.fits_left), (0, plan.bounds_left)
        self._curve_fits = (0, 0)
        self._standings = Standings(plan.manifest.cells, plan.metric)
        self._unranked = list(plan.stored.found)
        self._thread = ThreadPoolExecutor(1, "standings")
        self._ranking: Future[tuple[Board, ...]] | None = None
        self._boards: tuple[Board, ...] = ()
        self._is_closed = False

    def begin_curves(self, fits: int) -> None:
        """The race's own work is done, and all further receipts are of learning curves."""
        self._curve_fits = (0, fits)

    def add(self, receipts: Sequence[Receipt]) -> None:
        fits = sum(receipt.unit.fits for receipt in receipts)
        if self._curve_fits[1]:
            self._curve_fits = (self._curve_fits[0] + fits, self._curve_fits[1])
            return
        bounds = sum(receipt.unit.bound is not None for receipt in receipts)
        self._fits = (self._fits[0] + fits, self._fits[1])
        self._bounds = (self._bounds[0] + bounds, self._bounds[1])
        self._unranked += receipts

    def progress(self, seconds_left: float | None) -> Progress:
        if self._ranking is None and self._unranked and not self._is_closed:
            self._ranking, self._unranked = self._thread.submit(self._rank, self._unranked), []
        if self._ranking:
            with suppress(TimeoutError):
                self._boards, self._ranking = self._ranking.result(_PATIENCE), None
        return Progress(self._fits, self._bounds, seconds_left, self._boards, self._curve_fits)

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown(wait=False)

    def _rank(self, receipts: list[Receipt]) -> tuple[Board, ...]:
        # If the store is away, the standings go without those trials, and their count says so.
        with suppress(RunStopped):
            for receipt in with_summaries(self._plan.store, receipts, self._plan.metric):
                if self._is_closed:
                    break
                self._standings.add(receipt)
        return self._standings.boards()
