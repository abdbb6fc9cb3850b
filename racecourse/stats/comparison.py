"""One comparison of strategies: their standings, the overall tests and the tests of pairs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from racecourse.stats import ttests
from racecourse.stats.anova import Anova, one_way, repeated_measures
from racecourse.stats.corrections import Correction
from racecourse.stats.designs import Datasets, Design, Periods, Rows
from racecourse.stats.pairs import MIN_OBSERVATIONS, Criteria, Pair, compare_pairs, correction_of
from racecourse.stats.pooled import PooledRows
from racecourse.stats.ranks import Friedman, friedman, rank_rows, runs_of_joinable
from racecourse.stats.scores import Scores


@dataclass(frozen=True)
class Standing:
    """One strategy's line of the leaderboard. A figure that does not apply is NaN."""

    strategy: str
    #: None for a strategy that was skipped on some datasets, so that its mean is not comparable.
    place: int | None
    n: int
    mean: float
    median: float = math.nan
    sd: float = math.nan
    low: float = math.nan
    high: float = math.nan
    bootstrap_low: float = math.nan
    bootstrap_high: float = math.nan
    mean_rank: float = math.nan
    #: The share of (observation, rival) meetings that it won, with a tie as half.
    win_rate: float = math.nan
    #: Observations with a failed fit, and whether no fit finished at all.
    failures: int = 0
    never_finished: bool = False


@dataclass(frozen=True, eq=False)
class Comparison:
    """The statistics of one table of scores."""

    scores: Scores
    settings: Criteria
    design: Design | None
    #: Best first.
    standings: list[Standing]
    pairs: list[Pair]
    anova: Anova | None = None
    friedman: Friedman | None = None
    #: Why nothing was tested, if so.
    untested: str | None = None

    @property
    def ranked(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.place is not None]

    @property
    def anchor(self) -> str:
        """The strategy that the verdict measures the others against."""
        reference = self.settings.reference
        if reference is not None and reference in self.scores.strategies:
            return reference
        return self.standings[0].strategy

    @property
    def test(self) -> str:
        if self.settings.anova == "one-way" and isinstance(self.design, Datasets):
            return "unpaired t-test"
        return self.design.test if self.design else ""

    @property
    def correction(self) -> Correction:
        return correction_of(self.pairs, self.design, self.settings)

    def pairs_with(self, strategy: str) -> dict[str, Pair]:
        """A strategy's pairs by rival, best rival first."""
        rivals = {p.other(strategy): p for p in self.pairs if strategy in (p.a, p.b)}
        return {s.strategy: rivals[s.strategy] for s in self.standings if s.strategy in rivals}

    def outcomes(self) -> tuple[list[str], list[str], list[str]]:
        """The ranked strategies shown to beat the anchor, shown to lose to it, and undecided."""
        anchor, ranked = self.anchor, {standing.strategy for standing in self.ranked}
        pairs = {s: p for s, p in self.pairs_with(anchor).items() if p.tested and s in ranked}
        return (
            [rival for rival, pair in pairs.items() if pair.better == rival],
            [rival for rival, pair in pairs.items() if pair.better == anchor],
            [rival for rival, pair in pairs.items() if pair.better is None],
        )

    def decided_by_ranks_alone(self) -> dict[str, str]:
        """For each rival that only the rank test tells from the anchor, the better of the two."""
        pairs = self.pairs_with(self.anchor)
        return {s: winner for s in self.outcomes()[2] if (winner := pairs[s].better_by_ranks)}

    def undecided_runs(self, order: list[str]) -> list[tuple[int, int]]:
        """Runs of `order` in which every pair was tested, and neither test shows a difference."""
        joinable = np.zeros((len(order), len(order)), dtype=bool)
        for pair in self.pairs:
            if pair.a in order and pair.b in order:
                i, j = order.index(pair.a), order.index(pair.b)
                undecided = pair.tested and not (pair.better or pair.better_by_ranks)
                joinable[i, j] = joinable[j, i] = undecided
        return runs_of_joinable(joinable)


def compare_datasets(scores: Scores, settings: Criteria) -> Comparison:
    """Compare strategies over datasets."""
    return compare_scores(scores, Datasets(), settings)


def compare_scores(scores: Scores, design: Design, settings: Criteria) -> Comparison:
    """Compare strategies over observations of any design."""
    scores = scores.without_empty()
    block = scores.block()
    n, k = block.values.shape
    if n and (scores.failed == 1)[scores.present].all():
        return describe(scores, settings, "Every fit failed.")
    independent = n
    if isinstance(design, Rows | Periods) and n:
        independent = int(design.clusters.max()) + 1
    if independent < MIN_OBSERVATIONS:
        unit = design.unit if independent == n else "independent test row"
        reason = f"A test needs at least {MIN_OBSERVATIONS} {unit}s, and there "
        reason += "is 1." if independent == 1 else f"are {independent}."
        return describe(scores, settings, reason)
    standings = _standings(scores, block, design, settings.alpha)
    comparison = Comparison(
        scores, settings, design, standings, compare_pairs(scores, design, settings)
    )
    if not any(pair.tested for pair in comparison.pairs):
        reason = "There is no other strategy to test it against."
        if len(scores.strategies) > 1:
            lack = f"shares fewer than {MIN_OBSERVATIONS} {design.unit}s"
            lack = "has a failed fit" if isinstance(design, Rows | Periods) else lack
            reason = f"No pair can be tested, since each {lack}."
        return replace(comparison, untested=reason)
    if k == 1 or not isinstance(design, Datasets):
        return comparison
    repeated = settings.anova == "repeated"
    return replace(
        comparison,
        anova=repeated_measures(block.values) if repeated else one_way(list(block.values.T)),
        friedman=friedman(rank_rows(block.merit, block.failed == 1)),
    )


def describe(scores: Scores, settings: Criteria, reason: str) -> Comparison:
    """Give standings without tests or intervals, and the reason for that."""
    scores = scores.without_empty()
    standings = _standings(scores, scores.block(), None, settings.alpha)
    pairs = compare_pairs(scores, None, settings)
    return Comparison(scores, settings, None, standings, pairs, untested=reason)


def _standings(
    scores: Scores, block: Scores, design: Design | None, alpha: float
) -> list[Standing]:
    if not scores.values.size:
        return []
    k = len(block.strategies)
    mean_ranks = rank_rows(block.merit, block.failed == 1).mean(axis=0).tolist()
    keys = list(zip((block.failed == 1).all(axis=0), -block.merit.mean(axis=0), strict=True))
    ranked = [
        replace(
            _standing(block, name, design, alpha),
            place=1 + sum(bool(other < key) for other in keys),
            mean_rank=rank,
            win_rate=(k - rank) / (k - 1) if k > 1 else math.nan,
        )
        for name, key, rank in zip(block.strategies, keys, mean_ranks, strict=True)
    ]
    partial = [name for name in scores.strategies if name not in block.strategies]
    ranked.sort(key=lambda standing: (standing.place, standing.mean_rank))
    return ranked + [_standing(scores, name, design, alpha) for name in partial]


def _standing(scores: Scores, strategy: str, design: Design | None, alpha: float) -> Standing:
    at = scores.strategies.index(strategy)
    ran = ~np.isnan(scores.values[:, at])
    values, failed = scores.values[ran, at], scores.failed[ran, at]
    standing = Standing(
        strategy,
        place=None,
        n=len(values),
        mean=float(values.mean()),
        median=float(np.median(values)),
        sd=float(values.std(ddof=1)) if len(values) > 1 else math.nan,
        failures=int(np.count_nonzero(failed)),
        never_finished=bool((failed == 1).all()),
    )
    if design is None or len(values) < MIN_OBSERVATIONS:
        return standing
    if standing.failures and isinstance(design, Rows | Periods):
        return standing
    low, high = ttests.interval(values, design.of(strategy), alpha)
    high = min(high, scores.ceiling)
    if not isinstance(design, Datasets):
        return replace(standing, low=low, high=high)
    lower, upper = ttests.bootstrap_interval(values, alpha)
    return replace(standing, low=low, high=high, bootstrap_low=lower, bootstrap_high=upper)


def complete_case(comparison: Comparison) -> Comparison:
    """Repeat a comparison with no failed fit in it, and so no penalty."""
    scores, design = comparison.scores, comparison.design
    if isinstance(design, Rows | Periods):
        scores = scores.take_strategies(
            [s.strategy for s in comparison.standings if not s.failures]
        )
    else:
        scores = scores.complete_cases()
    if isinstance(design, PooledRows) and len(scores.rows) < len(comparison.scores.rows):
        design = design.without_rows()
    if design is None:
        return describe(scores, comparison.settings, comparison.untested or "")
    return compare_scores(scores, design, comparison.settings)
