"""Continuing a series or a panel: a period whose lags are not known yet takes the forecasts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from racecourse.data.history import Flags, Timeline
from racecourse.data.periods import earlier_rows, lag_name
from racecourse.data.preparer import Preparer
from racecourse.data.timing import Numbers
from racecourse.errors import InputError
from racecourse.metrics.metric import Floats, Predictions
from racecourse.support.plurals import count
from racecourse.tables.names import as_option
from racecourse.tables.reading import Table

Predict = Callable[[pd.DataFrame], Predictions]
#: Classes are drawn along so many paths, so that a probability's standard error is below 0.025.
_PATHS = 400
#: So many rows are predicted on all paths at a time, which bounds the memory.
_BLOCK = 500


class ForecastWarning(UserWarning):
    """Some rows are predicted from less than the race's rows were."""


class Reach(NamedTuple):
    """How far past what is known each row lies, as in `Recursion`, and what the user is told."""

    ahead: Numbers
    is_blind: Flags
    notes: tuple[str, ...]


class Forecast(NamedTuple):
    """Predicted rows, in the order in which they were given."""

    features: pd.DataFrame
    predictions: Predictions
    #: None unless the features hold lags.
    reach: Reach | None = None


def forecast(
    preparer: Preparer, table: Table, classes: tuple[str, ...], predict: Predict
) -> Forecast:
    """Predict the rows of a table that `reread_table` has read, as they follow the history."""
    timeline = preparer.timeline(table)
    _refuse_new_units(preparer, timeline, table)
    _refuse_gaps(preparer, timeline, table)
    recursion, rows = Recursion(preparer, timeline, classes, predict), timeline.given
    notes = (*timeline.notes, *_notes(recursion, rows, table))
    reach = Reach(recursion.ahead[rows], recursion.is_blind[rows], notes)
    return Forecast(*recursion.predict(rows), reach)


def _refuse_new_units(preparer: Preparer, timeline: Timeline, table: Table) -> None:
    lags, history = preparer.series
    if lags.unit is None:
        return
    names = timeline.frame[lags.unit].take(timeline.given)
    is_new = names.cat.codes.to_numpy() >= len(history.frame[lags.unit].cat.categories)
    with_past = timeline.units[timeline.frame[lags.target].notna().to_numpy()]
    if (rows := is_new & ~np.isin(timeline.units[timeline.given], with_past)).any():
        raise InputError(
            f"{table.label}, {table.place(int(rows.argmax()))}: {lags.unit!r} is "
            f"{names[rows].iloc[0]!r}, which the training table lacks, so there is no history to "
            f"continue. Add its last {count(lags.reach, 'period')} with {lags.target!r}, or leave "
            "it out."
        )


def _refuse_gaps(preparer: Preparer, timeline: Timeline, table: Table) -> None:
    """Raise if a forecast reaches back to a period after its unit's history that has no row."""
    if (ends := timeline.ends) is None:
        return
    (lags, history), steps = preparer.series, timeline.steps
    earlier = earlier_rows(lags.back, steps, timeline.units)
    lacks = np.any([(e < 0) & (steps - lag > ends) for lag, e in earlier.items()], axis=0)
    if not (lacks := lacks & timeline.frame[lags.target].isna().to_numpy()).any():
        return
    row = int(lacks.argmax())
    own = np.flatnonzero((timeline.units == timeline.units[row]) & (steps > ends))
    skipped = np.diff(steps[own[own <= row]], prepend=ends[row]) - 1
    gap, spell = np.flatnonzero(skipped)[-1], lags.spacing.spell
    unit = f" of {timeline.frame[lags.unit][row]!r}" if lags.unit else ""
    times = history.times
    if lags.unit and (is_own := history.frame[lags.unit] == timeline.frame[lags.unit][row]).any():
        times = times[is_own.to_numpy()]
    raise InputError(
        f"{table.label}, {table.place(int((timeline.given == row).argmax()))}: there is a gap of "
        f"{count(int(skipped[gap]), 'period')}{unit} before {spell(timeline.times[own[gap]])}, "
        f"which this row's lags need. The training table ends {'for it ' * bool(unit)}at "
        f"{spell(times[-1])}. Add the missing rows, with {lags.target!r} empty where it is not "
        "known."
    )


def _notes(recursion: Recursion, rows: Numbers, table: Table) -> Iterator[str]:
    if (far := recursion.ahead[rows] > 1).any():
        yield (
            f"The race scored forecasts of one step ahead. For {count(int(far.sum()), 'row')}, up "
            f"to {recursion.ahead[rows].max():,} steps ahead, lags are not known yet, so expect "
            "larger errors there. Intervals and probabilities allow for that."
        )
        if names := sorted(recursion.stood_in):
            yield (
                f"Earlier values stand in for {', '.join(map(repr, names))}. If you know them in "
                f"advance, give them, and race with --known {as_option(*names)}."
            )
    if (blind := recursion.is_blind[rows]).any():
        yield (
            f"For {count(int(blind.sum()), 'row')}, from {table.place(int(blind.argmax()))}, some "
            "earlier targets are in neither table, so those lags are missing."
        )


class Recursion:
    """Forecasts each row that comes after the history and has no target, the earliest first.

    A number's forecast is the next rows' lag. A class is drawn by its probability instead, along
    many paths, since taking the likeliest class as a fact would make later rows far too sure.
    """

    def __init__(
        self, preparer: Preparer, timeline: Timeline, classes: tuple[str, ...], predict: Predict
    ) -> None:
        self._preparer, self._lags, self._predict = preparer, preparer.series[0], predict
        self._target = timeline.frame[self._lags.target]
        self._earlier = earlier_rows(self._lags.back, timeline.steps, timeline.units)
        self._is_forecast = timeline.is_later & self._target.isna().to_numpy()
        frame, self.stood_in = _with_stand_ins(preparer, timeline, self._is_forecast)
        self._raw = preparer.derive(frame, timeline.timing)
        self._slots = np.cumsum(self._is_forecast) - 1
        self._forecasts = np.zeros((_PATHS if classes else 1, self._is_forecast.sum()))
        self._codes = (
            self._target.cat.categories.get_indexer(pd.Index(classes)) if classes else None
        )
        is_unknown = np.any([self._is_forecast, *self.stood_in.values()], axis=0)
        lacks = self._target.isna().to_numpy() & ~self._is_forecast
        #: How many forecasts in a row each row's prediction rests on, its own included.
        self.ahead = np.ones(len(frame), np.int64)
        #: Whether a lag of the target is missing, there or in one of those forecasts.
        self.is_blind = np.any([(e < 0) | lacks[e] for e in self._earlier.values()], axis=0)
        for number, rows in enumerate(_waves(np.flatnonzero(is_unknown), timeline.units)):
            self._inherit(rows, is_unknown)
            if (rows := rows[self._is_forecast[rows]]).size:
                self._forecast(rows, np.random.default_rng(number))
        self._inherit(np.flatnonzero(~is_unknown), is_unknown)

    def _inherit(self, rows: Numbers, is_unknown: Flags) -> None:
        for earlier in self._earlier.values():
            heirs = rows[(earlier[rows] >= 0) & is_unknown[earlier[rows]]]
            self.ahead[heirs] = np.maximum(self.ahead[heirs], self.ahead[earlier[heirs]] + 1)
            self.is_blind[heirs] |= self.is_blind[earlier[heirs]]

    def _forecast(self, rows: Numbers, random: np.random.Generator) -> None:
        if self._codes is None:
            self._forecasts[0, self._slots[rows]] = self._predict(self._features(rows)).values
            return
        # All units share the draws, so that none's forecast depends on which others are given.
        draws = (random.permutation(_PATHS) + 0.5) / _PATHS
        drawn = (self._on_paths(rows).cumsum(axis=2)[..., :-1] < draws[:, None, None]).sum(axis=2)
        self._forecasts[:, self._slots[rows]] = self._codes[drawn]

    def _on_paths(self, rows: Numbers) -> Floats:
        """Probabilities, of shape (paths, rows, classes)."""
        blocks = [
            np.reshape(np.asarray(predictions.probabilities), (_PATHS, len(block), -1))
            for block in np.split(rows, range(_BLOCK, len(rows), _BLOCK))
            for predictions in [self._predict(self._features(block, _PATHS))]
        ]
        return np.concatenate(blocks, axis=1)

    def _features(self, rows: Numbers, paths: int = 1) -> pd.DataFrame:
        """Those of `rows` on the first path, then on the second, and so on."""
        X = self._raw.take(np.tile(rows, paths))
        for lag, earlier in self._earlier.items():
            sources, name = earlier[rows], lag_name(self._lags.target, lag)
            if (waiting := (sources >= 0) & self._is_forecast[sources]).any():
                column = X[name] if self._codes is None else X[name].cat.codes
                values = column.to_numpy(copy=True).reshape(paths, -1)
                values[:, waiting] = self._forecasts[:paths, self._slots[sources[waiting]]]
                X[name] = (
                    values.ravel()
                    if self._codes is None
                    else pd.Categorical.from_codes(values.ravel(), X[name].cat.categories)
                )
        return self._preparer.select(X)

    def predict(self, rows: Numbers) -> tuple[pd.DataFrame, Predictions]:
        """Return the rows' features, on the first path if there are several, and predictions."""
        values, probabilities = self._predict(features := self._features(rows))
        if probabilities is not None and (far := np.flatnonzero(self.ahead[rows] > 1)).size:
            values, probabilities = values.copy(), probabilities.copy()
            probabilities[far] = self._on_paths(rows[far]).mean(axis=0)
            values[far] = probabilities[far].argmax(axis=1)
        return features, Predictions(values, probabilities)


def _waves(rows: Numbers, units: Numbers) -> Iterator[Numbers]:
    """Each unit's first among `rows`, then each unit's second, and so on."""
    turns = pd.Series(rows).groupby(units[rows]).cumcount().to_numpy()
    return (rows[wave] for _, wave in sorted(pd.Series(turns).groupby(turns).indices.items()))


def _with_stand_ins(
    preparer: Preparer, timeline: Timeline, is_forecast: Flags
) -> tuple[pd.DataFrame, dict[str, Flags]]:
    """Fill in the other lagged columns where they are not known yet, and say in which rows.

    That is in a row that is forecast, or in every later row if the column is given for none.
    Its last value stands in; or that of one season before, if the column follows the season.
    """
    lags, frame, filled = preparer.series[0], timeline.frame.copy(deep=False), {}
    for name in set(preparer.notation.optional) - {lags.target}:
        column = frame[name]
        is_empty = column.isna().to_numpy() & timeline.is_later
        if (rows := is_empty & (is_forecast | (is_empty == timeline.is_later).all())).any():
            seasonal = column
            if lags.season and _follows_season(preparer, name, lags.season):
                seasonal = column.groupby([timeline.units, timeline.steps % lags.season]).ffill()
            frame[name] = column.mask(rows, seasonal.groupby(timeline.units).ffill())
            filled[name] = rows
    return frame, filled


def _follows_season(preparer: Preparer, name: str, season: int) -> bool:
    """Whether a column is more like itself a whole season before than half a season before."""
    lags, history = preparer.series
    column = history.frame[name]
    by_unit = column.groupby(history.frame[lags.unit] if lags.unit else np.zeros(len(column)))
    whole, half = (
        (column - by_unit.shift(lag)).abs()
        if column.dtype == float
        else column != by_unit.shift(lag)
        for lag in (season, season // 2)
    )
    return bool(whole.mean() < half.mean())
