"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from racecourse.errors import InputError, unknown
from racecourse.support.plurals import count
from racecourse.tables import limits
from racecourse.tables.cells import Cells
from racecourse.tables.formats.layout import HEAD, find_header, without_clutter
from racecourse.tables.formats.markup import Markup, sheet_markup
from racecourse.tables.names import as_option, plain
from racecourse.tables.options import ReadOptions

#: How an OpenDocument file holds a day or more.
_DURATION = re.compile(r"PT(\d+)H(\d\d)M([\d.]+)S")
#: The row and column of a range's first cell, and of its last.
Span = tuple[tuple[int, int], tuple[int, int]]


def read(data: bytes, label: str, options: ReadOptions, wanted: str | None) -> Cells:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            limits.check_bytes(sum(member.file_size for member in archive.filelist), label)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _sheet(book, label, options.sheet, wanted)
        limits.check_size(sheet.height, sheet.width, label)
        markup = sheet_markup(archive, book.sheet_names.index(sheet.name))
        rows = _rows(sheet, _merges(sheet, markup, label))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {label} as a workbook: {error}.") from None
    if cell := markup.unsaved_formula():
        raise InputError(
            f"{label} has a formula with no saved value in {cell} of sheet {sheet.name!r}. "
            "Open it in a spreadsheet program, recalculate it and save it."
        )
    top = sheet.start[0] + 1 if sheet.start else 1
    head = [
        (top + i, list(map(_name, row)))
        for i, row in enumerate(rows[: HEAD + (options.header or 0)])
    ]
    header = find_header(head, label, "row", options.header)
    body = rows[max(0, header.end + 1 - top) :]
    columns = [
        pa.chunked_array([[cell_text(row[i]) for row in body]], pa.string())
        for i in range(len(header.names))
    ]
    lines = np.arange(top + len(rows) - len(body), top + len(rows))
    notes = (f"Read sheet {sheet.name!r}.",) if len(book.sheet_names) > 1 else ()
    cells = Cells(label, header.names, columns, lines, notes=notes + header.notes)
    cells = without_clutter(cells)
    left = sheet.start[1] + 1 if sheet.start else 1
    return replace(cells, notes=(*cells.notes, *_hidden_notes(markup, cells, left)))


def _hidden_notes(markup: Markup, cells: Cells, left: int) -> Iterator[str]:
    """Hidden cells are read, as a spreadsheet's own sums and exports read them."""
    if not markup.xml:
        yield "Hidden rows and columns, if the sheet has any, are read like the others."
    hidden = {number for run in markup.hidden(b"row") for number in run}
    if hidden and (rows := sorted(hidden.intersection(cells.lines.tolist()))):
        what = count(len(rows), "hidden row")
        yield f"Read {what} too, from row {rows[0]:,}. To leave hidden rows out, delete them."
    hidden = {number for run in markup.hidden(b"col") for number in run}
    if names := [name for i, name in enumerate(cells.names, left) if name and i in hidden]:
        what = count(len(names), "hidden column")
        yield f"Read {what} too. To leave hidden columns out, pass --drop {as_option(*names)}."


def cell_text(value: Any) -> str:
    """Write a typed cell so that reading it back can only give the same value."""
    if isinstance(value, float):
        text = str(value).removesuffix(".0")
        # As text, 1.234 could be a thousand and more; 1.2340 cannot.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, str) and (duration := _DURATION.fullmatch(value)):
        return ":".join(duration.groups())
    return value.value if isinstance(value, CellError) else str(value)


def _name(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else cell_text(value)


def _merges(sheet: CalamineSheet, markup: Markup, label: str) -> list[Span]:
    # The library does not say where an OpenDocument file's merges are.
    if not markup.is_open_document:
        return sheet.merged_cell_ranges
    if re.search(rb'number-rows-spanned="(?!1")', markup.xml):
        raise InputError(
            f"{label} has cells that are merged across rows. Unmerge them, or save it as .xlsx."
        )
    return []


def _rows(sheet: CalamineSheet, merges: list[Span]) -> list[list[Any]]:
    """Return the used cells, with one that is merged down a column repeated in each of its rows."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in merges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _sheet(
    book: CalamineWorkbook, label: str, given: str | int | None, wanted: str | None
) -> CalamineSheet:
    """Return the sheet that was named, or the only one that could be meant."""
    if given is not None:
        names = {str(i): name for i, name in enumerate(book.sheet_names, 1)}
        names |= {plain(name): name for name in book.sheet_names}
        if plain(str(given)) not in names:
            raise unknown("sheet", str(given), book.sheet_names, label)
        return _open(book, str(given) if given in book.sheet_names else names[plain(str(given))])
    sheets = [
        _open(book, entry.name)
        for entry in book.sheets_metadata
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        raise InputError(f"{label} is empty.")
    sheets = [sheet for sheet in sheets if _holds_numbers(sheet)] or sheets
    if wanted is not None and len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _mentions(sheet, wanted)] or sheets
    if len(sheets) > 1:
        choices = ", ".join(repr(sheet.name) for sheet in sheets[:12])
        raise InputError(f"{label} has tables on sheets {choices}. Choose one with --sheet.")
    return sheets[0]


def _open(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _holds_numbers(sheet: CalamineSheet) -> bool:
    rows = sheet.to_python(nrows=HEAD)
    return sum(any(isinstance(cell, float | int) for cell in row) for row in rows) > 2


def _mentions(sheet: CalamineSheet, name: str) -> bool:
    return any(plain(_name(c)) == plain(name) for row in sheet.to_python(nrows=20) for c in row)
