"""What a learner is asked to fit, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Floats

#: For each inner fold, the rows to fit and the rows to judge the fit on.
Folds = Sequence[tuple[Indices, Indices]]


@dataclass(frozen=True, eq=False)
class Problem:
    X: pd.DataFrame
    #: A number with a spread of about 1, or the number of a class.
    y: Floats
    #: With a mean of 1.
    weights: Floats
    folds: Folds
    #: How many classes there are, or 0 for numbers.
    classes: int
    #: Whether a number's absolute error counts, and not its square.
    is_absolute: bool
    seed: int
    #: Whether a rough fit will do, since it only chooses the target's scale.
    is_rough: bool = False

    @cached_property
    def held(self) -> Indices:
        return held_out(self.folds)

    @cached_property
    def columns(self) -> Floats:
        """The target as a matrix: one column of numbers, or one of 0s and 1s for each class."""
        return np.eye(self.classes)[self.y.astype(np.int64)] if self.classes else self.y[:, None]

    @cached_property
    def average(self) -> Floats:
        """The mean of each of `columns`: what to say with no feature."""
        return np.asarray(np.average(self.columns, axis=0, weights=self.weights))

    @property
    def is_ordered(self) -> bool:
        """Whether the folds go forward in time, so that none is fitted to the latest rows."""
        return all(fitted.max() < held.min() for fitted, held in self.folds)

    def thinned(self, most: int) -> Problem:
        """The same problem on about `most` rows, among which are all the `held` ones."""
        kept = np.zeros(len(self.y), bool)
        kept[self.held] = True
        others = np.random.default_rng(self.seed).permutation(np.flatnonzero(~kept))
        kept[others[: max(most - len(self.held), len(self.held))]] = True
        if kept.all():
            return self
        places = np.cumsum(kept) - 1
        folds = [(places[fitted[kept[fitted]]], places[held]) for fitted, held in self.folds]
        X, y, weights = self.X[kept], self.y[kept], self.weights[kept]
        return replace(self, X=X, y=y, weights=weights / weights.mean(), folds=folds)

    def loss(self, out_of_fold: Floats) -> float:
        """The mean loss of predictions of the `held` rows."""
        actual = self.columns[self.held]
        if self.classes:
            losses = -np.log((out_of_fold * actual).sum(axis=1).clip(1e-12))
        else:
            losses = np.abs(out_of_fold - actual)[:, 0] ** (1 if self.is_absolute else 2)
        return float(np.average(losses, weights=self.weights[self.held]))


@dataclass(frozen=True, eq=False)
class Solution:
    """Predictions have the shape of `Problem.columns`."""

    #: Of the `held` rows, each by a fit that did not see it.
    out_of_fold: Floats
    #: It must be picklable, and so no closure.
    predict: Callable[[pd.DataFrame], Floats]


def fold_counts(rows: int) -> tuple[int, int]:
    """Into how many folds to cut training rows, and how many of those to use.

    Some thousands of held-out rows settle every choice, so a long table needs few fits.
    """
    if rows <= 10_000:
        return 5, 5
    return min(max(rows // 5000, 8), 100), 2 if rows <= 100_000 else 1


def random_folds(rows: int, seed: int) -> Folds:
    if rows == 1:
        return [(np.arange(1), np.arange(1))]
    count, used = fold_counts(rows)
    folds = np.random.default_rng(seed).permutation(rows) % count
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(used)[:rows]]


def held_out(folds: Folds) -> Indices:
    """The rows that the folds hold out, fold after fold."""
    return np.concatenate([held for _, held in folds])
