"""Prepared datasets and the histories of series in the store, each named by a digest."""

import hashlib
import json
from copy import deepcopy
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from racecourse.data.dataset import Dataset
from racecourse.data.history import History
from racecourse.data.preparer import Preparer
from racecourse.errors import RunStopped
from racecourse.metrics.task import task_of
from racecourse.store.manifest import DatasetRecord
from racecourse.store.objects import Store
from racecourse.store.recent import Recent

_Arrays = dict[str, NDArray[Any]]
_Layout = dict[str, Any]
#: How the store spells that ordering. Digests cover the word, so it cannot change.
_CROSS_SECTION = "regression"
#: The datasets that this process used last, by digest. A worker's next task often has the same.
LOADED = Recent[Dataset](2**28)


def object_name(digest: str) -> str:
    return f"datasets/{digest}.parquet"


def history_name(digest: str) -> str:
    return f"histories/{digest}.parquet"


def encode(dataset: Dataset) -> tuple[str, bytes]:
    """Return a dataset's digest and Parquet bytes. Its name and notes are no part of either."""
    arrays, layout = _taken_apart(dataset.X)
    arrays = {"y": dataset.y, "row_ids": dataset.row_ids} | arrays
    arrays |= {f"fold{place}": folds for place, folds in enumerate(dataset.folds.values())}
    optional = {"periods": dataset.periods, "units": dataset.units, "weights": dataset.weights}
    arrays |= {name: numbers for name, numbers in optional.items() if numbers is not None}
    layout |= {
        "folds": list(dataset.folds),
        "features": dataset.features,
        "kind": _CROSS_SECTION if dataset.ordering == "cross_section" else dataset.ordering,
        "last_value": dataset.last_value,
    }
    extras = {
        "target_lags": list(dataset.target_lags.items()),
        "season": dataset.season,
        "dtypes": dict(dataset.dtypes),
        "classes": dataset.task.classes,
    }
    return _packed(arrays, layout | {key: value for key, value in extras.items() if value})


def encode_history(history: History) -> tuple[str, bytes]:
    arrays, layout = _taken_apart(history.frame)
    dates = {} if history.dates is None else {"dates": history.dates}
    return _packed(arrays | {"times": history.times} | dates, layout)


def load(store: Store, digest: str, name: str) -> Dataset:
    """The dataset with this digest: from memory, or else from the store, and checked."""
    if (dataset := LOADED.get(digest)) is None:
        dataset = decode(_read(store, object_name(digest), f"dataset {name}"), digest, name)
        keep(digest, dataset)
    return replace(_unshared(dataset), name=name, target="target")


def keep(digest: str, dataset: Dataset) -> None:
    """Spare `load` from reading a dataset that `decode` has made."""
    vectors = [*vars(dataset).values(), *dataset.folds.values()]
    size = sum(each.nbytes for each in vectors if isinstance(each, np.ndarray))
    LOADED.keep(digest, _unshared(dataset), size + int(dataset.X.memory_usage(deep=True).sum()))


def _unshared(dataset: Dataset) -> Dataset:
    """A copy through which the original cannot change. pandas copies features on a write."""
    others = (field.name for field in fields(dataset) if field.name != "X")
    copies = {name: deepcopy(getattr(dataset, name)) for name in others}
    return Dataset(X=dataset.X.copy(deep=False), **copies)


def preparer_of(store: Store, record: DatasetRecord, dataset: Dataset) -> Preparer | None:
    """A run's preparer with all that its manifest leaves out. None for a run of 0.1.0."""
    if record.preparer is None:
        return None
    preparer, what = record.preparer.with_levels_of(dataset.X), f"the history of {record.name}"
    if (digest := preparer.history_digest) is None:
        return preparer
    frame, arrays, _ = _unpacked(_read(store, history_name(digest), what), digest, what)
    history = History(frame, arrays["times"], arrays.get("dates"))
    return preparer.model_copy(update={"history": history})


def decode(content: bytes, digest: str, name: str) -> Dataset:
    X, arrays, layout = _unpacked(content, digest, f"dataset {name}")
    return Dataset(
        name=name,
        X=X,
        y=arrays["y"],
        target="target",
        row_ids=arrays["row_ids"],
        features=layout["features"],
        ordering="cross_section" if layout["kind"] == _CROSS_SECTION else layout["kind"],
        periods=arrays.get("periods"),
        units=arrays.get("units"),
        folds={column: arrays[f"fold{place}"] for place, column in enumerate(layout["folds"])},
        last_value=layout["last_value"],
        target_lags=dict(layout.get("target_lags", ())),
        season=layout.get("season"),
        dtypes=layout.get("dtypes", {}),
        task=task_of(tuple(layout.get("classes", ()))),
        weights=arrays.get("weights"),
    )


def _read(store: Store, name: str, what: str) -> bytes:
    if (content := store.read(name)) is None:
        raise RunStopped(f"{what[0].upper()}{what[1:]} is not at {store.location(name)}.")
    return content


def _taken_apart(frame: pd.DataFrame) -> tuple[_Arrays, _Layout]:
    arrays: _Arrays = {}
    levels: list[list[Any] | None] = []
    for place, (_, column) in enumerate(frame.items()):
        is_text = isinstance(column.dtype, pd.CategoricalDtype)
        values = (column.cat.codes if is_text else column).to_numpy()
        # Parquet would change a date's unit, and so the digest.
        arrays[f"x{place}"] = values.astype("M8[us]") if values.dtype.kind == "M" else values
        levels.append(column.cat.categories.tolist() if is_text else None)
    return arrays, {"names": list(frame.columns), "levels": levels}


def _packed(arrays: _Arrays, layout: _Layout) -> tuple[str, bytes]:
    sink, text = pa.BufferOutputStream(), json.dumps(layout)
    table = pa.table(arrays, metadata={"layout": text})
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False)
    return _digest(text, arrays), bytes(sink.getvalue())


def _unpacked(content: bytes, digest: str, what: str) -> tuple[pd.DataFrame, _Arrays, _Layout]:
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        text = table.schema.metadata[b"layout"].decode()
        arrays = {column: np.array(table[column]) for column in table.column_names}
        whole = _digest(text, arrays) == digest
    except pa.ArrowException, OSError, KeyError:
        whole = False
    if not whole:
        raise RunStopped(f"The stored copy of {what} is damaged. Run the study again.")
    layout = json.loads(text)
    columns = {
        column: values if levels is None else pd.Categorical.from_codes(values, levels)
        for place, (column, levels) in enumerate(
            zip(layout["names"], layout["levels"], strict=True)
        )
        for values in [arrays[f"x{place}"]]
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table))), arrays, layout


def _digest(layout: str, arrays: _Arrays) -> str:
    # Of the values and not of the file, whose bytes change with the Parquet writer's version.
    state = hashlib.sha256(layout.encode())
    for name, values in arrays.items():
        state.update(f"{name}:{values.dtype.str}:{len(values)}".encode())
        state.update(np.ascontiguousarray(values).view(np.uint8).data)
    return state.hexdigest()[:32]
