"""The study's metric as the scorer of a scikit-learn search."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor

from racecourse.errors import InputError
from racecourse.metrics.metric import Floats, Metric, Predictions
from racecourse.metrics.task import Classification, Task
from racecourse.strategies.own.nesting import lineage, searches
from racecourse.trials.own.calibration import Calibration, decisions, widened
from racecourse.trials.trial import Trial


def set_scorers(model: Any, trial: Trial) -> None:
    """Have each search that has no `scoring` optimise the trial's metric."""
    for part in lineage(model):
        if type(part) is TransformedTargetRegressor and searches(part):
            part.__class__ = TransformedTargetSearch
    for search in searches(model):
        # A stack of classifiers may hold a regressor, which no metric of classes can judge.
        if search.scoring is None and not (trial.dataset.task.classes and is_regressor(search)):
            search.scoring = Scorer(trial.metric, trial.dataset.task, trial.y)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Judges a candidate on a fold. More is better."""

    metric: Metric = field(repr=False)
    task: Task = field(repr=False)
    #: The trial's training target, of which a search sees `task.coded`.
    y: Floats = field(repr=False)
    #: The fitted transformers that the target has been through, the latest first.
    transformers: tuple[Any, ...] = field(default=(), repr=False)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __call__(self, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if isinstance(self.task, Classification):
            actual = self.task.seen(self.y)[y].astype(np.float64)
            predictions = self._classes(self.task, model, X, y, sample_weight)
        else:
            actual = self._in_units(y)
            predictions = self.task.checked(self._in_units(model.predict(X)), len(y), self.y)
        if not self._can_judge(actual, sample_weight):
            return 0.0
        return -self.metric.sign * self.metric.value(actual, predictions, sample_weight)

    def _can_judge(self, actual: Floats, weights: Any) -> bool:
        """A fold on which the metric is undefined, as AUC is on one class, favours no candidate."""
        with suppress(InputError):
            return not np.isnan(self.metric.value(actual, self.task.perfect(actual), weights))
        return False

    def _in_units(self, values: Any) -> Floats:
        for transformer in self.transformers:
            values = transformer.inverse_transform(np.reshape(values, (-1, 1)))
        return np.asarray(values, np.float64).ravel()

    def _classes(
        self, task: Classification, model: Any, X: Any, y: Any, weights: Any
    ) -> Predictions:
        seen = task.seen(self.y)
        if self.metric.needs == "values":
            return Predictions(seen[np.ravel(model.predict(X)).astype(np.int64)].astype(np.float64))
        order = np.asarray(getattr(model, "classes_", range(len(seen))), np.int64)
        if hasattr(model, "predict_proba"):
            fitted_to = self.y[np.isin(self.y, seen[order])]
            return task.checked(model.predict_proba(X), len(y), fitted_to, order)
        # Scaled on the fold itself, which flatters every candidate alike and costs no fit.
        values = widened(decisions(model, X, np.sort(order)), np.sort(order), len(seen))
        shares = Calibration.learn(values, y, weights).probabilities(values)
        return task.checked(shares, len(y), self.y)


class TransformedTargetSearch(TransformedTargetRegressor):  # type: ignore[misc]
    """Has the searches in it judge their candidates in the target's own units."""

    regressor: Any

    def fit(self, X: Any, y: Any, **params: Any) -> Any:
        transform = self.get_params(deep=False) | {"regressor": DummyRegressor()}
        transformer = TransformedTargetRegressor(**transform).fit(X, y).transformer_
        given, self.regressor = self.regressor, deepcopy(self.regressor)
        for search in {id(search): search for search in searches(self.regressor)}.values():
            if isinstance(scorer := search.scoring, Scorer):
                search.scoring = replace(scorer, transformers=(transformer, *scorer.transformers))
        try:
            return super().fit(X, y, **params)
        finally:
            self.regressor = given
