"""The past of a series or a panel, and later rows set beside it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.lags import Lags
from racecourse.data.spacing import Timetable
from racecourse.data.timing import Numbers, Timing, refuse_repeats
from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.tables.categories import with_levels
from racecourse.tables.dates import NO_DATE, Moments
from racecourse.tables.reading import Table

Flags = NDArray[np.bool_]
_ONE_PERIOD = {"M": " A month is one period at most.", "D": " A day is one period at most."}


@dataclass(frozen=True, eq=False)
class History:
    """Every row of the training table that has a place in time, whether it raced or not."""

    #: The target, the unit and the columns that give features, as numbers, dates or categories.
    frame: pd.DataFrame
    #: Ascending, as `Timing.times`.
    times: NDArray[Any]
    dates: Moments | None = None

    @classmethod
    def of(cls, columns: Mapping[str, pd.Series], timing: Timing) -> Self:
        assert timing.times is not None
        frame = pd.DataFrame({name: c.array.take(timing.rows) for name, c in columns.items()})
        return cls(frame, timing.times, timing.dates)

    @cached_property
    def periods(self) -> NDArray[Any]:
        return np.unique(self.times)

    def timeline(self, lags: Lags) -> Timeline:
        """Its own rows, as if they were all asked for."""
        units = _unit_numbers(self.frame, lags)
        order = np.argsort(units, kind="stable")
        units, times = units[order], self.times[order]
        steps = _counted(units) if lags.counts_rows else np.searchsorted(self.periods, times)
        dates = None if self.dates is None else self.dates[order]
        frame, none = self.frame.take(order).reset_index(drop=True), np.zeros(len(order), bool)
        return Timeline(frame, units, steps, times, dates, none, np.argsort(order))


@dataclass(frozen=True, eq=False)
class Timeline:
    """Later rows among those of the history that they need, by unit and then by time."""

    frame: pd.DataFrame
    units: Numbers
    #: Lag k of a row is the row of its unit whose step is k less.
    steps: Numbers
    times: NDArray[Any]
    dates: Moments | None
    #: Whether a row comes after the last target of its unit in the history.
    is_later: Flags
    #: Where each of the rows that were given stands.
    given: Numbers
    #: For each row, the step of its unit's last row in the history; for a new unit, of any unit's.
    #: None where lags count a unit's own rows.
    ends: Numbers | None = None
    notes: tuple[str, ...] = ()

    @property
    def timing(self) -> Timing:
        rows = np.arange(len(self.steps))
        return Timing(rows, units=self.units, steps=self.steps, dates=self.dates)

    def take(self, rows: Numbers) -> Self:
        """These rows. `given` is right only if they are in order, and hold all that were given."""
        return replace(
            self,
            frame=self.frame.take(rows).reset_index(drop=True),
            units=self.units[rows],
            steps=self.steps[rows],
            times=self.times[rows],
            dates=None if self.dates is None else self.dates[rows],
            is_later=self.is_later[rows],
            given=np.searchsorted(rows, self.given),
            ends=None if self.ends is None else self.ends[rows],
        )


def join(history: History, lags: Lags, table: Table, exact: Collection[str]) -> Timeline:
    """Set the rows of a later table, whose text is in categories, beside the history.

    Where both have a row, a value that the later table gives counts. A row with no time or no
    unit has no past. `exact` names the columns whose levels differ even by case or spaces.
    """
    old, new = _with_common_levels(history.frame, table.frame, exact)
    old_units, units = _unit_numbers(old, lags), _unit_numbers(new, lags)
    is_placed = table.frame[list(lags.keys)].notna().all(axis=1).to_numpy()
    unused = max(old_units.max(), units.max()) + 1
    units = np.where(is_placed, units, unused + np.arange(len(units)))
    has_target = new[lags.target].notna().to_numpy()
    if lags.time:
        times, dates = _times(history, lags, table, is_placed)
    else:
        # Nothing says where such rows stand, so a unit that brings targets brings its own past.
        units = np.where(np.isin(units, units[has_target]), units + unused + len(units), units)
        times, dates = history.times[-1] + 1 + _counted(units), None
    periods = np.union1d(history.periods, times)

    needed = np.flatnonzero(np.isin(old_units, units))
    old_keys = old_units[needed] * len(periods) + np.searchsorted(periods, history.times[needed])
    new_keys = units * len(periods) + np.searchsorted(periods, times)
    remedy = "Remove one." + _ONE_PERIOD.get(lags.spacing.grain, "")
    refuse_repeats(table, np.arange(len(units)), new_keys, lags.time, bool(lags.unit), remedy)
    keys = np.union1d(old_keys, new_keys)
    given, in_old, in_new = np.searchsorted(keys, new_keys), *np.full((2, len(keys)), -1)
    in_old[np.searchsorted(keys, old_keys)], in_new[given] = needed, np.arange(len(given))
    frame = pd.DataFrame({n: _overlaid(old[n].array, in_old, new[n].array, in_new) for n in old})
    if dates is not None and history.dates is not None:
        dates = np.where(in_new >= 0, dates[in_new], history.dates[in_old])
    units, places = np.divmod(keys, len(periods))

    is_settled = (in_old >= 0) & old[lags.target].notna().to_numpy()[in_old]
    if not lags.time:
        is_settled[given] = has_target
    is_later = ~pd.Series(is_settled[::-1]).groupby(units[::-1]).cummax().to_numpy()[::-1]
    timeline = Timeline(frame, units, _counted(units), periods[places], dates, is_later, given)
    if not lags.time and is_later[given].all():
        follows = "With no time column, the rows are taken to follow the training table's last."
        timeline = replace(timeline, notes=(follows,))
    elif not lags.counts_rows:
        steps, notes = _steps(history, lags, periods, table, times)
        end = int(steps[np.searchsorted(periods, history.times[-1])])
        own = pd.Series(steps[places]).where(in_old >= 0).groupby(units).transform("max")
        ends = own.fillna(end).to_numpy(np.int64)
        timeline = replace(timeline, steps=steps[places], ends=ends, notes=notes)
    if not is_placed.all():
        lack = (
            f"{count(int((~is_placed).sum()), 'row')}, from {table.place(int(is_placed.argmin()))}"
        )
        note = f"With no {' or '.join(map(repr, lags.keys))}, there is no past for {lack}."
        timeline = replace(timeline, notes=(*timeline.notes, note))
    # Of the history, only what the lags of the given rows and of the later ones reach is needed.
    wanted = np.where((in_new >= 0) | is_later, timeline.steps, np.inf)
    first = pd.Series(wanted).groupby(units).transform("min").to_numpy()
    return timeline.take(np.flatnonzero(timeline.steps >= first - lags.memory))


def _with_common_levels(
    old: pd.DataFrame, later: pd.DataFrame, exact: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    old, new = old.copy(deep=False), later[old.columns]
    for name, column in old.select_dtypes("category").items():
        levels = with_levels(new[name].array, column.cat.categories.tolist(), name in exact)
        new[name], old[name] = levels, column.cat.set_categories(levels.categories)
    return old, new


def _overlaid(under: Any, under_rows: Numbers, over: Any, over_rows: Numbers) -> pd.Series:
    below = pd.Series(under.take(under_rows, allow_fill=True))
    above = pd.Series(over.take(over_rows, allow_fill=True)).astype(below.dtype)
    return above.fillna(below)


def _unit_numbers(frame: pd.DataFrame, lags: Lags) -> Numbers:
    if lags.unit is None:
        return np.zeros(len(frame), np.int64)
    return np.asarray(frame[lags.unit].cat.codes, np.int64)


def _counted(units: Numbers) -> Numbers:
    """Number each unit's rows from 0."""
    return np.asarray(pd.Series(units).groupby(units).cumcount(), np.int64)


def _times(
    history: History, lags: Lags, table: Table, is_placed: Flags
) -> tuple[NDArray[Any], Moments | None]:
    """Each later row's time and date. One that has no place is put in the history's last period."""
    if not is_placed.any():
        named = " and ".join(map(repr, lags.keys))
        raise InputError(f"No row of {table.label} has {named}, which its lags need.")
    if lags.spacing.grain == "us" and lags.spacing.is_zoned != (lags.time[0] in table.ahead):
        raise InputError(
            f"{lags.time[0]!r} has a time zone in only one of the training table and "
            f"{table.label}, so their rows cannot be put in one order. Write both alike."
        )
    times, dates = lags.spacing.locate(table, lags.time)
    times = np.where(is_placed, times, history.times[-1])
    return times, None if dates is None else np.where(is_placed, dates, NO_DATE)


def _steps(
    history: History, lags: Lags, periods: NDArray[Any], table: Table, times: NDArray[Any]
) -> tuple[Numbers, tuple[str, ...]]:
    """Number `periods`, leaving room for those that are due outside the history and are absent."""
    spell, timetable = lags.spacing.spell, Timetable(history.periods, lags.spacing.grain)
    is_new = ~np.isin(periods, history.periods)
    pairs = np.flatnonzero(is_new[:-1] | is_new[1:])
    strides = np.ones(len(periods) - 1)
    strides[pairs] = timetable.steps(periods[pairs], periods[pairs + 1])
    if np.isnan(strides).any():
        pair = int(np.isnan(strides).argmax())
        is_before = periods[pair] < history.times[0] or not is_new[pair + 1]
        odd = periods[pair if is_before else pair + 1]
        raise InputError(
            f"{table.label}, {table.place(int((times == odd).argmax()))}: {spell(odd)} does not "
            f"keep to the spacing of the training table, whose last periods are "
            f"{', '.join(map(spell, history.periods[-3:]))}. Correct it, or leave the row out."
        )
    # Within the history, as in the race, the periods are the times that occur.
    strides[(periods[:-1] >= history.times[0]) & (periods[1:] <= history.times[-1])] = 1
    notes = []
    if (crossed := np.flatnonzero((strides > 1) & (strides <= timetable.usual_gap))).size:
        strides[crossed] = 1
        notes.append(
            f"Time has {count(len(crossed), 'gap')}, the first after {spell(periods[crossed[0]])}. "
            "The training table has such gaps too, so as in the race, lag 1 is the last period "
            "before one."
        )
    return np.cumsum([0, *strides]).astype(np.int64), tuple(notes)
