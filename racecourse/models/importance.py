"""Permutation importance: how much worse the metric gets when a column's values change rows.

A shuffle makes pairs of a row and its donor. A row sways the result in both roles, so the
uncertainty counts it in both. `benchmarks/explain.py` measures the level and the power.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

import numpy as np

from racecourse.metrics.metric import Metric, Predictions
from racecourse.models.explain_refits import (
    ENOUGH_ROWS,
    Refit,
    Swap,
    outputs,
    width_of,
    with_at_most,
)
from racecourse.stats import classes, ttests
from racecourse.stats.arrays import Counts, Flags, Floats
from racecourse.stats.corrections import holm
from racecourse.stats.designs import Periods, Rows
from racecourse.stats.overlap import clusters_of

#: Of more columns than this, only those that move the predictions most are measured.
MOST_COLUMNS = 100
#: Each of those two steps predicts about this many cells, unless that leaves too few rows.
_CELLS = 300_000_000
_FEWEST_ROWS, _SCREENED_ROWS = 1_000, (50, 500)
#: More shuffles than this barely narrow an interval.
_MOST_SHUFFLES = 5
#: Where one fit trains on another's test rows, both can find the same chance pattern. This share
#: is added to the variance for that.
_ADDED_FOR_OVERLAP = 0.25
#: A short panel's periods are taken as independent, and this share is added for a drift that all
#: units have in common. It was set on simulated panels.
_ADDED_FOR_DRIFT = 2.0
#: A metric with no term for each row is worked out again without each of this many sets of rows.
_JACKKNIFE_SETS = 20
#: A change below this share of the metric, or of the largest change, is one of rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Importance:
    """By how much the metric worsens, with an interval that is not corrected for other columns."""

    value: float
    low: float
    high: float
    #: Corrected for all that were measured together.
    p: float
    matters: bool


def most_moving(refit: Refit, features: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns to measure. The target plays no part in the choice, so it biases no test."""
    if len(features) <= MOST_COLUMNS:
        return list(features)
    rows = _CELLS // (len(features) * width_of(refit.dataset))
    refit = refit.with_at_most(int(np.clip(rows, *_SCREENED_ROWS)))
    donors, before = np.random.default_rng(0).permutation(refit.rows), outputs(refit.unaltered)
    answers = refit.predict(Swap(names, donors) for names in features.values())
    moves = np.array([np.square(outputs(answer) - before).sum() for answer in answers])
    chosen = set(np.argsort(-moves, kind="stable")[:MOST_COLUMNS].tolist())
    return [column for at, column in enumerate(features) if at in chosen]


@dataclass(frozen=True, eq=False)
class _Shuffled:
    """One fit's test rows, and for each shuffle the position among them of each row's donor."""

    refit: Refit
    donors: list[Counts]
    metric: Metric

    def answers(self, sets: Sequence[Sequence[str]]) -> Iterator[tuple[Predictions, ...]]:
        """For each set of features, the predictions after each shuffle."""
        swaps = (Swap(names, self.refit.rows[each]) for names in sets for each in self.donors)
        return batched(self.refit.predict(swaps), len(self.donors), strict=True)

    def errors(self, predictions: Predictions, kept: Flags | slice = slice(None)) -> Floats:
        """The metric's terms, signed so that less is better."""
        dataset, rows = self.refit.dataset, self.refit.rows[kept]
        chosen = Predictions(*(part[kept] for part in predictions if part is not None))
        terms = self.metric.terms(dataset.y[rows], chosen, dataset.weights_of(rows))
        return np.asarray(self.metric.sign * np.asarray(terms))

    @cached_property
    def before(self) -> Floats:
        return self.errors(self.refit.unaltered)

    def by_row(self, answers: Sequence[Predictions]) -> Floats:
        """Values whose mean is the importance, and whose spread is each row's sway over it."""
        total = np.zeros(len(self.refit.rows))
        for donors, answer in zip(self.donors, answers, strict=True):
            rises = self.errors(answer) - self.before
            total += rises
            total[donors] += rises - rises.mean()
        return total / len(answers)

    def rises_within(self, kept: Flags, sets: Sequence[Sequence[str]]) -> Floats:
        """Each set's importance (down), from only the pairs within each line of `kept` (across).

        It is NaN where a line leaves no pairs.
        """
        pairs = [[line & line[donors] for line in kept] for donors in self.donors]

        def errors(answers: Sequence[Predictions]) -> Floats:
            return np.array(
                [
                    [self.errors(answer, both).mean() if both.sum() > 1 else np.nan for both in own]
                    for answer, own in zip(answers, pairs, strict=True)
                ]
            )

        before = errors([self.refit.unaltered] * len(self.donors))
        return np.array([(errors(answers) - before).mean(axis=0) for answers in self.answers(sets)])


class Shuffling:
    """The same shuffles serve every column, so that no column is luckier than another."""

    def __init__(self, refits: Sequence[Refit], metric: Metric, columns: int, seed: int) -> None:
        self.dataset, self.metric = refits[0].dataset, metric
        affordable = max(_CELLS // (columns * width_of(self.dataset)), _FEWEST_ROWS)
        refits = with_at_most([refit for refit in refits if len(refit.rows) > 1], affordable)
        rows = sum(len(refit.rows) for refit in refits)
        self.shuffles = int(np.clip(min(affordable, ENOUGH_ROWS) // rows, 1, _MOST_SHUFFLES))
        rng = np.random.default_rng(abs(seed))
        every = (_Shuffled(r, _donors(len(r.rows), self.shuffles, rng), metric) for r in refits)
        # An AUC, for one, is undefined on a trial's rows if they are of one class.
        self.fits = [fit for fit in every if np.isfinite(fit.before).all()]
        self.rows = np.concatenate([np.zeros(0, np.int64), *(fit.refit.rows for fit in self.fits)])
        self.clusters = np.unique(clusters_of(self.dataset)[self.rows], return_inverse=True)[1]

    @cached_property
    def unshuffled(self) -> float:
        """The metric on these rows as they are."""
        sizes = [len(fit.refit.rows) for fit in self.fits]
        means = [fit.before.mean() for fit in self.fits]
        return self.metric.sign * float(np.average(means, weights=sizes))

    def can_move(self, features: Sequence[str]) -> bool:
        """Whether some trial's test rows differ in these features, so that a shuffle does too."""
        X = self.dataset.X
        own = (X[name].array.take(fit.refit.rows) for fit in self.fits for name in features)
        return any(len(values.unique()) > 1 for values in own)

    def measure(self, sets: Sequence[Sequence[str]], alpha: float) -> list[Importance]:
        """The importance of each set of features, which are shuffled together."""
        values = self._by_row(sets) if self._has_terms else self._by_jackknife(sets)
        scale = max(abs(self.unshuffled), np.abs(values.mean(axis=1)).max())
        values[np.abs(values).max(axis=1) <= _ROUNDING * scale] = 0
        tests = [
            max(
                (ttests.paired(each, design, alpha) for design in self._designs(names)),
                key=lambda test: test.p,
            )
            for names, each in zip(sets, values, strict=True)
        ]
        adjusted, means = holm(np.array([test.p for test in tests])), values.mean(axis=1)
        return [
            Importance(mean, test.low, test.high, p, mean > 0 and p < alpha)
            for mean, test, p in zip(means.tolist(), tests, adjusted.tolist(), strict=True)
        ]

    @property
    def _has_terms(self) -> bool:
        return self.fits[0].before.ndim > 0

    @property
    def _jackknife_sets(self) -> int:
        return min(_JACKKNIFE_SETS, int(self.clusters.max()) + 1)

    @cached_property
    def _most_df(self) -> int | None:
        if not self.dataset.task.classes:
            return None
        sizes = classes.class_sizes(self.dataset.y[self.rows], self.clusters)
        return classes.most_df(self.metric, sizes)

    def _designs(self, features: Sequence[str]) -> list[Rows | Periods]:
        """The ways in which rows may depend on each other. The most cautious test counts."""
        dataset, limits = self.dataset, (_ADDED_FOR_OVERLAP * (len(self.fits) > 1), self._most_df)
        if not self._has_terms:
            return [Rows(np.arange(self._jackknife_sets), *limits)]
        if dataset.ordering == "cross_section":
            return [Rows(self.clusters, *limits)]
        if dataset.units is not None:
            # A short panel has too few periods for a test of a series, but units to make up for
            # them. That does not help a column that all units share, such as the year.
            units = np.unique(dataset.units[self.rows], return_inverse=True)[1]
            if units.max() > self.clusters.max() and self._differs_within_periods(features):
                return [Rows(self.clusters, _ADDED_FOR_DRIFT, self._most_df), Rows(units, *limits)]
        return [Periods(self.clusters, *limits)]

    def _differs_within_periods(self, features: Sequence[str]) -> bool:
        values = self.dataset.X[list(features)].take(self.rows).groupby(self.clusters).nunique()
        return bool((values > 1).any(axis=0).all())

    def _by_row(self, sets: Sequence[Sequence[str]]) -> Floats:
        return np.hstack([[fit.by_row(each) for each in fit.answers(sets)] for fit in self.fits])

    def _by_jackknife(self, sets: Sequence[Sequence[str]]) -> Floats:
        """Pseudo-values. The rows that are left out together are whole units, or a span of time."""
        clusters, parts = int(self.clusters.max()) + 1, self._jackknife_sets
        part = self.clusters * parts // clusters if self.dataset.is_timed else self.clusters % parts
        # The last line leaves nothing out.
        kept, sums, sizes = part != np.arange(parts + 1)[:, None], [], []
        ends = np.cumsum([len(fit.refit.rows) for fit in self.fits])[:-1]
        for fit, own in zip(self.fits, np.split(kept, ends, axis=1), strict=True):
            rises = fit.rises_within(own, sets)
            sizes.append(own.sum(axis=1) * ~np.isnan(rises))
            sums.append(np.nan_to_num(rises) * sizes[-1])
        means = np.sum(sums, axis=0) / np.maximum(np.sum(sizes, axis=0), 1)
        without, whole = means[:, :-1], means[:, -1:]
        return np.asarray(whole + (parts - 1) * (without.mean(axis=1, keepdims=True) - without))


def _donors(rows: int, shuffles: int, rng: np.random.Generator) -> list[Counts]:
    """Shifts along one random order, so that no row is its own donor and no pair comes twice."""
    order = rng.permutation(rows)
    places = np.argsort(order)
    return [order[(places + shift) % rows] for shift in range(1, min(shuffles, rows - 1) + 1)]
