"""Columns that would spoil a race: row ids, and numbers that are not what they seem."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.errors import InputError
from racecourse.tables.names import words
from racecourse.tables.reading import Table

_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|key)|id .*|#|unnamed \d+|column 1|no|nr|idx|index|obs|case|row ?names?"
    r"|(row|serial|record|case|order|invoice|customer|account|ticket) ?(id|no|nr|num|number)?"
)
#: A column of 1, 2, 3 under such a name measures something.
_MEASURES = re.compile(
    r"(.* )?(t|time|trend|period|year|month|week|day|hour|age|dose|size)s?( .*)?"
)
#: Whole numbers in this range that count the rows may be years.
_YEARS = 1500, 2040
_FEWEST_COUNTED = 20


def is_named_as_id(name: str) -> bool:
    return _ID_NAME.fullmatch(words(name)) is not None


def hints(name: str, column: pd.Series, has_time: bool) -> Iterator[str]:
    """Say how else a feature might be meant."""
    if column.dtype.kind == "M" and not has_time and column.is_unique:
        yield f"If the rows are a series over {name!r}, pass --time {name!r}."
    if column.dtype != np.float64:
        return
    # The reader itself names a column "column 1", where the file does not.
    if is_named_as_id(name) and name != "column 1":
        yield f"{name!r} is used as a number. For groups, pass it as --unit or --categorical."
    # A spreadsheet saves a date with no format as a serial number, such as 45322.
    if "date" in words(name).split() and column.min() > 10_000:
        yield (
            f"{name!r} is used as a number. If it holds dates, write them as 2024-01-31, "
            "which gives their month and weekday too."
        )


def check_magnitude(table: Table, name: str, limit: float) -> None:
    """Refuse numbers whose largest size is over `limit`, or under its inverse."""
    values = table.frame[name].to_numpy()
    size = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if size > limit or 0 < size < 1 / limit:
        row = int(np.nanargmax(np.abs(values)))
        raise InputError(
            f"{table.label}, {table.place(row)}: {name!r} reaches {values[row]:g}, but models "
            f"compute reliably only with sizes from {1 / limit:g} to {limit:g}. "
            "Correct it, or give the column in another unit or as a logarithm."
        )


def is_measure(name: str, values: NDArray[np.float64]) -> bool:
    """Tell whether numbers that look like a count of the rows are days, doses or years."""
    are_years = _YEARS[0] <= np.nanmin(values) and np.nanmax(values) <= _YEARS[1]
    return bool(_MEASURES.fullmatch(words(name)) or (are_years and not is_named_as_id(name)))


def _counts_rows(values: NDArray[np.float64]) -> bool:
    """Tell 1, 2, 3, and in a table that is too long for chance also 5001, 5002 or 90, 89."""
    steps = (1,) if values[0] in (0, 1) else (1, -1) if len(values) >= _FEWEST_COUNTED else ()
    return not values[0] % 1 and any(
        all((np.diff(part) == step).all() for part in (values[:9], values)) for step in steps
    )


def is_row_id(name: str, column: pd.Series) -> bool:
    """Tell whether a column names its rows rather than describes them.

    Text does if hardly a value repeats. Whole numbers do if they count the rows, or if hardly one
    repeats and the column is named as an id.
    """
    if column.dtype.kind == "M":
        return False
    if column.dtype == np.float64:
        values = column.to_numpy()
        if _counts_rows(values):
            return not is_measure(name, values)
        if not is_named_as_id(name) or np.nanmax(values % 1) > 0:
            return False
    present = column.count()
    return bool(present > 2 and column.nunique() > 0.9 * present)
