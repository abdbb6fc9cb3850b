"""The column to predict, as numbers or as classes, and the column that weighs the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from racecourse.data.screening import check_magnitude
from racecourse.errors import InputError
from racecourse.metrics.metric import Floats, TaskName
from racecourse.metrics.task import Classification, Regression, Task
from racecourse.tables import limits
from racecourse.tables.categories import as_category
from racecourse.tables.reading import Table


@dataclass(frozen=True, eq=False)
class Target:
    """A table's target, and what the user is told of how it was read."""

    task: Task
    #: For each row of the table, its number or its class's number; NaN if it has none.
    values: Floats
    notes: tuple[str, ...] = ()

    def of_rows(self, rows: np.ndarray, name: str, label: str) -> "Target":
        """Keep the rows that race, and the classes that occur in them."""
        values, task = self.values[rows], self.task
        if np.ptp(values) == 0:
            only = repr(task.classes[int(values[0])]) if task.classes else f"{values[0]:g}"
            raise InputError(
                f"The target {name!r} is {only} in every usable row of {label} "
                f"({len(rows):,}), so there is nothing to predict."
            )
        if isinstance(task, Classification):
            occurring = tuple(task.classes[number] for number in task.seen(values))
            values, task = task.coded(values).astype(np.float64), Classification(occurring)
        return Target(task, values, self.notes)


def read_target(table: Table, name: str, task: TaskName | None, positive: str | None) -> Target:
    """Read a column as `task` asks, or else as its values suggest."""
    column = table.column(name)
    if not column.count():
        raise InputError(f"The target {name!r} has no values in {table.label}.")
    is_number = column.dtype == np.float64
    if task == "regression" or (task is None and is_number and column.nunique() > 2):
        if not is_number:
            row = int(column.notna().argmax())
            raise InputError(
                f"The target {name!r} is not numeric: {table.label}, {table.place(row)}, holds "
                f"the {table.read_as[name]} {str(column.iloc[row])!r}."
            )
        check_magnitude(table, name, limits.MAX_TARGET)
        return Target(Regression(), column.to_numpy())
    levels = pd.Categorical(column if is_number else as_category(column.astype("str"))[0])
    classes = tuple(f"{level:g}" if is_number else level for level in levels.categories)
    return Target(Classification(classes), np.where(levels.codes < 0, np.nan, levels.codes))


def read_weights(table: Table, name: str) -> Floats:
    """Each row's weight, or NaN for a row that is to be left out."""
    weights: Floats = table.column(name).to_numpy(np.float64)
    return np.where(weights > 0, weights, np.nan)
