"""The scores that are tested, each of the form 1 − (error − floor) / span."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Metric
from racecourse.metrics.task import Task
from racecourse.stats.arrays import Floats
from racecourse.stats.fits import Means
from racecourse.stats.scores import skill
from racecourse.support.wording import PERCENT, number, share

if TYPE_CHECKING:
    from racecourse.store.manifest import DatasetRecord, Manifest

#: Scores of this form that are closer than this differ only by rounding.
RESOLUTION = 1e-10


@dataclass(frozen=True)
class Measure:
    """What a table's scores are, in words."""

    key: str
    name: str
    meaning: str
    decimals: int = 3

    def text(self, value: float) -> str:
        return number(value, self.decimals)

    def gap(self, value: float) -> str:
        """A difference between two scores."""
        return self.text(value)

    def claim(self, value: float) -> str:
        """What a strategy with this score does, as in "ols scores 0.8"."""
        return f"scores {self.text(value)} ({self.name})"

    @property
    def heading(self) -> str:
        """For a caption or an axis."""
        return self.name[:1].upper() + self.name[1:]

    @property
    def column(self) -> str:
        """The heading of the leaderboard's means."""
        return "Mean"


@dataclass(frozen=True, kw_only=True)
class ErrorMeasure(Measure):
    """A measure that is computed from a run's errors."""

    metric: Metric
    floor_and_span: Callable[[DatasetRecord, Means], tuple[float | None, float | None]]
    #: Why a dataset has no such score, when it has none.
    undefined: str
    ceiling: float = 1.0

    def score(self, errors: Floats, dataset: DatasetRecord, means: Means) -> Floats:
        """Turn errors on one dataset into scores, which are NaN where the measure is undefined."""
        floor, span = self.floor_and_span(dataset, means)
        # A span that is only the rounding error of a zero would give scores of any size.
        scales = {"target": math.sqrt(dataset.variance), "target squared": dataset.variance}
        scale = scales.get(self.metric.unit, 1.0)
        if floor is None or span is None or not span > 1e-14 * scale:
            return errors * math.nan
        return skill(errors - floor, span)


@dataclass(frozen=True, kw_only=True)
class Skill(ErrorMeasure):
    """The share of the constant guess's error that a strategy removes, shown in percent."""

    #: As in "guessing the median".
    guessing: str

    def text(self, value: float) -> str:
        return PERCENT.text(value)

    def gap(self, value: float) -> str:
        return PERCENT.gap(value)

    def claim(self, value: float) -> str:
        part, title = share(value) if value >= 0 else self.text(value), self.metric.title
        if self.metric.higher_is_better:
            return f"gets {part} of the way from {self.guessing} to a perfect {title}"
        if value < 0:
            return f"adds {self.text(-value)} to the {title} of {self.guessing}"
        return f"removes {part} of the {title} of {self.guessing}"

    @property
    def heading(self) -> str:
        if self.metric.higher_is_better:
            return f"Share of the way from guessing to a perfect {self.metric.title}"
        return f"Share of guessing's {self.metric.title} removed"

    @property
    def column(self) -> str:
        return "Way to perfect" if self.metric.higher_is_better else "Error removed"


class _Accuracy(ErrorMeasure):
    """Woike et al.'s measure, for binary features."""

    def claim(self, value: float) -> str:
        ends = "0 is guessing the mean and 1 the best fit that the cues allow"
        return f"has an accuracy of {self.text(value)}, where {ends}"

    @property
    def column(self) -> str:
        return "Mean accuracy"


ACCURACY = _Accuracy(
    "accuracy",
    "accuracy",
    "Accuracy is 0 for the whole dataset's mean and 1 for the best fit that its cues allow.",
    metric=METRICS["mse"],
    floor_and_span=lambda dataset, _: (dataset.floor, dataset.accuracy_span),
    undefined="its cues explain none of the criterion's variance (Em = Et)",
    ceiling=math.inf,
)
R2 = ErrorMeasure(
    "r2",
    "R²",
    "Over several trials, R² is 1 − mean MSE / the whole dataset's variance, so even a constant "
    "can land a little above or below 0.",
    metric=METRICS["mse"],
    floor_and_span=lambda _, means: (0.0, means.variance),
    undefined="the scored rows have one value",
)


def skill_measure(metric: Metric, task: Task) -> ErrorMeasure:
    name, guess = f"{metric.heading} skill", f"guessing {task.guess_name(metric)}"
    return Skill(
        metric.name,
        name,
        f"A score is 0% for {guess} and 100% for perfect predictions, by {metric.title}. The "
        f"tests and the CSV files call it {name}.",
        metric=metric,
        guessing=guess,
        floor_and_span=lambda _, means: (0.0, means.null[metric.name]),
        undefined=f"{guess} is perfect on the scored rows, or they have no {metric.title}",
    )


def measures_of(manifest: Manifest) -> list[ErrorMeasure]:
    """A run's measures, starting with the one that its verdict is about."""
    measures = [skill_measure(metric, manifest.task) for metric in manifest.metrics]
    squared = next((at for at, m in enumerate(measures) if m.metric is R2.metric), None)
    if squared is None:
        return measures
    if any(dataset.floor is not None for dataset in manifest.datasets):
        measures.insert(squared, ACCURACY)
    return [*measures, R2]
