"""A few trials side by side: their rows, their null models, and the errors of any answers."""

from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from racecourse.strategies.kernels import Floats, Ints
from racecourse.trials.sums import Roles, centres, losses


@dataclass(frozen=True, eq=False)
class Answers:
    """What a strategy predicted in a block: `centre + values[index]`, as (rows, trials)."""

    values: Floats
    index: Ints
    centre: Floats
    seconds: Floats


class Block:
    """Arrays with a first axis of 2 are for the training cohort and then the test cohort.

    The criterion is centred on each trial's training median. That keeps the digits of a criterion
    near 1e9, and unlike a centre for the whole dataset, it owes nothing to a test row.
    """

    def __init__(self, y: Floats, ascending: Ints, trials: range, roles: Roles) -> None:
        self.y, self.trials, self.roles = y, trials, roles
        _load()
        start = perf_counter()
        self.sizes, self.median, self.means = centres(y, ascending, roles)
        #: What a trial's median and mean took.
        self.seconds = (perf_counter() - start) / len(trials)
        self.null_mse = self._constant(self.means[0])[0]
        self.null_mae = self._constant(np.zeros(len(trials)))[1]
        spread = self._constant(self.means[1])[0, 1]
        variance = np.stack([self.null_mse[0], spread])
        #: Each cohort's own variance; NaN where it has none but rounding error, and so no R².
        self.variance = np.where(np.sqrt(variance) > 1e-12 * np.abs(self.means), variance, np.nan)
        self.sd = np.sqrt(self.null_mse[0])
        #: Work that one strategy leaves for the next.
        self.shared: dict[Any, Any] = {}

    def errors(self, values: Floats, index: Ints, centre: Floats) -> Floats:
        """MSE and MAE, with shape (2 metrics, 2 cohorts, trials)."""
        return losses(self.y, centre, index, values, self.roles) / np.maximum(self.sizes, 1)

    def _constant(self, answer: Floats) -> Floats:
        return self.errors(answer[None], np.zeros(len(self.y), np.int64), self.median)


@cache
def _load() -> None:
    """Load or compile the kernel before it is timed."""
    centres(np.zeros(1), np.zeros(1, np.int64), np.ones((1, 1), np.uint8))
