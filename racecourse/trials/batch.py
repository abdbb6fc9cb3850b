"""Score strategies on a range of trials of one dataset and split."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric
from racecourse.strategies.strategy import Strategy
from racecourse.trials.scoring import Outcome, scored
from racecourse.trials.trial import Attempt, Trial

if TYPE_CHECKING:
    from racecourse.trials.fused import FusedTrials

#: Trials are kept for the next strategy up to about this many bytes, and made again past it.
KEPT_BYTES = 2**27


class Batch:
    """Trials whose rows, null errors and encodings all strategies share.

    `metric` is what searches optimise, by default the task's.
    """

    def __init__(
        self,
        dataset: Dataset,
        split: Split,
        seed: int,
        numbers: range,
        metric: Metric | None = None,
    ) -> None:
        split.check(dataset)
        self.dataset, self.split, self.seed, self.numbers = dataset, split, seed, numbers
        self._metric = metric or dataset.task.usual[0]
        self._kept: dict[int, Trial] = {}

    def score(self, strategy: Strategy) -> Outcome:
        """Fit and score an unbudgeted strategy in every trial.

        A compiled kernel fits faster than its predictions could be read, so they are kept only
        where the verdict tests them row by row.
        """
        if (kernel := self.kernel(strategy)) is None:
            return scored(self.dataset, self.attempts(strategy))
        kept = self.attempts(strategy) if self.split.keeps_predictions(self.numbers) else ()
        return Outcome(self._fused.scores(kernel), [fit for each in kept if (fit := each.held_out)])

    def attempts(self, strategy: Strategy) -> Iterator[Attempt]:
        """Fit an unbudgeted strategy in every trial."""
        if reason := strategy.skip_reason(self.dataset):
            raise InputError(reason)
        if kernel := self.kernel(strategy):
            return self._fused.attempts(kernel, self.trials())
        from racecourse.trials.attempts import attempts

        return attempts(strategy, self.trials())

    def trials(self) -> Iterator[Trial]:
        dataset = self.dataset
        # Per trial: a position for each row, and an encoding of each column.
        each = 8 * len(dataset.y) + 200 * dataset.X.shape[1] + 2000
        for number in self.numbers:
            if (trial := self._kept.get(number)) is None:
                rows = self.split.rows(dataset, self.seed, number)
                trial = Trial(dataset, *rows, self.seed, number, self._metric)
                if len(self._kept) * each < KEPT_BYTES:
                    self._kept[number] = trial
            yield trial

    def kernel(self, strategy: Strategy) -> str | None:
        """The name of the compiled kernel that fits this strategy here, if one does."""
        kernel = strategy.kernel(self.dataset)
        is_usable = kernel and not strategy.skip_reason(self.dataset)
        return kernel.name if kernel and is_usable and self._fused.has(kernel.name) else None

    @cached_property
    def _fused(self) -> FusedTrials:
        from racecourse.trials.fused import FusedTrials

        return FusedTrials(self.dataset, self.split, self.seed, self.numbers, KEPT_BYTES)
