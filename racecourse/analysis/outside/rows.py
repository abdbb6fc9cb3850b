"""What every layout of a results table is read into, and the cells that it is read from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from racecourse.analysis.outside import folds
from racecourse.errors import InputError
from racecourse.support.wording import listed
from racecourse.tables.reading import Table

#: What pandas calls a frame's row numbers, and what they are called when read from its file.
ROW_NUMBERS = ("index", "column1", "unnamed:0")


@dataclass(frozen=True)
class Layout:
    """What the user says about a table."""

    #: The column of each role, or None: dataset, strategy, score and trial.
    roles: Mapping[str, str | None]
    #: The columns that keep their spellings.
    exact: Collection[str]
    #: Whether every numeric column is a strategy, whatever speaks against that.
    wide: bool
    #: Whether a test fraction is given, which says that unlabelled rows are trials.
    has_trials: bool


@dataclass(frozen=True, eq=False)
class LongTable:
    """A results table with one score a row: dataset, strategy, score, metric and maybe trial."""

    rows: pd.DataFrame
    score_name: str
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def ask(table: Table, request: str) -> InputError:
    return InputError(f"{request} The columns are {listed(table.frame.columns, 15)}.")


def labels_of(table: Table, columns: dict[str, str]) -> pd.DataFrame:
    labels = pd.DataFrame({"dataset": "the dataset"}, index=table.frame.index)
    roles = {role: filled(table, name) for role, name in columns.items() if role != "score"}
    return labels.assign(**roles)


def filled(table: Table, name: str) -> pd.Series:
    values = table.frame[name]
    if values.isna().any():
        where = table.place(int(values.isna().argmax()))
        raise InputError(f"Column {name!r} is empty in {where}. Fill it in, or remove the row.")
    return folds.as_labels(values)


def scores_of(table: Table, name: str) -> pd.Series:
    column = table.column(name)
    if not is_numeric_dtype(column) and column.notna().any():
        raise InputError(f"Column {name!r} must hold numbers, not {column.dropna().iloc[0]!r}.")
    numbers = column.astype(np.float64)
    return numbers.where(np.isfinite(numbers))
