"""What `time`, `unit` and `lags` make of a user's table: a series, a panel or groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.clocks import times_of
from racecourse.data.lags import Lags, implied_season, latest_lags, seasonal_lags
from racecourse.data.periods import numbered
from racecourse.data.spacing import Spacing
from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables.dates import Moments
from racecourse.tables.reading import Table

if TYPE_CHECKING:
    from racecourse.data.dataset import Ordering

Numbers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Timing:
    """The rows that have a place in time and a unit, in order."""

    rows: Numbers
    ordering: Ordering = "cross_section"
    periods: Numbers | None = None
    units: Numbers | None = None
    lags: Lags | None = None
    #: For each row, the number of steps since its unit began: lag k is k steps back.
    steps: Numbers | None = None
    #: With lags, each row's time in units of their spacing, and its date if it has one.
    times: NDArray[Any] | None = None
    dates: Moments | None = None
    notes: tuple[str, ...] = ()


def arrange(
    table: Table,
    rows: Numbers,
    target: str,
    time: tuple[str, ...],
    unit: pd.Series | None,
    lags: int | tuple[int, ...] | None,
    has_known: bool,
) -> Timing:
    """Put `rows` in time order, and settle how far back their features reach.

    With `has_known`, some columns are known in advance, so the others need lags even in a panel.
    """
    if not time and not lags:
        return Timing(rows, units=None if unit is None else numbered(unit.iloc[rows]))
    notes = []
    if not time:
        if dated := [name for name, kind in table.read_as.items() if kind.startswith("date")]:
            raise InputError(f"Lags need the rows' order in time. Add --time {dated[0]!r}.")
        notes.append("No time column was named, so the rows are taken to be oldest first.")
    order = _Order(table, rows, time, unit)
    is_series = unit is None and len(order.repeats) <= len(rows) / 10
    has_lags = (is_series or has_known) if lags is None else bool(lags)
    if has_lags:
        remedy = "Remove one" if unit is not None else "Name the --unit that tells them apart"
        remedy += ", or pass --lags 0 to predict from the same period's columns."
        keys = order.periods * (order.units.max() + 1) + order.units
        refuse_repeats(table, order.rows, keys, time, unit is not None, remedy)
    if not order.periods[-1]:
        named = ", ".join(map(repr, time))
        raise InputError(f"Every row of {table.label} has the same {named}, so it gives no order.")
    ordering: Ordering = "time_series" if unit is None and not order.repeats.size else "panel"
    timing = Timing(order.rows, ordering, order.periods, None if unit is None else order.units)
    if not has_lags:
        return timing

    by_row = bool((order.by_unit.diff().dropna() > 1).mean() > 0.5)
    if by_row:
        notes.append("The units share few periods, so a lag is the unit's own earlier row.")
    elif gaps := order.gaps():
        across = "Across one, lag 1 is the last period before it."
        notes.append(f"Time has {count(gaps, 'gap')}. {across}")
    steps, firsts = order.steps(by_row), np.flatnonzero(np.diff(order.periods, prepend=-1))
    spacing, times, dates = Spacing(), order.periods, None
    if time:
        spacing = Spacing.of(table, time, order.rows[firsts])
        times, dates = spacing.locate(table, time)
        times, dates = times[order.rows], None if dates is None else dates[order.rows]
    seasons = spacing.seasons(times[firsts], time) if not by_row else ()
    if lags is None:
        length = int(pd.Series(steps).groupby(order.units).max().median()) + 1
        of_others = latest_lags(length)
        back = tuple(sorted({*of_others, *seasonal_lags(length, seasons)}))
    else:
        back = of_others = _chosen(lags, int(steps.max()), table.label)
    usable = [season for season in seasons if season in back] or seasons
    reach = Lags(
        back=back,
        of_others=of_others,
        target=target,
        time=time,
        spacing=spacing,
        season=usable[0] if usable else implied_season(back),
        unit=None if unit is None else str(unit.name),
        by_row=by_row,
    )
    return replace(timing, lags=reach, steps=steps, times=times, dates=dates, notes=tuple(notes))


def _chosen(lags: int | tuple[int, ...], longest: int, label: str) -> tuple[int, ...]:
    if (reach := lags if isinstance(lags, int) else max(lags)) > longest:
        raise InputError(
            f"{label} has only rows too early to have lag {reach:,}: none has over "
            f"{count(longest, 'period')} before it. Take shorter --lags."
        )
    return tuple(range(1, lags + 1)) if isinstance(lags, int) else lags


def refuse_repeats(
    table: Table, rows: Numbers, keys: Numbers, time: Sequence[str], has_units: bool, remedy: str
) -> None:
    """Raise if two of `rows` have the same key, which stands for their period and unit."""
    if (is_repeat := pd.Index(keys).duplicated()).any():
        first, second = map(table.place, rows[keys == keys[is_repeat.argmax()]][:2])
        raise InputError(
            f"{table.label}, {first} and {second}, have the same {', '.join(map(repr, time))}"
            f"{' and unit' * has_units}, so neither is the period before. {remedy}"
        )


class _Order:
    """Rows sorted by time, and then by unit."""

    def __init__(
        self, table: Table, rows: Numbers, time: tuple[str, ...], unit: pd.Series | None
    ) -> None:
        units = np.zeros_like(rows) if unit is None else numbered(unit.iloc[rows])
        times: NDArray[Any]
        if time:
            times = times_of(table, time)[rows]
        else:
            times = rows if unit is None else pd.Series(units).groupby(units).cumcount().to_numpy()
        order = np.lexsort((units, times))
        self.rows, self.times, self.units = rows[order], times[order], units[order]
        self.periods = numbered(self.times)
        self.repeats = np.flatnonzero((np.diff(self.periods) == 0) & (np.diff(self.units) == 0))

    @cached_property
    def by_unit(self) -> Any:
        return pd.Series(self.periods).groupby(self.units)

    def steps(self, by_row: bool) -> Numbers:
        """Count each row's periods, or rows, since its unit began."""
        if by_row:
            return np.asarray(self.by_unit.cumcount(), np.int64)
        return np.asarray(self.periods - self.by_unit.transform("min").to_numpy(), np.int64)

    def gaps(self) -> int:
        spacing = np.diff(np.unique(self.times))
        return int((spacing > 1.5 * np.median(spacing)).sum())
