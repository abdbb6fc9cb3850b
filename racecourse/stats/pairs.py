"""Post-hoc tests of pairs of strategies, corrected for their number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from racecourse.stats import ttests
from racecourse.stats.arrays import Floats
from racecourse.stats.corrections import Correction, adjusted, holm
from racecourse.stats.designs import Datasets, Design, Periods, Rows
from racecourse.stats.pooled import PooledRows
from racecourse.stats.ranks import wilcoxon
from racecourse.stats.scores import Scores

#: Fewer observations than this give a reason in place of a test.
MIN_OBSERVATIONS = 3
#: Ryan's correction takes the means as normal with a known variance, which needs this many degrees
#: of freedom. Its work grows with the fifth power of the number of strategies.
_RYAN_FEWEST_DF, _RYAN_MOST_STRATEGIES = 30, 50


@dataclass(frozen=True)
class Criteria:
    """The choices that a study makes about its tests."""

    alpha: float = 0.05
    #: Two strategies are as good as each other if their difference lies within ± this.
    margin: float = 0.02
    reference: str | None = None
    anova: Literal["repeated", "one-way"] = "repeated"
    #: Show a difference only if the rank test does too. For scores that are themselves ranks,
    #: whose few distinct values make a t-test too ready to reject.
    confirm_by_ranks: bool = False
    correction: Literal["step-down", "bonferroni"] = "bonferroni"


@dataclass(frozen=True)
class Pair:
    """The tests of `a` − `b`, on the observations that both have. An untested figure is NaN."""

    a: str
    b: str
    n: int
    difference: float
    #: Observations on which `a` is the better, and on which `b` is.
    wins: int
    losses: int
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    #: The interval of the difference, which holds for all pairs at once (Bonferroni). Where only a
    #: step-down shows the difference, it is cut off at 0.
    low: float = math.nan
    high: float = math.nan
    effect_size: float = math.nan
    p_wilcoxon: float = math.nan
    p_holm: float = math.nan
    #: The strategy that the t-test shows to be better, and the one that the rank test does.
    better: str | None = None
    better_by_ranks: str | None = None

    @property
    def tested(self) -> bool:
        return not math.isnan(self.p)

    def other(self, strategy: str) -> str:
        return self.b if strategy == self.a else self.a

    def within(self, margin: float) -> bool:
        return -margin <= self.low and self.high <= margin


def compare_pairs(scores: Scores, design: Design | None, settings: Criteria) -> list[Pair]:
    """Test all pairs, or each strategy against the reference. With no design, only describe."""
    names, reference = scores.strategies, settings.reference
    chosen = list(combinations(range(len(names)), 2))
    if reference is not None and reference in names:
        chosen = [(i, names.index(reference)) for i, name in enumerate(names) if name != reference]
    present = scores.present
    shared = {(i, j): rows for i, j in chosen if (rows := present[:, i] & present[:, j]).any()}
    # A failed fit has a penalty for its error, but no loss on each row to test.
    barred = [isinstance(design, Rows | Periods) and failed.any() for failed in scores.failed.T]
    family = {
        (i, j)
        for (i, j), rows in shared.items()
        if rows.sum() >= MIN_OBSERVATIONS and not (barred[i] or barred[j])
    }
    sign = 1 if scores.higher_is_better else -1
    pairs: list[Pair] = []
    leanings: dict[int, tuple[float, float]] = {}
    for (i, j), rows in shared.items():
        a, b = scores.values[rows, i], scores.values[rows, j]
        gaps = _gaps_with_failures_last(
            sign * (a - b), scores.failed[rows, i], scores.failed[rows, j]
        )
        wins, losses = int(np.count_nonzero(gaps > 0)), int(np.count_nonzero(gaps < 0))
        pair = Pair(names[i], names[j], len(a), float((a - b).mean()), wins, losses)
        if design is not None and (i, j) in family:
            pair = _with_t_test(pair, a, b, design, settings, len(family))
            if isinstance(design, Datasets):
                leanings[len(pairs)] = wilcoxon(gaps)
        pairs.append(pair)
    pairs = _corrected(pairs, sign, design, settings)
    by_holm = holm(np.array([p for _, p in leanings.values()]))
    for (at, (leaning, p)), p_holm in zip(leanings.items(), by_holm.tolist(), strict=True):
        pair = pairs[at]
        by_ranks = _winner(pair, leaning, p_holm, settings)
        better = None if settings.confirm_by_ranks and by_ranks != pair.better else pair.better
        pairs[at] = replace(
            pair, p_wilcoxon=p, p_holm=p_holm, better=better, better_by_ranks=by_ranks
        )
    return pairs


def correction_of(pairs: Sequence[Pair], design: Design | None, settings: Criteria) -> Correction:
    """The correction that the tested ones among these pairs get."""
    if settings.correction == "bonferroni":
        return "Bonferroni"
    tested = [pair for pair in pairs if pair.tested]
    names = {name for pair in tested for name in (pair.a, pair.b)}
    suits_ryan = (
        isinstance(design, PooledRows)
        and design.df >= _RYAN_FEWEST_DF
        and names <= design.terms.keys()
        and 2 < len(names) <= _RYAN_MOST_STRATEGIES
        and len(tested) == math.comb(len(names), 2)
    )
    return "Ryan" if suits_ryan else "Holm"


def _gaps_with_failures_last(gaps: Floats, a_failed: Floats, b_failed: Floats) -> Floats:
    """Where a failure's penalty equals a finisher's score, the finisher wins by the least gap."""
    outlasts = (b_failed == 1).astype(np.float64) - (a_failed == 1)
    return np.where(gaps == 0, outlasts * np.finfo(np.float64).tiny, gaps)


def _with_t_test(
    pair: Pair, a: Floats, b: Floats, design: Design, settings: Criteria, family: int
) -> Pair:
    alpha = settings.alpha / family
    if settings.anova == "one-way" and isinstance(design, Datasets):
        test = ttests.unpaired(a, b, alpha)
    else:
        test = ttests.paired(a - b, design.of(pair.a, pair.b), alpha)
    return replace(pair, **vars(test))


def _corrected(
    pairs: list[Pair], sign: int, design: Design | None, settings: Criteria
) -> list[Pair]:
    tested = {(pair.a, pair.b): pair.p for pair in pairs if pair.tested}
    p = np.array(list(tested.values()))
    p = adjusted(p, list(tested), correction_of(pairs, design, settings))
    by_pair = dict(zip(tested, p.tolist(), strict=True))
    return [
        _decided(pair, by_pair[pair.a, pair.b], sign, settings) if pair.tested else pair
        for pair in pairs
    ]


def _decided(pair: Pair, p: float, sign: int, settings: Criteria) -> Pair:
    pair = replace(pair, p_adjusted=p, better=_winner(pair, sign * pair.difference, p, settings))
    if pair.better and pair.low < 0 < pair.high:
        return replace(pair, low=0.0) if pair.difference > 0 else replace(pair, high=0.0)
    return pair


def _winner(pair: Pair, lead: float, p: float, settings: Criteria) -> str | None:
    if p >= settings.alpha:
        return None
    return pair.a if lead > 0 else pair.b
