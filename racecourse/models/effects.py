"""The shape of a feature's effect on the predictions.

A number gets its accumulated local effects (Apley and Zhu): each row is moved only to the ends of
its own narrow range. Partial dependence would give every row every value, and so ask the model
about rows that cannot exist. A category has no order to move along, and gets that instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from racecourse.analysis.grouping import group_numbers
from racecourse.data.dataset import Dataset
from racecourse.models.explain_refits import Refit, Swap, outputs, with_at_most
from racecourse.stats.arrays import Counts, Floats

#: A number is cut into at most this many ranges, and a category shows this many levels.
RANGES, LEVELS = 20, 12
#: This many rows give each range a hundred.
_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Effect:
    """How far the mean prediction moves at some values of a feature."""

    feature: str
    #: Ascending numbers, or levels from the commonest on. A missing value comes last.
    values: pd.Series
    #: With shape (values, outputs): the number, or each class's probability.
    changes: Floats

    @property
    def span(self) -> float:
        return float(np.ptp(self.changes, axis=0).max())


def effects_of(
    refits: Sequence[Refit], features: Sequence[str], dates: Sequence[Sequence[str]] = ()
) -> list[Effect]:
    """On a sample of held-out rows, each predicted by the fit that it was held out from.

    `dates` holds the parts of each date, which can only be missing all at once.
    """
    refits, dataset = with_at_most(refits, _ROWS), refits[0].dataset
    rows = np.concatenate([refit.rows for refit in refits])
    plans = [
        (_Levels if isinstance(dataset.X[name].dtype, pd.CategoricalDtype) else _Ranges)(
            dataset, name, rows
        )
        for name in features
    ]
    whole = {part: parts for parts in dates for part in parts}
    swaps = [swap for plan in plans for swap in plan.swaps(whole.get(plan.name, [plan.name]))]
    ends, parts = np.cumsum([0, *(len(refit.rows) for refit in refits)]), []
    for refit, start, stop in zip(refits, ends, ends[1:], strict=False):
        own = (Swap(names, donors[start:stop]) for names, donors in swaps)
        parts.append([outputs(answer) - outputs(refit.unaltered) for answer in refit.predict(own)])
    moves = (np.concatenate(part) for part in zip(*parts, strict=True))
    return [plan.effect(list(islice(moves, len(plan.donors)))) for plan in plans]


class _Plan:
    """A value is set by taking it from a row that has it, which keeps the feature's type."""

    #: For each swap that is needed, the donor of each row.
    donors: list[Counts]

    def __init__(self, dataset: Dataset, name: str, rows: Counts) -> None:
        self.name, self.rows, self.column = name, rows, dataset.X[name]
        weights = dataset.weights_of(rows)
        self.weights = np.ones(len(rows)) if weights is None else weights

    def swaps(self, missing_together: Sequence[str]) -> list[Swap]:
        gaps = self.column.isna().to_numpy()
        return [Swap(missing_together if gaps[d].all() else [self.name], d) for d in self.donors]

    def _for_all(self, donors: Counts) -> list[Counts]:
        return [np.full(len(self.rows), donor) for donor in donors]

    def _effect(self, donors: Counts, changes: Floats) -> Effect:
        return Effect(self.name, self.column.take(donors).reset_index(drop=True), changes)


class _Levels(_Plan):
    def __init__(self, dataset: Dataset, name: str, rows: Counts) -> None:
        super().__init__(dataset, name, rows)
        groups, first = np.unique(group_numbers(self.column.take(rows), LEVELS), return_index=True)
        self.examples = rows[np.r_[first[(groups >= 0) & (groups < LEVELS)], first[groups < 0]]]
        self.donors = self._for_all(self.examples)

    def effect(self, moves: list[Floats]) -> Effect:
        return self._effect(self.examples, np.average(moves, axis=1, weights=self.weights))


class _Ranges(_Plan):
    def __init__(self, dataset: Dataset, name: str, rows: Counts) -> None:
        super().__init__(dataset, name, rows)
        values = self.column.to_numpy(np.float64)[rows]
        self.present, self.gap = ~np.isnan(values), rows[np.isnan(values)][:1]
        self.values = values[self.present]
        self.edges, first = np.unique(self.values, return_index=True)
        if len(self.edges) > RANGES + 1:
            cuts = np.quantile(self.values, np.linspace(0, 1, RANGES + 1), method="inverted_cdf")
            kept = np.isin(self.edges, cuts)
            self.edges, first = self.edges[kept], first[kept]
        self.examples = rows[self.present][first]
        #: For each row that has a value, the edge at which its range ends.
        self.upper = self.edges.searchsorted(self.values).clip(1, max(len(self.edges) - 1, 0))
        self.donors = [rows.copy(), rows.copy(), *self._for_all(self.gap)]
        self.donors[0][self.present] = self.examples[np.maximum(self.upper - 1, 0)]
        self.donors[1][self.present] = self.examples[self.upper]

    def effect(self, moves: list[Floats]) -> Effect:
        if not self.present.any():
            return self._effect(self.gap, np.zeros((1, moves[0].shape[1])))
        (down, up, *emptied), weights = (m[self.present] for m in moves), self.weights[self.present]
        totals, curves = np.bincount(self.upper, weights), []
        for rises in (up - down).T:
            curve = np.cumsum(
                np.bincount(self.upper, weights * rises) / np.where(totals, totals, 1)
            )
            at_rows = np.interp(self.values, self.edges, curve)
            curves.append(curve - np.average(at_rows, weights=weights))
        gaps = [np.average(each, axis=0, weights=weights) for each in emptied]
        return self._effect(
            np.r_[self.examples, self.gap], np.vstack([np.transpose(curves), *gaps])
        )
