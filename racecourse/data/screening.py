"""Columns that would spoil a race: row ids, and the target in disguise or in parts."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|key)|id .*|#|unnamed \d+|column 1|no|nr|idx|index|obs|case|row ?names?"
    r"|(row|serial|record|case|order|invoice|customer|account|ticket) ?(id|no|nr|num|number)?"
)
#: A column of 1, 2, 3 under such a name measures something.
_MEASURES = re.compile(
    r"(.* )?(t|time|trend|period|year|month|week|day|hour|age|dose|size)s?( .*)?"
)
#: With more numeric columns than this, no formula is looked for.
_MOST_TERMS = 200


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.fullmatch(_words(name)) is not None


def may_count_days(name: str, column: pd.Series) -> bool:
    """Tell a column of dates that a spreadsheet has saved as serial numbers, such as 45322."""
    return column.dtype == np.float64 and "date" in _words(name).split() and column.min() > 10_000


def is_row_id(name: str, column: pd.Series) -> bool:
    """Tell whether a column names its rows rather than describes them.

    Text does if hardly a value repeats. Whole numbers do if they count the rows, or if hardly one
    repeats and the column is named as an id.
    """
    if column.dtype.kind == "M":
        return False
    if column.dtype == np.float64:
        values = column.to_numpy()
        if values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values))):
            return _MEASURES.fullmatch(_words(name)) is None
        if not is_named_as_id(name) or np.nanmax(values % 1) > 0:
            return False
    present = column.count()
    return bool(present > 2 and column.nunique() > 0.9 * present)


def disguise(x: Vector, y: Vector) -> str | None:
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
    # Zero has no log, so people write 0 for it, wherever that falls in the order.
    nonzero = known & (x != 0) & (y != 0)
    if not _in_order(x[:1000][nonzero[:1000]], y[:1000][nonzero[:1000]]):
        return None
    if (how := _relation(x[known], y[known])) or 2 * nonzero.sum() < known.sum():
        return how
    return _relation(x[nonzero], y[nonzero]) if len(np.unique(y[nonzero])) >= 10 else None


def formula(columns: Mapping[str, Vector], y: Vector) -> tuple[str, list[str]] | None:
    """Find the columns that the target is worked out from, as revenue is from price and quantity.

    A product or ratio is a weighted sum of logs. Either counts if it leaves under a thousandth of
    the target's SD, which allows for rounding to cents.
    """
    if not 2 <= len(columns) <= _MOST_TERMS:
        return None
    step = 1 + len(y) // 2000
    names = np.array(list(columns), dtype=object)
    table = np.column_stack([values[::step] for values in (y, *columns.values())])
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(table))
    for kind, values in (("a weighted sum", table), ("a product or ratio", logs)):
        values = values[np.isfinite(values[:, 0])]
        usable = 20 * np.isfinite(values[:, 1:]).sum(axis=0) >= 19 * len(values)
        values = values[:, np.append(True, usable)]
        terms = names[usable][_terms(values[np.isfinite(values).all(axis=1)])]
        if len(terms) > 1:
            return kind, list(terms)
    return None


def _terms(table: Vector) -> NDArray[np.int64]:
    """Return the places, among the later columns, of those that add up to the first."""
    if len(table) < 2 * table.shape[1] + 10 or np.ptp(table[:, 0]) == 0:
        return np.empty(0, np.int64)
    scaled = table / np.maximum(np.abs(table).max(axis=0), 1e-300)
    centred = scaled - scaled.mean(axis=0)
    standard = centred / np.maximum(centred.std(axis=0), 1e-12)
    weights = np.linalg.lstsq(standard[:, 1:], standard[:, 0])[0]
    is_exact = np.std(standard[:, 0] - standard[:, 1:] @ weights) < 1e-3
    return np.flatnonzero(is_exact & (np.abs(weights) > 5e-3))


def _relation(x: Vector, y: Vector) -> str | None:
    if len(y) < 5 or not _in_order(x, y):
        return None
    for relation, rounded, other in _relations(x, y):
        usable = np.isfinite(other)
        if usable.sum() >= max(5, 0.2 * len(y)) and _restates(rounded[usable], other[usable]):
            return relation
    return None


def _in_order(x: Vector, y: Vector) -> bool:
    steps = np.sign(np.diff(x)) * np.sign(np.diff(y))
    if (steps > 0).any() and (steps < 0).any():
        return False
    return any((np.diff(z[np.lexsort((z, y))]) >= 0).all() for z in (x, -x))


def _relations(x: Vector, y: Vector) -> Iterator[tuple[str, Vector, Vector]]:
    """Yield each disguise, with a column as written and what it would be a rescaling of."""
    yield "a rescaling of", x, y
    yield "a rescaling of", y, x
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
    error = _step(rounded) / 12**0.5
    if (ties := len(rounded) - levels) >= 5:
        within = line - pd.Series(line).groupby(rounded).transform("mean").to_numpy()
        if within @ within / ties < (error / 2) ** 2:
            return False
    return 0.5 < residual / error < 1.5


def _step(values: Vector) -> float:
    """Return the coarsest power of ten of which every value is a multiple."""
    for power in range(9, -7, -1):
        steps = values / 10.0**power
        if np.abs(steps).max() >= 1 and np.allclose(steps, np.rint(steps), rtol=0, atol=1e-4):
            break
    return 10.0**power
