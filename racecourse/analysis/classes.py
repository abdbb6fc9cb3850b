"""ROC curves, calibration and confusion, from a strategy's held-out predictions of classes."""

from dataclasses import dataclass

import numpy as np

from racecourse.analysis.pooling import fits_at_hand, pool_fits
from racecourse.data.dataset import Dataset
from racecourse.stats.arrays import Counts, Flags, Floats
from racecourse.store.manifest import Cell
from racecourse.store.results import Results

#: A drawn ROC curve keeps the corners at this many even steps along it.
_STEPS = 100
#: Calibration is measured in this many groups of rows, of equal weight but for ties.
GROUPS = 10

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Roc:
    """One class against the rest: (false positive rate, true positive rate), and the area."""

    points: Points
    area: float


@dataclass(frozen=True, eq=False)
class Pooled:
    """The predictions of several trials as one test set, weighted as in `Pool`."""

    trials: int
    actual: Counts
    predicted: Counts
    #: With shape (predictions, classes).
    probabilities: Floats
    weights: Floats

    def confusion(self) -> Floats:
        """The weight of each actual class (down) that was predicted as each class (across)."""
        n = self.probabilities.shape[1]
        cells = np.bincount(self.actual * n + self.predicted, self.weights, n * n)
        return np.asarray(cells, np.float64).reshape(n, n)

    def roc(self, of_class: int) -> Roc | None:
        """None if all of the rows are of this class, or none is."""
        inside = self.actual == of_class
        if inside.all() or not inside.any():
            return None
        levels = np.unique(-self.probabilities[:, of_class], return_inverse=True)[1]
        sums = (np.bincount(levels, self.weights * side).cumsum() for side in (~inside, inside))
        x, y = (np.r_[0, each / each[-1]] for each in sums)
        after = np.searchsorted(x + y, np.linspace(0, 2, _STEPS + 1)[1:])
        # A corner at each end of a long stretch, as ties make, keeps that stretch straight.
        long = np.flatnonzero(np.diff(x + y) > 2 / _STEPS)
        kept = np.unique(np.r_[0, after, long])
        points = list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))
        return Roc(points, float(np.trapezoid(y, x)))

    def calibration(self) -> Points:
        """(Mean probability, share that came true) in each group of like probabilities.

        The probability is the positive class's, or with more than two the likeliest class's.
        """
        shares = self.probabilities
        if shares.shape[1] == 2:
            return group_means(shares[:, 1], self.actual == 1, self.weights)
        return group_means(shares.max(axis=1), self.actual == shares.argmax(axis=1), self.weights)


def group_means(
    predicted: Floats, actual: Floats | Flags, weights: Floats, groups: int = GROUPS
) -> Points:
    """(Mean predicted, mean actual) in groups of like predictions, of equal weight but for ties."""
    cuts = np.arange(1, groups) / groups
    edges = np.quantile(predicted, cuts, weights=weights, method="inverted_cdf")
    places = np.searchsorted(edges, predicted)
    totals, xs, ys = (np.bincount(places, weights * v) for v in (1, predicted, actual))
    return [(x / n, y / n) for n, x, y in np.c_[totals, xs, ys].tolist() if n]


def pool(results: Results, cell: Cell, dataset: Dataset) -> Pooled | None:
    """Pool a cell's first trials. None if no fit finished."""
    if (pooled := pool_fits(fits_at_hand(results, cell, dataset), dataset)) is None:
        return None
    actual, (values, shares) = dataset.y[pooled.rows].astype(np.int64), pooled.predictions
    assert shares is not None
    return Pooled(pooled.trials, actual, values.astype(np.int64), shares, pooled.weights)


def recall_and_precision(confusion: Floats) -> tuple[Floats, Floats]:
    """Of each class. NaN for one that no row has, and for one that is never predicted."""
    with np.errstate(invalid="ignore"):
        right = confusion.diagonal()
        return right / confusion.sum(axis=1), right / confusion.sum(axis=0)
