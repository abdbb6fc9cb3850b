"""The split that a table gets when the study names none. A larger table gets fewer trials."""

from typing import NamedTuple

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split

#: What `trials` means in a study that names no split.
AT_RANDOM = "random:0.75"


class _Size(NamedTuple):
    """The splits of a table, and of a series or panel, from this many rows on."""

    rows: int
    table: str
    series: str


#: Repeats average out the luck of the folds and show how stable a learner is, which is worth most
#: where fits are cheap and rows few. A fifth of the largest tables is 30,000 test rows or more.
_SIZES = (
    _Size(0, "kfold:5x3", "rolling:5"),
    _Size(1_000, "kfold:5x2", "rolling:5"),
    _Size(5_000, "kfold:5", "rolling:5"),
    _Size(150_000, "holdout:0.8", "rolling:2"),
)
#: Serves any size: for tables that are compared with each other, and so need one split between
#: them, and where the fewer trials of the last size could not be tested.
_FOR_ANY_SIZE = _SIZES[-2]
#: With fewer units than this, a held-out fifth has too few of them, however many rows they have.
_FEWEST_UNITS_TO_HOLD_OUT = 1_000


def default_split(dataset: Dataset, is_alone: bool, has_row_losses: bool) -> Split:
    """`is_alone` is whether the study has no other dataset. `has_row_losses` is the metric's."""
    rows, is_series = len(dataset.y), dataset.ordering != "cross_section"
    units = rows if dataset.units is None or is_series else len(np.unique(dataset.units))
    size = next(size for size in reversed(_SIZES) if rows >= size.rows)
    needs_trials = not has_row_losses or units < _FEWEST_UNITS_TO_HOLD_OUT
    if not is_alone or (size is _SIZES[-1] and needs_trials):
        size = _FOR_ANY_SIZE
    split = Split.parse(size.series if is_series else size.table)
    if is_alone and split.kind == "kfold" and units <= split.folds:
        # Each unit is left out once, and a repeat would be the same.
        return Split("kfold", folds=max(units, 2))
    return split
