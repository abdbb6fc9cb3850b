"""Whether more trials on the same table could decide a pair."""

import numpy as np
from scipy.special import stdtr

from racecourse.stats.comparison import Comparison
from racecourse.stats.corrections import adjusted

#: A pair is within reach if it would be decided once its gap grew by this many standard deviations
#: of the drift that more trials bring. It grows by more about one time in six.
_LUCK = 1.0


def within_reach(comparison: Comparison) -> list[str]:
    """The rivals, undecided against the anchor, that many more trials could tell from it."""
    design, scores = comparison.design, comparison.scores
    pairs = [pair for pair in comparison.pairs if pair.tested]
    if design is None or not pairs:
        return []
    hoped = []
    for pair in pairs:
        gaps = scores.column(pair.a) - scores.column(pair.b)
        error, df, drift = design.of(pair.a, pair.b).outlook(gaps[~np.isnan(gaps)])
        gap = abs(pair.difference) + _LUCK * drift
        hoped.append(2 * float(stdtr(df, -gap / error)) if error else float(gap == 0))
    names = [(pair.a, pair.b) for pair in pairs]
    decided = adjusted(np.array(hoped), names, comparison.correction) < comparison.settings.alpha
    reached = {frozenset(pair) for pair, is_so in zip(names, decided, strict=True) if is_so}
    anchor = comparison.anchor
    return [rival for rival in comparison.outcomes()[2] if frozenset((anchor, rival)) in reached]
