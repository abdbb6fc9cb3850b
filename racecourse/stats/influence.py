"""The datasets that a mean hangs on."""

from dataclasses import dataclass

import numpy as np

from racecourse.stats.arrays import Floats
from racecourse.stats.scores import Scores

#: A dataset dominates a mean if it carries at least this share of the variance...
DOMINANT_SHARE = 0.25
#: ...and lies further from the median than this many median absolute deviations.
FAR = 7.0
MIN_DATASETS = 5


@dataclass(frozen=True)
class Influence:
    """One dataset's pull on one strategy's mean."""

    strategy: str
    dataset: str
    score: float
    mean: float
    mean_without: float
    median: float
    variance_share: float
    failed: bool


def dominant_datasets(scores: Scores) -> list[Influence]:
    """Find the datasets that dominate a strategy's mean, the strongest pull first."""
    found = []
    for at, strategy in enumerate(scores.strategies):
        rows = np.flatnonzero(scores.present[:, at])
        values = scores.values[rows, at]
        if len(values) < MIN_DATASETS:
            continue
        mean, median = float(values.mean()), float(np.median(values))
        squares = (values - mean) ** 2
        for i in outliers(values):
            if (share := float(squares[i] / squares.sum())) >= DOMINANT_SHARE:
                without = float(np.delete(values, i).mean())
                dataset, failed = scores.rows[rows[i]], bool(scores.failed[rows[i], at])
                found.append(
                    Influence(strategy, dataset, values[i], mean, without, median, share, failed)
                )
    return sorted(found, key=lambda pull: -abs(pull.mean - pull.mean_without))


def outliers(values: Floats) -> list[int]:
    """The positions of the values that lie far from the median, the furthest first."""
    distances = np.abs(values - np.median(values))
    far = np.flatnonzero(distances > FAR * np.median(distances))
    return sorted(far.tolist(), key=lambda i: -distances[i])


def datasets_behind(scores: Scores, a: str, b: str, most: int = 3) -> list[str]:
    """The datasets whose difference between two strategies is least typical.

    A mean weighs these by their size and a rank test does not, so they are where the two part.
    """
    differences = scores.column(a) - scores.column(b)
    rows = np.flatnonzero(~np.isnan(differences))
    distances = np.abs(differences[rows] - np.median(differences[rows]))
    furthest = np.argsort(-distances, kind="stable")[:most]
    return [scores.rows[rows[i]] for i in furthest if distances[i] >= distances.max() / 3]
