"""The adaptive link: the paper's program, run on what a good reference model leaves unexplained.

Its constants were chosen on the development cases of `benchmarks.bound_validity`.
"""

from typing import Literal

import numpy as np
import pandas as pd

from racecourse.bounds.references import ReferencePredictions
from racecourse.bounds.spanning_tree import Floats, Ints
from racecourse.bounds.spec import POWERS, Loss

#: At the rule's δ, two rows' corrections may differ by this share of the mean residual.
SLACK = 0.2
#: The default δ, in δs of the rule. At the rule's own, outlying rows have no pair and so no error.
REACH = 3.0
#: How many predictions the reference averages at most. One model may be several of them.
_MOST_AVERAGED = 8
#: How often the reference's gain over simple models may be had again, on few rows. A squared
#: error hangs on the few rows beside a jump, which a class's bounded error does not.
_GAINS_TO_COME = {"mae": 2.5, "mse": 3.5, "brier": 2.5}
#: Between these numbers of rows, that falls with this power of them. Past the second, the
#: references are held back by their size and no longer by the rows.
_FEW_ROWS, _MANY_ROWS, _DECAY = 200, 5_000, 0.4
#: A gain of this, over the square root of the rows, could hide in the noise.
_HIDDEN_GAIN = 0.4

_Centre = Literal["median", "mean"]


def baseline(
    references: ReferencePredictions, y: Floats, nodes: Ints, loss: Loss
) -> tuple[Floats, float]:
    """The predictions that the program corrects, and the mean residual that sets its slope.

    They are the reference's, moved toward the target by the share of its error that a better
    model might remove. Identical rows, which have one of `nodes`, get one prediction.
    """
    power = POWERS[loss]
    centre: _Centre = "median" if loss == "mae" else "mean"

    def size(predictions: Floats) -> Floats:
        return np.asarray(np.mean(np.abs(predictions - y) ** power, axis=-1) ** (1 / power))

    def by_node(values: Floats, statistic: _Centre) -> Floats:
        return pd.Series(values).groupby(nodes).transform(statistic).to_numpy(np.float64)

    constant = np.full(len(y), pd.Series(y).agg(centre))
    reference = _average(
        np.vstack([constant, references.out_of_sample, references.in_view]), y, power
    )
    linear = size(references.linear).min()
    smooth = min(linear, size(references.curved).min())
    # Curves are learned sooner than jumps, so their gain counts for half.
    simple = (linear * smooth) ** 0.5
    left = float(size(reference) / simple) if simple else 1.0
    kept = _lasting_share(left, len(y), references, loss)
    reference = by_node(reference, "mean")
    moved = reference + (1 - kept) * by_node(y - reference, centre)
    return moved, kept * float(np.abs(y - reference).mean())


def _lasting_share(left: float, rows: int, references: ReferencePredictions, loss: Loss) -> float:
    """The share of the reference's residuals that no model is expected to remove.

    `left` is the reference's error over that of simple models. Where flexible models have found
    much, they have probably missed some too, and the more so the fewer rows they had.
    """
    left = min(left, 1 / (1 + _HIDDEN_GAIN / rows**0.5))
    gains = (
        _GAINS_TO_COME[loss]
        * (_FEW_ROWS / np.clip(references.learned_from, _FEW_ROWS, _MANY_ROWS)) ** _DECAY
    )
    # Least squares errs by this much more than the true line, since its coefficients are estimates.
    known = max(0, 1 - references.coefficients / references.learned_from) ** 0.5
    return float(known * left**gains)


def _average(candidates: Floats, y: Floats, power: int) -> Floats:
    """Add the candidate that most helps the average, and keep the best average on the way."""
    total, least, best = np.zeros(len(y)), np.inf, candidates[0]
    for count in range(1, _MOST_AVERAGED + 1):
        errors = np.mean(np.abs((total + candidates) / count - y) ** power, axis=1)
        # The first of those that tie, whatever the rounding.
        chosen = np.argmax(errors <= errors.min() * (1 + 1e-9))
        total += candidates[chosen]
        if errors[chosen] < least * (1 - 1e-9):
            least, best = errors[chosen], total / count
    return np.asarray(best)
