"""Folds for the estimators in a model that have a `cv`, which respect units and time."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.preprocessing import TargetEncoder

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Indices, derive_seed, inner_folds
from racecourse.strategies.own.nesting import needs_groups, validators
from racecourse.trials.trial import Trial

#: scikit-learn's number, for a `cv` that is unset.
DEFAULT_FOLDS = 5
Folds = list[tuple[Indices, Indices]]


def set_folds(model: Any, trial: Trial) -> None:
    """Give each estimator that validates a splitter that knows the rows' units and periods."""
    dataset = trial.dataset
    if (dataset.units is None and not dataset.is_timed) or not (found := validators(model)):
        return
    # Splitters are copied to a search's processes, and have no use for the features.
    training = trial.featureless
    rows = _Rows(training, derive_seed(trial.seed, trial.number))
    for part in found:
        # RidgeCV keeps its results only for its own way of leaving one row out.
        is_fixed = isinstance(part.cv, str | float) or getattr(part, "store_cv_results", False)
        if not is_fixed:
            nests = len(validators(part)) > 1
            part.cv = TrialFolds(part.cv, rows, is_classifier(part), _predicts_all(part), nests)


def _predicts_all(part: Any) -> bool:
    """Whether it needs each row to be held out exactly once."""
    stacks = isinstance(part, StackingClassifier | StackingRegressor | TargetEncoder)
    is_frozen = isinstance(getattr(part, "estimator", None), FrozenEstimator)
    return stacks or is_frozen or getattr(part, "ensemble", None) is False


@dataclass(frozen=True, eq=False)
class _Rows:
    """Tells a splitter which of the training rows it has been given.

    An estimator in a stack or a search gets a fold's rows, and scikit-learn does not say which.
    Its features may have been transformed, but its targets keep their ranks. So each fold is noted
    under those, in an order of its rows in which they differ from every other fold's.
    """

    training: Dataset
    seed: int
    folds: dict[bytes, Indices] = field(default_factory=dict)

    def find(self, size: int, y: Any) -> Indices | None:
        if size == len(self.training.y):
            return np.arange(size)
        return None if y is None else self.folds.get(_ranks(y))

    def note(self, rows: Indices, y: Any, train: Indices) -> Indices:
        for shift in range(len(train)):
            order = np.roll(train, shift)
            noted = self.folds.setdefault(_ranks(np.asarray(y)[order]), rows[order])
            if np.array_equal(noted, rows[order]):
                return order
        return train


def _ranks(y: Any) -> bytes:
    return hashlib.sha256(np.unique(np.ravel(y), return_inverse=True)[1].tobytes()).digest()


@dataclass(frozen=True, eq=False)
class TrialFolds:
    """A scikit-learn splitter that stands in for the `cv` that the user gave."""

    cv: Any
    rows: _Rows = field(repr=False)
    classifies: bool = field(repr=False)
    predicts_all: bool = field(repr=False)
    #: Whether another splitter will divide its folds in turn.
    nests: bool = field(repr=False)

    def __deepcopy__(self, memo: Any) -> Self:
        """Every clone of the model shares the noted folds."""
        return self

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return sum(1 for _ in self.split(self.rows.training.y if X is None else X, y))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        rows = self.rows.find(np.shape(X)[0], y)
        is_open = self.cv is None or isinstance(self.cv, Integral)
        folds = self._chosen(rows) if is_open and rows is not None else []
        for train, test in folds or self._as_given(X, y, rows):
            is_noted = self.nests and rows is not None and y is not None
            yield self.rows.note(rows, y, train) if is_noted else train, test  # type: ignore[arg-type]

    def _chosen(self, rows: Indices) -> Folds:
        order, count = np.argsort(rows), self.cv or DEFAULT_FOLDS
        dataset = self.rows.training.take(rows[order])
        if self.predicts_all and dataset.is_timed:
            folds = _stretches(dataset, count)
        else:
            folds = inner_folds(dataset, count, self.rows.seed)
        if not self.predicts_all:
            # One fold that no candidate can be fitted to would leave them all without a score.
            folds = [fold for fold in folds if not dataset.task.is_trivial(dataset.y[fold[0]])]
        return [(order[train], order[test]) for train, test in folds]

    def _as_given(self, X: Any, y: Any, rows: Indices | None) -> Any:
        cv, units = check_cv(self.cv, y, classifier=self.classifies), self.rows.training.units
        if needs_groups(cv) and rows is None:
            raise ValueError(
                f"{cv} cannot be given the units, since the model around it draws its own rows."
            )
        may_use_units = needs_groups(cv) or not type(cv).__module__.startswith("sklearn.")
        known = may_use_units and units is not None and rows is not None
        return cv.split(X, y, units[rows] if known else None)  # type: ignore[index]


def _stretches(dataset: Dataset, count: int) -> Folds:
    """Hold out each stretch of whole periods in turn, since the first has no past to train on."""
    periods = np.arange(len(dataset.y)) if dataset.periods is None else dataset.periods
    distinct = np.unique(periods)
    held = [np.isin(periods, each) for each in np.array_split(distinct, min(count, len(distinct)))]
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held if not test.all()]
