"""A prepared dataset: what strategies are fitted to and what the store keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.support.schema import Record

Features = Literal["raw", "binary"]
Ordering = Literal["cross_section", "time_series", "panel"]


class Column(Record):
    """How one column of the source table was read, and what it is used for."""

    name: str
    read_as: str
    role: str
    missing: int = 0


@dataclass(frozen=True, eq=False)
class Dependence:
    """A way in which rows of a user's table are tied to each other."""

    kind: Literal["copies", "subjects", "time"]
    columns: tuple[str, ...]
    #: What the labels stand for, such as "patients" or "dates".
    noun: str
    #: For each row of the source table, its original, its subject, or its period (−1 for none).
    labels: NDArray[np.int64]
    #: Whether the user named it, as `unit` or `time`.
    named: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and criterion, in time order where there is one.

    Raw features are float64 or `category` columns, and may have missing values. Binary features
    are complete uint8 columns, each named for what a 1 means, such as "weight > 2978".
    """

    name: str
    X: pd.DataFrame
    y: NDArray[np.float64]
    target: str
    #: Each row's position among the source table's data rows, from 0.
    row_ids: NDArray[np.int64]
    features: Features = "raw"
    ordering: Ordering = "cross_section"
    #: Ascending period numbers, from 0, of a series or a panel.
    periods: NDArray[np.int64] | None = None
    #: Unit numbers, from 0.
    units: NDArray[np.int64] | None = None
    #: Fold numbers, from 0, for each column that a `column:NAME` split names.
    folds: Mapping[str, NDArray[np.int64]] = field(default_factory=dict)
    #: The column of `X` that holds the criterion of the period before.
    last_value: str | None = None
    #: The features that pandas would hold as integers, "bool" or a declared "category".
    dtypes: Mapping[str, str] = field(default_factory=dict)
    #: In a simulation, the true model's MAE on these rows.
    true_mae: float | None = None
    columns: tuple[Column, ...] = ()
    dependences: tuple[Dependence, ...] = ()
    notes: tuple[str, ...] = ()
