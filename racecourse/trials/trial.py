"""One trial of a dataset, and how one strategy fared in it."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.encoding import Encoding
from racecourse.data.splits import MAX_TRIALS, Indices, derive_seed, inner_folds
from racecourse.metrics.metric import Floats, Metric, Predictions

Status = Literal["ok", "timeout", "memory", "error"]


@dataclass(frozen=True, eq=False)
class Trial:
    """The rows of one trial, and what all strategies share in it."""

    dataset: Dataset
    train: Indices
    test: Indices
    #: The study's seed, and the trial's number in its split.
    seed: int
    number: int
    #: What a strategy that searches is to optimise.
    metric: Metric
    #: What one strategy leaves for another that can use it.
    shared: dict[Any, Any] = field(default_factory=dict, init=False)
    _encodings: dict[bool, Encoding] = field(default_factory=dict, init=False)
    _null_scores: dict[Metric, list[float]] = field(default_factory=dict, init=False)

    @property
    def rows(self) -> Indices:
        """The rows that a fit predicts: those for training, then those for testing."""
        return np.concatenate([self.train, self.test])

    @cached_property
    def cohorts(self) -> dict[str, tuple[Indices, slice]]:
        """Each cohort's rows, and their place in `rows`. The last is the one that is held out."""
        size = len(self.train)
        if not len(self.test):
            return {"full": (self.train, slice(size))}
        return {"train": (self.train, slice(size)), "test": (self.test, slice(size, None))}

    @property
    def y(self) -> Floats:
        """The training rows' target."""
        return self.dataset.y[self.train]

    @property
    def classes_seen(self) -> Floats:
        """All that `Task.predict` needs of `y`: each class as often as it occurs, in no row."""
        return np.sort(self.y) if self.dataset.task.classes else np.empty(0)

    @property
    def weights(self) -> Floats | None:
        """The training rows' weights with a mean of 1, so that their unit changes no penalty."""
        weights = self.dataset.weights_of(self.train)
        return None if weights is None else weights / weights.mean()

    def inner_folds(self, folds: int, last: int = MAX_TRIALS) -> list[tuple[Indices, Indices]]:
        """Folds to choose a model on, as positions among the training rows."""
        return inner_folds(self.featureless, folds, derive_seed(self.seed, self.number), last)

    @cached_property
    def featureless(self) -> Dataset:
        """The training rows without their features, which is all that folds are made from."""
        return replace(self.dataset, X=self.dataset.X.iloc[:, :0]).take(self.train)

    @cached_property
    def training(self) -> Dataset:
        return self.dataset.take(self.train)

    def encoding(self, impute: bool) -> Encoding:
        if impute not in self._encodings:
            self._encodings[impute] = Encoding.learn(self.dataset.arrays, self.train, impute=impute)
        return self._encodings[impute]

    def null(self, metric: Metric) -> Predictions:
        """The constant guess's predictions of `rows`."""
        size = len(self.train) + len(self.test)
        return self.dataset.task.null(metric, self.y, self.weights, size)

    def scores(self, metric: Metric, predictions: Predictions) -> list[float]:
        """The metric in each cohort, of predictions of `rows`."""
        dataset = self.dataset
        return [
            metric.value(dataset.y[rows], predictions.take(place), dataset.weights_of(rows))
            for rows, place in self.cohorts.values()
        ]

    def null_scores(self, metric: Metric) -> list[float]:
        if metric not in self._null_scores:
            self._null_scores[metric] = self.scores(metric, self.null(metric))
        return self._null_scores[metric]

    def blinded(self) -> Trial:
        """The same trial, for another process: it holds no test target and no unused row."""
        dataset, size = self.dataset.take(self.rows), len(self.train)
        dataset.y[size:] = np.nan
        places = np.arange(len(dataset.y))
        return replace(self, dataset=dataset, train=places[:size], test=places[size:])


class HeldOut(NamedTuple):
    """A fit's predictions of its trial's test rows, or of all rows under `full`."""

    trial: int
    row_ids: Indices
    predictions: Predictions


@dataclass(frozen=True, eq=False)
class Attempt:
    """One strategy's fit in one trial. It has predictions of `trial.rows` exactly if it is `ok`."""

    trial: Trial
    predictions: Predictions | None
    seconds: float
    status: Status = "ok"
    #: Why it failed, or else the first thing that it warned of.
    message: str | None = None

    @property
    def held_out(self) -> HeldOut | None:
        if self.predictions is None:
            return None
        *_, (rows, place) = self.trial.cohorts.values()
        # A view would keep the training rows' predictions in memory too.
        predictions = deepcopy(self.predictions.take(place))
        return HeldOut(self.trial.number, self.trial.dataset.row_ids[rows], predictions)
