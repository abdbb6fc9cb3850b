"""Writing a run's scores or predictions to a file, a block at a time."""

import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from racecourse.errors import InputError
from racecourse.support.spreadsheets import spreadsheet_text

_SUFFIXES = (".csv", ".csv.gz", ".parquet")


def export(frames: Iterable[pd.DataFrame], out: Path | None) -> int:
    """Write `frames` as one table, or as CSV on standard output, and return its row count."""
    if out is None:
        with _writing("standard output"), open(sys.stdout.fileno(), "wb", closefd=False) as sink:
            return _write(frames, sink, as_csv=True)
    if not out.name.lower().endswith(_SUFFIXES):
        raise InputError(f"--out must end in {', '.join(_SUFFIXES)}, unlike {out}.")
    # An export that fails halfway leaves whatever was there before.
    draft = out.with_name(f".{uuid.uuid4().hex}{out.suffix.lower()}")
    try:
        with _writing(out):
            out.parent.mkdir(parents=True, exist_ok=True)
            with pa.output_stream(draft) as sink:
                rows = _write(frames, sink, as_csv=out.suffix.lower() != ".parquet")
            draft.replace(out)
    finally:
        if draft.exists():
            draft.unlink()
    return rows


@contextmanager
def _writing(where: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # A reader such as `head` has seen enough, and the command ends quietly.
    except OSError as error:
        raise InputError(f"Cannot write {where}: {error.strerror or error}.") from None


def _write(frames: Iterable[pd.DataFrame], sink: IO[bytes], as_csv: bool) -> int:
    tables = (_table(frame, as_csv) for frame in frames)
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


def _table(frame: pd.DataFrame, as_csv: bool) -> pa.Table:
    columns = {}
    for name, column in frame.items():
        values = pa.array(column)
        if not pd.api.types.is_numeric_dtype(column):
            labels = column.astype("category").cat.remove_unused_categories()
            texts = [spreadsheet_text(text) if as_csv else text for text in labels.cat.categories]
            values = pa.array(texts, pa.string()).take(labels.cat.codes.to_numpy())
        columns[name] = values
    return pa.table(columns)
