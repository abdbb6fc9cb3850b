"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables import limits
from racecourse.tables.cells import MISSING, Cells, quoted
from racecourse.tables.dates import DOTTED_MONTH, looks_like_dates, read_dates
from racecourse.tables.formats.layout import HEAD, Line, find_header, without_clutter
from racecourse.tables.names import plain
from racecourse.tables.options import ReadOptions

#: The rarer a character is inside cells, the earlier it stands, and so wins a tie.
DELIMITERS = "\t;|,"
#: Separators tie if the shares of lines that they cut evenly differ by no more than this.
_TIE = 0.05

_PROGRAM_NUMBERS = re.compile(r"(?:(?:-?\d[\d.]*(?:[eE][-+]?\d+)?|NA|\?|)\n)+")
_MONTHS = re.compile(rf"(?:(?:{DOTTED_MONTH}|NA|\?|)\n)+")
#: A leading zero, or digits of one length, below which such a zero may yet come.
_PADDED = re.compile(r"(?m)^0\d|\A(?:(?:\d{3}\n)+|(?:\d{4}\n)+|(?:\d{5,}\n)+)\Z")

Body = tuple[list[pa.ChunkedArray], NDArray[np.int64]]


def as_utf8(data: bytes, label: str, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """Return a text file as UTF-8 with no byte-order mark, and a note if that took a guess."""
    from bs4 import UnicodeDammit

    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode(), ()
        except (UnicodeError, LookupError) as error:
            raise InputError(f"Cannot read {label} ({error}). Give another --encoding.") from None
    text = UnicodeDammit(data, user_encodings=["utf-8", "Windows-1252"])
    if text.unicode_markup is None or text.contains_replacement_characters:
        raise InputError(f"Cannot read {label} as text. Give its --encoding.")
    used = str(text.original_encoding).title()
    note = f"Read as {used}. If letters look wrong, give --encoding."
    data = text.markup if used == "Utf-8" else text.unicode_markup.encode()
    return data, () if used.startswith("Utf") else (note,)


@dataclass(frozen=True)
class DelimitedFile:
    """A text file, and how its lines divide into cells."""

    data: bytes
    label: str
    delimiter: str
    quoting: bool = True

    def line_count(self) -> int:
        codes = np.frombuffer(self.data, np.uint8)
        blocks = np.array_split(codes, 1 + len(codes) // 200_000)
        return int(
            sum(np.count_nonzero(block == 10) for block in blocks) + (self.data[-1:] != b"\n")
        )

    def lines(self, strict: bool = True) -> Iterator[Line]:
        stream = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")
        spaced = (line.replace("\t", " ").strip(" \n") for line in stream)
        csv.field_size_limit(limits.MAX_BYTES)
        reader = csv.reader(
            spaced if self.delimiter == " " else stream,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise QuoteError(
                f"{self.label}, line {number:,}, has a quote that does not close its cell "
                f'({error}). Remove it, or write a quote inside a quoted cell as "".'
            ) from None


class QuoteError(InputError):
    """A line is not valid CSV."""


def read(data: bytes, label: str, options: ReadOptions, notes: tuple[str, ...]) -> Cells:
    if data.count(b"\0", 0, 2000) > len(data[:2000]) / 4:
        order = "be" if data.startswith(b"\0") else "le"
        raise InputError(f"{label} is not a text table. If UTF-16, give --encoding utf-16{order}.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = DelimitedFile(data, label, _delimiter(data, label))
    try:
        cells = _read(text, options)
    except QuoteError:
        if text.delimiter != "\t":
            raise
        # Strict TSV has no quoting, so a quote there is an ordinary character.
        cells = _read(replace(text, quoting=False), options)
    return without_clutter(replace(cells, notes=notes + cells.notes))


def _delimiter(data: bytes, label: str) -> str:
    """Choose the first character that cuts about as many lines evenly as any other does.

    The sniffers of DuckDB and of the csv module both take the decimal commas of "1,5;2,5" for it.
    """
    if declared := re.match(rb'"?sep=([\t -~])"?\n', data):
        return declared[1].decode()
    start = data[: data.find(b"\n", 1_000_000) + 1 or None]
    if re.match(rb"[^,;|\t\n]*\n(?:-?\d+(?:,\d+)?\n){2}", start):
        return "\t"  # One column, perhaps with decimal commas.
    if _is_column_of_dates(start):
        return "\t"

    def cut_evenly(delimiter: str) -> tuple[set[int], float]:
        """The numbers of the lines that have the usual count of cells, and their share."""
        if delimiter.encode() not in start:
            return set(), 0
        lines = islice(DelimitedFile(start, label, delimiter).lines(False), HEAD)
        widths = {number: len(cells) for number, cells in lines if cells}
        usual = Counter(reversed(widths.values() or [1])).most_common(1)[0][0]
        even = {number for number, width in widths.items() if width == usual > 1}
        return even, len(even) / max(len(widths), 1)

    def agreement(delimiter: str) -> float:
        return cut_evenly(delimiter)[1]

    cuts = {delimiter: cut_evenly(delimiter) for delimiter in DELIMITERS}
    # What cuts the rows, but not the names that another cuts too, is part of a cell.
    shares = {
        delimiter: share / (2 if any(even < other for other, _ in cuts.values()) else 1)
        for delimiter, (even, share) in cuts.items()
    }
    if not (best := max(shares.values())):
        return " " if agreement(" ") else ","
    # Columns that are lined up with spaces may have a tab between some of them.
    is_padded = shares["\t"] < 1 or re.search(rb"\d  +[-\d]", start)
    if shares["\t"] == best and is_padded and agreement(" ") == 1:
        return " "
    return next(delimiter for delimiter, share in shares.items() if share >= best - _TIE)


def _is_column_of_dates(start: bytes) -> bool:
    """A series' coming periods may be all that a file holds, and their spaces part no cells."""
    name, *lines = start.decode(errors="replace").split("\n", HEAD)[:HEAD]
    cells = [line.strip().strip('"') for line in lines if line.strip()]
    if not cells or re.search(r"[,;|\t]", name):
        return False
    # Under "year month", "2024 Jan" is two cells.
    if len(name.split()) == len(cells[0].split()) and ":" not in cells[0]:
        return False
    column = pa.chunked_array([cells], pa.string())
    return looks_like_dates(column) and not np.isnat(read_dates(column, None).values).any()


def _read(text: DelimitedFile, options: ReadOptions) -> Cells:
    head = list(islice(text.lines(), HEAD + (options.header or 0)))
    header = find_header(head, text.label, "line", options.header)
    names, notes = header.names, header.notes
    body = [cells for number, cells in head if number > header.end and any(map(str.strip, cells))]
    extra = [cells for cells in body if len(cells) == len(names) + 1 and cells[-1].strip()]
    if text.delimiter != "," and len({cells[0] for cells in extra}) == len(body) > 1:
        names = ["rownames", *names]  # As R's write.table leaves them.
    first = next((number for number, _ in head if number > header.end), header.end + 1)
    total = text.line_count() - first + 1
    # Blank lines and breaks inside cells aside, that is the number of rows.
    if head[-1][0] == len(head) and len(body) == len(head) - header.end:
        limits.check_size(total, len(names), text.label)
    columns, lines = (
        _plain_body(text, first, total, _number_types(text, names, body, options))
        or _plain_body(text, first, total, [pa.string()] * len(names))
        or _any_body(text, header.end, names)
    )
    limits.check_size(len(lines), len(names), text.label)
    if len(lines) and (spans := _spanning(lines, total)):
        notes += (spans,)
    decimals = frozenset(
        plain(name)
        for name, cells in zip(names, zip_longest(*body, fillvalue=""), strict=False)
        if re.search(r"[.,]0{1,2}\b", "\n".join(cells))
    )
    return Cells(text.label, names, columns, lines, "line", text.delimiter, (), notes, decimals)


def _number_types(
    text: DelimitedFile, names: list[str], rows: list[list[str]], options: ReadOptions
) -> list[Any]:
    """Return each column's Arrow type: a number where the first rows leave no doubt, else text.

    This only saves time. One later cell that is no such number sends the file back as text.
    """
    columns = ["\n".join(cells) + "\n" for cells in zip_longest(*rows, fillvalue="")]
    if options.decimal == "," or any(re.search(r"\d,\d", column) for column in columns):
        columns = []
    numeric = {i for i, column in enumerate(columns) if _PROGRAM_NUMBERS.fullmatch(column)}
    numeric -= {i for i in numeric if _MONTHS.fullmatch(columns[i]) or _PADDED.search(columns[i])}
    # With no sign that points are decimal marks, a later 1.234 has to be looked at.
    pointed = {i for i in numeric if re.search(r"\.(?!\d{3}\n)\d|\b0\.", columns[i])}
    pointed = numeric if pointed and text.delimiter == "," else pointed
    as_text = set(map(plain, options.categorical))
    return [
        (pa.float64() if i in pointed else pa.int64())
        if i in numeric and plain(name) not in as_text
        else pa.string()
        for i, name in enumerate(names)
    ]


def _plain_body(text: DelimitedFile, first: int, rows: int, types: list[Any]) -> Body | None:
    """Read at Arrow's speed a file with one full row on each line; else return None."""
    data = text.data
    if text.delimiter == " " or (b'"' in data and f'{text.delimiter} "'.encode() in data):
        return None
    start = 0
    for _ in range(first - 1):
        start = data.find(b"\n", start) + 1 or len(data)
    columns = {str(i): kind for i, kind in enumerate(types)}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            arrow_csv.ReadOptions(column_names=list(columns), use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=text.delimiter,
                quote_char='"' if text.quoting else False,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(column_types=columns, null_values=list(MISSING)),
        )
    except pa.ArrowInvalid:
        return None
    return (table.columns, np.arange(first, first + rows)) if len(table) == rows else None


def _any_body(text: DelimitedFile, end: int, names: list[str]) -> Body:
    """Read line by line, and refuse a row that has too many or too few cells."""
    rows = _full_rows(text, end, names)
    chunks: list[list[pa.Array]] = [[] for _ in names]
    lines: list[int] = []
    while block := list(islice(rows, 1 + 200_000 // len(names))):
        lines.extend(number for number, _ in block)
        limits.check_size(len(lines), len(names), text.label)
        for chunk, cells in zip(chunks, zip(*(c for _, c in block), strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks], np.array(lines, np.int64)


def _full_rows(text: DelimitedFile, end: int, names: list[str]) -> Iterator[Line]:
    width = len(names)
    named = max((i + 1 for i, name in enumerate(names) if name), default=width)
    short: Line | None = None
    for line in text.lines():
        number, cells = line
        if number <= end:
            continue
        if len(cells) == width and short is None:
            yield line
            continue
        if any(map(str.strip, cells[width:])):
            raise _ragged(text, line, named, "Quote any cell that holds the separator.")
        if len(cells) < named and any(map(str.strip, cells)):
            # Only words, as in a footnote, may fall short, and only below the last row.
            if any(re.fullmatch(r"[-+\d.,\s]+", cell) for cell in cells):
                raise _ragged(text, line, named, "Give it a cell, if empty, for every column.")
            short, cells = short or line, [text.delimiter.join(cells)]
        elif short and any(map(str.strip, cells)):
            raise _ragged(text, short, named, "Complete that line, or remove it.")
        yield number, (cells + [""] * width)[:width]


def _ragged(text: DelimitedFile, line: Line, width: int, remedy: str) -> InputError:
    number, cells = line
    return InputError(
        f"{text.label}, line {number:,}, has {count(len(cells), 'cell')} for {width} columns: "
        f"{quoted([text.delimiter.join(cells)])}. {remedy}"
    )


def _spanning(lines: NDArray[np.int64], total: int) -> str | None:
    """Point out cells that span lines, since two stray quotes make one of the rows between them."""
    if len(lines) == total:
        return None
    steps = np.diff(lines, append=lines[0] + total)
    if not (spanning := lines[steps > 1]).size:
        return None
    return f"A quoted cell spans lines in {count(len(spanning), 'row')}, from line {spanning[0]:,}."
