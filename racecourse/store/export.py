"""Writing scores or predictions to a file, a block at a time."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from racecourse.errors import InputError
from racecourse.support.drafts import replacing, writing
from racecourse.support.spreadsheets import spreadsheet_text

_SUFFIXES = (".csv", ".csv.gz", ".parquet")


def export(frames: Iterable[pd.DataFrame], out: Path | None) -> int:
    """Write `frames` as one table, or as CSV on standard output, and return its row count."""
    tables = (pa.table({name: _array(column) for name, column in f.items()}) for f in frames)
    return write_tables(tables, out)


def write_tables(tables: Iterable[pa.Table], out: Path | None) -> int:
    if out is None:
        with writing("standard output"), open(sys.stdout.fileno(), "wb", closefd=False) as sink:
            return _write(tables, sink, as_csv=True)
    with replacing(check_ending(out)) as draft, pa.output_stream(draft) as sink:
        return _write(tables, sink, as_csv=out.suffix.lower() != ".parquet")


def check_ending(out: Path) -> Path:
    if not out.name.lower().endswith(_SUFFIXES):
        raise InputError(f"--out must end in {', '.join(_SUFFIXES)}, unlike {out}.")
    return out


def _write(tables: Iterable[pa.Table], sink: IO[bytes], as_csv: bool) -> int:
    tables = map(_for_spreadsheets, tables) if as_csv else iter(tables)
    if (first := next(tables, None)) is None:
        raise InputError("Nothing in the run matches, so there is nothing to export.")
    rows = 0
    if as_csv:
        is_plain = all(name.isidentifier() for name in first.column_names)
        options = pyarrow.csv.WriteOptions(quoting_header="none" if is_plain else "needed")
        writer = pyarrow.csv.CSVWriter(sink, first.schema, write_options=options)
    else:
        writer = pq.ParquetWriter(sink, first.schema)
    with writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            rows += len(table)
    return rows


def _array(column: pd.Series) -> pa.Array:
    values = pa.array(column)
    return values if pd.api.types.is_numeric_dtype(column) else values.cast(pa.string())


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    return pa.table(
        list(map(_as_text, table.columns)), list(map(spreadsheet_text, table.column_names))
    )


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_string(column.type) or pa.types.is_dictionary(column.type)):
        return column
    cells = column.cast(pa.string())
    distinct = cells.unique().drop_null()
    texts = pa.array(map(spreadsheet_text, distinct.to_pylist()), pa.string())
    return texts.take(pc.index_in(cells, distinct))
