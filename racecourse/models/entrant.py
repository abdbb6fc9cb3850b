"""One strategy on one dataset of a finished run: how it fared, and fitting it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from racecourse.analysis.contests import hold_contests
from racecourse.analysis.race import Contest, Race
from racecourse.analysis.tally import tally_scores
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import Metric
from racecourse.models import rebuilding
from racecourse.models.predictor import Predictor, fit_predictor
from racecourse.models.rebuilding import InMemory
from racecourse.store.datasets import preparer_of
from racecourse.store.manifest import Cell, DatasetRecord, StrategyRecord
from racecourse.store.predictions import first_held_out
from racecourse.store.results import Results
from racecourse.strategies.strategy import Strategy
from racecourse.trials.trial import HeldOut, Trial

#: Held-out predictions are read from this many of the first trials, which cover nearly every row.
_MOST_TRIALS = 20


@dataclass(frozen=True, eq=False)
class Entrant:
    results: Results
    #: Its trials, on the split of the run's first verdict.
    cell: Cell
    in_memory: InMemory = field(default_factory=InMemory)

    @classmethod
    def of(
        cls,
        results: Results,
        strategy: Any = None,
        dataset: str | None = None,
        in_memory: InMemory | None = None,
        contests: Sequence[Contest] | None = None,
    ) -> Self:
        """`strategy` is a name, or an estimator that raced; by default it is the leader.

        `dataset` may be left out if the run has only one. `contests` saves analysing the run again.
        """
        manifest, in_memory = results.manifest, in_memory or InMemory()
        where, names = f"run {manifest.id}", [each.name for each in manifest.datasets]
        if not manifest.cells:
            raise InputError(f"Run {manifest.id} raced no strategy.")
        if dataset is None and len(names) > 1:
            raise InputError(
                f"Run {manifest.id} has {len(names)} datasets. Name one, as --dataset {names[0]!r}."
            )
        if (dataset := dataset or names[0]) not in names:
            raise unknown("dataset", dataset, names, where)
        if strategy is None:
            strategy = _leader(results, contests)
        elif not isinstance(strategy, str):
            given = rebuilding.matching(manifest, strategy)
            strategy, in_memory = given.name, replace(in_memory, strategies={given.name: given})
        if strategy not in (raced := [each.name for each in manifest.strategies]):
            raise unknown("strategy", strategy, raced, where)
        cells = [c for c in manifest.cells if (c.dataset, c.strategy) == (dataset, strategy)]
        if not cells:
            omitted = (o for o in manifest.omissions if o.dataset == dataset)
            why = next((o.reason for o in omitted if o.strategy in (strategy, None)), "")
            raise InputError(f"{strategy} did not race on {dataset}. {why}".strip())
        return cls(results, min(cells, key=lambda cell: cell.split == "full"), in_memory)

    @property
    def record(self) -> StrategyRecord:
        return next(s for s in self.results.manifest.strategies if s.name == self.cell.strategy)

    @property
    def dataset_record(self) -> DatasetRecord:
        return next(d for d in self.results.manifest.datasets if d.name == self.cell.dataset)

    @property
    def split(self) -> Split:
        return Split.parse(self.cell.split)

    @cached_property
    def dataset(self) -> Dataset:
        """With its preparer, unless racecourse 0.1.0 stored the run."""
        dataset, store = self.results.dataset(self.cell.dataset), self.results.store
        return replace(dataset, preparer=preparer_of(store, self.dataset_record, dataset))

    @cached_property
    def strategy(self) -> Strategy:
        known = self.in_memory.strategies.get(self.cell.strategy)
        return known or rebuilding.strategy_of(self.results.manifest, self.record)

    @cached_property
    def metric(self) -> Metric:
        """The run's; or the task's default, if the run's is a function that cannot be had here."""
        manifest = self.results.manifest
        if metric := rebuilding.metric_of(manifest, self.dataset, self.in_memory.metric):
            return metric
        if self.record.optimises == manifest.metric.name:
            raise InputError(
                f"{self.record.name} searches on your metric {manifest.metric.title}, and a store "
                "keeps no code. Work in the folder of its module, or on the result of the run."
            )
        return self.dataset.task.usual[0]

    def held_out(self) -> dict[int, HeldOut]:
        """Its predictions of the test rows in the first trials, for each fit that finished."""
        if self.split.kind == "full":
            return {}
        own = self.results.only(strategies=[self.cell.strategy])
        trials = min(self.cell.trials, _MOST_TRIALS)
        found = first_held_out(own, self.dataset, self.cell.split, trials)[self.cell.strategy]
        return dict(sorted(found.items()))

    def trial(self, number: int | None) -> Trial:
        """One of its trials. With None, all rows train, under the seeds of trial 0."""
        dataset, seed = self.dataset, self.results.manifest.settings.seed
        if number is None:
            rows = np.arange(len(dataset.y))
            return Trial(dataset, rows, rows[:0], seed, 0, self.metric)
        if not 0 <= number < self.cell.trials:
            raise InputError(f"The trials are 0 to {self.cell.trials - 1}, without {number}.")
        return Trial(dataset, *self.split.rows(dataset, seed, number), seed, number, self.metric)

    def fit(self, trial: Trial) -> Predictor:
        return fit_predictor(self.strategy, trial, self.record.limits)


def _leader(results: Results, contests: Sequence[Contest] | None) -> str:
    """That of the run's first verdict."""
    contests = hold_contests(tally_scores(results), results) if contests is None else contests
    races = [contest for contest in contests if isinstance(contest, Race)]
    race = min(races, key=lambda each: each.cohort != "test", default=None)
    if race is None or race.comparison.standings[0].never_finished:
        raise InputError(f"No strategy finished in run {results.manifest.id}.")
    if race.guess and not race.has_leader:
        raise InputError(
            f"Run {results.manifest.id} has no leader, since nothing is shown to beat guessing "
            f"{race.guess.name}. Name a strategy, as --strategy {race.guess.rival!r}."
        )
    return race.order[0]
