"""Analysis of variance: do the strategies differ at all?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from racecourse.stats.arrays import Floats


@dataclass(frozen=True)
class Anova:
    """An F test. `df1` and `df2` are uncorrected; `p` uses both multiplied by `epsilon`."""

    f: float
    df1: int
    df2: int
    epsilon: float
    p: float
    #: Partial η²: the strategies' share of the variation that datasets do not explain.
    eta_squared: float


def repeated_measures(scores: Floats) -> Anova:
    """Test a datasets × strategies table, with the Greenhouse–Geisser correction."""
    n, k = scores.shape
    within = scores - scores[:, :1]
    within -= within.mean(axis=1, keepdims=True)
    effects = within.mean(axis=0)
    residuals = within - effects
    # Residuals are centred both ways, so this is the double-centred covariance up to a factor.
    covariance = residuals.T @ residuals
    between, error = n * float(effects @ effects), float(np.trace(covariance))
    epsilon = 1 / ((k - 1) * float(np.sum((covariance / error) ** 2))) if error else 1.0
    return _f_test(between, error, k - 1, (n - 1) * (k - 1), min(epsilon, 1.0))


def one_way(samples: Sequence[Floats]) -> Anova:
    """Test independent samples, which may differ in size."""
    # Subtracting one of the values is exact for scores that share their leading digits.
    shifted = [sample - samples[0][0] for sample in samples]
    pooled = np.concatenate(shifted)
    between = sum(len(sample) * float(sample.mean() - pooled.mean()) ** 2 for sample in shifted)
    error = sum(float(np.sum((sample - sample.mean()) ** 2)) for sample in shifted)
    return _f_test(between, error, len(samples) - 1, len(pooled) - len(samples), 1.0)


def _f_test(between: float, error: float, df1: int, df2: int, epsilon: float) -> Anova:
    if between == 0:
        return Anova(0.0, df1, df2, epsilon, 1.0, 0.0)
    f = (between / df1) / (error / df2) if error else math.inf
    p = float(fdtrc(df1 * epsilon, df2 * epsilon, f))
    return Anova(f, df1, df2, epsilon, p, between / (between + error))
