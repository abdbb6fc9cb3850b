"""What a learner minimises under each metric."""

from dataclasses import dataclass

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric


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
    return METRICS[name if name in GOALS and metric.own_code is None else "mae"]
