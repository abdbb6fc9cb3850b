"""Rows that are copies of each other, and not just alike by chance."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from racecourse.data.dependence.likeness import Floats, Numbers

#: Equal rows are copies if they are this many times as many as chance gives, at this level.
_BEYOND_CHANCE, _LEVEL = 3, 0.01
#: Equal features may make equal targets this many times as likely.
_PREDICTABLE = 10
#: A row that is over this share of the table, and this many rows, is a common case: all zeros, say.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 10


def find_copies(columns: Iterable[pd.Series], y: Floats) -> Numbers | None:
    """Number the rows so that copies share a number, or return None if there are none."""
    target = pd.factorize(y)[0]
    rows = np.arange(len(y))
    groups, features = target, []
    # Most tables have no two equal rows, which shows after a column or two.
    for column in columns:
        features.append(column)
        repeated = np.bincount(groups)[groups] > 1
        if not repeated.any():
            return None
        rows = rows[repeated]
        groups = _refined(groups[repeated], _codes(column.iloc[rows]))
    sizes = np.bincount(groups)[groups]
    common = sizes > max(_COMMON_SHARE * len(y), _COMMON_ROWS)
    copies = _pairs(groups[~common])
    if not copies or 2 * common.sum() > len(y):
        return None
    rest = np.delete(np.arange(len(y)), rows[common])
    by_chance = _pairs_by_chance(
        [_codes(column)[rest] for column in features], target[rest], copies
    )
    if copies < _BEYOND_CHANCE * by_chance or pdtrc(copies - 1, by_chance) > _LEVEL:
        return None
    numbers = np.arange(len(y))
    numbers[rows[~common]] = len(y) + groups[~common]
    return pd.factorize(numbers)[0]


def _pairs_by_chance(features: list[Numbers], target: Numbers, copies: int) -> float:
    """Estimate how many pairs of equal rows the columns' few values would give.

    The pairs that agree on the coarsest k features, but are no copies, are carried on as if the
    other features were independent. The largest result over k allows for features that go
    together. A feature that follows from the coarser ones tells no rows apart, and is passed over.
    """
    every = len(target) * (len(target) - 1) // 2
    groups, agreeing, expected = np.zeros(len(target), np.int64), every, 0.0
    for pairs, codes in sorted(((_pairs(c), c) for c in features), key=lambda item: -item[0]):
        groups = _refined(groups, codes)
        if (left := _pairs(groups)) < agreeing:
            expected = max(expected, agreeing - copies) * pairs / every
            agreeing = left
    if agreeing == copies:
        return expected if agreeing < every else every
    expected = max(expected, agreeing - copies)
    return expected * min(1.0, _PREDICTABLE * _pairs(target) / every)


def _codes(column: pd.Series) -> Numbers:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _refined(groups: Numbers, codes: Numbers) -> Numbers:
    refined: Numbers = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return refined


def _pairs(groups: Numbers) -> int:
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1)) // 2
