"""The bound as a race computes it: on a prepared dataset, and never in the way of the scores."""

import numpy as np

from racecourse.bounds.limits import check_for_race
from racecourse.bounds.problem import Problem
from racecourse.bounds.spanning_tree import Ints
from racecourse.bounds.spec import MOST_OTHER_ROWS, BoundRecord, BoundSpec
from racecourse.data.dataset import Dataset
from racecourse.errors import InputError


def bound_dataset(dataset: Dataset, rows: Ints | None, spec: BoundSpec, seed: int) -> BoundRecord:
    """Bound the error on `rows`, or on all. A bound that is too large or fails is `skipped`."""
    rows = np.arange(len(dataset.y)) if rows is None else np.asarray(rows)
    try:
        check_for_race(dataset, len(rows), spec)
        # The reference models also learn from the other rows, or from a sample of them.
        others = np.setdiff1d(np.arange(len(dataset.y)), rows)
        others = np.random.default_rng(seed).permutation(others)[:MOST_OTHER_ROWS]
        used = np.concatenate([rows, others])
        X, y = dataset.X.iloc[used], dataset.y[used]
        return Problem(X, y, spec, seed, lambda _: None, np.arange(len(rows))).record()
    except InputError as error:
        reason = str(error)
    except Exception as error:
        reason = f"The solve failed with {type(error).__name__}: {error}"
    return BoundRecord(
        loss=spec.loss, link=spec.link_label, distance=spec.distance, rows=len(rows), skipped=reason
    )
