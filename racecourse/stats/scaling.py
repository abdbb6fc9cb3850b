"""Make other people's scores comparable between datasets."""

from dataclasses import replace
from typing import Literal

import numpy as np

from racecourse.stats.ranks import rank_rows
from racecourse.stats.scores import Scores

Scale = Literal["none", "relative", "rank"]

#: Scores of one sign are on unlike scales if one dataset's are this many times another's.
UNLIKE = 10
#: Scores of both signs can be near 0 on any scale, so it takes this many times.
UNLIKE_ACROSS_ZERO = 1000


def size_ratio(scores: Scores) -> float:
    """How many times larger the scores are on the largest-scored dataset than on the smallest."""
    sizes = np.median(np.abs(scores.values), axis=1)
    sizes = sizes[sizes > 0]
    return float(sizes.max() / sizes.min()) if len(sizes) else 1.0


def choose_scale(scores: Scores) -> Scale:
    """Leave scores alone unless their sizes show that they carry each dataset's own unit."""
    least, most = scores.values.min(), scores.values.max()
    if scores.higher_is_better and 0 < most <= 1:
        return "none"  # R², accuracy and their like have no unit, however near 0 some are.
    if least >= 0 or most <= 0:
        return "relative" if size_ratio(scores) > UNLIKE else "none"
    return "rank" if size_ratio(scores) > UNLIKE_ACROSS_ZERO else "none"


def rescale(scores: Scores, scale: Scale) -> Scores:
    """Put a table with no skipped cell on a scale.

    `relative` gives each dataset's best 1, and the others best / error or score / best.
    """
    if scale == "none":
        return scores
    merit = scores.merit
    if scale == "rank":
        return replace(scores, values=rank_rows(merit, scores.failed == 1), higher_is_better=False)
    best = merit.max(axis=1, keepdims=True)
    above, below = np.where(best > 0, merit, best), np.where(best > 0, best, merit)
    values = np.divide(above, below, out=np.ones_like(merit), where=merit != best)
    return replace(scores, values=values, higher_is_better=True, ceiling=1)
