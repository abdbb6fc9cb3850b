"""What `time`, `unit` and `lags` make of a user's table: a series, a panel or groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.clocks import times_of
from racecourse.data.dataset import Ordering
from racecourse.data.periods import numbered
from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables.reading import Table

Numbers = NDArray[np.int64]
DEFAULT_LAGS = 4


@dataclass(frozen=True, eq=False)
class Timing:
    """The rows that have a place in time and a unit, in order."""

    rows: Numbers
    ordering: Ordering = "cross_section"
    periods: Numbers | None = None
    units: Numbers | None = None
    lags: int = 0
    #: For each row, the number of steps since its unit began: lag k is k steps back.
    steps: Numbers | None = None
    notes: tuple[str, ...] = ()


def arrange(
    table: Table, rows: Numbers, time: tuple[str, ...], unit: pd.Series | None, lags: int | None
) -> Timing:
    """Put `rows` in time order, and settle how far back their features reach."""
    if not time and not lags:
        return Timing(rows, units=None if unit is None else numbered(unit.iloc[rows]))
    notes = []
    times: NDArray[Any]
    if not time:
        if dates := [name for name, kind in table.read_as.items() if kind.startswith("date")]:
            raise InputError(f"Lags need the rows' order in time. Add --time {dates[0]!r}.")
        times = rows if unit is None else unit.iloc[rows].groupby(unit).cumcount().to_numpy()
        notes.append("No time column was named, so the rows are taken to be oldest first.")
    else:
        times = times_of(table, time)[rows]
    units = np.zeros_like(rows) if unit is None else numbered(unit.iloc[rows])
    order = np.lexsort((units, times))
    rows, times, units = rows[order], times[order], units[order]
    periods = numbered(times)

    named = ", ".join(map(repr, time))
    repeats = np.flatnonzero((np.diff(periods) == 0) & (np.diff(units) == 0))
    is_series = unit is None and len(repeats) <= len(rows) / 10
    if lags is None:
        lags = min(DEFAULT_LAGS, max(1, len(rows) // 10)) if is_series else 0
    if lags and repeats.size:
        first, second = (table.place(row) for row in rows[repeats[0] : repeats[0] + 2])
        remedy = "Remove one" if unit is not None else "Name the --unit that tells them apart"
        raise InputError(
            f"{table.label}, {first} and {second}, have the same {named}"
            f"{' and unit' * (unit is not None)}, so neither is the period before. "
            f"{remedy}, or pass --lags 0 to predict from the same period's columns."
        )
    if not periods[-1]:
        raise InputError(f"Every row of {table.label} has the same {named}, so it gives no order.")
    ordering: Ordering = "time_series" if unit is None and not repeats.size else "panel"
    steps = None
    if lags:
        steps, note = _steps(times, periods, units)
        notes += filter(None, [note])
    return Timing(
        rows, ordering, periods, None if unit is None else units, lags, steps, tuple(notes)
    )


def _steps(times: NDArray[Any], periods: Numbers, units: Numbers) -> tuple[Numbers, str | None]:
    """Count each row's periods since its unit began, and say where time is uneven."""
    by_unit = pd.Series(periods).groupby(units)
    if (by_unit.diff().dropna() > 1).mean() > 0.5:
        note = "The units share few periods, so a lag is the unit's own earlier row."
        return np.asarray(by_unit.cumcount(), np.int64), note
    steps = periods - by_unit.transform("min").to_numpy()
    spacing = np.diff(np.unique(times))
    if gaps := int((spacing > 1.5 * np.median(spacing)).sum()):
        across = "Across one, lag 1 is the last period before it."
        return steps, f"Time has {count(gaps, 'gap')}. {across}"
    return steps, None
