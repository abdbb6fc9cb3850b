"""Adjusting the p-values of pairs, so that the chance of any false claim stays within the level."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from racecourse.stats.arrays import Floats

Correction = Literal["Bonferroni", "Holm", "Ryan"]

#: The trapezoid rule on these points gives the range's tail to ten digits, for up to 50 means.
_GRID = np.linspace(-9, 9, 91)
#: The least p that is told from 0.
_TINY = 1e-250


def adjusted(p: Floats, pairs: Sequence[tuple[str, str]], correction: Correction) -> Floats:
    """Adjust a family of p-values, each of which belongs to a pair of strategies."""
    if correction == "Ryan":
        return ryan(p, pairs)
    return holm(p) if correction == "Holm" else np.minimum(p * len(p), 1.0)


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment of a family of p-values."""
    order = np.argsort(p, kind="stable")
    result = np.empty(len(p))
    result[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(result, 1.0)


def ryan(p: Floats, pairs: Sequence[tuple[str, str]]) -> Floats:
    """Ryan's step-down adjustment of all pairs of some strategies, with Tukey's range test.

    Strategies that are truly equal form groups. Each group gets a share of the level in proportion
    to its size, among the strategies that are still in an undecided pair. A pair is tested as part
    of the largest group that it could be in: itself, and all that are undecided against both.
    """
    names, places = np.unique(np.array(pairs), return_inverse=True)
    a, b = places.reshape(-1, 2).T
    sizes = np.arange(2, len(names) + 1)
    by_size = np.column_stack([range_tail(p, size) / size for size in sizes.tolist()])
    by_size = np.maximum.accumulate(by_size, axis=1)
    undecided, result, level = 1 - np.eye(len(names)), np.ones(len(p)), 0.0
    while len(left := np.flatnonzero(undecided[a, b])):
        others = (undecided @ undecided)[a[left], b[left]].astype(np.int64)
        levels = by_size[left, others] * np.count_nonzero(undecided.any(axis=0))
        level = max(level, float(levels.min()))
        shown = left[levels <= level]
        result[shown] = level
        undecided[a[shown], b[shown]] = undecided[b[shown], a[shown]] = 0
    return np.clip(result, p, 1.0)


def range_tail(p: Floats, size: int) -> Floats:
    """The chance that some pair of `size` equal, normal means has a p-value of `p` or less."""
    if size == 2:
        return p
    width = -math.sqrt(2) * ndtri(np.maximum(p, _TINY) / 2)[:, None]
    least = _GRID - width / 2
    above = ndtr(-least)
    with np.errstate(divide="ignore"):
        some_beyond = -np.expm1((size - 1) * np.log1p(-ndtr(-least - width) / above))
    density = size * np.exp(-(least**2) / 2) / math.sqrt(2 * math.pi) * above ** (size - 1)
    tail = (density * some_beyond).sum(axis=1) * (_GRID[1] - _GRID[0])
    return np.asarray(np.minimum(tail, math.comb(size, 2) * p))
