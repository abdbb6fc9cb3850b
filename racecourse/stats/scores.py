"""The table of scores that a comparison starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from racecourse.stats.arrays import Flags, Floats, Mask


def skill(errors: Floats, divisor: Floats | float) -> Floats:
    """1 − errors / divisor, held above −10¹⁰⁰ so that sums of squares stay finite."""
    return 1 - np.minimum(errors / divisor, 1e100)


@dataclass(frozen=True, eq=False)
class Scores:
    """Observations (datasets, trials or test rows) × strategies.

    NaN marks a cell that was skipped: it enters nothing. A failed cell holds its penalty score.
    """

    rows: Sequence[str]
    strategies: Sequence[str]
    values: Floats
    #: The share of each cell's fits that failed.
    failed: Floats
    higher_is_better: bool = True
    #: The highest score that is possible, at which an interval ends.
    ceiling: float = np.inf

    @property
    def merit(self) -> Floats:
        """The values, signed so that higher is better."""
        return self.values if self.higher_is_better else -self.values

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    def column(self, strategy: str) -> Floats:
        return self.values[:, self.strategies.index(strategy)]

    def take_rows(self, keep: Mask) -> Self:
        rows = [self.rows[at] for at in np.flatnonzero(keep).tolist()]
        return replace(self, rows=rows, values=self.values[keep], failed=self.failed[keep])

    def take_columns(self, keep: Mask) -> Self:
        return self.take_strategies([self.strategies[at] for at in np.flatnonzero(keep).tolist()])

    def take_strategies(self, names: Sequence[str]) -> Self:
        at = [self.strategies.index(name) for name in names]
        values, failed = self.values[:, at], self.failed[:, at]
        return replace(self, strategies=list(names), values=values, failed=failed)

    def without_empty(self) -> Self:
        """Leave out the rows and strategies that have no score at all."""
        return self.take_rows(self.present.any(axis=1)).take_columns(self.present.any(axis=0))

    def block(self) -> Self:
        """The complete table on which means and ranks can be set side by side.

        Its rows are those of the strategy that has most, and its strategies have all of those.
        """
        if not self.values.size:
            return self
        rows = self.present[:, self.present.sum(axis=0).argmax()]
        return self.take_rows(rows).take_columns(self.present[rows].all(axis=0))

    def complete_cases(self) -> Self:
        """Leave out the strategies that never finished, then the rows with any failure."""
        survivors = self.take_columns((self.present & (self.failed < 1)).any(axis=0))
        return survivors.take_rows(~np.any(survivors.failed > 0, axis=1))

    def without_rounding_noise(self, resolution: float) -> Self:
        """Make scores of a row equal where they differ by `resolution` or by rounding alone.

        Two routes to one model differ in their last bits, often always in the same direction,
        and a test would call that significant.
        """
        order = np.argsort(self.values, axis=1)
        ordered = np.take_along_axis(self.values, order, axis=1)
        for lower, upper in zip(ordered.T, ordered.T[1:], strict=False):
            np.copyto(upper, lower, where=upper - lower <= resolution + 1e-14 * np.abs(upper))
        values = np.empty_like(ordered)
        np.put_along_axis(values, order, ordered, axis=1)
        return replace(self, values=values)
