"""Fitting any estimator in one trial, under a budget or not."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Predictions
from racecourse.strategies.seeding import seed_globals, seeded
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import Trial


@dataclass(frozen=True, eq=False)
class Fitted:
    """A strategy's model in one trial."""

    strategy: Strategy
    trial: Trial
    #: None if the training rows left nothing to learn, and the constant guess answers.
    model: Any

    def predict(self) -> Predictions:
        """Predict the trial's rows."""
        trial = self.trial
        if self.model is None:
            return trial.null(trial.metric)
        features = _features(self.strategy, trial, trial.rows)
        return trial.dataset.task.predict(self.model, features, trial.y)


def fit_trial(strategy: Strategy, prototype: Any, trial: Trial) -> Fitted:
    """Fit a seeded copy of `strategy.prototype` to the training rows."""
    task = trial.dataset.task
    if task.is_trivial(trial.y):
        return Fitted(strategy, trial, None)
    model = seeded(prototype, trial.seed, trial.number)
    if strategy.pickled is not None:
        seed_globals(trial.seed, trial.number)
    extras = {}
    if trial.weights is not None and takes_weights(model):
        extras["sample_weight"] = trial.weights
    model.fit(_features(strategy, trial, trial.train), task.coded(trial.y), **extras)
    return Fitted(strategy, trial, model)


def takes_weights(model: Any) -> bool:
    return bool(has_fit_parameter(model, "sample_weight"))


def _features(strategy: Strategy, trial: Trial, rows: Indices) -> Any:
    """New arrays each time, so that a model that alters its input harms nothing."""
    dataset = trial.dataset
    if (inputs := strategy.inputs_for(dataset)) == "raw":
        return strategy.frame(dataset, dataset.X.take(rows))
    return trial.encoding(impute=inputs == "encoded").apply(dataset.arrays, rows)
