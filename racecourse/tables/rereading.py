"""Reading later rows of a table in the notation of the first ones, with no type guessed anew."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables import dates
from racecourse.tables.categories import NO_AND_YES, recoded
from racecourse.tables.cells import Cells, is_text, mask
from racecourse.tables.columns import RawColumn, TypedColumn, decimal_marks, read_columns
from racecourse.tables.names import find_column, plain
from racecourse.tables.notation import Notation, TableNotation
from racecourse.tables.numerals import Numerals, is_scale, numerals, plain_numerals
from racecourse.tables.options import ReadOptions
from racecourse.tables.reading import Table, named_cells, suffix_of
from racecourse.tables.totals import ends_in_total, find_totals


def reread_table(source: Any, notation: TableNotation, **options: Any) -> Table:
    """Read the columns of `notation` from a file or a frame, and refuse a cell that does not fit.

    `options` are the fields of `ReadOptions` but for `categorical` and `numeric`. They are for a
    table that is written otherwise than the first.
    """
    settings, names = _settings(source, notation, options), list(notation.columns)
    if isinstance(source, pd.DataFrame) and set(names) <= set(source) and source.columns.is_unique:
        source = source[names].reset_index(drop=True)  # so that no other column is converted
    cells = named_cells(source, settings, _sought(notation))
    if settings.header == 0 and notation.width not in (None, len(cells.names)):
        raise InputError(
            f"{cells.label} has {count(len(cells.names), 'column')} with no names, so it needs "
            f"the same {notation.width} as the training table."
        )
    if suffix_of(source) and (notation.has_totals or ends_in_total(cells)):
        guessed = read_columns(cells, settings.model_copy(update={"categorical": ()}))
        totals, notes = find_totals(cells, guessed)
        cells = cells.without(totals, *notes)
    cells = _chosen(cells, notation)
    columns = [
        _KnownColumn(cells, position, settings, known)
        for position, known in enumerate(notation.columns.values())
    ]
    found = {column: digits for column in columns if (digits := column.numerals())}
    marks, usual = decimal_marks(cells, found)
    # Where the decimal comma is at home, spreadsheets separate cells with semicolons.
    delimiters = {cells.delimiter, notation.delimiter} - {None}
    is_alike = not (";" in delimiters and len(delimiters) > 1) and not any(
        mark and column.known.decimal not in (None, mark) for column, mark in marks.items()
    )
    readings = {}
    for column in columns:
        if digits := found.pop(column, None):
            given = settings.decimal or (column.known.decimal if is_alike else None)
            reading = column.numbers(digits, marks[column], usual, given)
        else:
            reading = column.other()
        readings[column.name] = column.on_known_clock(column.without_placeholders(reading))
        if fault := readings[column.name].fault:
            raise InputError(" ".join(fault))
    return Table.of(cells, readings, notation)


def cells_as_written(source: Any, notation: TableNotation, **options: Any) -> Cells:
    """Every column of what `reread_table` reads. All cells of a text file stay text."""
    # Under a decimal comma, a text file's reader leaves all numbers to a later step.
    settings = _settings(source, notation, options).model_copy(update={"decimal": ","})
    return named_cells(source, settings, _sought(notation))


def _sought(notation: TableNotation) -> str:
    """The column by which a workbook's sheet is chosen."""
    return next(iter(notation.needed or notation.columns))


def _settings(source: Any, notation: TableNotation, options: dict[str, Any]) -> ReadOptions:
    given = ReadOptions.given(options)
    if given.categorical or given.numeric:
        raise InputError("The training table settled which columns are categorical or numeric.")
    first = notation.options if suffix_of(source) == notation.suffix else ReadOptions()
    # A text file's reader takes digits for numbers with a decimal point, unless they are named.
    as_text = tuple(
        name
        for name, known in notation.columns.items()
        if known.kind != "number" or known.decimal == ","
    )
    update = {"missing": notation.options.missing + given.missing, "categorical": as_text}
    return first.model_copy(update=given.model_dump(exclude_unset=True) | update)


def _chosen(cells: Cells, notation: TableNotation) -> Cells:
    """Take the columns of `notation`, whatever the spaces and letter case of their names."""
    given = dict(zip(cells.names, cells.columns, strict=True))
    others = sorted(given.keys() - notation.columns.keys())
    loosely = set(map(plain, others))
    found = {
        name: given[name if name in given else find_column(name, others)]
        for name in notation.columns
        if name in given or plain(name) in loosely
    }
    if absent := [name for name in notation.needed if name not in found]:
        listed = ", ".join(map(repr, absent[:12])) + ", …" * (len(absent) > 12)
        raise InputError(f"{cells.label} lacks {count(len(absent), 'needed column')}: {listed}.")
    empty = pa.chunked_array([pa.nulls(len(cells.lines), pa.string())])
    columns = [found.get(name, empty) for name in notation.columns]
    return replace(cells, names=list(notation.columns), columns=columns)


class _KnownColumn(RawColumn):
    """A column whose notation is known."""

    def __init__(self, table: Cells, position: int, options: ReadOptions, known: Notation) -> None:
        super().__init__(table, position, options)
        if known.kind == "text":
            # Only the distinct cells are read, and `_codes` says which of them each row has.
            coded = pc.dictionary_encode(self.cells).combine_chunks()
            self.cells = pa.chunked_array([coded.dictionary])
            self._codes = np.asarray(coded.indices.fill_null(-1))
        self.known, kind = known, self.cells.type
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        self.is_typed = {
            "number": (is_number or pa.types.is_boolean(kind)) and not is_scale(known.unit),
            "true or false": pa.types.is_boolean(kind),
            "date": pa.types.is_timestamp(kind),
        }.get(known.kind, False)
        if not self.is_typed and not is_text(self.cells):
            if pa.types.is_floating(kind):
                self.cells = pc.if_else(pc.is_nan(self.cells), None, self.cells)
            self.cells = self.cells.cast(pa.string())

    def numerals(self) -> Numerals | None:
        if self.known.kind != "number" or self.is_typed:
            return None
        if not is_scale(self.known.unit):
            digits = None if self.options.missing else plain_numerals(self.cells)
            if digits := digits or plain_numerals(self.present):
                return digits
        return numerals(self.present, self.known.unit is None, self.known)

    def other(self) -> TypedColumn:
        known = self.known
        if self.is_typed:
            return self.typed()
        if known.kind == "text":
            reading = self.text(known.gaps)
            levels = pd.Categorical(reading.values)
            return replace(reading, values=recoded(self._codes, levels.codes, levels.categories))
        if known.kind == "date":
            order = self.options.date_order or known.date_order
            read = dates.read_dates(dates.hyphenated(self.present), order, known.months)
            return self.dated(read)
        if known.kind == "time":
            return self.clock()
        return self._unless_stray(self.truth((*NO_AND_YES, "0.0", "1.0")), "")

    def _unless_stray(
        self, reading: TypedColumn, noun: str, digits: Numerals | None = None
    ) -> TypedColumn:
        strays = np.flatnonzero(pd.isna(reading.values) & mask(self.present.is_valid()))
        if not strays.size:
            return reading
        known = self.known
        what = f"a {noun}" if noun else known.kind
        if known.unit:
            what += f" in {known.unit}"
        if known.date_order:
            what += f" with the {dates.ORDERS[self.options.date_order or known.date_order]}"
        others = f" (nor are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
        remedy = (
            "Write it as text with its sign, such as 46%" if known.unit == "%" else "Correct it"
        )
        cause = f"is not {what}{others}, as the training table's cells were"
        return self._refused(int(strays[0]), cause, f"{remedy}, or leave it empty.")

    def on_known_clock(self, reading: TypedColumn) -> TypedColumn:
        """A date's hour and day follow its own clock, so in another zone they mean another time.

        An hour's difference may be summer time. A table of many zones is about local times.
        """
        known = np.array(self.known.offsets)
        if reading.ahead is None or not 0 < len(known) <= 2:
            return reading
        hours = reading.offsets
        apart = np.nan_to_num(np.abs(hours[:, None] - known).min(axis=1))
        if not apart.any():
            return reading
        row, usual = int(apart.argmax()), " or ".join(f"UTC{each:+g}" for each in known)
        cause = f"is in UTC{hours[row]:+g}, and the training table was in {usual}"
        if apart[row] > 1 or len(known) > 1:
            return self._refused(row, cause, "Write the times on the training table's clock.")
        return replace(
            reading, note=f"{self._cause(row, cause)} That is taken for summer time's doing."
        )

    def without_placeholders(self, reading: TypedColumn) -> TypedColumn:
        reading = super().without_placeholders(reading)
        if reading.fault or not self.known.missing_codes:
            return reading
        absent = np.isin(reading.values, self.known.missing_codes)
        return replace(reading, values=np.where(absent, np.nan, reading.values))
