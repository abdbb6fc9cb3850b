"""t-tests of a difference between two strategies, and intervals of a mean."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import stdtr, stdtrit

from racecourse.stats.arrays import Floats
from racecourse.stats.designs import Uncertainty

BOOTSTRAP_SAMPLES = 2000


@dataclass(frozen=True)
class TTest:
    """A two-sided test of a mean difference, with its interval and Cohen's d."""

    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    low: float = math.nan
    high: float = math.nan
    effect_size: float = math.nan


def paired(differences: Floats, design: Uncertainty, alpha: float) -> TTest:
    """Test whether paired differences have mean 0. The interval covers 1 − `alpha`."""
    error, df = design.error(differences)
    spread = float(differences.std(ddof=1))
    return _test(float(differences.mean()), error, spread, df, len(differences), alpha)


def unpaired(a: Floats, b: Floats, alpha: float) -> TTest:
    """Student's test of two samples of one size, the companion of the one-way ANOVA."""
    n = len(a)
    spread = math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    return _test(float((a - b).mean()), spread * math.sqrt(2 / n), spread, 2 * n - 2, n, alpha)


def _test(mean: float, error: float, spread: float, df: int, n: int, alpha: float) -> TTest:
    if mean == 0 and spread == 0:
        return TTest(0.0, df, 1.0, 0.0, 0.0, 0.0)
    if error <= 1e-13 * abs(mean):
        # The same gap every time leaves t infinite, which three coin tosses could do. All that
        # is known is that n signs agree, so p is the sign test's.
        return TTest(math.copysign(math.inf, mean), df, 2.0 ** (1 - n))
    reach = -float(stdtrit(df, alpha / 2)) * error
    p = 2 * float(stdtr(df, -abs(mean / error)))
    effect_size = mean / spread if spread > 1e-13 * abs(mean) else math.nan
    return TTest(mean / error, df, p, mean - reach, mean + reach, effect_size)


def interval(values: Floats, design: Uncertainty, alpha: float) -> tuple[float, float]:
    """The t interval of a mean."""
    error, df = design.error(values)
    mean, reach = float(values.mean()), -float(stdtrit(df, alpha / 2)) * error
    return mean - reach, mean + reach


def bootstrap_interval(values: Floats, alpha: float) -> tuple[float, float]:
    """The percentile interval of a mean. Its resamples depend only on the number of values."""
    means = np.sort(_resample_weights(len(values)) @ values)
    tail = int(BOOTSTRAP_SAMPLES * alpha / 2)
    return float(means[tail]), float(means[-1 - tail])


@lru_cache(maxsize=2)
def _resample_weights(n: int) -> Floats:
    draws = np.random.default_rng(n).integers(n, size=(BOOTSTRAP_SAMPLES, n))
    draws += n * np.arange(BOOTSTRAP_SAMPLES)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape) / n
