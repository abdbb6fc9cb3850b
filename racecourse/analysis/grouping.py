"""A column's rows in a few groups: its levels, or ranges that hold like numbers of rows."""

from typing import Any

import numpy as np
import pandas as pd

from racecourse.stats.arrays import Counts

#: A column with too many different numbers to list is cut into this many ranges.
RANGES = 5
MISSING, OTHERS = "(missing)", "(others)"


def group_numbers(column: pd.Series, most: int) -> Counts:
    """Number each row's group from 0, or −1 where the value is missing.

    Up to `most` different values get a group each. The rarer levels of a category share the last.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes.astype(np.int64)
        counts = np.bincount(codes + 1, minlength=len(column.dtype.categories) + 1)[1:]
        places = np.argsort(np.argsort(-counts, kind="stable"))
        return np.asarray(np.append(np.minimum(places, most), -1)[codes])
    values = column.to_numpy()
    groups, present = np.full(len(values), -1), ~np.isnan(values)
    _, which, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    if len(counts) > most:
        # Equal values stay together, in the range that holds their middle.
        which = (RANGES * (counts.cumsum() - counts / 2) // counts.sum()).astype(np.int64)[which]
    groups[present] = which
    return groups


def group_label(values: pd.Series) -> str:
    """Name one group by the values in it."""
    if pd.isna(values.iloc[0]):
        return MISSING
    if isinstance(values.dtype, pd.CategoricalDtype):
        return str(values.iloc[0]) if values.nunique() == 1 else OTHERS
    low, high = value_text(values.min()), value_text(values.max())
    return low if low == high else f"{low} to {high}"


def value_text(value: Any) -> str:
    """A cell of the user's table. A year or a postcode must not get a thousands separator.

    >>> [value_text(v) for v in (2019.0, 12345678.0, -0.123456789, pd.Timestamp("2020-03-01"))]
    ['2019', '12345678', '−0.123457', '2020-03-01']
    """
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        return str(value)
    return (f"{value:z.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:z.6g}").replace("-", "−")
