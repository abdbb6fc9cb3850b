"""Ecological rationality: which properties of a dataset go with a strategy doing well."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from racecourse.stats.arrays import Floats
from racecourse.stats.ranks import midranks

#: Fewer datasets than this give no correlation.
MIN_DATASETS = 5


@dataclass(frozen=True)
class Correlation:
    """Pearson's r and Spearman's ρ with two-sided, uncorrected p-values. NaN where undefined."""

    n: int
    pearson: float = math.nan
    pearson_p: float = math.nan
    spearman: float = math.nan
    spearman_p: float = math.nan


def correlate(x: Floats, y: Floats) -> Correlation:
    """Correlate over the datasets that have both values."""
    both = ~np.isnan(x + y)
    x, y = x[both], y[both]
    if len(x) < MIN_DATASETS or x.min() == x.max() or y.min() == y.max():
        return Correlation(len(x))
    return Correlation(len(x), *_pearson(x, y), *_pearson(midranks(x), midranks(y)))


def _pearson(x: Floats, y: Floats) -> tuple[float, float]:
    x, y = x - x.mean(), y - y.mean()
    r = max(-1.0, min(1.0, float(x @ y) / math.sqrt(x @ x) / math.sqrt(y @ y)))
    return r, float(betainc((len(x) - 2) / 2, 0.5, 1 - r * r))
