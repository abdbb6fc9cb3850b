"""From two points of a learning curve to what twice the rows would gain.

The logarithm of the error is taken to be a floor plus b / rows^rate. Two points fix the floor and
b, so only the rate is assumed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

#: The forecast's rate, at which the error of an estimate usually falls.
_USUAL_RATE = 0.5
#: That of the range's low end: a model with few parameters, whose curve levels off fastest. At the
#: high end the curve does not level off at all.
_FASTEST_RATE = 1.0
#: Each end moves out by this quantile of the curve's own noise. It is the least of 0.8, 0.9 and
#: 0.95 with which the range held the truth on nine in ten of the benchmark's development tables.
_QUANTILE = 0.95


@dataclass(frozen=True)
class Gain:
    """The share of an error that would go. Below 0, the error would grow."""

    expected: float
    low: float
    high: float


def doubling_gain(
    few: Sequence[float], many: Sequence[float], ratio: float, test_rows: int
) -> Gain:
    """Forecast from each trial's errors with `few` training rows and with `ratio` times as `many`.

    Both must have a mean above 0. A curve that does not fall is taken to be flat.

    >>> round(doubling_gain([1.2, 1.2], [1.0, 1.0], 4, 100).expected, 3)
    0.052
    """
    before, after = np.asarray(few), np.asarray(many)
    fall, doublings = max(math.log(before.mean() / after.mean()), 0.0), math.log2(ratio)
    if (trials := len(before)) > 1:
        spread = (before / before.mean() - after / after.mean()).std(ddof=1)
        noise = stdtrit(trials - 1, _QUANTILE) * spread / math.sqrt(trials)
    else:
        # As if each row's error changed by about as much as the mean error.
        noise = ndtri(_QUANTILE) / math.sqrt(test_rows)

    def next_fall(rate: float) -> float:
        return float(fall * (1 - 2**-rate) / (ratio**rate - 1))

    low, high = next_fall(_FASTEST_RATE) - noise / doublings, (fall + noise) / doublings
    return Gain(*(1 - math.exp(-each) for each in (next_fall(_USUAL_RATE), low, high)))
