"""Preparing a dataset of a built-in suite, by its manifest alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.dataset import Column, Dataset
from racecourse.data.periods import lag_name, numbered, with_lags
from racecourse.data.suites import Entry, source_table
from racecourse.metrics.task import Classification, Regression
from racecourse.tables.names import find_column


def prepare_entry(entry: Entry, fold_columns: Sequence[str] = ()) -> Dataset:
    """Remove the manifest's columns, build lags, then drop incomplete rows."""
    frame = source_table(entry)
    folds = {name: find_column(name, frame.columns, entry.name) for name in fold_columns}
    roles = dict.fromkeys(frame.columns, f"lags 1 to {entry.lags}" if entry.lags else "feature")
    roles |= dict.fromkeys(["rownames", *entry.drop], "dropped")
    roles |= dict.fromkeys(folds.values(), "folds") | {entry.target: "target"}
    if entry.time:
        roles[entry.time] = "time" if entry.lags else "time, feature"
    used = [name for name, role in roles.items() if role not in ("dropped", "folds", "time")]
    cells = {name: frame[name].to_numpy() for name in used}
    absent = {name: pd.isna(values) for name, values in cells.items()}
    columns = tuple(
        Column(
            name=name,
            read_as="category" if values.dtype == object else "number",
            role=roles[name],
            missing=int(absent[name].sum()),
        )
        for name, values in cells.items()
    )

    y = cells[entry.target]
    if entry.lags:
        lags = dict.fromkeys(cells, range(1, entry.lags + 1))
        lagged = with_lags(pd.DataFrame(cells, dtype=np.float64), lags, np.arange(len(y)))
        cells = {str(name): column.to_numpy() for name, column in lagged.items()}
    else:
        del cells[entry.target]
    rows = np.flatnonzero(~np.any([pd.isna(values) for values in (y, *cells.values())], axis=0))
    periods = None
    if entry.time:
        times = frame[entry.time].to_numpy()
        rows = rows[np.argsort(times[rows], kind="stable")]
        periods = numbered(times[rows])
    X = pd.DataFrame(
        {
            name: pd.Categorical(values[rows])
            if values.dtype == object
            else values[rows].astype(np.float64)
            for name, values in cells.items()
        }
    )
    notes = [f"From the R package {entry.package}, dataset {entry.item}."]
    if lost := len(y) - len(rows):
        notes.append(f"Left out {lost:,} of {len(y):,} rows as incomplete.")
    task, values = _classes(y[rows], entry) if entry.classes else (Regression(), y[rows])
    return Dataset(
        name=entry.name,
        X=X,
        y=values.astype(np.float64),
        task=task,
        target=entry.target,
        row_ids=rows,
        ordering=entry.ordering,
        periods=periods,
        folds={name: numbered(frame[column].to_numpy()[rows]) for name, column in folds.items()},
        last_value=lag_name(entry.target, 1) if entry.lags else None,
        columns=columns,
        notes=tuple(notes),
    )


def _classes(cells: NDArray[Any], entry: Entry) -> tuple[Classification, NDArray[Any]]:
    labels = pd.Series(cells).astype("str")
    names = sorted(labels.unique(), key=lambda name: (name == entry.positive, name))
    return Classification(tuple(names)), pd.Categorical(labels, names).codes
