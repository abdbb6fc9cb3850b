"""A run's scores, reduced one dataset at a time to the means that the report needs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from racecourse.analysis.measures import RESOLUTION, ErrorMeasure, measures_of
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS, R_SQUARED
from racecourse.stats.fits import Fits, Means, average, fits_by_cohort
from racecourse.stats.pairs import Criteria
from racecourse.stats.scores import Scores
from racecourse.store.manifest import DatasetRecord, Manifest
from racecourse.store.results import Results, SplitScores

COHORTS = ("test", "train", "full")
#: This many of a cell's messages are listed, and the rest are counted together.
MAX_MESSAGES = 5


@dataclass(frozen=True)
class Message:
    """The fits of one strategy, dataset and split that failed, or warned, in the same way."""

    dataset: str
    split: str
    strategy: str
    status: str
    message: str
    fits: int


@dataclass(frozen=True, eq=False)
class Tally:
    """What is kept of a run's scores."""

    manifest: Manifest
    #: By split and cohort, then by dataset.
    means: dict[tuple[str, str], dict[str, Means]] = field(default_factory=dict)
    #: Every trial, by split, where a split has only one dataset.
    fits: dict[str, dict[str, Fits]] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    #: By split and cohort, where the split has only one dataset: each strategy's R².
    r_squared: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)

    @cached_property
    def strategies(self) -> list[str]:
        return [strategy.name for strategy in self.manifest.strategies]

    @cached_property
    def groups(self) -> dict[str, str]:
        return {strategy.name: strategy.group for strategy in self.manifest.strategies}

    @cached_property
    def datasets(self) -> dict[str, DatasetRecord]:
        return {dataset.name: dataset for dataset in self.manifest.datasets}

    @cached_property
    def criteria(self) -> Criteria:
        study = self.manifest.settings
        return Criteria(
            study.alpha, study.margin, study.reference, study.anova, correction=study.correction
        )

    @cached_property
    def measures(self) -> list[ErrorMeasure]:
        return measures_of(self.manifest)

    def errors(self, split: str, cohort: str, metric: str) -> Scores:
        """Each dataset's mean error, in the metric's own unit."""
        means = self.means[split, cohort]
        values = np.array([each.errors[metric] for each in means.values()])
        failed = np.array([each.failed for each in means.values()])
        return Scores(list(means), self.strategies, values, failed, higher_is_better=False)

    def scores(self, split: str, cohort: str, measure: ErrorMeasure) -> Scores:
        """Each dataset's score. The row of a dataset on which it is undefined is NaN."""
        means = self.means[split, cohort]
        values = np.array(
            [
                measure.score(each.errors[measure.metric.name], self.datasets[name], each)
                for name, each in means.items()
            ]
        )
        failed = np.array([each.failed for each in means.values()])
        scores = Scores(list(means), self.strategies, values, failed, ceiling=measure.ceiling)
        return scores.without_rounding_noise(RESOLUTION)


def tally_scores(results: Results) -> Tally:
    """Read a run's scores once."""
    datasets_per_split = Counter(split for _, split in results.cells)
    means: dict[tuple[str, str], dict[str, Means]] = defaultdict(dict)
    # A bound is set beside errors in its own loss, which need not be a metric of the run.
    bounded = (METRICS[entry.spec.loss] for entry in results.manifest.bounds)
    fits, messages, metrics = {}, [], list(dict.fromkeys([*results.manifest.metrics, *bounded]))
    r_squared: dict[tuple[str, str], dict[str, float]] = {}
    for block in results.blocks(metrics):
        cohorts = fits_by_cohort(block.scores, block.dataset.variance, metrics)
        for cohort in COHORTS:
            if cohort in cohorts:
                means[block.split, cohort][block.dataset.name] = average(cohorts[cohort])
        if datasets_per_split[block.split] == 1:
            fits[block.split] = cohorts
            r_squared |= {(block.split, cohort): _r_squared(block, cohort) for cohort in cohorts}
        warned = len(block.scores["message"].cat.categories) > 0
        if warned or any(each.failed.any() for each in cohorts.values()):
            messages += _messages(block)
    return Tally(results.manifest, dict(means), fits, messages, r_squared)


def _r_squared(block: SplitScores, cohort: str) -> dict[str, float]:
    """Over all trials' rows together, since a few rows' R² is wild. NaN if a fit failed.

    A series' trend would flatter that, so there it is the mean of the trials' own.
    """
    if R_SQUARED.column not in block.scores:
        return {}
    rows, variance = block.scores[block.scores["cohort"] == cohort], block.dataset.variance
    is_pooled = Split.parse(block.split).kind != "rolling" and rows["trial"].nunique() > 1

    def of(fits: pd.DataFrame) -> float:
        if not is_pooled:
            return float(fits[R_SQUARED.column].mean(skipna=False))
        return float(1 - np.average(fits["mse"], weights=fits["n"]) / (variance or np.nan))

    return {str(name): of(fits) for name, fits in rows.groupby("strategy", observed=True)}


def _messages(block: SplitScores) -> list[Message]:
    rows = block.scores.drop_duplicates(["strategy", "trial"])
    rows = rows[(rows["status"] != "ok") | rows["message"].notna()]
    messages = [message if isinstance(message, str) else "" for message in rows["message"]]
    kinds = Counter(zip(rows["strategy"], rows["status"], messages, strict=True))
    listed: Counter[tuple[str, str, str]] = Counter()
    seen: Counter[tuple[str, str]] = Counter()
    for (strategy, status, message), fits in kinds.most_common():
        seen[strategy, status] += 1
        shown = message if seen[strategy, status] <= MAX_MESSAGES else "(other messages)"
        listed[strategy, status, shown] += fits
    return [Message(block.dataset.name, block.split, *kind, fits) for kind, fits in listed.items()]
