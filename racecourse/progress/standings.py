"""Provisional standings, from the fits that have finished so far.

Strategies are only ever compared on trials that all of them have finished.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from racecourse.metrics.metric import Floats, Metric
from racecourse.plan.summary import SUMMARISED_TRIALS, candidates
from racecourse.plan.units import Receipt, Summary
from racecourse.progress.watcher import Board, Place
from racecourse.stats.fits import penalise
from racecourse.store.manifest import Cell

#: Mean errors that differ by less than this share differ only by rounding, and tie.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class _Means:
    """Some strategies on the same trials of one dataset. In `errors`, less is better."""

    errors: Floats
    failed: Floats
    ranks: Floats
    trials: int


class _Trials:
    """What has finished of one dataset and split."""

    def __init__(self, total: int) -> None:
        self.total = total
        #: For each strategy, a bit for each trial that it has finished.
        self.finished: dict[str, int] = defaultdict(int)
        self._parts: dict[str, list[tuple[int, Summary]]] = defaultdict(list)
        self._last: tuple[object, _Means | None] = (None, None)

    def add(self, strategy: str, start: int, summary: Summary) -> None:
        self.finished[strategy] |= ((1 << len(summary.failed)) - 1) << start
        self._parts[strategy].append((start, summary))

    def means(self, strategies: Sequence[str], shared: int, metric: Metric) -> _Means | None:
        """None if the metric is undefined in all the `shared` trials."""
        if self._last[0] != (asked := (tuple(strategies), shared, metric.name)):
            self._last = (asked, self._means(strategies, metric))
        return self._last[1]

    def _means(self, strategies: Sequence[str], metric: Metric) -> _Means | None:
        errors = np.full((len(strategies), min(self.total, SUMMARISED_TRIALS)), np.nan)
        failed = np.zeros(errors.shape, dtype=bool)
        for at, strategy in enumerate(strategies):
            for start, summary in self._parts[strategy]:
                trials = slice(start, start + len(summary.failed))
                errors[at, trials] = metric.sign * summary.values[metric.name]
                failed[at, trials] = summary.failed
        if not (like := ~np.isnan(errors).any(axis=0)).any():
            return None
        errors, failed = errors[:, like].T, failed[:, like].T
        guess = np.where(failed, errors, -np.inf).max(axis=1)
        means = penalise(errors, failed, guess).mean(axis=0)
        means[failed.all(axis=0)] = np.inf
        return _Means(means, failed.sum(axis=0), _ranks(means), len(errors))


class Standings:
    """Collects receipts, and ranks the strategies on each split."""

    def __init__(self, cells: Sequence[Cell], metric: Metric) -> None:
        self._asked, self._metrics = metric, candidates(metric)
        self._splits: dict[str, dict[str, _Trials]] = defaultdict(dict)
        #: For each split and strategy, the number of datasets on which it races.
        self._entered: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for cell in cells:
            self._splits[cell.split].setdefault(cell.dataset, _Trials(cell.trials))
            self._entered[cell.split][cell.strategy] += 1

    def add(self, receipt: Receipt) -> None:
        unit, summary = receipt.unit, receipt.summary
        if summary and len(summary.failed):
            self._metrics = [each for each in self._metrics if each.name in summary.values]
            trials = self._splits[str(unit.split)][unit.dataset]
            trials.add(str(unit.strategy), unit.trials.start, summary)

    def boards(self) -> tuple[Board, ...]:
        """A board for each split that has anything to show."""
        return tuple(filter(None, map(self._board, self._splits))) if self._metrics else ()

    def _board(self, split: str) -> Board | None:
        datasets, metric = list(self._splits[split].values()), self._metrics[0]
        entered = self._entered[split]
        # As in the report, a strategy that skips some datasets gets no place.
        field = [name for name, times in entered.items() if times == len(datasets)]
        compared, shared = _comparable(field, [each.finished for each in datasets])
        found = [
            means
            for each, trials in zip(datasets, shared, strict=True)
            if compared and trials and (means := each.means(compared, trials, metric))
        ]
        if not found:
            return None
        ranks = np.mean([means.ranks for means in found], axis=0)
        values = ranks if len(datasets) > 1 else metric.sign * found[0].errors
        failed = np.sum([means.failed for means in found], axis=0)
        return Board(
            split=split,
            metric=metric,
            in_place_of=None if metric.name == self._asked.name else self._asked.title,
            places=tuple(
                Place(compared[at], float(values[at]), int(failed[at]))
                for at in np.lexsort((failed, ranks))
            ),
            waiting=tuple(name for name in field if name not in compared),
            skipping=tuple(name for name in entered if name not in field),
            trials=(sum(means.trials for means in found), sum(each.total for each in datasets)),
            datasets=(len(found), len(datasets)),
        )


def _comparable(
    field: Sequence[str], finished: Sequence[Mapping[str, int]]
) -> tuple[list[str], list[int]]:
    """Strategies that have finished some trial in common, and each dataset's bits for those trials.

    The strategies that are furthest along are taken first.
    """
    taken, shared = set(), [-1] * len(finished)
    for name in sorted(field, key=lambda name: -sum(each[name].bit_count() for each in finished)):
        narrowed = [trials & each[name] for trials, each in zip(shared, finished, strict=True)]
        if any(narrowed):
            taken.add(name)
            shared = narrowed
    return [name for name in field if name in taken], shared


def _ranks(errors: Floats) -> Floats:
    """From 1 for the least. Ties share the mean of their ranks."""
    tied = np.isclose(errors[:, None], errors, rtol=_ROUNDING, atol=0)
    beaten_by = (errors[:, None] > errors) & ~tied
    return np.asarray(beaten_by.sum(axis=1) + (tied.sum(axis=1) + 1) / 2)
