"""The kept model: a scikit-learn estimator that takes rows as a user's file or frame has them."""

import os
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from racecourse.budget.limits import Limits
from racecourse.data.dataset import Dataset
from racecourse.data.preparer import Preparer
from racecourse.errors import InputError
from racecourse.metrics.metric import Metric, Predictions
from racecourse.models import extent, files, labels
from racecourse.models.card import Card, versions_here
from racecourse.models.horizons import Widening
from racecourse.models.intervals import Intervals
from racecourse.models.predictor import blamed, fit_predictor
from racecourse.models.recalibration import Recalibration
from racecourse.models.series import Forecast, ForecastWarning, forecast
from racecourse.strategies.strategy import Strategy
from racecourse.tables.reading import Table
from racecourse.tables.rereading import reread_table
from racecourse.trials.trial import Trial

#: A model keeps this many rows of made-up features, to check itself on under other versions.
_CHECKED_ROWS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """All that fitting a race's strategy takes, but the rows."""

    strategy: Strategy
    metric: Metric
    limits: Limits | None
    seed: int
    preparer: Preparer
    #: The race's dataset, without a row.
    blank: Dataset
    card: Card

    def __repr__(self) -> str:
        return f"<{self.strategy.name} of run {self.card.run}>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Model(BaseEstimator):  # type: ignore[misc]
    """A strategy of a race, with the preparation of its features. `Result.model` makes one.

    Its methods take a pandas or polars frame, a path, a list of dicts, or one row as a dict or a
    series. Columns are found by name, and others are ignored. Keywords such as `sheet=` and
    `decimal=` are for a file that is written otherwise than the race's.

    Parameters
    ----------
    recipe
        The strategy and the preparation.
    trial
        The trial whose seeds `fit` uses.

    Attributes
    ----------
    card_
        Its data, strategy, expected error and versions.
    feature_names_in_
        The columns that it needs.
    """

    card_: Card

    def __init__(self, recipe: Recipe, trial: int = 0) -> None:
        self.recipe = recipe
        self.trial = trial

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the strategy to other rows, just as it raced: with no interval or recalibration.

        `groups` names each row's unit. Rows with no target are left out.
        """
        recipe = self.recipe
        if recipe.blank.is_timed:
            raise InputError(
                f"The race took its rows in time order ({recipe.card.split}), which `fit` cannot. "
                "Race on the other rows; or, if time does not matter, with the split kfold:5."
            )
        features = recipe.preparer.features_of(self._read(X))
        self.labels_ = labels.as_given(recipe.card.classes, y)
        dataset = labels.labelled(recipe.blank, features, y, self.labels_, sample_weight, groups)
        rows = np.arange(len(dataset.y))
        trial = Trial(dataset, rows, rows[:0], recipe.seed, self.trial, recipe.metric)
        self.fit_trial(trial, "those given to `fit`, and not the race's")
        remarks = {
            "expected": f"Unknown for these rows. On the race's: {recipe.card.expected}",
            "recipe": f"`fit` on the same rows, of the model from {recipe.card.recipe}",
        }
        self.card_ = self.card_.model_copy(update=remarks | {"error": None, "guess_error": None})
        return self

    def fit_trial(self, trial: Trial, fitted_to: str) -> Self:
        """Fit to the training rows of a prepared dataset, which `fitted_to` describes."""
        recipe, X = self.recipe, trial.dataset.X.take(trial.train)
        self.predictor_ = fit_predictor(recipe.strategy, trial, recipe.limits)
        self.extent_ = extent.Extent.of(X)
        self.intervals_: Intervals | None = None
        self.widening_: Widening | None = None
        self.recalibration_: Recalibration | None = None
        self.feature_names_in_ = np.array(recipe.card.columns, object)
        self.n_features_in_ = len(recipe.card.columns)
        made_up = _shuffled_apart(X)
        self.check_ = made_up, self.predictor_.predict(made_up)
        fitted = {"rows": len(X), "fitted_to": fitted_to, "fitted": datetime.now(UTC)}
        versions = versions_here(recipe.card.versions)
        self.card_ = recipe.card.model_copy(update=fitted | {"versions": versions})
        return self

    def calibrate(self, held_out: Dataset, predictions: Predictions) -> Self:
        """Learn how far to trust it, from the strategy's predictions of rows that it never saw."""
        if predictions.probabilities is None:
            self.intervals_ = Intervals.learn(held_out, predictions.values)
        else:
            self.recalibration_ = Recalibration.learn(held_out, predictions.probabilities)
        learned = {"held_out_rows": len(held_out.y), "is_recalibrated": bool(self.recalibration_)}
        self.card_ = self.card_.model_copy(update=learned)
        return self

    def predict_frame(self, X: Any, interval: float | None = None, **options: Any) -> pd.DataFrame:
        """The columns that `racecourse predict` adds, with the index of `X` if it has one."""
        self._check_interval(interval)
        features, predictions, reach = self._predictions(X, options)
        columns = self.recipe.blank.task.columns(predictions.values, predictions)
        del columns["actual"]
        if self.intervals_ and interval:
            bounds = self.intervals_.around(features, predictions.values, interval)
            if self.widening_ and reach:
                bounds = self.widening_.widened(bounds, predictions.values, reach)
            columns["low"], columns["high"] = bounds
        return pd.DataFrame(columns, _index_of(X))

    def outside(self, X: Any, **options: Any) -> pd.DataFrame:
        """For each row and feature, whether the training rows had nothing like its value."""
        check_is_fitted(self)
        table, preparer = self._read(X, **options), self.recipe.preparer
        features = self._forecast(table)[0] if preparer.lags else preparer.features_of(table)
        flags = {name: np.zeros(len(features), bool) for name in features}
        for departure in self.extent_.departures(features):
            flags[departure.feature] |= departure.rows
        return pd.DataFrame(flags, _index_of(X))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a file for `racecourse.load` or `joblib.load`."""
        check_is_fitted(self)
        return files.save(self, Path(path), is_private=bool(self.recipe.strategy.secrets))

    def __reduce_ex__(self, protocol: Any) -> Any:
        card = getattr(self, "card_", self.recipe.card)
        return files.reduced(self, card, self.recipe.strategy.pickled)

    def _read(self, X: Any, **options: Any) -> Table:
        if isinstance(X, Table):
            return X
        if isinstance(X, pd.Series | dict):
            is_one_row = not any(map(pd.api.types.is_list_like, dict(X).values()))
            X = pd.DataFrame([dict(X)] if is_one_row else X)
        if isinstance(X, np.ndarray):
            raise InputError(
                "The model finds columns by name, and an array has none. Give it a frame; in a "
                'pipeline, with set_output(transform="pandas").'
            )
        rows = pd.DataFrame(X) if isinstance(X, list) else X
        return reread_table(rows, self.recipe.preparer.notation, **options)

    def _predictions(self, X: Any, options: dict[str, Any]) -> Forecast:
        check_is_fitted(self)
        made = self._forecast(table := self._read(X, **options))
        for note in table.notes:
            warnings.warn(note, stacklevel=3)
        for note in made.reach.notes if made.reach else ():
            warnings.warn(note, ForecastWarning, stacklevel=3)
        if departures := list(self.extent_.departures(made.features)):
            warnings.warn(extent.in_words(departures), extent.OutsideTrainingWarning, stacklevel=3)
        return made

    def _forecast(self, table: Table) -> Forecast:
        if (preparer := self.recipe.preparer).lags:
            return forecast(preparer, table, self.recipe.card.classes, self._from_features)
        features = preparer.features_of(table)
        return Forecast(features, self._from_features(features))

    def _from_features(self, features: pd.DataFrame) -> Predictions:
        with blamed(self.recipe.strategy, "predict these rows"):
            predictions = self.predictor_.predict(features)
        if self.recalibration_ and predictions.probabilities is not None:
            corrected = self.recalibration_(predictions.probabilities)
            predictions = predictions._replace(probabilities=corrected)
        return predictions

    def _check_interval(self, level: float | None) -> None:
        check_is_fitted(self)
        if level is None:
            return
        if self.card_.classes:
            raise InputError("Intervals are for numbers. Each class comes with its probability.")
        if not 0 < level < 1:
            raise InputError(f"An interval's level lies between 0 and 1, as 0.9, unlike {level:g}.")
        if self.intervals_ is None:
            raise InputError(
                "Intervals come from a race's held-out rows, and this model has none. Race on its "
                "rows with a split that holds some out, and keep that race's model."
            )


class RegressionModel(RegressorMixin, Model):  # type: ignore[misc]
    """A kept model of a number."""

    def predict(self, X: Any, **options: Any) -> NDArray[np.float64]:
        return self._predictions(X, options)[1].values

    def predict_interval(self, X: Any, level: float = 0.9, **options: Any) -> pd.DataFrame:
        """`low` and `high`, between which this share of new rows like the race's should lie."""
        return self.predict_frame(X, level, **options)[["low", "high"]]


class ClassificationModel(ClassifierMixin, Model):  # type: ignore[misc]
    """A kept model of classes."""

    @property
    def classes_(self) -> NDArray[Any]:
        """Sorted, as scikit-learn expects."""
        return np.sort(self._labels)

    def predict(self, X: Any, **options: Any) -> NDArray[Any]:
        """The class that the strategy gives, which recalibration does not change."""
        return np.asarray(self._labels[self._predictions(X, options)[1].values.astype(np.int64)])

    def predict_proba(self, X: Any, **options: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        probabilities = np.asarray(self._predictions(X, options)[1].probabilities)
        return probabilities[:, self._labels.argsort()]

    @property
    def _labels(self) -> NDArray[Any]:
        return getattr(self, "labels_", labels.as_values(self.recipe.card.classes))


def _index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


def _shuffled_apart(X: pd.DataFrame) -> pd.DataFrame:
    """Rows that take each feature's value from another training row."""
    rng = np.random.default_rng(0)
    columns = {n: c.array.take(rng.integers(len(X), size=_CHECKED_ROWS)) for n, c in X.items()}
    return pd.DataFrame(columns, pd.RangeIndex(_CHECKED_ROWS))
