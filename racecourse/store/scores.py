"""Score objects: one Parquet file for a range of trials under one key.

A file has a row per trial and cohort. Where predictions are kept, they are list columns of the
held-out cohort's row, and a budgeted fit's details are JSON in the file's metadata. So a result
is whole or absent.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from racecourse.budget.details import FitDetails
from racecourse.secrecy.text import hide

_LABELS = ["cohort", "status", "message"]
COLUMNS = ["trial", *_LABELS, "n", "mse", "mae", "r2", "null_mse", "null_mae", "seconds"]
PREDICTIONS = ["row_id", "actual", "predicted"]
_PREDICTION_SCHEMA = pa.schema(
    {"trial": pa.int64(), "row_id": pa.int64(), "actual": pa.float64(), "predicted": pa.float64()}
)

Ranges = Sequence[tuple[int, int]]


def encode(scores: pa.Table, predictions: pa.Table | None, details: FitDetails | None) -> bytes:
    table = scores.select(COLUMNS)
    if predictions is not None and len(predictions):
        lists = predictions.group_by("trial", use_threads=False).aggregate(
            [(column, "list") for column in PREDICTIONS]
        )
        place = pc.index_in(table["trial"], lists["trial"].cast(table["trial"].type))
        place = pc.if_else(pc.equal(table["cohort"], "train"), None, place)
        for column in PREDICTIONS:
            table = table.append_column(column, lists[f"{column}_list"].take(place))
    sink = pa.BufferOutputStream()
    # Scores are noise to a compressor; the other columns shrink to almost nothing.
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="none",
        use_dictionary=[*_LABELS, "n"],
        write_statistics=False,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        if details is not None:
            writer.add_key_value_metadata({"details": details.model_dump_json()})
    return bytes(sink.getvalue())


def read(content: bytes, columns: Sequence[str], trials: Ranges | None = None) -> pa.Table:
    """Those of `columns` that the object has, for the trials in these (start, stop) ranges."""
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=_LABELS, pre_buffer=False)
    table = file.read(columns, use_threads=False)
    if trials is None:
        return table
    # A trial is inside a range if an odd number of the ranges' edges lie at or below it.
    wanted = np.searchsorted(np.ravel(trials), table["trial"].to_numpy(), side="right") % 2 == 1
    return table if wanted.all() else table.filter(wanted)


def trials_with(table: pa.Table, *statuses: str) -> NDArray[np.int64]:
    """The trials of a table that ended in one of `statuses`, ascending."""
    chosen = pc.is_in(table["status"], pa.array(statuses))
    return np.unique(table["trial"].filter(chosen).to_numpy()).astype(np.int64)


def hiding(table: pa.Table, secrets: Collection[str]) -> pa.Table:
    """The same scores, with no secret in their messages."""
    messages = table["message"]
    if messages.null_count == len(messages):
        return table
    texts = messages.to_pylist()
    hidden = {text: text and hide(text, secrets) for text in set(texts)}
    column = pa.array([hidden[text] for text in texts], messages.type)
    return table.set_column(table.column_names.index("message"), "message", column)


def first_failure(table: pa.Table) -> str:
    return str(table["message"].filter(pc.not_equal(table["status"], "ok"))[0])


def flatten_predictions(table: pa.Table) -> pa.Table:
    """Turn the list columns into a row per prediction."""
    if "predicted" not in table.column_names:
        return _PREDICTION_SCHEMA.empty_table()
    trial = table["trial"].take(pc.list_parent_indices(table["predicted"]))
    flat = [pc.list_flatten(table[column]) for column in PREDICTIONS]
    return pa.table([trial, *flat], names=_PREDICTION_SCHEMA.names).cast(_PREDICTION_SCHEMA)


def details(content: bytes) -> FitDetails | None:
    metadata = pq.read_metadata(pa.BufferReader(content)).metadata or {}
    return FitDetails.model_validate_json(metadata[b"details"]) if b"details" in metadata else None
