"""Typed columns as features: float64 or `category`."""

import numpy as np
import pandas as pd

from racecourse.tables.categories import as_category


def as_features(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """Return the features that one column gives."""
    if column.dtype == np.float64 or isinstance(column.dtype, pd.CategoricalDtype):
        return {name: column}
    if column.dtype.kind == "M":
        return _date_features(name, column)
    return {name: as_category(column)[0]}


def _date_features(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """Return a date as a year with its fraction, and those parts of it that come round again."""
    moments = column.to_numpy()
    days = (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    known = np.isfinite(days)
    codes, distinct = pd.factorize(np.floor(days), use_na_sentinel=False)
    calendar = pd.to_datetime(distinct, unit="D")
    parts = {"year": 1970 + days / 365.2425}
    if known.any() and np.ptp(days[known]) > 365:
        parts["month"] = calendar.month.to_numpy(np.float64)[codes]
    # In monthly data, the weekday of the first or the last of the month is noise.
    if calendar.day.nunique() > 4:
        parts["weekday"] = calendar.day_of_week.to_numpy(np.float64)[codes] + 1
    parts["hour"] = np.where(known, moments.astype("datetime64[h]").view(np.int64) % 24, np.nan)
    return {
        f"{name} ({part})": pd.Series(values, column.index, copy=False)
        for part, values in parts.items()
        if known.any() and np.nanmin(values) < np.nanmax(values)
    }
