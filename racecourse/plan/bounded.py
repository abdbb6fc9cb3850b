"""What a race's error bound costs, which depends on the rows that it covers."""

from racecourse.bounds.features import width
from racecourse.bounds.limits import check_for_race
from racecourse.bounds.spec import BoundSpec, cost
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split


def bound_cost(dataset: Dataset, split: Split | None, seed: int, spec: BoundSpec) -> float:
    """Rough CPU seconds for the bound on the split's test rows, or with no split on all rows.

    Raises the `InputError` for which a worker would skip the bound.
    """
    rows = len(dataset.y)
    trials = range(split.count(dataset, 1)) if split else ()
    bounded = sum(len(split.rows(dataset, seed, t)[1]) for t in trials) if split else rows
    check_for_race(dataset, bounded, spec)
    return cost(bounded, width(dataset.X), spec, rows - bounded)
