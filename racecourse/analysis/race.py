"""A comparison with its labels, and the one on each split that the verdict is about."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from racecourse.analysis.measures import ErrorMeasure, Measure
from racecourse.analysis.units import InUnits
from racecourse.stats.comparison import Comparison, Standing, complete_case
from racecourse.stats.scores import Scores
from racecourse.support.wording import FAILED

#: A gain on the constant guess that no test shows makes a leader only from this size, at which
#: the test more likely lacks power than the strategy skill.
SMALL_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class Contest:
    """The comparison of strategies, or of groups, on one split, cohort and measure."""

    split: str
    cohort: str
    measure: Measure
    comparison: Comparison
    level: Literal["strategies", "groups", "table 1"] = "strategies"

    @property
    def has_leader(self) -> bool:
        return True

    @property
    def level_in_words(self) -> str:
        """That of its intervals, such as "95%"."""
        return f"{100 * (1 - self.comparison.settings.alpha):g}%"

    @property
    def labels(self) -> dict[str, str]:
        return {
            "split": self.split,
            "cohort": self.cohort,
            "measure": self.measure.key,
            "between": self.level,
        }


@dataclass(frozen=True)
class Guess:
    """How the strategies fare against guessing one constant."""

    #: Such as "the median".
    name: str
    #: The best strategy that uses features, and the score that it has above the guess.
    rival: str
    gain: float
    #: Whether a test, not corrected for the others, shows the rival to beat the guess.
    shown: bool
    #: Which metric to ask for, if the target makes the guess hard to beat on this one.
    advice: str = ""

    @property
    def is_unbeaten(self) -> bool:
        return self.gain <= 0 or (not self.shown and self.gain < SMALL_GAIN)


@dataclass(frozen=True, eq=False, kw_only=True)
class Race(Contest):
    """The contest that decides a split's verdict."""

    #: A row for each dataset, even where the comparison is over trials or test rows.
    by_dataset: Scores
    groups: Mapping[str, str] = field(default_factory=dict)
    #: Each strategy's mean time for a fit, and how many fits it had and how many failed.
    seconds: Mapping[str, float] = field(default_factory=dict)
    fits: Mapping[str, int] = field(default_factory=dict)
    fits_failed: Mapping[str, int] = field(default_factory=dict)
    #: What each strategy is, in a line.
    summaries: Mapping[str, str] = field(default_factory=dict)
    #: For a run's race on one dataset, its scores in the metric's own unit.
    units: InUnits | None = None
    #: The datasets whose rows have weights.
    weighted: Sequence[str] = ()
    #: The trials of all datasets, and those on whose rows the metric is undefined.
    trials: int = 0
    trials_left_out: int = 0
    #: The rarest class of a lone dataset, and its rows.
    rarest: tuple[str, int] | None = None
    #: Each strategy's median over the datasets whose bound gives it one.
    predictive_scores: Mapping[str, float] = field(default_factory=dict)
    #: None for someone else's results, for fitted rows, and if only constants race.
    guess: Guess | None = None
    #: For a run's race on one dataset, the option that gives it more trials; empty if none does.
    more_trials: str | None = None

    @property
    def has_leader(self) -> bool:
        return self.guess is None or not self.guess.is_unbeaten

    @property
    def single(self) -> bool:
        return len(self.by_dataset.rows) == 1

    @property
    def order(self) -> list[str]:
        """The strategies, best first."""
        return [standing.strategy for standing in self.comparison.standings]

    def gap(self, scores: float) -> str:
        """A difference of scores, in the terms of the leaderboard."""
        return (self.units or self.measure).gap(scores)

    def error(self, standing: Standing) -> float:
        """The metric's own value, which only a race on one dataset has."""
        if self.units:
            return self.units.tested.of[standing.strategy]
        return standing.mean if self.single else math.nan

    @property
    def metric(self) -> str:
        measure = self.measure
        return measure.metric.name if isinstance(measure, ErrorMeasure) else measure.key

    @cached_property
    def complete_case(self) -> Comparison | None:
        """The comparison without failures, if there are any."""
        return complete_case(self.comparison) if self.comparison.scores.failed.any() else None

    @cached_property
    def marked(self) -> dict[str, str]:
        """Each strategy's name, with a dagger if its score includes failures."""
        return {standing.strategy: marked(standing) for standing in self.comparison.standings}


def marked(standing: Standing) -> str:
    return f"{standing.strategy} {FAILED}" if standing.failures else standing.strategy


def split_in_words(split: str) -> str:
    """Such as "trained on a random 75% of the rows"."""
    kind, _, value = split.partition(":")
    if kind in ("random", "ordered", "holdout"):
        which = {"random": "a random ", "ordered": "the first ", "holdout": "one fixed "}[kind]
        return f"trained on {which}{100 * float(value):g}% of the rows"
    return {
        "kfold": "cross-validated",
        "rolling": "trained on the past, tested on what follows",
        "column": "cross-validated on the given folds",
        "full": "fitted to all rows",
    }.get(kind, "")
