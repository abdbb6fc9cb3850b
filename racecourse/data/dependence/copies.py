"""Rows that are copies of each other, and not just alike by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from racecourse.data.dependence.likeness import Floats, Numbers, pairs_in, refined

#: Equal rows are copies if they are this many times as many as chance gives, at this level.
_BEYOND_CHANCE, _LEVEL = 3, 0.01
#: A shared class says little, so rows of one that differ in a column need this many times chance.
_FAR_BEYOND_CHANCE = 100
#: Equal features may make equal targets this many times as likely.
_PREDICTABLE = 10
#: A row that is over this share of the table, and this many rows, is a common case: all zeros, say.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 10
#: Copies may differ in one column if they are this share of a sample of so many rows and features.
_LEAST_HIDDEN, _SAMPLE, _MOST_FEATURES = 0.1, 10_000, 200
_MANY_VALUES = 50


def find_copies(features: Sequence[pd.Series], y: Floats, are_classes: bool) -> Numbers | None:
    """Number the rows so that copies share a number, or return None if there are none."""
    if (odd := _hides_copies(features, _finer(y, features) if are_classes else y)) is not None:
        others = [column for at, column in enumerate(features) if at != odd]
        beyond = _FAR_BEYOND_CHANCE if are_classes else _BEYOND_CHANCE
        if (numbers := _exact_copies(others, y, are_classes, beyond)) is not None:
            return numbers
    return _exact_copies(features, y, are_classes, _BEYOND_CHANCE)


def _finer(classes: Floats, features: Sequence[pd.Series]) -> Floats:
    """Something that copies share and few other rows do, as a numeric target is.

    The feature with the most values may be the one in which copies differ, so the next one serves.
    """
    if not 2 < len(features) <= _MOST_FEATURES:
        return classes
    *_, second, _ = sorted(features, key=lambda column: column.iloc[:_SAMPLE].nunique())
    return refined(classes.astype(np.int64), _codes(second)).astype(np.float64)


def _hides_copies(features: Sequence[pd.Series], y: Floats) -> int | None:
    """Find a column, such as the time of an export, that alone tells many rows apart."""
    # Sampling by target keeps a row and its copies together.
    hashes = pd.util.hash_array(y)
    rows = np.flatnonzero(hashes % np.uint64(1 + len(y) // _SAMPLE) == 0)[: 2 * _SAMPLE]
    # Rows with the commonest target, such as no income, are often empty but for one column.
    targets = pd.factorize(y[rows])[0]
    rows = rows[targets != np.bincount(targets, minlength=1).argmax()]
    needed = _LEAST_HIDDEN * len(rows)
    if not 2 < len(features) <= _MOST_FEATURES or len(rows) - len(pd.unique(y[rows])) <= needed:
        return None
    codes = (_codes(column.iloc[rows]) * len(features) + at for at, column in enumerate(features))
    parts = [pd.util.hash_array(each) for each in codes]
    whole = sum(parts, hashes[rows])
    revealed = [len(pd.unique(whole)) - len(pd.unique(whole - part)) for part in parts]
    # Among discrete columns, leaving out any one makes many rows equal.
    *_, second, most = sorted(revealed)
    return revealed.index(most) if most > max(needed, _BEYOND_CHANCE * second) else None


def _exact_copies(
    features: Sequence[pd.Series], y: Floats, are_classes: bool, beyond: int
) -> Numbers | None:
    target = pd.factorize(y)[0]
    rows = np.arange(len(y))
    groups = target
    # Most tables have no two equal rows, which shows after a column or two.
    for column in features:
        repeated = np.bincount(groups)[groups] > 1
        if not repeated.any():
            return None
        rows = rows[repeated]
        groups = refined(groups[repeated], _codes(column.iloc[rows]))
    sizes = np.bincount(groups)[groups]
    common = sizes > max(_COMMON_SHARE * len(y), _COMMON_ROWS)
    copies = pairs_in(groups[~common])
    if not copies or 2 * common.sum() > len(y):
        return None
    rest = np.delete(np.arange(len(y)), rows[common])
    by_chance = _pairs_by_chance(
        [_codes(column)[rest] for column in features], target[rest], copies, are_classes
    )
    if copies < beyond * by_chance or pdtrc(copies - 1, by_chance) > _LEVEL:
        return None
    numbers = np.arange(len(y))
    numbers[rows[~common]] = len(y) + groups[~common]
    return pd.factorize(numbers)[0]


def _pairs_by_chance(
    features: list[Numbers], target: Numbers, copies: int, are_classes: bool
) -> float:
    """Estimate how many pairs of equal rows the columns' few values would give.

    The pairs that agree on the coarsest k features, but are no copies, are carried on as if the
    other features were independent. The largest result over k allows for features that go
    together. A feature that follows from the coarser ones tells no rows apart, and is passed over.
    """
    every = len(target) * (len(target) - 1) // 2
    groups, agreeing, expected = np.zeros(len(target), np.int64), every, 0.0
    for pairs, codes in sorted(((pairs_in(c), c) for c in features), key=lambda item: -item[0]):
        groups = refined(groups, codes)
        if (left := pairs_in(groups)) < agreeing:
            # Among many values, the copies themselves would make up most of the equal pairs.
            pairs -= copies if codes.max() >= _MANY_VALUES else 0
            expected = max(expected, agreeing - copies) * pairs / every
            agreeing = left
    if agreeing == copies:
        return expected if agreeing < every else every
    if are_classes:
        # Each pair of equal features in two classes stands for many such pairs in one class.
        odds = pairs_in(target) / max(1, every - pairs_in(target))
        return max(expected, (agreeing - copies) * odds * _PREDICTABLE)
    expected = max(expected, agreeing - copies)
    return expected * min(1.0, _PREDICTABLE * pairs_in(target) / every)


def _codes(column: pd.Series) -> Numbers:
    return pd.factorize(column, use_na_sentinel=False)[0]
