"""Which bounds a race refuses. The plan asks too, so this imports no compiler."""

from racecourse.bounds.features import width
from racecourse.bounds.spec import LOSS_NAMES, BoundSpec, row_limit
from racecourse.data.dataset import Dataset
from racecourse.errors import InputError

#: With this many features a row, the adaptive bound is at most half the error of a linear model,
#: and so uninformative. A race spares itself that wait, unless the features are so few that there
#: is none.
_CROWDED, _FEW_FEATURES = 0.75, 100


def check_rows(rows: int) -> None:
    if rows < 2:
        raise InputError(f"A bound needs at least 2 rows, and there are {rows}.")


def check_for_race(dataset: Dataset, rows: int, spec: BoundSpec) -> None:
    """Refuse a bound on so many of the dataset's rows, if it cannot or should not be solved."""
    check_rows(rows)
    if spec.loss == "brier" and len(dataset.task.classes) != 2:
        raise InputError("The Brier score is bounded only for two classes.")
    features = width(dataset.X)
    if rows > (limit := row_limit(spec.loss, features, race=True)):
        raise InputError(
            f"A race bounds the {LOSS_NAMES[spec.loss]} on up to {limit:,} rows of {features:,} "
            f"features, and this has {rows:,}. `racecourse bound` takes more."
        )
    if spec.link == "adaptive" and features > max(_FEW_FEATURES, _CROWDED * len(dataset.y)):
        raise InputError(
            f"With {features:,} features, counting a category as its dummies, {len(dataset.y):,} "
            "rows are too few for a bound to say anything."
        )
