"""Score objects: one Parquet file for a range of trials under one key.

A file has a row per trial and cohort. Where predictions are kept, they are list columns of the
held-out cohort's row, and a budgeted fit's details are JSON in the file's metadata. So a result
is whole or absent.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from racecourse.budget.details import FitDetails
from racecourse.metrics.metric import Predictions
from racecourse.secrecy.text import hide
from racecourse.trials.trial import HeldOut

_LABELS = ["cohort", "status", "message"]
#: What every object has, beside its metrics.
COLUMNS = ["trial", *_LABELS, "n", "seconds"]
#: `probabilities` holds those of the first row, then those of the second, and so on.
PREDICTIONS = ["row_id", "predicted", "probabilities"]

Ranges = Sequence[tuple[int, int]]


def encode(
    table: pa.Table,
    predictions: Sequence[HeldOut],
    details: FitDetails | None,
    seconds: float | None = None,
) -> bytes:
    """`seconds` is how long all the trials took, with their scoring."""
    if predictions:
        place = pc.index_in(table["trial"], pa.array([each.trial for each in predictions]))
        place = pc.if_else(pc.equal(table["cohort"], "train"), None, place)
        columns = zip(*((each.row_ids, *each.predictions) for each in predictions), strict=True)
        for name, arrays in zip(PREDICTIONS, columns, strict=True):
            if arrays[0] is not None:
                table = table.append_column(name, _as_lists(arrays).take(place))
    sink = pa.BufferOutputStream()
    # Scores are noise to a compressor; the other columns shrink to almost nothing.
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="none",
        use_dictionary=[*_LABELS, "n"],
        column_encoding={"row_id.list.element": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        if details is not None:
            writer.add_key_value_metadata({"details": details.model_dump_json()})
        if seconds is not None:
            writer.add_key_value_metadata({"seconds": repr(float(seconds))})
    return bytes(sink.getvalue())


def _as_lists(arrays: Sequence[NDArray[Any]]) -> pa.Array:
    offsets = np.cumsum([0, *(array.size for array in arrays)])
    return pa.LargeListArray.from_arrays(offsets, np.concatenate(arrays, axis=None))


def columns_of(content: bytes) -> list[str]:
    names: list[str] = pq.read_schema(pa.BufferReader(content)).names
    return names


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


def failed_trials(table: pa.Table) -> NDArray[np.int64]:
    return trials_with(table, "error", "timeout", "memory")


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


def held_out(table: pa.Table) -> Iterator[HeldOut]:
    """The predictions in a table of `trial` and `PREDICTIONS`."""
    if "predicted" not in table.column_names:
        return
    table = table.filter(table["predicted"].is_valid())
    for at, trial in enumerate(table["trial"].to_pylist()):
        row_ids, values, *shares = (
            table[name][at].values.to_numpy() for name in PREDICTIONS if name in table.column_names
        )
        probabilities = shares[0].reshape(len(values), -1) if shares else None
        yield HeldOut(trial, row_ids, Predictions(values, probabilities))


def seconds(content: bytes) -> float:
    """How long the object took to compute.

    Without a record of that it is the sum of its fits' times, which count shared steps in full.
    """
    metadata = pq.read_metadata(pa.BufferReader(content)).metadata or {}
    if b"seconds" in metadata:
        return float(metadata[b"seconds"])
    table = read(content, ["trial", "seconds"])
    _, firsts = np.unique(table["trial"].to_numpy(), return_index=True)
    return float(np.nansum(table["seconds"].to_numpy()[firsts]))


def details(content: bytes) -> FitDetails | None:
    metadata = pq.read_metadata(pa.BufferReader(content)).metadata or {}
    return FitDetails.model_validate_json(metadata[b"details"]) if b"details" in metadata else None
