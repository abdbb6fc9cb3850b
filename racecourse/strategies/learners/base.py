"""The scikit-learn side of a learner: checking its input, and choosing the target's scale."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from racecourse.metrics.catalogue import METRICS, mean
from racecourse.metrics.metric import Floats, Predictions
from racecourse.strategies.base import Checked, Classifier, Regressor
from racecourse.strategies.learners.goals import GOALS
from racecourse.strategies.learners.problem import Folds, Problem, Solution, random_folds
from racecourse.strategies.learners.scales import Scale, candidates

#: Rows are predicted this many at a time, since a learner may make hundreds of columns of each.
_ROWS_AT_ONCE = 20_000
#: A rough fit takes about this many rows.
_ROUGH_ROWS = 10_000


class Learner(Checked):
    """A model that makes its choices on inner folds. It takes gaps, and a frame's categories.

    `fit` takes the `folds` as pairs of row positions, to fit and to hold out; by default they are
    drawn at random. It leaves its predictions of the held-out rows, fold after fold, in
    `out_of_fold_`. `metric` is what a learner of numbers minimises; one of classes minimises log
    loss. A subclass has `_solve`.
    """

    _allow_nan = True
    #: Whether the target's scale is better chosen by rough fits, as full ones are slow.
    _has_rough_fit: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "metric": [StrOptions(set(GOALS))],
        "random_state": ["random_state"],
    }

    def __init__(self, metric: str = "mae", random_state: int | None = None) -> None:
        self.metric = metric
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        folds: Folds | None = None,
    ) -> Self:
        self._fit(self._problem(X, y, sample_weight, folds))
        return self

    def _fit(self, problem: Problem) -> None:
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Solution:
        raise NotImplementedError

    def _problem(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, folds: Folds | None
    ) -> Problem:
        self._validate_params()
        numbers, target = self._training(_as_numbers(X), y)
        given = self._weights(sample_weight, numbers)
        weights = np.ones(len(target)) if given is None else given.clip(1e-12 * given.max())
        seed = int(check_random_state(self.random_state).randint(2**31))
        return Problem(
            X if isinstance(X, pd.DataFrame) else pd.DataFrame(numbers),
            target.astype(np.float64),
            weights / weights.mean(),
            folds or random_folds(len(target), seed),
            len(getattr(self, "classes_", ())),
            GOALS[self.metric].is_absolute,
            seed,
        )

    def _answer(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        numbers = validate_data(self, _as_numbers(X), reset=False, **self._checks())
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(numbers)
        starts = range(0, len(frame), _ROWS_AT_ONCE)
        return np.concatenate([self.predictor_(frame.iloc[s : s + _ROWS_AT_ONCE]) for s in starts])


class LearnerOfNumbers(Learner, Regressor):
    def _fit(self, problem: Problem) -> None:
        scales = self._scales(problem.y)
        is_rough = self._has_rough_fit and len(scales) > 1
        first = replace(problem.thinned(_ROUGH_ROWS), is_rough=True) if is_rough else problem
        fits = [self._on_scale(first, scale) for scale in scales]
        scale, solution = min(fits, key=lambda fit: self._error(first, *fit))
        if is_rough:
            scale, solution = self._on_scale(problem, replace(scale, factor=1.0))
        self.scale_, self.predictor_ = scale, solution.predict
        self.out_of_fold_ = scale.back(solution.out_of_fold[:, 0])

    def predict(self, X: ArrayLike) -> Floats:
        fitted = self._answer(X)[:, 0]
        return self.scale_.back(fitted)

    def _scales(self, y: Floats) -> list[Scale]:
        if objection := METRICS[self.metric].objection(y):
            raise ValueError(f"Cannot minimise {self.metric}: {objection}.")
        goal = GOALS[self.metric]
        return [Scale.of(y, 0.0, 1.0)] if goal.is_logarithmic else candidates(y, goal.is_absolute)

    def _on_scale(self, problem: Problem, scale: Scale) -> tuple[Scale, Solution]:
        goal, y, held = GOALS[self.metric], problem.y, problem.held
        weights = problem.weights / np.abs(y) if goal.is_relative else problem.weights
        scaled = replace(problem, y=scale.forward(y), weights=weights / weights.mean())
        solution = self._solve(scaled)
        if scale.power != 1 and not goal.is_absolute and not goal.is_logarithmic:
            predicted = mean(scale.back(solution.out_of_fold[:, 0]), weights[held])
            scale = replace(scale, factor=mean(y[held], weights[held]) / (predicted or np.inf) or 1)
        return scale, solution

    def _error(self, problem: Problem, scale: Scale, solution: Solution) -> float:
        predictions, held = Predictions(scale.back(solution.out_of_fold[:, 0])), problem.held
        return METRICS[self.metric].value(problem.y[held], predictions, problem.weights[held])


class LearnerOfClasses(Learner, Classifier):
    def _fit(self, problem: Problem) -> None:
        if problem.classes < 2:
            raise ValueError("The target has only one class.")
        solution = self._solve(problem)
        self.predictor_, self.out_of_fold_ = solution.predict, solution.out_of_fold

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._answer(X)


def _as_numbers(X: Any) -> Any:
    """A stand-in for scikit-learn's checks, which refuse a frame's text."""
    if not isinstance(X, pd.DataFrame) or X.select_dtypes(exclude=["number", "bool"]).empty:
        return X
    return pd.DataFrame(np.zeros(X.shape), columns=X.columns, copy=False)
