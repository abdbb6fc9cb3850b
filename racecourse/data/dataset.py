"""A prepared dataset: what strategies are fitted to and what the store keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.encoding import Arrays
from racecourse.metrics.task import Regression, Task
from racecourse.support.schema import Record

if TYPE_CHECKING:
    from racecourse.data.preparer import Preparer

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
    """Features and target, in time order where there is one.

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
    #: The column of `X` that holds the target of the period before.
    last_value: str | None = None
    #: For a user's table, the column of `X` that holds the target so many periods before.
    target_lags: Mapping[int, str] = field(default_factory=dict)
    #: The number of periods after which a series is expected to repeat itself.
    season: int | None = None
    #: The features that pandas would hold as integers, "bool" or a declared "category".
    dtypes: Mapping[str, str] = field(default_factory=dict)
    #: In a simulation, the true model's MAE on these rows.
    true_mae: float | None = None
    columns: tuple[Column, ...] = ()
    dependences: tuple[Dependence, ...] = ()
    notes: tuple[str, ...] = ()
    task: Task = field(default_factory=Regression)
    #: How much each row counts, in fitting and in scoring. All are above 0.
    weights: NDArray[np.float64] | None = None
    #: What made `X`, and makes it for later rows. The store keeps it in the run's manifest.
    preparer: Preparer | None = None

    @cached_property
    def arrays(self) -> Arrays:
        return Arrays.of(self.X)

    @property
    def is_timed(self) -> bool:
        return self.ordering != "cross_section" or self.periods is not None

    @property
    def suits_kernels(self) -> bool:
        """Whether the compiled fast path can score it."""
        return not self.task.classes and self.weights is None

    def weights_of(self, rows: NDArray[np.int64]) -> NDArray[np.float64] | None:
        return None if self.weights is None else self.weights[rows]

    def rows_with(self, row_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """The positions of the rows that have these ids."""
        return np.asarray(self._by_id.get_indexer(pd.Index(row_ids)), np.int64)

    @cached_property
    def _by_id(self) -> pd.Index:
        return pd.Index(self.row_ids)

    def take(self, rows: NDArray[np.int64]) -> Dataset:
        """A dataset that holds nothing of any other row."""
        return replace(
            self,
            X=self.X.take(rows).reset_index(drop=True),
            y=self.y[rows],
            row_ids=self.row_ids[rows],
            periods=None if self.periods is None else self.periods[rows],
            units=None if self.units is None else self.units[rows],
            folds={name: folds[rows] for name, folds in self.folds.items()},
            weights=self.weights_of(rows),
            dependences=(),
            preparer=None,
        )
