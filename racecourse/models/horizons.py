"""How much wider a series' intervals are for rows that lie further ahead than the race scored.

The strategy is fitted once more, to the earlier periods, and forecasts the later ones from many
starting points. Its mean error at each distance, over that at one step, is the widening.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from racecourse.data.history import Timeline
from racecourse.data.periods import earlier_rows
from racecourse.data.preparer import Preparer
from racecourse.data.timing import Numbers
from racecourse.metrics.metric import Floats
from racecourse.models.predictor import fit_predictor
from racecourse.models.series import Reach, Recursion
from racecourse.strategies.registry import resolve
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import Trial

#: The share of the periods that is forecast. Less would do for a fit, and more for a long horizon.
_HELD_OUT = 1 / 3
#: Errors are measured up to so many periods ahead, or two seasons, from so many starting points.
_HORIZON, _STARTS = 48, 300
#: A distance's mean error counts if it is of this many forecasts.
_LEAST_FORECASTS = 5
#: If this share of the race's rows lacked a lag, its intervals know what that costs.
_OFTEN_BLIND = 0.05


@dataclass(frozen=True, eq=False)
class Widening:
    #: For 1, 2, 3, … steps ahead. It never falls.
    factors: Floats
    #: For a row that lacks a lag of the target: as wide as a guess with no feature would be.
    when_blind: float
    #: 0 if no target was negative, since no interval is then stretched below that.
    floor: float

    @classmethod
    def learn(cls, strategy: Strategy, trial: Trial, preparer: Preparer, error: float) -> Self:
        """`trial` trains on all rows, and `error` is the race's mean absolute error."""
        dataset = trial.dataset
        spread = float(np.abs(dataset.y - np.median(dataset.y)).mean())
        is_blind = dataset.X[list(dataset.target_lags.values())].isna().to_numpy().any(axis=1)
        return cls(
            factors=_growth(*_errors_ahead(strategy, trial, preparer)),
            when_blind=spread / error if error and is_blind.mean() < _OFTEN_BLIND else 1.0,
            floor=0.0 if dataset.y.min() >= 0 else -np.inf,
        )

    def widened(
        self, bounds: tuple[Floats, Floats], predicted: Floats, reach: Reach
    ) -> tuple[Floats, Floats]:
        """Stretch one-step intervals. Past the measured distances, they grow as a random walk's."""
        measured = np.minimum(reach.ahead, len(self.factors))
        factors = self.factors[measured - 1] * np.sqrt(reach.ahead / measured)
        factors = np.where(reach.is_blind, np.maximum(factors, self.when_blind), factors)
        low, high = (bound + (factors - 1) * (bound - predicted) for bound in bounds)
        return np.maximum(low, np.minimum(bounds[0], self.floor)), high


def _errors_ahead(strategy: Strategy, trial: Trial, preparer: Preparer) -> tuple[Numbers, Floats]:
    """How far ahead each held-out forecast is, and its error. A very short series has none."""
    dataset, lags = trial.dataset, preparer.series[0]
    periods = np.arange(len(dataset.y)) if dataset.periods is None else dataset.periods
    held, none = int(_HELD_OUT * (periods[-1] + 1)), (np.zeros(0, np.int64), np.zeros(0))
    if (horizon := min(held // 2, max(_HORIZON, 2 * (lags.season or 0)))) < 2:
        return none
    timeline, actual = _past_forecasts(preparer, held, horizon)
    if not (rows := np.flatnonzero(timeline.is_later & ~np.isnan(actual))).size:
        return none
    early = replace(trial, train=np.flatnonzero(periods <= periods[-1] - held))
    # A second search would double a tool's budget, so a quick learner stands in for it.
    predictor = fit_predictor(resolve("ridge") if strategy.tool else strategy, early)
    recursion = Recursion(preparer, timeline, (), predictor.predict)
    return recursion.ahead[rows], np.abs(actual[rows] - recursion.predict(rows)[1].values)


def _past_forecasts(preparer: Preparer, held: int, horizon: int) -> tuple[Timeline, Floats]:
    """Stretches of the history, each as a unit whose future is hidden, and their true targets.

    Each starts from a row in the last `held` periods that have a target.
    """
    lags, history = preparer.series
    past = history.timeline(lags)
    has_target = past.frame[lags.target].notna().to_numpy()
    starts = np.flatnonzero(has_target & (past.times >= np.unique(past.times[has_target])[-held]))
    starts = np.sort(np.random.default_rng(0).permutation(starts)[:_STARTS])
    past = past.take(kept := np.flatnonzero(np.isin(past.units, past.units[starts])))
    # A negative lag looks ahead, and the spare unit numbers keep it out of the next unit's rows.
    around = earlier_rows(range(lags.memory - 1, -horizon - 1, -1), past.steps, 2 * past.units)
    stretches = np.column_stack([rows[np.searchsorted(kept, starts)] for rows in around.values()])
    units, places = np.nonzero(stretches >= 0)
    timeline, is_later = past.take(stretches[units, places]), places >= lags.memory
    hidden = {name: timeline.frame[name].mask(is_later) for name in preparer.notation.optional}
    return (
        replace(timeline, frame=timeline.frame.assign(**hidden), units=units, is_later=is_later),
        timeline.frame[lags.target].to_numpy(),
    )


def _growth(ahead: Numbers, errors: Floats) -> Floats:
    counts, totals = np.bincount(ahead)[1:], np.bincount(ahead, errors)[1:]
    measured = np.logical_and.accumulate(counts >= _LEAST_FORECASTS)
    means = totals[measured] / counts[measured]
    return np.asarray(np.maximum.accumulate(means / means[0])) if means[:1].any() else np.ones(1)
