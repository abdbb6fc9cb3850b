"""Finding the rows of totals that spreadsheets carry below, or above, their data."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from racecourse.data.cells import Cells, is_text, matches, quoted
from racecourse.data.columns import Reading

_TOTAL = (
    r"(?i)^(?:(?:sub-?|.* )?totals?|total .*|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt)"
    r"[:. ]*$"
)
_AVERAGE = re.compile(r"(average|avg|mean|median|all|overall)\W*", re.IGNORECASE)
#: How many of the last rows may sum up the others.
_FOOT = 3
#: Past this many, "Total" is a level like any other.
_MOST_SUBTOTALS = 1000


def find_totals(cells: Cells, readings: Sequence[Reading]) -> tuple[list[int], list[str]]:
    """Return the rows that sum up others, and notes on them and on those that only might.

    A label is not enough, since Total is a company and mean is a strategy: the arithmetic has to
    agree, or else the row has to lack the text that the others have.
    """
    count = len(cells.lines)
    numbers = [r.values if r.values.dtype == np.float64 else r.numbers for r in readings]
    columns = [column for column in numbers if column is not None]
    labelled = np.zeros(count, dtype=bool)
    for column, reading in zip(cells.columns, readings, strict=True):
        if reading.read_as == "text" and is_text(column):
            labelled |= matches(column, _TOTAL)

    found = set(_subtotals(columns, labelled))
    for end in range(max(3, count - _FOOT), count):
        if all(
            _sums_up(cells, columns, row, slice(end), labelled[row]) for row in range(end, count)
        ):
            found.update(range(end, count))
    if count > 3 and _sums_up(cells, columns, 0, slice(1, None), labelled[0]):
        found.add(0)

    rows, notes = sorted(found), []
    labelled[rows] = False
    for chosen, note in (
        (rows, "Skipped {:,} row(s) of totals, from {}: {}."),
        (np.flatnonzero(labelled), "Kept {:,} row(s) that may be totals, from {}: {}."),
    ):
        if len(chosen):
            notes.append(
                note.format(len(chosen), cells.place(chosen[0]), quoted(cells.row(chosen[0])))
            )
    return rows, notes


def _subtotals(columns: list[NDArray[np.float64]], labelled: NDArray[np.bool_]) -> Iterator[int]:
    """Yield the labelled rows that add up the block above them, or all the blocks above them."""
    rows = np.flatnonzero(labelled)
    if not 0 < len(rows) <= _MOST_SUBTOTALS:
        return
    sums, given = np.zeros((2, len(rows)))
    for column in columns:
        running = np.cumsum(np.where(labelled | ~np.isfinite(column), 0, column))[rows]
        blocks = np.diff(running, prepend=0)
        sums += np.isclose(column[rows], [running, blocks], 1e-3, 0).any(axis=0) & (
            column[rows] != 0
        )
        given += np.isfinite(column[rows])
    yield from rows[(sums > 0) & (2 * sums >= given)].tolist()


def _sums_up(
    cells: Cells, columns: list[NDArray[np.float64]], row: int, rest: slice, is_total: bool
) -> bool:
    texts = cells.row(row)
    is_average = any(map(_AVERAGE.fullmatch, texts))
    given = [(column[row], column[rest]) for column in columns if np.isfinite(column[row])]
    alone = sum(map(bool, texts)) <= len(given) + (is_total or is_average)
    has_gaps = not all(texts)
    if not (is_total or is_average or has_gaps):
        # With no label and no gap, only sums in every column give a row away.
        return len(given) > 1 and all(_is_sum(*pair) for pair in given)
    sums = sum(_is_sum(*pair) for pair in given)
    if is_total and (sums > 0 or (alone and has_gaps)):
        return True
    if is_total or is_average:
        return alone and bool(given) and all(_is_sum(*pair) or _is_middle(*pair) for pair in given)
    return alone and sums > 0 and (2 * sums > len(given)) and (len(cells.lines) > 5 or sums > 1)


def _is_sum(value: float, others: NDArray[np.float64]) -> bool:
    first = others[:50]
    if value == 0 or ((first >= 0).all() and value < first.sum() * 0.99):
        return False
    others = others[np.isfinite(others)]
    return bool(np.count_nonzero(others) > 2 and np.isclose(value, others.sum(), 1e-3, 0))


def _is_middle(value: float, others: NDArray[np.float64]) -> bool:
    others = others[np.isfinite(others)]
    if not others.size:
        return False
    decimals = len(repr(float(value)).removesuffix(".0").partition(".")[2])
    middles = [others.mean(), np.median(others)]
    return bool(np.isclose(value, middles, 1e-9, 0.51 * 10.0**-decimals).any())
