"""What a race's error bound costs, which depends on the rows that it covers."""

from racecourse.bounds.spec import BoundSpec, cost
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split


def bound_cost(dataset: Dataset, split: Split | None, seed: int, spec: BoundSpec) -> float:
    """Rough CPU seconds for the bound on the split's test rows, or with no split on all rows."""
    rows, features = dataset.X.shape
    trials = range(split.count(dataset, 1)) if split else ()
    bounded = sum(len(split.rows(dataset, seed, t)[1]) for t in trials) if split else rows
    return cost(bounded, features, spec, rows - bounded)
