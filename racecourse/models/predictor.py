"""A fitted strategy apart from its trial: it predicts any rows of features, and holds none."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd
from threadpoolctl import threadpool_limits

from racecourse.budget.limits import Limits, this_machine
from racecourse.data.encoding import Encoding, with_dtypes
from racecourse.errors import InputError, RunStopped
from racecourse.metrics.metric import Floats, Predictions
from racecourse.metrics.task import Task
from racecourse.models.tools import KeptTool
from racecourse.secrecy.text import hide
from racecourse.strategies.automl.adapters.exchange import explain
from racecourse.strategies.seeding import globals_restored
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import Trial

#: Many rows are shared among the cores in parts of this size.
_ROWS_AT_ONCE = 10_000


class Predictor(Protocol):
    def predict(self, X: pd.DataFrame) -> Predictions:
        """Predict rows that have the columns and the levels of the dataset's `X`."""


def fit_predictor(strategy: Strategy, trial: Trial, limits: Limits | None = None) -> Predictor:
    """Fit to the training rows, just as a race does. `limits` are those of an AutoML tool."""
    from racecourse.trials.fitting import fit_trial

    dataset = trial.dataset
    if dataset.task.is_trivial(trial.y):
        return _Constant(trial.null(trial.metric).take(slice(1)))
    if strategy.tool and limits:
        return KeptTool.fit(strategy, trial, limits)
    # As on a worker. A built-in strategy's matrices are too small to gain from threads.
    with (
        threadpool_limits(1 if strategy.builtin else None),
        globals_restored(),
        blamed(strategy, "be fitted"),
    ):
        fitted = fit_trial(strategy, strategy.prototype(dataset), trial)
    encoding = None
    if fitted.inputs != "raw":
        encoding = Encoding.learn(dataset.X, trial.train, impute=fitted.inputs == "encoded")
    dtypes = dataset.dtypes if "dtype" in strategy.picks_by else None
    return _Estimator(
        fitted.model, encoding, dtypes, dataset.task, trial.classes_seen, bool(strategy.builtin)
    )


@contextmanager
def blamed(strategy: Strategy, task: str) -> Iterator[None]:
    """Say that what goes wrong is the strategy's doing, as when it cannot take a new level."""
    try:
        yield
    except InputError, RunStopped, Warning:
        raise
    except Exception as error:
        why = hide(explain(error), strategy.secrets)
        raise InputError(f"{strategy.name} could not {task}: {why}") from error


@dataclass(frozen=True, eq=False)
class _Estimator:
    estimator: Any
    #: None if the estimator takes the frame.
    encoding: Encoding | None
    #: The source table's types, if the estimator picks columns by them.
    dtypes: Mapping[str, str] | None
    task: Task
    seen: Floats
    #: Whether each row's prediction is known to depend on that row alone, and threads to be safe.
    is_built_in: bool

    def predict(self, X: pd.DataFrame) -> Predictions:
        if not self.is_built_in or len(X) <= _ROWS_AT_ONCE:
            return self._predict(X)
        parts = (X.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(X), _ROWS_AT_ONCE))
        with threadpool_limits(1), ThreadPoolExecutor(this_machine()[0]) as pool:
            return Predictions.joined(list(pool.map(self._predict, parts)))

    def _predict(self, X: pd.DataFrame) -> Predictions:
        if self.encoding is not None:
            return self.task.predict(self.estimator, self.encoding.apply(X), self.seen)
        typed = X if self.dtypes is None else with_dtypes(X, self.dtypes)
        return self.task.predict(self.estimator, typed.reset_index(drop=True), self.seen)


@dataclass(frozen=True, eq=False)
class _Constant:
    one_row: Predictions

    def predict(self, X: pd.DataFrame) -> Predictions:
        return Predictions(*(p.repeat(len(X), axis=0) for p in self.one_row if p is not None))
