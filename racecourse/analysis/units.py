"""A race on one dataset in its metric's own unit, which its tested scores translate into."""

from collections.abc import Mapping
from dataclasses import dataclass

from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Task
from racecourse.support.wording import Notation


@dataclass(frozen=True)
class MetricValues:
    """One metric's mean over trials, for each strategy and for the constant guess."""

    metric: Metric
    of: Mapping[str, float]
    of_guess: float
    notation: Notation

    def text(self, strategy: str) -> str:
        return self.notation.text(self.of[strategy])


@dataclass(frozen=True)
class InUnits:
    """What a dataset's scores, each 1 − (error − floor) / span, stand for."""

    target: str
    task: Task
    #: The metric that was tested, and the others that the leaderboard shows.
    tested: MetricValues
    others: list[MetricValues]
    #: The value of perfect predictions.
    best: float
    floor: float
    span: float
    #: Each strategy's R², for a numeric target.
    r_squared: Mapping[str, float]

    def value(self, score: float) -> float:
        """The metric's value at a score, held to what is possible. NaN stays NaN."""
        metric = self.tested.metric
        value = self.best + metric.sign * max(self.floor + (1 - score) * self.span, 0)
        return value if metric.own_code is not None else max(value, 0)

    def interval(self, low: float, high: float) -> tuple[float, float]:
        ends = self.value(low), self.value(high)
        return min(ends), max(ends)

    def gap(self, scores: float) -> str:
        """A difference of scores, as one of the metric."""
        return self.tested.notation.gap(scores * self.span)
