"""Typed columns as features: float64 or `category`."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.tables.categories import as_category
from racecourse.tables.dates import Moments

DatePart = Literal["year", "month", "weekday", "hour"]
Cycle = Literal["hour", "weekday", "month", "quarter"]

_LEVELS: dict[Cycle, list[str]] = {
    "hour": [f"{hour:02}" for hour in range(24)],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "quarter": ["Q1", "Q2", "Q3", "Q4"],
}
_EPOCH = np.datetime64("1970-01-01")
#: In monthly data, which falls on this few days of the month, the weekday is noise.
_FEW_DAYS = 4


def as_features(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """Return the features that one column gives."""
    if column.dtype == np.float64 or isinstance(column.dtype, pd.CategoricalDtype):
        return {name: column}
    if column.dtype.kind == "M":
        return date_features(name, column, date_parts(column))
    return {name: as_category(column)[0]}


def date_parts(column: pd.Series) -> tuple[DatePart, ...]:
    """Choose the year with its fraction, and those parts of a date that come round again."""
    moments = column.to_numpy()
    moments = moments[~np.isnat(moments)]
    if not moments.size or not (span := np.ptp(moments)):
        return ()
    hours = pd.unique(moments.astype("datetime64[h]").view(np.int64)).view("datetime64[h]")
    days_of_month = hours.astype("datetime64[D]") - hours.astype("datetime64[M]")
    cycles: dict[DatePart, bool] = {
        "month": bool(span > np.timedelta64(365, "D")),
        "weekday": len(np.unique(days_of_month)) > _FEW_DAYS,
        "hour": True,
    }
    return ("year", *(part for part in cycles if cycles[part] and np.ptp(_part(hours, part))))


def date_features(name: str, column: pd.Series, parts: Iterable[DatePart]) -> dict[str, pd.Series]:
    moments = column.to_numpy()
    return {
        part_name(name, part): pd.Series(
            np.where(np.isnat(moments), np.nan, _part(moments, part)), column.index, copy=False
        )
        for part in parts
    }


def cycle_feature(moments: Moments, cycle: Cycle) -> pd.Categorical:
    """A category, so that a linear model too can give each weekday, say, a level of its own."""
    codes = np.where(np.isnat(moments), -1, cycle_codes(moments, cycle))
    return pd.Categorical.from_codes(codes, pd.Index(_LEVELS[cycle], dtype="str"))


def cycle_codes(moments: Moments, cycle: Cycle) -> NDArray[np.int64]:
    """Each date's place in the cycle, from 0."""
    if cycle == "quarter":
        return cycle_codes(moments, "month") // 3
    return np.asarray(_part(moments, cycle) - (cycle != "hour"))


def part_name(column: str, part: DatePart | Cycle) -> str:
    return f"{column} ({part})"


def _part(moments: Moments, part: DatePart) -> NDArray[Any]:
    if part == "year":
        return np.asarray(1970 + (moments - _EPOCH) / np.timedelta64(1, "D") / 365.2425)
    if part == "month":
        return moments.astype("datetime64[M]").view(np.int64) % 12 + 1
    if part == "weekday":
        # Monday is 1, and the epoch was a Thursday.
        return (moments.astype("datetime64[D]").view(np.int64) + 3) % 7 + 1
    return moments.astype("datetime64[h]").view(np.int64) % 24
