"""Continuing a series or a panel: a period whose lags are not known yet takes the forecasts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from racecourse.data.dataset import Dataset
from racecourse.data.history import Flags, Timeline
from racecourse.data.lags import Lags
from racecourse.data.periods import earlier_rows, lag_name
from racecourse.data.preparer import Preparer
from racecourse.data.timing import Numbers
from racecourse.metrics.metric import Floats, Predictions

Predict = Callable[[pd.DataFrame], Predictions]
#: Classes are drawn along so many paths, which leaves a probability off by about 0.02.
_PATHS = 400


class Recursion:
    """Forecasts each row that comes after the history and has no target, the earliest first.

    A number's forecast is the next rows' lag. A class is drawn by its probability instead, along
    many paths, since taking the likeliest class as a fact would make later rows far too sure.
    """

    def __init__(
        self, preparer: Preparer, timeline: Timeline, classes: tuple[str, ...], predict: Predict
    ) -> None:
        assert preparer.lags is not None
        self._preparer, self._lags, self._predict = preparer, preparer.lags, predict
        self._target = timeline.frame[self._lags.target]
        #: For each lag, each row's source.
        self.earlier = earlier_rows(self._lags.back, timeline.steps, timeline.units)
        self.is_forecast = timeline.is_later & self._target.isna().to_numpy()
        frame, self.stood_in = _with_stand_ins(preparer, timeline, self.is_forecast)
        self._raw = preparer.derive(frame, timeline.timing)
        self._slots = np.cumsum(self.is_forecast) - 1
        self._paths = _PATHS if classes else 1
        self._forecasts = np.zeros((self._paths, self.is_forecast.sum()))
        self._codes = self._target.cat.categories.get_indexer(classes) if classes else None
        is_unknown = np.any([self.is_forecast, *self.stood_in.values()], axis=0)
        lacks = self._target.isna().to_numpy() & ~self.is_forecast
        #: How many forecasts in a row each row's prediction rests on, its own included.
        self.ahead = np.ones(len(frame), np.int64)
        #: Whether a lag of the target is missing, there or in one of those forecasts.
        self.is_blind = np.any([(e < 0) | lacks[e] for e in self.earlier.values()], axis=0)
        for number, rows in enumerate(_waves(np.flatnonzero(is_unknown), timeline.units)):
            self._inherit(rows, is_unknown)
            if (rows := rows[self.is_forecast[rows]]).size:
                self._forecast(rows, np.random.default_rng(number))
        self._inherit(np.flatnonzero(~is_unknown), is_unknown)

    def _inherit(self, rows: Numbers, is_unknown: Flags) -> None:
        for earlier in self.earlier.values():
            heirs = rows[(earlier[rows] >= 0) & is_unknown[earlier[rows]]]
            self.ahead[heirs] = np.maximum(self.ahead[heirs], self.ahead[earlier[heirs]] + 1)
            self.is_blind[heirs] |= self.is_blind[earlier[heirs]]

    def _forecast(self, rows: Numbers, random: np.random.Generator) -> None:
        values, probabilities = self._predict(self.features(rows, self._paths))
        if probabilities is not None and self._codes is not None:
            # All units share the draws, so that none's forecast depends on which others are given.
            draws = ((random.permutation(self._paths) + 0.5) / self._paths).repeat(len(rows))
            values = self._codes[(probabilities.cumsum(axis=1)[:, :-1] < draws[:, None]).sum(axis=1)]
        self._forecasts[:, self._slots[rows]] = values.reshape(self._paths, -1)

    def features(self, rows: Numbers, paths: int = 1) -> pd.DataFrame:
        """Those of `rows` on the first path, then on the second, and so on."""
        X = self._raw.take(np.tile(rows, paths))
        for lag, earlier in self.earlier.items():
            sources, name = earlier[rows], lag_name(self._lags.target, lag)
            if (waiting := (sources >= 0) & self.is_forecast[sources]).any():
                column = X[name] if self._codes is None else X[name].cat.codes
                values = column.to_numpy(copy=True).reshape(paths, -1)
                values[:, waiting] = self._forecasts[:paths, self._slots[sources[waiting]]]
                X[name] = (
                    values.ravel()
                    if self._codes is None
                    else pd.Categorical.from_codes(values.ravel(), dtype=X[name].dtype)
                )
        return self._preparer.select(X)

    def predictions(self, rows: Numbers) -> Predictions:
        values, probabilities = self._predict(self.features(rows))
        if probabilities is not None and (far := np.flatnonzero(self.ahead[rows] > 1)).size:
            values, probabilities = values.copy(), probabilities.copy()
            each = np.asarray(self._predict(self.features(rows[far], self._paths)).probabilities)
            probabilities[far] = each.reshape(self._paths, len(far), -1).mean(axis=0)
            values[far] = probabilities[far].argmax(axis=1)
        return Predictions(values, probabilities)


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
    assert preparer.lags is not None and preparer.history is not None
    lags, frame, filled = preparer.lags, timeline.frame.copy(deep=False), {}
    for name in set(preparer.notation.optional) - {lags.target}:
        column = frame[name]
        is_empty = column.isna().to_numpy() & timeline.is_later
        if (rows := is_empty & (is_forecast | (is_empty == timeline.is_later).all())).any():
            seasonal = column
            if lags.season and _follows_season(preparer, name):
                seasonal = column.groupby([timeline.units, timeline.steps % lags.season]).ffill()
            frame[name] = column.mask(rows, seasonal.groupby(timeline.units).ffill())
            filled[name] = rows
    return frame, filled


def _follows_season(preparer: Preparer, name: str) -> bool:
    """Whether a column is more like itself a whole season before than half a season before."""
    lags, history = preparer.lags, preparer.history
    assert lags and lags.season and history
    column = history.frame[name]
    by_unit = column.groupby(history.frame[lags.unit] if lags.unit else np.zeros(len(column)))
    whole, half = (
        (column - by_unit.shift(lag)).abs() if column.dtype == float else column != by_unit.shift(lag)
        for lag in (lags.season, lags.season // 2)
    )
    return bool(whole.mean() < half.mean())


def backtest(preparer: Preparer, predict: Predict, start: int, horizon: int, most: int):
    lags = preparer.lags
    past = preparer.history.timeline(lags)
    steps, has = past.steps, past.frame[lags.target].notna().to_numpy()
    origins = np.flatnonzero(has & (steps >= start))
    origins = origins[:: -(-len(origins) // most)]
    around = earlier_rows(range(-horizon, lags.memory), steps + horizon, past.units * 2)
    grid = np.column_stack([around[k][origins] for k in sorted(around, reverse=True)])
    copies, places = np.nonzero(grid >= 0)
    line = past.take(grid[copies, places])
    later = places >= lags.memory
    actual = line.frame[lags.target].to_numpy()
    frame = line.frame.assign(**{n: line.frame[n].mask(later) for n in preparer.notation.optional})
    line = replace(line, frame=frame, units=copies, is_later=later)
    r = Recursion(preparer, line, (), predict)
    rows = np.flatnonzero(later & ~np.isnan(actual))
    return r.ahead[rows], actual[rows] - r.predictions(rows).values, copies[rows], r.predictions(rows).values
