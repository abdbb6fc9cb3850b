"""A table as a format holds it, before its columns are typed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: What stands for "no value" in any column.
MISSING = (
    *("", "?", "-", "–", "—", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null"),
    *("\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    *("#SPILL!", "#CALC!", "#NV"),
)
#: Among numbers and dates these do too, in any letter case. Among words they may be a level.
MISSING_NUMBER = frozenset(
    [*map(str.lower, MISSING), "none", "nil", "missing", "n.a.", "n.a", ":", "0000-00-00"]
    + [mark * times for mark in "*-." for times in range(1, 11)]
)
#: A column with no more distinct values than this can be a list of choices.
FEW_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Cells:
    """Named Arrow columns. Those of type string have yet to be read as numbers, dates or text."""

    #: What messages call the table.
    label: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    #: Where each row stands in the source, from 1.
    lines: NDArray[np.int64]
    line_word: str = "row"
    #: What separates the cells of a text file.
    delimiter: str | None = None
    #: The names that came from a frame's index.
    index: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    #: In a text file, the names of the columns that write decimals, even if those are 0.
    decimals: frozenset[str] = frozenset()

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]:,}"

    def row(self, row: int) -> list[str]:
        """Return the cells of one row as text."""
        values = (column[row].as_py() for column in self.columns)
        return ["" if value is None else str(value).strip() for value in values]

    def without(self, rows: Iterable[int], *notes: str) -> Self:
        kept = np.ones(len(self.lines), dtype=bool)
        kept[list(rows)] = False
        count = int(kept.sum())
        return replace(
            self,
            columns=[c[:count] if kept[:count].all() else c.filter(kept) for c in self.columns],
            lines=self.lines[kept],
            notes=(*self.notes, *notes),
        )


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type))


def mask(flags: Any) -> NDArray[np.bool_]:
    """Turn Arrow booleans into NumPy ones, with null as false."""
    return np.asarray(flags.fill_null(False) if flags.null_count else flags, dtype=bool)


def matches(column: Any, pattern: str) -> NDArray[np.bool_]:
    return mask(pc.match_substring_regex(column, pattern))


def mostly(column: Any, pattern: str) -> bool:
    """Tell whether over half of the cells that are not null match."""
    return bool(2 * matches(column, pattern).sum() > len(column) - column.null_count)


def blanked(column: Any, markers: Iterable[str], any_case: bool = False) -> Any:
    """Trim a text column, and make null the cells that are among `markers`."""
    column = pc.utf8_trim_whitespace(column)
    known = pa.array(list(markers), pa.string())
    absent = pc.is_in(pc.ascii_lower(column) if any_case else column, known)
    return pc.if_else(absent, None, column) if pc.any(absent).as_py() else column


def quoted(cells: Iterable[str]) -> str:
    """Quote the start of a row for a message."""
    text = ", ".join(cell.strip() for cell in cells if cell.strip())
    return repr(text if len(text) <= 60 else text[:59] + "…")
