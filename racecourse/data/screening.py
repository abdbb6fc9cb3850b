"""Columns that would spoil a race: row ids, and numbers that are not what they seem."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.names import words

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


def may_count_days(name: str, column: pd.Series) -> bool:
    """Tell a column of dates that a spreadsheet has saved as serial numbers, such as 45322."""
    return column.dtype == np.float64 and "date" in words(name).split() and column.min() > 10_000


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
