"""ROC curves, calibration and confusion, from a strategy's held-out predictions of classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.stats.arrays import Counts, Flags, Floats
from racecourse.store.manifest import Cell, Piece
from racecourse.store.results import Results
from racecourse.trials.trial import HeldOut

#: No further trial is pooled once there are this many probabilities. More would move no curve.
MOST_PROBABILITIES = 2_000_000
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
    """The predictions of several trials, as one test set.

    A row that was predicted several times shares its weight among those predictions, and the
    weights sum to the number of different rows.
    """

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
            return self._grouped(shares[:, 1], self.actual == 1)
        return self._grouped(shares.max(axis=1), self.actual == shares.argmax(axis=1))

    def _grouped(self, given: Floats, came_true: Flags) -> Points:
        cuts = np.arange(1, GROUPS) / GROUPS
        edges = np.quantile(given, cuts, weights=self.weights, method="inverted_cdf")
        groups = np.searchsorted(edges, given)
        totals, xs, ys = (np.bincount(groups, self.weights * v) for v in (1, given, came_true))
        return [(x / n, y / n) for n, x, y in np.c_[totals, xs, ys].tolist() if n]


def pool(results: Results, cell: Cell, dataset: Dataset) -> Pooled | None:
    """Pool a cell's first trials, up to `MOST_PROBABILITIES`. None if no fit finished."""
    fits, size = [], 0
    for fit in _in_order(results, cell):
        fits.append(fit)
        size += len(fit.row_ids) * len(dataset.task.classes)
        if size >= MOST_PROBABILITIES:
            break
    if not fits:
        return None
    rows = dataset.rows_with(np.concatenate([fit.row_ids for fit in fits]))
    times = np.bincount(rows)
    weights = (1 if dataset.weights is None else dataset.weights[rows]) / times[rows]
    values, shares = map(np.concatenate, zip(*(fit.predictions for fit in fits), strict=True))
    return Pooled(
        len(fits),
        dataset.y[rows].astype(np.int64),
        values.astype(np.int64),
        shares,
        weights * (np.count_nonzero(times) / weights.sum()),
    )


def _in_order(results: Results, cell: Cell) -> Iterator[HeldOut]:
    """Read one stored object at a time, so that those of later trials need never be read."""
    for trials, name in sorted((each, p.object) for p in cell.pieces for each in p.trials):
        part = cell.model_copy(update={"pieces": (Piece(object=name, trials=(trials,)),)})
        yield from results.held_out(part).values()


def recall_and_precision(confusion: Floats) -> tuple[Floats, Floats]:
    """Of each class. NaN for one that no row has, and for one that is never predicted."""
    with np.errstate(invalid="ignore"):
        right = confusion.diagonal()
        return right / confusion.sum(axis=1), right / confusion.sum(axis=0)
