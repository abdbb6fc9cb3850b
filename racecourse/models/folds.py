"""Folds of a race's held-out rows, on which intervals and calibration are checked."""

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Indices

_FOLDS = 5


def crosswise(dataset: Dataset) -> list[tuple[Indices, Indices]]:
    """The rows to fit and to hold out, so that each is held out once. None for a single group.

    A unit stays together, and so does a stretch of time.
    """
    labels = dataset.periods if dataset.is_timed else dataset.units
    groups = np.unique(np.arange(len(dataset.y)) if labels is None else labels, return_inverse=True)
    count = len(groups[0])
    order = np.arange(count) if dataset.is_timed else np.random.default_rng(0).permutation(count)
    folds = (order * _FOLDS // max(count, 1))[groups[1]]
    each = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    return each if count > 1 else []
