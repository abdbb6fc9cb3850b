"""What a learner minimises under each metric."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Regression


@dataclass(frozen=True)
class Goal:
    """An error of numbers."""

    #: Whether the error's size counts, and not its square.
    is_absolute: bool
    #: Whether it counts as a share of the target.
    is_relative: bool = False
    #: Whether it is taken of log(1 + target).
    is_logarithmic: bool = False


GOALS = {
    "mae": Goal(is_absolute=True),
    "mse": Goal(is_absolute=False),
    "mape": Goal(is_absolute=True, is_relative=True),
    "rmsle": Goal(is_absolute=False, is_logarithmic=True),
}


def goal_for(metric: Metric) -> Metric:
    """The metric to minimise in its place. Right probabilities serve every metric of classes."""
    if metric.task == "classification":
        return METRICS["log-loss"]
    name = metric.root_of or metric.name
    if name in GOALS and metric.own_code is None:
        return METRICS[name]
    return min((METRICS[name] for name in GOALS), key=lambda goal: _dislike(metric, goal))


def _dislike(metric: Metric, goal: Metric) -> float:
    """How badly a metric rates the goal's best constant, on a target where these lie far apart."""
    y = np.geomspace(0.1, 10, 51) ** 2
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        error = metric.sign * metric.value(y, Regression().null(goal, y, None, len(y)), None)
        return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))
    return np.inf
