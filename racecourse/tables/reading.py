"""The one reader of users' tables, behind `run`, `bound` and `compare`."""

import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from racecourse.errors import InputError
from racecourse.tables import limits, locations
from racecourse.tables.cells import Cells
from racecourse.tables.columns import TypedColumn, read_columns
from racecourse.tables.dates import Spans
from racecourse.tables.features import as_features
from racecourse.tables.names import find_column, plain
from racecourse.tables.notation import TableNotation
from racecourse.tables.options import ReadOptions
from racecourse.tables.totals import find_totals


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose columns are float64, datetime64, str or `category`, and how it was read."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    #: What messages call the table.
    label: str
    read_as: Mapping[str, str]
    #: For each column that is ambiguous or has stray cells, the message. One that is never used
    #: does no harm, so it waits in `frame`, as text, until `column` is asked for it.
    faults: Mapping[str, str]
    lines: NDArray[np.int64]
    line_word: str
    notation: TableNotation
    #: The columns that were a frame's index.
    index: tuple[str, ...] = ()
    #: The numeric types that the source declares or spells out, such as "int32" or "float64".
    dtypes: Mapping[str, str] = field(default_factory=dict)
    #: `frame` has dates by their own clocks. For those with a time zone, the lead over UTC.
    ahead: Mapping[str, Spans] = field(default_factory=dict)
    #: The cells of the wanted column as the source has them, for the spelling of its classes.
    written: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Cells, columns: Mapping[str, TypedColumn], notation: TableNotation) -> Self:
        return cls(
            frame=pd.DataFrame({name: each.values for name, each in columns.items()}, copy=False),
            notes=(*cells.notes, *(each.note for each in columns.values() if each.note)),
            label=cells.label,
            read_as={name: each.read_as for name, each in columns.items()},
            faults={name: " ".join(each.fault) for name, each in columns.items() if each.fault},
            lines=cells.lines,
            line_word=cells.line_word,
            notation=notation,
            index=cells.index,
            dtypes=_declared_dtypes(cells),
            ahead={name: each.ahead for name, each in columns.items() if each.ahead is not None},
        )

    def find(self, name: str) -> str:
        """Return the column that a user means by `name`."""
        return name if name in self.read_as else find_column(name, self.read_as, self.label)

    def column(self, name: str) -> pd.Series:
        """Return a column by the user's name for it, or raise what is wrong with it."""
        name = self.find(name)
        if name in self.faults:
            raise InputError(self.faults[name])
        return self.frame[name]

    def place(self, row: int) -> str:
        """Say where a row stands in the source, as "line 12"."""
        return f"{self.line_word} {self.lines[row]:,}"


def read_table(source: Any, *, wanted: str | None = None, **options: Any) -> Table:
    """Read a file, a URL, `openml:ID`, `pmlb:NAME`, or a pandas or polars frame.

    `options` are the fields of `ReadOptions`. Among a workbook's sheets, one that has the column
    `wanted` is preferred. Text is only trimmed, and a missing cell is NaN.
    """
    settings = ReadOptions.given(options)
    cells = named_cells(source, settings, wanted)
    exact = {
        key: tuple(find_column(name, cells.names, cells.label) for name in getattr(settings, key))
        for key in ("categorical", "numeric")
    }
    settings = settings.model_copy(update=exact)
    target = next((name for name in cells.names if plain(name) == plain(wanted or "")), None)
    readings = read_columns(cells, settings, target)
    totals, notes = find_totals(cells, readings)
    if totals:
        cells = cells.without(totals)
        readings = read_columns(cells, settings, target)
    columns = dict(zip(cells.names, readings, strict=True))
    replayed = settings.model_dump(include={"missing", "sheet", "header", "encoding"})
    notation = TableNotation(
        columns={name: column.notation for name, column in columns.items()},
        options=ReadOptions(**replayed),
        suffix=suffix_of(source),
        delimiter=cells.delimiter,
        width=len(cells.names) if settings.header == 0 else None,
        has_totals=bool(totals),
    )
    written = {
        name: column
        for name, column in zip(cells.names, cells.columns, strict=True)
        if plain(name) == plain(wanted or "")
    }
    table = Table.of(replace(cells, notes=(*cells.notes, *notes)), columns, notation)
    return replace(table, written=written)


def named_cells(source: Any, options: ReadOptions, wanted: str | None) -> Cells:
    cells = _named(source, options, wanted)
    if not len(cells.lines) or not cells.names:
        raise InputError(f"{cells.label} has no rows of data.")
    return cells


def suffix_of(source: Any) -> str:
    """Return how a file's name ends, or "" for a frame."""
    if not isinstance(source, str | os.PathLike):
        return ""
    return PurePath(locations.file_name(os.fspath(source))).suffix.lower()


def _declared_dtypes(cells: Cells) -> dict[str, str]:
    if cells.delimiter:
        return {name: "float64" for name in cells.names if plain(name) in cells.decimals}
    return {
        name: np.dtype(column.type.to_pandas_dtype()).name
        for name, column in zip(cells.names, cells.columns, strict=True)
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    }


def _named(source: Any, options: ReadOptions, wanted: str | None = None) -> Cells:
    """Give each column a tidy name of its own, and leave out those with neither name nor cells."""
    # Whatever opens a store imports this module, and needs no file format.
    from racecourse.tables.formats import read_cells

    cells = read_cells(source, options, wanted)
    columns: dict[str, Any] = {}
    notes = list(cells.notes)
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in cells.names]
    taken = set(tidy)
    for position, (name, column) in enumerate(zip(tidy, cells.columns, strict=True), 1):
        if not name and not any(str(cell or "").strip() for cell in column.unique().to_pylist()):
            continue
        unique = name or f"column {position}"
        if unique in columns or (not name and unique in taken):
            numbered = (f"{unique} ({number})" for number in range(2, len(tidy) + 3))
            unique = next(candidate for candidate in numbered if candidate not in taken)
            notes.append(f"Column {position} repeats the name {name!r}, so it is {unique!r}.")
        taken.add(unique)
        columns[unique] = column
    return replace(cells, names=list(columns), columns=list(columns.values()), notes=tuple(notes))


def feature_frame(X: Any) -> pd.DataFrame:
    """Type the columns of a bare frame or array as features: float64 or `category`.

    Dates become features, every row stays, and numbers are taken as they are.
    """
    cells = _named(X if hasattr(X, "columns") else _as_frame(X), ReadOptions())
    features: dict[str, pd.Series] = {}
    options = ReadOptions(numeric=tuple(_declared_dtypes(cells)))
    for name, column in zip(cells.names, read_columns(cells, options), strict=True):
        if name not in cells.index:
            if column.fault:
                raise InputError(f"{column.fault[0]} Convert the column to one type first.")
            features |= as_features(name, pd.Series(column.values, copy=False))
    return pd.DataFrame(features, index=pd.RangeIndex(len(cells.lines)), copy=False)


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "toarray") and X.ndim == 2:
        limits.check_size(X.shape[0], X.shape[1], "X")
        X = X.toarray()
    try:
        return pd.DataFrame(X)
    except ValueError:
        raise InputError("X must be a frame, or an array of shape (rows, features).") from None
