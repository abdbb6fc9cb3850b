"""Finding the rows of totals that spreadsheets carry below, or above, their data."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from racecourse.data.cells import Cells
from racecourse.data.columns import Reading

TOTAL = re.compile(
    r"((grand|sub)[- ]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt)\W*",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"(average|avg|mean|median|all|overall)\W*", re.IGNORECASE)
#: How many of the last rows may sum up the others.
_FOOT = 3


def find_totals(cells: Cells, readings: Sequence[Reading]) -> list[int]:
    """Return the rows that sum up the rest.

    A label is not enough, since Total is a company and mean is a strategy: the arithmetic has to
    agree, or else the row has to lack the text that the others have.
    """
    count = len(cells.lines)
    numbers = [r.values if r.values.dtype == np.float64 else r.numbers for r in readings]
    columns = [column for column in numbers if column is not None]
    for end in range(max(3, count - _FOOT), count):
        rows = range(end, count)
        if all(_sums_up(cells, columns, row, slice(end)) for row in rows):
            return list(rows)
    return [0] if count > 3 and _sums_up(cells, columns, 0, slice(1, None)) else []


def _sums_up(cells: Cells, columns: list[NDArray[np.float64]], row: int, rest: slice) -> bool:
    texts = cells.row(row)
    is_total = any(map(TOTAL.fullmatch, texts)) or texts[0].lower().startswith("total ")
    is_average = any(map(_AVERAGE.fullmatch, texts))
    given = [(column[row], column[rest]) for column in columns if np.isfinite(column[row])]
    alone = sum(map(bool, texts)) <= len(given) + (is_total or is_average)
    has_gaps = not all(texts)
    if not (is_total or is_average or has_gaps):
        # With no label and no gap, only sums in every column give a row away.
        return len(given) > 1 and all(_is_sum(*pair) for pair in given)
    sums = sum(_is_sum(*pair) for pair in given)
    if is_total:
        return sums > 0 or (alone and has_gaps)
    if is_average:
        return alone and bool(given) and all(_is_sum(*pair) or _is_middle(*pair) for pair in given)
    return alone and sums > 0 and (2 * sums > len(given)) and (len(cells.lines) > 5 or sums > 1)


def _is_sum(value: float, others: NDArray[np.float64]) -> bool:
    first = others[:50]
    if value == 0 or ((first >= 0).all() and value < first.sum() * 0.99):
        return False
    others = others[np.isfinite(others)]
    return np.count_nonzero(others) > 2 and bool(np.isclose(value, others.sum(), 1e-3, 0))


def _is_middle(value: float, others: NDArray[np.float64]) -> bool:
    others = others[np.isfinite(others)]
    if not others.size:
        return False
    decimals = len(repr(float(value)).removesuffix(".0").partition(".")[2])
    middles = [others.mean(), np.median(others)]
    return bool(np.isclose(value, middles, 1e-9, 0.51 * 10.0**-decimals).any())
