"""Finding the rows of totals that spreadsheets carry below, or above, their data."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables.cells import Cells, is_text, matches, quoted
from racecourse.tables.columns import TypedColumn

_TOTAL = re.compile(
    r"((sub-?|.* )?totals?|total .*|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt)[:. ]*",
    re.IGNORECASE,
)
#: A label that makes a row worth adding up.
_MAYBE_TOTAL = r"(?i)\b(?:(?:sub)?totaa?l[es]?|suma?|somme|(?:ins)?gesamt)\b|(?:summe|ergebnis)\b"
_AVERAGE = re.compile(r"(averages?|avg|means?|median|all|overall)\W*", re.IGNORECASE)
_SPREAD = re.compile(
    r"(min(imum)?|max(imum)?|count|sd|std?\W*dev|std|standard deviation)\W*", re.IGNORECASE
)
#: How many of the last rows may sum up the others.
_FOOT = 8
#: Past this many, "Total" is a level like any other.
_MOST_SUBTOTALS = 1000
#: A sum of rounded cells may be off by this share.
_ROUNDING = 1e-3
#: No ordinary cell is both the sum of its column and this many times any other cell,
_TOWERING = 3
#: unless fewer than this share of the cells are other than 0.
_DENSE = 0.8
#: A look at this many first rows spares adding up most columns.
_FIRST = 50


def find_totals(cells: Cells, readings: Sequence[TypedColumn]) -> tuple[list[int], list[str]]:
    """Return the rows that sum up others, and notes on them and on those that only might.

    A label is not enough, since Total is a company and mean is a strategy: the arithmetic has to
    agree, or else the row has to lack the text that the others have.
    """
    size = len(cells.lines)
    numbers = [r.values if r.values.dtype == np.float64 else r.numbers for r in readings]
    columns = [column for column in numbers if column is not None]
    labelled, doubtful = np.zeros((2, size), dtype=bool)
    for column, reading in zip(cells.columns, readings, strict=True):
        if reading.read_as == "text" and is_text(column):
            if 0 < (rows := matches(column, _MAYBE_TOTAL)).sum() < size:
                labelled |= rows
                # A phrase that recurs, such as "Population, total", names a measure.
                labels = column.filter(rows).to_pandas().str.strip()
                doubtful[rows] |= ~(labels.duplicated(keep=False) & labels.str.contains(" "))
            statistics = matches(column, f"(?i)^(?:{_AVERAGE.pattern}|{_SPREAD.pattern})$")
            # A label that occurs higher up too is a level.
            doubtful |= statistics & ~statistics[: max(3, size - _FOOT)].any()

    sums_up = partial(_sums_up, cells, columns)
    found = set(_subtotals(columns, labelled))
    if size > 3 and labelled[-1] and not found:
        _refuse_hidden_subtotals(cells, columns)
    for end in range(max(3, size - _FOOT), size):
        foot, rest = range(end, size), slice(end)
        agrees = all(sums_up(row, rest) or _is_spread(cells, columns, row, rest) for row in foot)
        # Max may be a person, so a row of extremes counts only beside a total or an average.
        if agrees and any(sums_up(row, rest) for row in foot):
            found.update(foot)
        elif any(_towers(column[end], column[rest]) for column in columns):
            found.add(end)
            doubtful[end:] = True
    if size > 3 and sums_up(0, slice(1, None)):
        found.add(0)

    totals, notes = sorted(found), []
    doubtful[totals] = False
    for chosen, note in (
        (totals, "Skipped {} of totals, from {}: {}."),
        (np.flatnonzero(doubtful), "Kept {} that may be totals, from {}: {}."),
    ):
        if len(chosen):
            first = cells.place(chosen[0]), quoted(cells.row(chosen[0]))
            notes.append(note.format(count(len(chosen), "row"), *first))
    return totals, notes


def ends_in_total(cells: Cells) -> bool:
    """Whether the last row is labelled as a total, which `find_totals` may bear out."""
    return any(map(_TOTAL.fullmatch, cells.row(len(cells.lines) - 1)))


def _subtotals(columns: list[NDArray[np.float64]], labelled: NDArray[np.bool_]) -> Iterator[int]:
    """Yield the labelled rows that add up the block above them, or all the blocks above them."""
    rows = np.flatnonzero(labelled)
    if not 0 < len(rows) <= _MOST_SUBTOTALS:
        return
    sums, given = np.zeros((2, len(rows)))
    for column in columns:
        running = np.cumsum(np.where(labelled | ~np.isfinite(column), 0, column))[rows]
        blocks = np.diff(running, prepend=0)
        agrees = np.isclose(column[rows], [running, blocks], _ROUNDING, 0).any(axis=0)
        sums += agrees & (column[rows] != 0)
        given += np.isfinite(column[rows])
    yield from rows[(sums > 0) & (2 * sums >= given)].tolist()


def _refuse_hidden_subtotals(cells: Cells, columns: list[NDArray[np.float64]]) -> None:
    """A pivot table puts subtotals under plain names, so its rows add up to its total twice."""
    given = [column for column in columns if np.isfinite(column[-1])]
    if given and all(_is_sum(2 * column[-1], column[:-1]) for column in given):
        raise InputError(
            f"The rows of {cells.label} add up to twice the total on {cells.place(-1)}, so some "
            "are subtotals. Remove those, or use the rows that the table was made from."
        )


def _sums_up(cells: Cells, columns: list[NDArray[np.float64]], row: int, rest: slice) -> bool:
    texts = cells.row(row)
    is_total = any(map(_TOTAL.fullmatch, texts))
    is_average = any(map(_AVERAGE.fullmatch, texts))
    given = [(column[row], column[rest]) for column in columns if np.isfinite(column[row])]
    alone = sum(map(bool, texts)) <= len(given) + (is_total or is_average)
    has_gaps = not all(texts)
    sums = sum(_is_sum(*pair) for pair in given)
    # Whatever its label, a row is given away by sums in most columns, or by one beyond chance.
    if (sums > 1 and 2 * sums > len(given)) or any(_towers(*pair) for pair in given):
        return True
    if not (is_total or is_average or has_gaps):
        return False
    if is_total and (sums > 0 or (alone and has_gaps)):
        return True
    if is_total or is_average:
        return alone and bool(given) and all(_is_sum(*pair) or _is_middle(*pair) for pair in given)
    return alone and sums > 0 and (2 * sums > len(given)) and (len(cells.lines) > 5 or sums > 1)


def _is_sum(value: float, others: NDArray[np.float64]) -> bool:
    first = others[:_FIRST]
    if value == 0 or ((first >= 0).all() and value < first.sum() * (1 - 2 * _ROUNDING)):
        return False
    others = others if np.isfinite(others).all() else others[np.isfinite(others)]
    return bool(np.isclose(value, others.sum(), _ROUNDING, 0) and np.count_nonzero(others) > 2)


def _towers(value: float, others: NDArray[np.float64]) -> bool:
    """Tell a sum that no ordinary row could equal by chance: in a dense column, far above all."""
    ceiling = value / _TOWERING
    early = np.fmax.reduce(np.abs(others[:_FIRST]), initial=0)
    if not ceiling > early or not _is_sum(value, others):
        return False
    sizes = np.abs(others[np.isfinite(others)])
    return bool(ceiling > sizes.max() and np.count_nonzero(sizes) > _DENSE * len(sizes))


def _is_middle(value: float, others: NDArray[np.float64]) -> bool:
    others = others[np.isfinite(others)]
    return others.size > 0 and _rounds_from(value, [others.mean(), np.median(others)])


def _is_spread(cells: Cells, columns: list[NDArray[np.float64]], row: int, rest: slice) -> bool:
    """Tell whether a row is labelled as, and holds, the others' extremes, count or deviation."""
    if not any(map(_SPREAD.fullmatch, cells.row(row))):
        return False
    given = [(c[row], c[rest][np.isfinite(c[rest])]) for c in columns if np.isfinite(c[row])]
    return all(
        len(x) > 1 and _rounds_from(value, [x.min(), x.max(), len(x), x.std(), x.std(ddof=1)])
        for value, x in given
    )


def _rounds_from(value: float, exact: Sequence[float]) -> bool:
    decimals = len(repr(float(value)).removesuffix(".0").partition(".")[2])
    return bool(np.isclose(value, exact, 1e-9, 0.51 * 10.0**-decimals).any())
