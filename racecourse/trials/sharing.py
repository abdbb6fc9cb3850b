"""Fitting each learner once in a trial, though it may race both alone and in `blend`."""

from time import perf_counter
from typing import Any, NamedTuple

from racecourse.metrics.metric import Floats, Predictions
from racecourse.strategies.learners.goals import goal_for
from racecourse.strategies.learners.mixing import Mix
from racecourse.strategies.learners.problem import held_out
from racecourse.strategies.strategy import Strategy
from racecourse.trials.fitting import fit_trial, learner_folds
from racecourse.trials.trial import Trial


class _Answer(NamedTuple):
    """All that a blend needs of a member. The model, which may be large, is not kept."""

    out_of_fold: Floats
    #: Numbers or probabilities, for the trial's rows.
    predicted: Floats
    seconds: float


def predict(strategy: Strategy, prototype: Any, trial: Trial) -> tuple[Predictions, float]:
    """Predict the trial's rows, and say how many seconds of that another strategy had spent.

    So a strategy's time, like its scores, does not depend on which others race.
    """
    task = trial.dataset.task
    if not strategy.shares_fits or task.is_trivial(trial.y):
        return fit_trial(strategy, prototype, trial).predict(), 0.0
    members = strategy.members_for(task.name) or [strategy]
    saved = sum(trial.shared[m.builtin].seconds for m in members if m.builtin in trial.shared)
    answers = [_answer(member, trial) for member in members]
    predicted = answers[0].predicted
    if strategy.members:
        held, weights = held_out(learner_folds(trial)), trial.weights
        mix = Mix.learn(
            [answer.out_of_fold for answer in answers],
            task.coded(trial.y)[held],
            None if weights is None else weights[held],
            goal_for(trial.metric),
        )
        predicted = mix([answer.predicted for answer in answers])
    return task.checked(predicted, len(predicted), trial.y), saved


def _answer(member: Strategy, trial: Trial) -> _Answer:
    if member.builtin not in trial.shared:
        prototype = member.prototype(trial.dataset)
        start = perf_counter()
        fitted = fit_trial(member, prototype, trial)
        model = fitted.model
        predicted = getattr(model, "predict_proba", model.predict)(fitted.features(trial.rows))
        trial.shared[member.builtin] = _Answer(
            model.out_of_fold_, predicted, perf_counter() - start
        )
    answer: _Answer = trial.shared[member.builtin]
    return answer
