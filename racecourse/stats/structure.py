"""The structure of an environment: the properties that ecological rationality relates to."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.dataset import Dataset
from racecourse.support.schema import Record

#: Correlations come from a seeded sample of at most this many rows, and redundancy from at most
#: this many cues, so that describing a dataset never costs as much as racing on it.
MAX_ROWS = 20_000
MAX_CUES = 200
#: Only a category's most frequent levels count as cues.
MAX_LEVELS = 50


class Structure(Record):
    """Properties of a dataset. One that is undefined, such as one cue's redundancy, is None."""

    cases: int
    #: Columns of the features, as the strategies get them.
    cues: int
    #: Mean absolute Pearson correlation between a cue and the criterion. With classes, it is the
    #: correlation ratio, which is the same for two of them.
    cue_correlation: float | None = None
    #: The criterion's third standardised moment, if it is a number.
    skew: float | None = None
    #: Mean absolute Pearson correlation between two cues.
    redundancy: float | None = None


def structure(dataset: Dataset) -> Structure:
    """Describe a dataset.

    A category counts as dummies without its first level, a missing value as its column's mean,
    and a constant cue is left out of the correlations.
    """
    cases, cues = dataset.X.shape
    criterion = _standardise(dataset.y)
    if criterion is None:
        return Structure(cases=cases, cues=cues)
    rows = np.arange(cases)
    if cases > MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(cases, MAX_ROWS, replace=False))
    sampled = _standardise(dataset.y[rows])
    classes = dataset.task.strata(dataset.y[rows])
    validities: list[float] = []
    kept: list[NDArray[np.float64]] = []
    for _, column in dataset.X.items():
        for values in _as_numbers(column, rows):
            if (cue := _standardise(values)) is None or sampled is None:
                continue
            if classes is None:
                validities.append(abs(float(cue @ sampled)) / len(rows))
            else:
                between = np.bincount(classes, cue) ** 2 / np.bincount(classes).clip(1)
                validities.append(float(np.sqrt(between.sum() / len(rows))))
            if len(kept) < MAX_CUES:
                kept.append(cue)
    redundancy = None
    if len(kept) > 1:
        matrix = np.array(kept)
        correlations = matrix @ matrix.T / len(rows)
        redundancy = float(np.abs(correlations[np.triu_indices(len(kept), 1)]).mean())
    return Structure(
        cases=cases,
        cues=cues,
        cue_correlation=float(np.mean(validities)) if validities else None,
        skew=float(np.mean(criterion * criterion * criterion)) if classes is None else None,
        redundancy=redundancy,
    )


def _as_numbers(column: pd.Series, rows: NDArray[np.int64]) -> list[NDArray[np.float64]]:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return [column.to_numpy()[rows].astype(np.float64)]
    codes = column.cat.codes.to_numpy()[rows]
    levels, counts = np.unique(codes[codes >= 0], return_counts=True)
    frequent = levels[1:][np.argsort(-counts[1:], kind="stable")[:MAX_LEVELS]]
    return [np.where(codes < 0, np.nan, codes == level) for level in frequent]


def _standardise(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Scale to mean 0 and population variance 1, or give None for a constant."""
    known = np.isfinite(values)
    if not known.any() or np.ptp(values[known]) == 0:
        return None
    centred = np.where(known, values - values[known].mean(), 0.0)
    centred /= np.abs(centred).max()
    return np.asarray(centred / np.sqrt(np.mean(centred * centred)))
