"""Rank statistics, which one outlying dataset cannot sway."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from racecourse.stats.arrays import Flags, Floats

#: Up to this many nonzero differences, Wilcoxon's p is exact.
EXACT_LIMIT = 50


@dataclass(frozen=True)
class Friedman:
    """Friedman's test, corrected for ties."""

    chi_squared: float
    df: int
    p: float


def midranks(values: Floats) -> Floats:
    """Rank from 1 for the least. Ties share the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def rank_rows(scores: Floats, failed: Flags) -> Floats:
    """Rank the strategies in each row, from 1 for the highest score. Failures share last place."""
    keys = np.where(failed, -np.inf, scores)
    ranks = np.full(scores.shape, 0.5)
    for rival in keys.T[:, :, None]:
        ranks += (rival > keys) + 0.5 * (rival == keys)
    return ranks


def friedman(ranks: Floats) -> Friedman:
    """Test whether any strategy's mean rank differs, from a datasets × strategies table."""
    k = ranks.shape[1]
    centred = ranks - (k + 1) / 2
    spread = float(np.sum(centred**2))
    statistic = (k - 1) * float(np.sum(centred.sum(axis=0) ** 2)) / spread if spread else 0.0
    return Friedman(statistic, k - 1, float(chdtrc(k - 1, statistic)))


def wilcoxon(differences: Floats) -> tuple[float, float]:
    """Wilcoxon's signed-rank test, leaving out zeros: the rank-biserial correlation and p."""
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return 0.0, 1.0
    ranks = midranks(np.abs(nonzero))
    total, signed = float(ranks.sum()), float(ranks @ np.sign(nonzero))
    if len(ranks) > EXACT_LIMIT:
        return signed / total, math.erfc(abs(signed) / math.sqrt(2 * float(ranks @ ranks)))
    cumulative = _signed_rank_cdf(tuple((2 * np.sort(ranks)).astype(int).tolist()))
    return signed / total, min(1.0, 2 * float(cumulative[round(total - abs(signed))]))


@lru_cache(maxsize=128)
def _signed_rank_cdf(doubled_ranks: tuple[int, ...]) -> Floats:
    """The distribution of the sum of a random subset. Doubling makes tied ranks whole."""
    ways = np.zeros(sum(doubled_ranks) + 1)
    ways[0] = 1
    for rank in doubled_ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.asarray(ways.cumsum() / 2.0 ** len(doubled_ranks))


def runs_of_joinable(joinable: Flags) -> list[tuple[int, int]]:
    """The first and last index of each longest run of neighbours in which every pair may join."""
    runs: list[tuple[int, int]] = []
    for first in range(len(joinable)):
        last = first
        while last + 1 < len(joinable) and joinable[last + 1, first : last + 1].all():
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs
