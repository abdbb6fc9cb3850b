"""Where a strategy errs: its held-out predictions row by row, and by groups of rows."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from racecourse.analysis.columns import UserColumns
from racecourse.analysis.grouping import group_label, group_numbers
from racecourse.analysis.pooling import Pool
from racecourse.metrics.metric import Metric, Predictions
from racecourse.stats.arrays import Counts, Floats

WORST_ROWS = 10
#: A column that was not asked for is shown in at most this many levels, and one that was in these.
FEW_LEVELS, MANY_LEVELS = 8, 50
#: Columns are searched on a sample of about this many cells, and of rows between these limits.
_SEARCHED_CELLS, _SEARCHED_ROWS = 2_000_000, (500, 20_000)
#: The chance that any column is singled out, if the error depends on none and rows are independent.
_FALSE_ALARMS = 0.05
#: Errors below this share of the target's size are those of rounding.
_ROUNDING = 1e-9


class Errors:
    """Arrays hold a value for each of `rows`: the mean over that row's predictions."""

    def __init__(self, pool: Pool, columns: UserColumns, metric: Metric) -> None:
        self.pool, self.columns, self.dataset = pool, columns, columns.dataset
        has_row_losses = metric.own_code is None and not metric.by_class
        #: The study's, unless a row or a group of one class has no value of it.
        self.metric = metric if has_row_losses else self.dataset.task.usual[0]
        self.rows, self._row_of = np.unique(pool.rows, return_inverse=True)
        self.actual = self.dataset.y[self.rows]
        self.weights = np.asarray(np.bincount(self._row_of, pool.weights), np.float64)

    def _by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._row_of, values * self.pool.weights) / self.weights)

    @cached_property
    def predicted(self) -> Predictions:
        values, shares = self.pool.predictions
        if shares is None:
            return Predictions(self._by_row(values))
        # The class that most of the fits chose, since a model's class need not be its likeliest.
        votes = np.column_stack([self._by_row(values == k) for k in range(shares.shape[1])])
        means = np.column_stack([self._by_row(column) for column in shares.T])
        return Predictions((votes + 1e-9 * means).argmax(axis=1).astype(np.float64), means)

    def _losses(self, metric: Metric) -> Floats:
        terms = metric.terms(self.dataset.y[self.pool.rows], self.pool.predictions, None)
        return self._by_row(metric.sign * np.asarray(terms))

    @cached_property
    def are_nil(self) -> bool:
        """Whether every number is predicted exactly, but for rounding."""
        misses = np.abs(self.pool.predictions.values - self.dataset.y[self.pool.rows])
        return not self.dataset.task.classes and misses.max() <= _ROUNDING * np.ptp(self.actual)

    @cached_property
    def overall(self) -> float:
        return self._value(self.metric, np.arange(len(self.pool.rows)))

    def _value(self, metric: Metric, chosen: Counts) -> float:
        values, shares = self.pool.predictions
        predictions = Predictions(values[chosen], None if shares is None else shares[chosen])
        actual = self.dataset.y[self.pool.rows[chosen]]
        return metric.value(actual, predictions, self.pool.weights[chosen])

    def predictions(self) -> pd.DataFrame:
        """Each row's id, with its actual and predicted value as `racecourse export` names them."""
        columns = self.dataset.task.columns(self.actual, self.predicted)
        return pd.DataFrame({"row_id": self.dataset.row_ids[self.rows], **columns})

    def worst(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows with the largest loss, whatever their weight: their outcome, and their features.

        Wrong classes are all equally wrong, so those rows go by their probabilities.
        """
        task, shares = self.dataset.task, self.predicted.probabilities
        losses = self._losses(self.metric) if shares is None else -self._given_to_actual(shares)
        chosen = np.argsort(-losses, kind="stable")[:WORST_ROWS]
        rows, actual, values = self.rows[chosen], self.actual[chosen], self.predicted.values[chosen]
        named = task.columns(
            actual, Predictions(values, None if shares is None else shares[chosen])
        )
        outcome = pd.DataFrame(
            {"row_id": self.dataset.row_ids[rows]} | {k: named[k] for k in ("actual", "predicted")}
        )
        if shares is None:
            outcome["error"] = values - actual
        else:
            outcome["probability_of_actual"] = -losses[chosen]
        if self.dataset.weights is not None:
            outcome["weight"] = self.dataset.weights[rows]
        return outcome, self.columns.values(rows)

    def _given_to_actual(self, shares: Floats) -> Floats:
        return np.asarray(shares[np.arange(len(shares)), self.actual.astype(np.int64)])

    def by(self, column: pd.Series, most: int = MANY_LEVELS) -> pd.DataFrame:
        """The metric in each group of a column that has a value for each of `rows`."""
        groups = group_numbers(column, most)
        numbers = sorted(np.unique(groups).tolist(), key=lambda number: (number < 0, number))
        of_predictions, table = groups[self._row_of], []
        for number in numbers:
            inside, chosen = groups == number, np.flatnonzero(of_predictions == number)
            row = {"group": group_label(column[inside]), "rows": int(inside.sum())}
            row[self.metric.column] = self._value(self.metric, chosen)
            if not self.dataset.task.classes:
                for name, values in (("actual", self.actual), ("predicted", self.predicted.values)):
                    row[f"mean_{name}"] = np.average(values[inside], weights=self.weights[inside])
            table.append(row)
        return pd.DataFrame(table)

    def values(self, feature: str) -> pd.Series:
        """A feature of `rows`. A date is named for its column."""
        return self.columns.values(self.rows, [feature]).iloc[:, 0]

    @cached_property
    def uneven(self) -> list[str]:
        """The features along which the error differs beyond chance, from the most uneven on.

        Each of the user's columns gives at most one.
        """
        if self.are_nil:
            return []
        X = self.dataset.X
        size = int(np.clip(_SEARCHED_CELLS // X.shape[1], *_SEARCHED_ROWS))
        chosen = sample(len(self.rows), size)
        losses, weights = self._losses(self.metric)[chosen], self.weights[chosen]
        ranks, spreads = np.asarray(pd.Series(losses).rank(), np.float64), {}
        for name, column in X.take(self.rows[chosen]).items():
            groups = group_numbers(column, FEW_LEVELS) + 1
            if _kruskal_wallis(ranks, groups) * X.shape[1] < _FALSE_ALARMS:
                spreads[str(name)] = _between(losses, groups, weights)
        found = [
            max(passed, key=spreads.__getitem__)
            for features in self.columns.features.values()
            if (passed := [feature for feature in features if feature in spreads])
        ]
        return sorted(found, key=spreads.__getitem__, reverse=True)


def sample(rows: int, most: int) -> Counts:
    """At most so many positions, ascending, and always the same ones."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(rows).choice(rows, most, replace=False))


def _between(values: Floats, groups: Counts, weights: Floats) -> float:
    """The weighted sum of squares between the groups' means."""
    totals = np.bincount(groups, weights)
    sums = np.bincount(groups, weights * (values - weights @ values / totals.sum()))
    return float((sums[totals > 0] ** 2 / totals[totals > 0]).sum())


def _kruskal_wallis(ranks: Floats, groups: Counts) -> float:
    """The p-value. SciPy's own takes milliseconds to call, too long for thousands of columns."""
    df, spread = np.count_nonzero(np.bincount(groups)) - 1, float(ranks.var()) * len(ranks)
    if not df or not spread:
        return 1.0
    return float(
        chdtrc(df, (len(ranks) - 1) * _between(ranks, groups, np.ones(len(ranks))) / spread)
    )
