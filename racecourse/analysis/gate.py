"""Whether a run is worse than an earlier one: its leader's error then and now, on each dataset."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from racecourse.analysis.tally import tally_scores
from racecourse.errors import InputError, unknown
from racecourse.store.changes import relative_change
from racecourse.store.results import Results
from racecourse.support.wording import significant


class Best(NamedTuple):
    strategy: str
    value: float


@dataclass(frozen=True)
class Move:
    """The best strategy of each run on one dataset and split, or else the one that is watched."""

    dataset: str
    split: str
    before: Best
    #: None if the later run has no score there, though it was to have one.
    after: Best | None
    #: As a share of the earlier value. Below 0 is better.
    worse_by: float

    def in_words(self, metric: str) -> str:
        where, before, after = f"On {self.dataset} under {self.split}", self.before, self.after
        if after is None:
            return f"{where}, {before.strategy} had a score, and now there is none."
        who = f"{after.strategy}'s {metric}"
        if after.strategy != before.strategy:
            who = (
                f"the lead passed from {before.strategy} to {after.strategy}. The leader's {metric}"
            )
        values = f"{significant(before.value)} to {significant(after.value)}"
        way = "worse" if self.worse_by > 0 else "better"
        return f"{where}, {who} went from {values}: {abs(self.worse_by):.1%} {way}."


@dataclass(frozen=True)
class Gate:
    metric: str
    #: The worst first.
    moves: list[Move]
    #: Why nothing could be compared, if nothing could.
    obstacle: str = ""

    def sentences(self, most: int = 5) -> list[str]:
        """The largest moves, and the changes of leader."""
        moved = [m for m in self.moves if m.before != m.after]
        moved.sort(key=lambda move: -abs(move.worse_by))
        more = [f"{len(moved) - most:,} more moved less."] * (len(moved) > most)
        return [move.in_words(self.metric) for move in moved[:most]] + more

    def failure(self, allowed: float) -> str | None:
        """What is worse by more than the allowed share, if anything. What cannot be told raises."""
        if self.obstacle:
            raise InputError(f"Cannot tell whether the run is worse. {self.obstacle}")
        if not (failed := [move for move in self.moves if move.worse_by > allowed]):
            return None
        more = f" So are {len(failed) - 1:,} more." * (len(failed) > 1)
        return f"Worse by more than {100 * allowed:g}%. {failed[0].in_words(self.metric)}{more}"


def allowed_share(text: str) -> float:
    """Read a threshold. A bare 0.05 might mean either 5% or 0.05%.

    >>> allowed_share("2.5%")
    0.025
    """
    if not (found := re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*%\s*", text)):
        raise InputError(f"--fail-if-worse takes a percentage, such as 5%, not {text!r}.")
    return float(found[1]) / 100


def compare_runs(before: Results, after: Results, strategy: str | None = None) -> Gate:
    """With a `strategy`, follow that one, and not whichever leads."""
    metric, names = after.manifest.metric, [each.name for each in before.manifest.strategies]
    if strategy and strategy not in names:
        raise unknown("strategy", strategy, names, f"run {before.manifest.id}")
    if metric.name != before.manifest.metric.name:
        return Gate(metric.title, [], f"The earlier run was about {before.manifest.metric.title}.")
    then, now = dict(_bests(before, strategy)), dict(_bests(after, strategy))
    lost = {each.dataset for each in after.manifest.omissions if each.failed}
    moves = []
    for (dataset, split), best in then.items():
        splits = [s for d, s in after.cells if d == dataset]
        # A growing table changes its default split, and the question stays the same.
        if len(splits) == 1 == sum(d == dataset for d, _ in then):
            (split,) = splits
        if (later := now.get((dataset, split))) is not None:
            worse_by = metric.sign * relative_change(best.value, later.value)
            moves.append(Move(dataset, split, best, later, worse_by))
        elif split in splits or dataset in lost:
            moves.append(Move(dataset, split, best, None, math.inf))
    obstacle = "" if moves else "The runs have no dataset and split with test scores in common."
    return Gate(metric.title, sorted(moves, key=lambda move: -move.worse_by), obstacle)


def _bests(results: Results, strategy: str | None) -> Iterator[tuple[tuple[str, str], Best]]:
    """As on a leaderboard, a failed fit counts against its strategy."""
    tally, metric = tally_scores(results), results.manifest.metric
    is_watched = np.array([strategy in (None, name) for name in tally.strategies])
    for (split, cohort), by_dataset in tally.means.items():
        for dataset, means in by_dataset.items() if cohort == "test" else ():
            values = np.where(is_watched & (means.failed < 1), means.values(metric), np.nan)
            if not np.isnan(values).all():
                best = int(np.nanargmin(metric.sign * values))
                yield (dataset, split), Best(tally.strategies[best], float(values[best]))
