"""Prepared datasets in the store, each named by a digest of all that can change a score."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from racecourse.data.dataset import Dataset
from racecourse.errors import RunStopped
from racecourse.metrics.task import task_of
from racecourse.store.objects import Store

_Arrays = dict[str, NDArray[Any]]
#: How the store spells that ordering. Digests cover the word, so it cannot change.
_CROSS_SECTION = "regression"


def object_name(digest: str) -> str:
    return f"datasets/{digest}.parquet"


def encode(dataset: Dataset) -> tuple[str, bytes]:
    """Return a dataset's digest and Parquet bytes. Its name and notes are no part of either."""
    arrays: _Arrays = {"y": dataset.y, "row_ids": dataset.row_ids}
    levels: list[list[Any] | None] = []
    for place, (_, column) in enumerate(dataset.X.items()):
        is_text = isinstance(column.dtype, pd.CategoricalDtype)
        arrays[f"x{place}"] = (column.cat.codes if is_text else column).to_numpy()
        levels.append(column.cat.categories.tolist() if is_text else None)
    arrays |= {f"fold{place}": folds for place, folds in enumerate(dataset.folds.values())}
    optional = {"periods": dataset.periods, "units": dataset.units, "weights": dataset.weights}
    arrays |= {name: numbers for name, numbers in optional.items() if numbers is not None}
    layout = json.dumps(
        {
            "names": list(dataset.X.columns),
            "levels": levels,
            "folds": list(dataset.folds),
            "features": dataset.features,
            "kind": _CROSS_SECTION if dataset.ordering == "cross_section" else dataset.ordering,
            "last_value": dataset.last_value,
            **({"target_lags": list(dataset.target_lags.items())} if dataset.target_lags else {}),
            **({"season": dataset.season} if dataset.season else {}),
            **({"dtypes": dict(dataset.dtypes)} if dataset.dtypes else {}),
            **({"classes": dataset.task.classes} if dataset.task.classes else {}),
        }
    )
    sink = pa.BufferOutputStream()
    table = pa.table(arrays, metadata={"layout": layout})
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False)
    return _digest(layout, arrays), bytes(sink.getvalue())


def load(store: Store, digest: str, name: str) -> Dataset:
    """Read a dataset from the store, and check that it is the one that was asked for."""
    content = store.read(object_name(digest))
    if content is None:
        raise RunStopped(f"Dataset {name} is not at {store.location(object_name(digest))}.")
    return decode(content, digest, name)


def decode(content: bytes, digest: str, name: str) -> Dataset:
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        text = table.schema.metadata[b"layout"].decode()
        arrays = {column: np.array(table[column]) for column in table.column_names}
        whole = _digest(text, arrays) == digest
    except pa.ArrowException, OSError, KeyError:
        whole = False
    if not whole:
        raise RunStopped(f"The stored copy of dataset {name} is damaged. Run the study again.")
    layout = json.loads(text)
    columns = {
        column: values if levels is None else pd.Categorical.from_codes(values, levels)
        for place, (column, levels) in enumerate(
            zip(layout["names"], layout["levels"], strict=True)
        )
        for values in [arrays[f"x{place}"]]
    }
    return Dataset(
        name=name,
        X=pd.DataFrame(columns, index=pd.RangeIndex(len(table))),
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


def _digest(layout: str, arrays: _Arrays) -> str:
    # Of the values and not of the file, whose bytes change with the Parquet writer's version.
    state = hashlib.sha256(layout.encode())
    for name, values in arrays.items():
        state.update(f"{name}:{values.dtype.str}:{len(values)}".encode())
        state.update(np.ascontiguousarray(values).data)
    return state.hexdigest()[:32]
