"""Fitting a classifier that may give no probabilities, and calibrating it if it gives none."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from racecourse.metrics.task import Classification
from racecourse.strategies.spec import Inputs
from racecourse.trials.fitted import Fit, Fitted
from racecourse.trials.own.calibration import Calibrated, Calibration, decisions, widened
from racecourse.trials.own.folds import DEFAULT_FOLDS
from racecourse.trials.trial import Trial


def with_probabilities(fit: Fit, trial: Trial, inputs: Inputs) -> Fitted:
    """Calibration sees what the model says of training rows that it was not fitted to."""
    fitted, task = fit(trial, inputs), trial.dataset.task
    if not isinstance(task, Classification) or hasattr(fitted.model, "predict_proba"):
        return fitted
    seen, folds = task.seen(trial.y), trial.inner_folds(DEFAULT_FOLDS)
    # These stand for the rows of a fold that leaves too little to fit the model to.
    values = decisions(fitted.model, fitted.features(trial.train), np.arange(len(seen)))
    for train, test in folds:
        inner = replace(trial, dataset=trial.training, train=train, test=test)
        if not task.is_trivial(inner.y):
            with suppress(ValueError, IndexError):
                refitted, places = fit(inner, inputs), np.searchsorted(seen, task.seen(inner.y))
                held = decisions(refitted.model, refitted.features(test), np.arange(len(places)))
                values[test] = widened(held, places, len(seen))
    rows = np.concatenate([test for _, test in folds] or [np.arange(len(values))])
    weights = None if trial.weights is None else trial.weights[rows]
    calibration = Calibration.learn(values[rows], task.coded(trial.y)[rows], weights)
    return replace(fitted, model=Calibrated(fitted.model, calibration))
