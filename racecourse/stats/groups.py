"""Groups of strategies, and the scores of Lazebnik et al.'s Table 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from racecourse.stats.scores import Scores, skill


@dataclass(frozen=True)
class WinShare:
    """On how many datasets at least one challenger, and every one, beat all the incumbents."""

    datasets: int
    at_least_one: int
    every: int


def members_of(groups: Mapping[str, str], strategies: Sequence[str]) -> dict[str, list[str]]:
    """Turn each strategy's group into each group's strategies."""
    members: dict[str, list[str]] = {}
    for strategy in strategies:
        if strategy in groups:
            members.setdefault(groups[strategy], []).append(strategy)
    return members


def best_of_groups(scores: Scores, members: Mapping[str, Sequence[str]]) -> Scores:
    """Score each group by its best member on each dataset.

    A group has failed where all its members have, and is marked where only some have.
    """
    values = np.empty((len(scores.rows), len(members)))
    failed = np.empty_like(values)
    best = np.fmax if scores.higher_is_better else np.fmin
    for at, names in enumerate(members.values()):
        group = scores.take_strategies(names)
        values[:, at] = best.reduce(group.values, axis=1)
        failed[:, at] = group.failed.sum(axis=1) / np.maximum(group.present.sum(axis=1), 1)
    return replace(scores, strategies=list(members), values=values, failed=failed)


def worst_relative(errors: Scores) -> Scores:
    """1 − error / the largest error on the dataset. A failure's penalty is never that divisor."""
    finished = np.where(errors.failed > 0, np.nan, errors.values)
    worst = np.fmax.reduce(finished, axis=1, keepdims=True)
    values = skill(errors.values, np.where(worst > 0, worst, np.nan))
    return replace(errors, values=values, higher_is_better=True)


def win_share(scores: Scores, challengers: Sequence[str], incumbents: Sequence[str]) -> WinShare:
    """Count strict wins, on the datasets where all of these strategies were raced."""
    raced = scores.take_strategies([*challengers, *incumbents])
    raced = raced.take_rows(raced.present.all(axis=1))
    merit = np.where(raced.failed == 1, -np.inf, raced.merit)
    wins = merit[:, : len(challengers)] > merit[:, len(challengers) :].max(axis=1, keepdims=True)
    return WinShare(len(wins), int(wins.any(axis=1).sum()), int(wins.all(axis=1).sum()))
