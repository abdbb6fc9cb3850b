"""Finding the table in a sheet or a text file: its header, and the lines that are not data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables.cells import MISSING_NUMBER, Cells, is_text, mask, quoted

#: How many lines from the top are searched for the header.
HEAD = 200
#: A line's number, from 1, and its cells.
Line = tuple[int, list[str]]

_NUMBER_LIKE = re.compile(r"[-+−(\s$€£¥]*[.,]?\d")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Header:
    names: list[str]
    #: The number of the last line above the data.
    end: int
    notes: tuple[str, ...] = ()


def find_header(head: Sequence[Line], label: str, word: str, given: int | None) -> Header:
    """Find the column names among the first lines, below any title and above any units."""
    lines = [(number, list(map(str.strip, cells))) for number, cells in head]
    lines = [line for line in lines if any(line[1])]
    if not lines:
        raise InputError(f"{label} is empty.")
    if given == 0:
        return Header([""] * max(len(cells) for _, cells in lines), 0)
    if given is not None and given not in dict(lines):
        raise InputError(f"{label} has no column names on {word} {given}.")
    # The lower lines show what the data look like, however long the title is.
    lower = [cells for _, cells in lines[len(lines) // 2 :][-15:]]
    body = list(zip_longest(*lower, fillvalue=""))
    numeric = [i for i, cells in enumerate(body) if _numbers(cells) > _words(cells)]

    def where_numeric(cells: list[str]) -> list[str]:
        return [cells[i] for i in numeric if i < len(cells)]

    def is_wordy(line: Line) -> bool:
        return _words(where_numeric(line[1])) > 0 and not _numbers(where_numeric(line[1]))

    if given is None:
        usual = [i for i, cells in enumerate(body) if 2 * sum(map(bool, cells)) > len(cells)] or [0]
        wide = (line for line in lines if _spans(line[1], usual))
        rivals = [next(wide, lines[0]), *takewhile(is_wordy, wide)]
        number, names = max(rivals, key=lambda line: _distinct_names(line[1]))
        if _is_data(where_numeric(names)):
            raise InputError(
                f"{label}, {word} {number}, holds numbers where column names should be: "
                f"{quoted(names)}. Give the {word} of the names with --header, "
                "or --header 0 if there is none."
            )
    else:
        number, names = given, dict(lines)[given]

    notes, end = [], number
    if above := [cells for n, cells in lines if n < number]:
        notes.append(f"Skipped what stands above the names on {word} {number}: {quoted(above[0])}.")
    below = next((line for line in lines if line[0] > number), None)
    if below and (
        (is_wordy(below) and _is_units(where_numeric(below[1]), below[1]))
        or (_are_years(*map(where_numeric, (below[1], *lower))) and _continues(names, below[1]))
    ):
        end = below[0]
        notes.append(f"Skipped {word} {end} as units or labels: {quoted(below[1])}.")
    return Header(names, end, tuple(notes))


def _numbers(cells: Sequence[str]) -> int:
    return sum(_NUMBER_LIKE.match(cell) is not None for cell in cells)


def _words(cells: Sequence[str]) -> int:
    return sum(cell.lower() not in MISSING_NUMBER for cell in cells) - _numbers(cells)


def _spans(cells: list[str], usual: list[int]) -> bool:
    """Tell whether a line reaches across the table, as a title does not."""
    if _words(cells) >= max(2, len(usual) - 1):
        return True
    return any(cells[usual[-1] :]) and 2 * sum(map(bool, cells)) > len(usual)


def _distinct_names(cells: list[str]) -> int:
    """A label before its value, as in "Run by:", "Ann", belongs to a title."""
    labels = {a for a, b in pairwise(cells) if a.endswith(":") and not b.endswith(":")}
    return len(set(cells) - labels - {""})


def _continues(names: list[str], cells: list[str]) -> bool:
    """Tell whether a line could be a second line of names, by the gaps in one or the other."""
    return "" in names or ("" in cells and not _words(cells))


def _are_years(cells: list[str], *lower: list[str]) -> bool:
    """Tell whether a line holds years above columns that hold none."""
    places = [i for i, cell in enumerate(cells) if cell]
    below = (row[i] for row in lower for i in places if i < len(row))
    years = len(places) > 1 and all(_YEAR.fullmatch(cells[i]) for i in places)
    return years and not any(map(_YEAR.fullmatch, below))


def _is_data(names: list[str]) -> bool:
    """Tell numbers that are data from those that can be names, such as years."""
    names = list(filter(None, names))
    return not _words(names) and any(re.fullmatch(r"-?\d+[.,]\d+|-\d+", name) for name in names)


def _is_units(over_numbers: list[str], cells: list[str]) -> bool:
    filled = sum(map(bool, over_numbers))
    return filled > 1 or filled == sum(map(bool, cells))


def without_clutter(cells: Cells) -> Cells:
    """Leave out empty rows, repeats of the header and footnotes."""
    empty = _rows_equal_to(cells, [""] * len(cells.names))
    if empty.size:
        cells = cells.without(empty, f"Skipped {count(len(empty), f'empty {cells.line_word}')}.")
    repeats = _rows_equal_to(cells, cells.names)
    if repeats.size:
        what = f"{count(len(repeats), 'repeat')} of the names"
        cells = cells.without(repeats, f"Skipped {what}, from {cells.place(repeats[0])}.")
    upwards = range(len(cells.lines) - 1, 0, -1)[:50]
    if feet := list(takewhile(lambda row: _is_footnote(cells.row(row)), upwards)):
        what, text = f"{count(len(feet), 'note')} below the table", quoted(cells.row(feet[-1]))
        cells = cells.without(feet, f"Skipped {what}, from {cells.place(feet[-1])}: {text}.")
    return cells


def _rows_equal_to(cells: Cells, texts: list[str]) -> NDArray[np.int64]:
    rows = np.arange(len(cells.lines))
    for column, text in zip(cells.columns, texts, strict=True):
        candidates = column if len(rows) == len(column) else column.take(rows)
        if is_text(column):
            rows = rows[mask(pc.equal(pc.utf8_trim_whitespace(candidates), text))]
        else:
            rows = rows[mask(candidates.is_null())] if not text else rows[:0]
        if not rows.size:
            break
    return rows


def _is_footnote(cells: list[str]) -> bool:
    """A footnote is a phrase alone on its line. One word there may be a row's name."""
    filled = list(filter(None, cells))
    return (
        len(cells) > 1
        and len(filled) == 1
        and re.search(r"[^\W\d]\W*[\s:]\W*\w|^[*#`]", filled[0]) is not None
    )
