"""Columns that give the answer away: the target in disguise, or in parts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln

from racecourse.data.formulas import Vector, formula, rounding_step
from racecourse.data.giveaways import giveaways
from racecourse.data.screening import is_measure
from racecourse.data.target import Target
from racecourse.errors import InputError
from racecourse.tables.names import as_option, words
from racecourse.tables.reading import Table

_RANK_NAME = re.compile(r"rank|percentile|\b(position|pos|place|placing|standing)\b")
#: A column has to agree with the target's order in a way that chance gives once in this many times.
_LEAST_ORDERS = 1e7
#: The squared rank correlation of two columns that are nearly in one order.
_NEARLY = 0.95
#: The cuts between bands leave no gap in the target over this many times those beside them.
_WIDEST_CUT = 8
#: A band of this many distinct values is wide.
_WIDE_BAND = 4
#: A refusal says how this many columns leak, and lists the rest.
_MOST_NAMED = 3


def check_for_leaks(
    table: Table, target: Target, features: Sequence[str], periods: NDArray[np.int64] | None
) -> list[str]:
    """Refuse features that restate the target. Return notes on those that may."""
    columns = {name: table.frame[name] for name in features}
    if target.task.classes:
        found, notes = giveaways(columns, target)
    else:
        found = _disguises(columns, target.values, periods)
        notes = [] if found else _formula_notes(columns, target)
    if found:
        claims = " and ".join(
            f"{name!r} is {how} the target {target.name!r}"
            for name, how in islice(found.items(), _MOST_NAMED)
        )
        claims += f", and {len(found) - _MOST_NAMED} more likewise" * (len(found) > _MOST_NAMED)
        listed = as_option(*found)
        raise InputError(
            f"In {table.label}, {claims}, which gives the answer "
            f"away. Pass --drop {listed}, or --keep {listed} if it is a fair feature."
        )
    return notes


def _formula_notes(columns: Mapping[str, pd.Series], target: Target) -> list[str]:
    """No refusal, since a simulation without noise is a fair table that looks the same."""
    numeric = {name: c.to_numpy() for name, c in columns.items() if c.dtype == np.float64}
    if not (worked_out := formula(numeric, target.values)):
        return []
    kind, terms = worked_out
    return [
        f"The target {target.name!r} is {kind} of {', '.join(map(repr, terms))}, so strategies "
        "only rediscover that. --drop those that are not known beforehand."
    ]


def _disguises(
    columns: Mapping[str, pd.Series], y: Vector, periods: NDArray[np.int64] | None
) -> dict[str, str]:
    """Say, of each column that restates the target, how it does."""
    # A target that only grows over time is in the order of everything else that does.
    steady = periods is not None and _rank_correlation(y, periods) ** 2 > _NEARLY
    found = {}
    for name, column in columns.items():
        how = _rescaled(column.to_numpy(), y) if column.dtype == np.float64 else None
        if not (how or steady or column.dtype.kind == "M"):
            how = _named_rank(name, column, y) or _ranked_or_banded(name, column, y)
        if how:
            found[name] = how
    return found


def _named_rank(name: str, column: pd.Series, y: Vector) -> str | None:
    """A rank within each year, or one from before a correction, is only nearly in order."""
    if column.dtype != np.float64 or not _RANK_NAME.search(words(name)) or column.nunique() < 20:
        return None
    return "the rank of" if _rank_correlation(y, column.to_numpy()) ** 2 > _NEARLY else None


def _rank_correlation(y: Vector, x: NDArray[Any]) -> float:
    step = 1 + len(y) // 2000
    return float(pd.DataFrame({0: y[::step], 1: x[::step]}).corr("spearman").to_numpy()[0, 1])


def _ranked_or_banded(name: str, column: pd.Series, y: Vector) -> str | None:
    """Tell a column that keeps nothing of the target but its order."""
    is_number = column.dtype == np.float64
    if is_number and not _starts_in_order(column.to_numpy(), y):
        return None
    for rows in (slice(1000), slice(None)):
        levels, low, high, sizes = _ranges(column.array[rows], y[rows])
        if (high[:-1] > low[1:]).any():
            return None
    if gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum() < np.log(_LEAST_ORDERS):
        return None
    if is_number and not _RANK_NAME.search(words(name)) and is_measure(name, column.to_numpy()):
        return None
    known = y[column.notna().to_numpy() & ~np.isnan(y)]
    values = np.unique(known)
    if len(values) >= 2 * len(levels):
        # Two bands may share a value if it was rounded afterwards, but narrow ones do so by chance.
        is_clean = (high[:-1] < low[1:]).all() or len(values) >= _WIDE_BAND * len(levels)
        return "a banding of" if is_clean and _is_cut(values, high[:-1]) else None
    x = np.asarray(levels)
    if not is_number or len(x) < 10 or not _in_order(x, low):
        return None
    # A rank that some rows have left is still whole numbers, but a percentile is evenly spaced.
    by_rows = abs(np.corrcoef(x / np.abs(x).max(), np.cumsum(sizes) - sizes / 2)[0, 1]) > 0.999
    is_rank = not (x % 1).any() and (len(x) > 0.9 * len(known) or np.ptp(x) == len(x) - 1 > x.min())
    return "the rank of" if by_rows or is_rank or _RANK_NAME.search(words(name)) else None


def _ranges(cells: Any, y: Vector) -> tuple[Any, Vector, Vector, NDArray[np.int64]]:
    """Return a column's values, the least and the most target of each, and its rows, by target."""
    known = pd.notna(cells) & ~np.isnan(y)
    codes, levels = pd.factorize(cells[known])
    low, high = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
    np.minimum.at(low, codes, y[known])
    np.maximum.at(high, codes, y[known])
    order = np.lexsort((high, low))
    return levels[order], low[order], high[order], np.bincount(codes)[order]


def _is_cut(values: Vector, cuts: Vector) -> bool:
    """Tell bands from an honest, strong feature, whose levels leave gaps in the target."""
    if list(cuts) == [0] == [values[0]]:
        return True  # Whether there is any of it at all.
    gaps = np.diff(values)
    at = np.searchsorted(values, cuts).clip(max=len(gaps) - 1)
    beside = np.array([np.median(gaps[max(0, i - 5) : i + 6]) for i in at])
    return bool(np.median(gaps[at] / beside) <= _WIDEST_CUT)


def _rescaled(x: Vector, y: Vector) -> str | None:
    """Say how `x` restates the target `y`, if it does so exactly or up to rounding.

    Rounding never reverses an order, so one pair of rows out of order clears a column, however
    strong a predictor it is. Only a plain copy is allowed a few corrected cells.
    """
    known = np.isfinite(x) & np.isfinite(y)
    same = x == y
    count = np.count_nonzero(known)
    nearly = np.count_nonzero(same) >= max(5, 0.95 * count)
    if nearly and (same[known].all() or len(np.unique(y[same])) > max(10, count / 10)):
        return "a copy of"
    if not _starts_in_order(x, y):
        return None
    nonzero = known & (x != 0) & (y != 0)
    if (how := _relation(x[known], y[known])) or 2 * nonzero.sum() < known.sum():
        return how
    return _relation(x[nonzero], y[nonzero]) if len(np.unique(y[nonzero])) >= 10 else None


def _relation(x: Vector, y: Vector) -> str | None:
    if len(y) < 5 or not _in_order(x, y):
        return None
    for relation, rounded, other in _relations(x, y):
        usable = np.isfinite(other)
        if usable.sum() >= max(5, 0.2 * len(y)) and _restates(rounded[usable], other[usable]):
            return relation
    return None


def _starts_in_order(x: Vector, y: Vector) -> bool:
    """Clear most columns by their first rows."""
    x, y = x[:1000], y[:1000]
    # Zero has no log, so people write 0 for it, wherever that falls in the order.
    usable = np.isfinite(x) & np.isfinite(y) & (x != 0) & (y != 0)
    return _in_order(x[usable], y[usable])


def _in_order(x: Vector, y: Vector) -> bool:
    steps = np.sign(np.diff(x)) * np.sign(np.diff(y))
    if (steps > 0).any() and (steps < 0).any():
        return False
    return any((np.diff(z[np.lexsort((z, y))]) >= 0).all() for z in (x, -x))


def _relations(x: Vector, y: Vector) -> Iterator[tuple[str, Vector, Vector]]:
    """Yield each disguise, with a column as written and what it would be a rescaling of."""
    yield "a rescaling of", x, y
    yield "a rescaling of", y, x
    if (x > 0).all() and (y > 0).all():
        yield from (("the inverse of", a, 1 / b) for a, b in ((x, y), (y, x)) if b.min() > 1e-100)
    for relation, logged, plain in (("the log of", x, y), ("the exponential of", y, x)):
        with np.errstate(all="ignore"):
            logs, powers = (np.log(plain), np.log1p(plain)), (np.exp(logged), 10**logged)
        yield from ((relation, logged, log) for log in logs)
        yield from ((relation, plain, power) for power in powers if (power < 1e100).all())


def _restates(rounded: Vector, other: Vector) -> bool:
    """Tell whether a straight line in `other` leaves of `rounded` only what rounding would."""
    levels, other_levels = len(np.unique(rounded)), len(np.unique(other))
    if min(levels, other_levels) < 2:
        return False
    a, b = rounded - rounded.mean(), other - other.mean()
    line = b * (a @ b) / (b @ b)
    residual = float(np.std(a - line))
    if residual < 1e-6 * a.std():
        return True
    if len(rounded) < 10 or levels < 4:
        return False
    if residual < 0.005 * a.std() and (levels >= 10 or levels == other_levels):
        return True
    if np.ptp(np.diff(np.sort(rounded))) == 0:
        return False  # Any steady trend is close to a rescaling of the years.
    # Rounding to steps of q leaves an error of q/√12, also among the rows that it makes equal.
    # Where those lie much closer together, the levels are real.
    error = rounding_step(rounded) / 12**0.5
    if (ties := len(rounded) - levels) >= 5:
        within = line - pd.Series(line).groupby(rounded).transform("mean").to_numpy()
        if within @ within / ties < (error / 2) ** 2:
            return False
    return 0.5 < residual / error < 1.5
