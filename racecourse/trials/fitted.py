"""A strategy's model in one trial, and the features that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from racecourse.data.splits import Indices
from racecourse.metrics.metric import Predictions
from racecourse.strategies.spec import Inputs
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import Trial


@dataclass(frozen=True, eq=False)
class Fitted:
    strategy: Strategy
    trial: Trial
    #: None if the training rows left nothing to learn, and the constant guess answers.
    model: Any
    #: The form in which the model got its features.
    inputs: Inputs

    def features(self, rows: Indices) -> Any:
        return features(self.strategy, self.trial, self.inputs, rows)

    def predict(self) -> Predictions:
        """Predict the trial's rows. The model is asked once."""
        return self._predictions

    @cached_property
    def _predictions(self) -> Predictions:
        trial = self.trial
        if self.model is None:
            return trial.null(trial.metric)
        return trial.dataset.task.predict(self.model, self.features(trial.rows), trial.y)


#: Fits a new copy of one model to a trial's training rows.
Fit = Callable[[Trial, Inputs], Fitted]


def features(strategy: Strategy, trial: Trial, inputs: Inputs, rows: Indices) -> Any:
    """New arrays each time, so that a model that alters its input harms nothing."""
    dataset = trial.dataset
    if inputs == "raw":
        return strategy.frame(dataset, dataset.X.take(rows))
    return trial.encoding(impute=inputs == "encoded").apply(dataset.arrays, rows)
