"""The column to predict, as numbers or as classes, and the column that weighs the rows."""

import re
import shlex
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.labels import counted, positive_last, read_labels
from racecourse.data.screening import check_magnitude
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from racecourse.metrics.metric import Floats
from racecourse.metrics.task import Classification, Regression, Task
from racecourse.tables import limits
from racecourse.tables.cells import FEW_LEVELS
from racecourse.tables.names import as_option, words
from racecourse.tables.reading import Table

_KINDS = r"\w*class|label|species|type|category|kind|cultivar|variety|diagnosis|cluster|segment"
#: Such as "glass type", "class id" or "type of glass", but not "pupils per class".
_CLASS_NAME = re.compile(
    rf"(?!.*\b(by|per|in|of|n|no|num|number|total) )(.* )?({_KINDS})( (id|code|no))?"
    rf"|({_KINDS}) of .*"
)
#: Codes are no more than this many, with this many rows each. "Species" may be a count, too.
_MOST_CODES, _ROWS_PER_CODE = 30, 5
#: A class of fewer rows cannot be in every fold of `kfold:5`.
_RARE = 5
_AMOUNT = re.compile(r"[-+]?[$£€]?[\d.,]*\d ?[%€]?")


@dataclass(frozen=True, eq=False)
class Target:
    """A table's target, and what the user is told of how it was read."""

    name: str
    task: Task
    #: For each row of the table, its number or its class's number; NaN if it has none.
    values: Floats
    notes: tuple[str, ...] = ()
    #: The positive class, as the user gave it.
    positive: str | None = None
    #: The advice on how to take the same column for numbers, if it can be.
    otherwise: str = ""

    @property
    def feature(self) -> pd.Series:
        """The target as a feature of later periods."""
        if not self.task.classes:
            return pd.Series(self.values)
        codes = np.nan_to_num(self.values, nan=-1).astype(np.int64)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(self.task.classes)))

    def of_rows(self, rows: NDArray[np.int64], label: str) -> Target:
        """Keep the rows that race, and the classes that occur in them, the positive one last."""
        values, classes = self.values[rows], self.task.classes
        if np.ptp(values) == 0:
            only = repr(classes[int(values[0])]) if classes else f"{values[0]:g}"
            raise InputError(
                f"The target {self.name!r} is {only} in every usable row of {label} "
                f"({len(rows):,}), so there is nothing to predict."
            )
        if not classes:
            return replace(self, values=values)
        counts = np.bincount(values.astype(np.int64), minlength=len(classes))
        sizes = {name: int(size) for name, size in zip(classes, counts, strict=True) if size}
        if sum(size > 1 for size in sizes.values()) < 2:
            raise InputError(
                f"The target {self.name!r} has too few rows of its classes in {label}: "
                f"{counted(sizes)}. Two classes each need a row to train on and one to test."
                f"{self.otherwise}"
            )
        sizes = positive_last(sizes, self.positive, self.name)
        note = f"The target {self.name!r} has {len(sizes)} classes: {counted(sizes)}."
        if len(sizes) == 2:
            negative, positive = sizes
            note += f" The positive one is {positive!r}"
            note += "." if self.positive else f"; to change that, pass {_as_positive(negative)}."
        numbers = pd.Index(list(sizes)).get_indexer(pd.Index(classes)).astype(np.float64)
        return replace(
            self,
            task=Classification(tuple(sizes)),
            values=numbers[values.astype(np.int64)],
            notes=(*self.notes, note + self.otherwise, *_rare_note(sizes)),
        )


def read_target(table: Table, name: str, spec: DatasetSpec) -> Target:
    """Read a column as the user asks, or else as its values and its name suggest."""
    column = table.column(name)
    if not column.count():
        raise InputError(f"The target {name!r} has no values in {table.label}.")
    if column.dtype.kind == "M" or (spec.task == "regression" and column.dtype != np.float64):
        raise InputError(_not_numeric(table, name, "target"))
    asked = spec.task == "classification" or spec.positive is not None
    is_number = column.dtype == np.float64
    if is_number and not asked:
        is_quantity = spec.task == "regression" or name in map(table.find, spec.numeric)
        codes = [] if is_quantity else _few_values(column.to_numpy())
        are_codes = len(codes) > 2 and not np.any(np.mod(codes, 1))
        is_named = _CLASS_NAME.fullmatch(words(name)) and _ROWS_PER_CODE * len(codes) <= len(column)
        if len(codes) != 2 and not (are_codes and is_named):
            check_magnitude(table, name, limits.MAX_TARGET)
            note = (
                f"The target {name!r} is taken for a quantity. If its {len(codes)} values stand "
                "for classes, pass --task classification."
            )
            is_doubtful = are_codes and len(codes) <= FEW_LEVELS
            return Target(name, Regression(), column.to_numpy(), (note,) * is_doubtful)

    exact = name in map(table.find, spec.categorical)
    if not (is_number or asked or exact or table.read_as[name] == "category"):
        _check_not_amounts(table, name)
    otherwise = " To predict it as a number, pass --task regression." * is_number
    if is_number and spec.positive is not None and column.nunique() > limits.MAX_CLASSES:
        raise InputError(f"--positive is for two classes, but the target {name!r} is numeric.")
    _check_not_ids(table, name, otherwise)
    labels, notes = read_labels(table, name, exact, spec.missing)
    task = Classification(tuple(labels.categories))
    values = np.where(labels.codes < 0, np.nan, labels.codes)
    return Target(name, task, values, notes, spec.positive, "" if asked else otherwise)


def read_weights(table: Table, name: str) -> Floats:
    """Each row's weight, or NaN for a row that is to be left out."""
    column = table.column(name)
    if not column.count():
        raise InputError(f"The weight {name!r} has no values in {table.label}.")
    if column.dtype != np.float64:
        raise InputError(_not_numeric(table, name, "weight"))
    weights: Floats = column.to_numpy()
    if (negative := np.flatnonzero(weights < 0)).size:
        raise InputError(
            f"{table.label}, {table.place(negative[0])}: the weight {name!r} is "
            f"{weights[negative[0]]:g}, but a weight cannot be negative. Correct it, or set it "
            "to 0 to leave the row out."
        )
    check_magnitude(table, name, limits.MAX_TARGET)
    return np.where(weights > 0, weights, np.nan)


def _few_values(values: Floats) -> list[float]:
    """The distinct values, or none if they are too many for codes, as the first rows often show."""
    for part in (values[:1000], values):
        if len(distinct := pd.unique(part[~np.isnan(part)])) > _MOST_CODES:
            return []
    return list(distinct)


def _not_numeric(table: Table, name: str, role: str, row: int | None = None) -> str:
    column = table.frame[name]
    row = int(column.notna().argmax()) if row is None else row
    return (
        f"The {role} {name!r} is not numeric: {table.label}, {table.place(row)}, holds "
        f"the {table.read_as[name]} {str(column.iloc[row])[:60]!r}."
    )


def _check_not_amounts(table: Table, name: str) -> None:
    """Refuse numbers that are text only because of the words among them."""
    column = table.frame[name]
    kinds = column.dropna().unique()[: 10 * limits.MAX_CLASSES]
    others = [kind for kind in kinds if not _AMOUNT.fullmatch(kind)]
    amounts = len(kinds) - len(others)
    if others and amounts > min(FEW_LEVELS, max(2, len(others))):
        missing = f", or pass --missing {as_option(*others)}" * (len(others) <= FEW_LEVELS)
        as_classes = " If its values stand for classes, pass --task classification."
        raise InputError(
            f"{_not_numeric(table, name, 'target', int((column == others[0]).argmax()))} "
            f"Correct it{missing}.{as_classes * (len(kinds) <= limits.MAX_CLASSES)}"
        )


def _check_not_ids(table: Table, name: str, otherwise: str) -> None:
    sizes = table.frame[name].value_counts()
    if len(sizes) > limits.MAX_CLASSES:
        cause = f"past the limit of {limits.MAX_CLASSES} classes"
    elif len(sizes) > 2 and 2 * (sizes == 1).sum() > sizes.sum():
        cause = "so most rows would be a class of their own"
    else:
        return
    raise InputError(
        f"The target {name!r} has {len(sizes):,} different values in {sizes.sum():,} rows of "
        f"{table.label}, such as {str(sizes.index[-1])[:60]!r}, {cause}."
        + (otherwise or " Ids and free text cannot be predicted. Group them into fewer classes.")
    )


def _as_positive(label: str) -> str:
    return f"--positive{'=' if label.startswith('-') else ' '}{shlex.quote(label)}"


def _rare_note(sizes: dict[str, int]) -> list[str]:
    if not (rare := {name: size for name, size in sizes.items() if size < _RARE}):
        return []
    return [f"Too few rows to learn or to score a class well: {counted(rare)}."]
