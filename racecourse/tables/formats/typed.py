"""Sources whose columns come with types: frames, Parquet, Stata and ARFF."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.io.stata import StataReader

from racecourse.errors import InputError
from racecourse.tables import limits
from racecourse.tables.cells import MISSING, Cells, blanked, matches
from racecourse.tables.dates import looks_like_dates
from racecourse.tables.formats.workbook import cell_text
from racecourse.tables.numerals import MAY_BE_NUMBER

#: A column of repeated words that would take more bytes than this stays a dictionary.
_LARGE_TEXT = 10_000_000
#: Rows that are held at a time, while a column is only being measured.
_BATCH = 1024


def from_frame(frame: Any, label: str) -> Cells:
    """Read a pandas frame, or any other that speaks Arrow, as those of polars do."""
    if not isinstance(frame, pd.DataFrame):
        frame = frame.collect() if hasattr(frame, "collect") else frame
        if not hasattr(frame, "__arrow_c_stream__") or not hasattr(frame, "columns"):
            raise InputError(
                f"Expected a path, or a pandas or polars frame, not {type(frame).__name__}."
            )
        limits.check_size(len(frame), len(frame.columns), label)
        try:
            return _from_arrow(pa.table(frame), label)
        except pa.ArrowException as error:
            raise InputError(f"A column of {label} has a type that Arrow lacks: {error}") from None
    limits.check_size(*frame.shape, label)
    # An unnamed index of numbers only counts the rows. One of dates or words describes them.
    describes = frame.index.inferred_type in ("datetime64", "date", "period", "string")
    index = {
        str(name or "index"): frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if (name or describes) and str(name or "index") not in frame.columns
    }
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    columns = [*map(pd.Series, index.values()), *(column for _, column in frame.items())]
    lines = np.arange(1, len(frame) + 1)
    arrays = [_plain(_arrow(column)) for column in columns]
    return Cells(label, [*index, *names], arrays, lines, index=tuple(index))


def _arrow(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [str(level).removesuffix(".0") for level in column.cat.categories]
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0), pa.array(levels, pa.string())
        )
    try:
        # Arrow would share memory with a frame that its owner may go on to edit.
        return pa.array(column if column.dtype == object else column.copy(), from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array(column.map(cell_text, na_action="ignore"), pa.string(), from_pandas=True)


def _plain(array: Any) -> pa.ChunkedArray:
    """Reduce Arrow's many types to numbers, timestamps, text and categories of text."""
    column = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_timestamp(kind):
        return column
    if types.is_floating(kind):
        return column.cast(pa.float64())
    if types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_date(kind):
        return column.cast(pa.timestamp("us"))
    if types.is_dictionary(kind):
        return _with_levels(
            column, lambda levels: _plain(levels).cast(pa.string()).combine_chunks()
        )
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return column.cast(pa.string())
    cells = [None if value is None else cell_text(value) for value in column.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def _with_levels(column: pa.ChunkedArray, change: Callable[[Any], Any]) -> pa.ChunkedArray:
    """Change the levels of a dictionary column, without spelling out its cells."""
    chunks = [
        pa.DictionaryArray.from_arrays(
            c.indices.cast(pa.int32()), change(c.dictionary).fill_null("")
        )
        for c in column.chunks
    ]
    return pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string()))


def _text_size(column: pa.ChunkedArray) -> int:
    """Count the bytes that the cells of a dictionary column take, once they are spelled out."""
    return sum(
        pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in column.chunks
    )


def _undeclared(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell out text that was read as a dictionary, unless it is large and can only be words."""
    if _text_size(column) > _LARGE_TEXT:
        levels = pa.chunked_array([chunk.dictionary for chunk in column.chunks])
        may_be_typed = matches(levels, rf"{MAY_BE_NUMBER}|(?i:^true$)") & ~matches(levels, ".{60}")
        if not may_be_typed.any() and not looks_like_dates(levels):
            return _with_levels(column, lambda levels: blanked(levels, MISSING))
    return column.cast(pa.string())


def _from_arrow(table: pa.Table, label: str) -> Cells:
    columns = [_plain(column) for column in table.columns]
    return Cells(label, table.column_names, columns, np.arange(1, len(table) + 1))


def read_parquet(source: bytes | str, label: str) -> Cells:
    """Read a file's bytes, or the folder in which Spark and its like leave a table's parts."""
    from pyarrow import dataset

    def opened(text: list[str]) -> Any:
        # Spark's 9999-12-31 overflows the nanoseconds that Arrow would give its timestamps.
        kind = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us", dictionary_columns=text)
        if isinstance(source, str):
            return _parquet_folder(source, kind)
        part = kind.make_fragment(pa.py_buffer(source))
        return dataset.FileSystemDataset([part], part.physical_schema, kind)

    try:
        parts = opened([])
        limits.check_size(parts.count_rows(), len(parts.schema), label)
        text = _checked_text(parts, label)
        table = opened(text).to_table(batch_size=limits.MAX_ROWS)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {label} as Parquet: {error}") from None
    cells = _from_arrow(table, label)
    coded = {i: c for i, c in enumerate(cells.columns) if pa.types.is_dictionary(c.type)}
    limits.check_bytes(sum(map(_text_size, coded.values())), label)
    for i, column in coded.items():
        cells.columns[i] = _undeclared(column) if cells.names[i] in text else column
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return replace(cells, index=tuple(name for name in index if isinstance(name, str)))


def _checked_text(parts: Any, label: str) -> list[str]:
    """Name the columns to read as dictionaries, and refuse the others if they are past the limit.

    A small file can hold gigabytes of repeated text, which a dictionary holds once.
    """
    files = [part.metadata for part in parts.get_fragments()]
    groups = [file.row_group(i) for file in files for i in range(file.num_row_groups)]
    limits.check_bytes(sum(group.total_byte_size for group in groups), label)
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    # Arrow makes no dictionary of delta-encoded text, nor of lists and records.
    delta = {chunk.path_in_schema for chunk in chunks if "BYTE_ARRAY" in str(chunk.encodings)}
    if others := [f.name for f in parts.schema if f.name in delta or pa.types.is_nested(f.type)]:
        batches = parts.to_batches(others, batch_size=_BATCH, batch_readahead=0)
        for size in accumulate(batch.nbytes for batch in batches):
            limits.check_bytes(size, label)
    text = (f.name for f in parts.schema if re.match("(large_)?(string|binary)", str(f.type)))
    return [name for name in text if name not in delta]


def _parquet_folder(folder: str, kind: Any) -> Any:
    """All the columns of all the parts, with part 2 before part 10."""
    from pyarrow import dataset

    found = dataset.dataset(folder, format=kind, partitioning="hive")
    files = sorted(found.files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file))
    schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset.dataset(files, schema, kind, partitioning="hive", partition_base_dir=folder)


def read_stata(data: bytes, label: str) -> Cells:
    try:
        with warnings.catch_warnings(action="ignore"), StataReader(io.BytesIO(data)) as reader:
            # To Stata, two codes with one label are two levels, which pandas would refuse.
            for labels in reader.value_labels().values():
                uses = Counter(labels.values())
                labels |= {k: f"{text} ({k})" for k, text in labels.items() if uses[text] > 1}
            frame = reader.read()  # type: ignore[attr-defined]
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"Cannot read {label} as a Stata file: {reason}") from None
    # Labels on a few values only, as 99 = "refused", do not make a column a category.
    for name, column in frame.select_dtypes("category").items():
        if not all(isinstance(level, str) for level in column.cat.categories):
            frame[name] = column.astype(object)
    return from_frame(frame, label)


def read_arff(text: str, label: str, notes: tuple[str, ...]) -> Cells:
    import arff

    # The parser has no date type, but dates are read from text in any case.
    text = re.sub(
        r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""", r"\1string", text
    )
    # It would cut 2.5 to 2 in an integer attribute, which Weka treats as numeric.
    text = re.sub(r"(?im)^(\s*@attribute\s.*\s)integer\s*$", r"\1numeric", text)
    text = re.sub(r"(?im)^[ \t]*(@\w+)[ \t]+", r"\1 ", text)
    try:
        parsed = arff.loads(text, return_type=arff.DENSE_GEN)
        names = [name for name, _ in parsed["attributes"]]
        body = re.split(r"(?im)^\s*@data", text, maxsplit=1)[-1]
        limits.check_size(body.strip().count("\n"), len(names), label)
        frame = pd.DataFrame(parsed["data"], columns=names)
    except arff.ArffException as error:
        raise InputError(f"Cannot read {label} as ARFF: {error}") from None
    nominal = [name for name, kind in parsed["attributes"] if isinstance(kind, list)]
    return replace(from_frame(frame.astype(dict.fromkeys(nominal, "category")), label), notes=notes)
