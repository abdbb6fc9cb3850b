"""Fitting any estimator in one trial, under a budget or not."""

from functools import partial
from typing import Any

from sklearn import config_context

from racecourse.metrics.task import Classification
from racecourse.strategies.learners.base import Learner
from racecourse.strategies.learners.goals import goal_for
from racecourse.strategies.learners.problem import Folds, fold_counts, random_folds
from racecourse.strategies.seeding import seed_globals, seeded
from racecourse.strategies.spec import Inputs
from racecourse.strategies.strategy import Strategy
from racecourse.trials.fitted import Fitted, features
from racecourse.trials.own.classes import set_classes
from racecourse.trials.own.folds import set_folds
from racecourse.trials.own.inputs import on_matrix_or_frame
from racecourse.trials.own.probabilities import with_probabilities
from racecourse.trials.own.scorer import set_scorers
from racecourse.trials.own.weights import prepare_for_weights
from racecourse.trials.trial import Trial


def fit_trial(strategy: Strategy, prototype: Any, trial: Trial) -> Fitted:
    """Fit a seeded copy of `strategy.prototype` to the training rows."""
    if trial.dataset.task.is_trivial(trial.y):
        return Fitted(strategy, trial, None, strategy.inputs)
    fit = partial(with_probabilities, partial(_fit, strategy, prototype))
    if strategy.may_need_frame:
        return on_matrix_or_frame(fit, strategy, trial)
    return fit(trial, strategy.inputs)


def learner_folds(trial: Trial) -> Folds:
    """Rows of a single unit or period can only be divided at random."""
    rows = len(trial.train)
    return trial.inner_folds(*fold_counts(rows)) or random_folds(rows, trial.number)


def _fit(strategy: Strategy, prototype: Any, trial: Trial, inputs: Inputs) -> Fitted:
    task, model = trial.dataset.task, seeded(prototype, trial.seed, trial.number)
    if isinstance(task, Classification):
        set_classes(model, task, trial.y)
    weights = trial.weights
    extras: dict[str, Any] = (
        {"sample_weight": weights} if weights is not None and prepare_for_weights(model) else {}
    )
    if isinstance(model, Learner):
        extras["folds"] = learner_folds(trial)
        if strategy.builtin and strategy.optimises_metric and not task.classes:
            model.metric = goal_for(trial.metric).name
    if strategy.pickled is not None:
        seed_globals(trial.seed, trial.number)
        set_scorers(model, trial)
        set_folds(model, trial)
    # The setting belongs to a process, so a fit would otherwise depend on where it runs.
    with config_context(enable_metadata_routing=False):
        model.fit(features(strategy, trial, inputs, trial.train), task.coded(trial.y), **extras)
    return Fitted(strategy, trial, model, inputs)
