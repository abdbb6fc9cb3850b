"""A target as scikit-learn's users give it and expect it back."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from racecourse.data.dataset import Dataset
from racecourse.data.periods import numbered
from racecourse.errors import InputError, unknown
from racecourse.metrics.metric import Floats
from racecourse.metrics.task import Classification


def as_values(classes: tuple[str, ...]) -> NDArray[Any]:
    """Classes as a frame would hold them: true and false, whole numbers, or else text."""
    if {name.lower() for name in classes} == {"true", "false"}:
        return np.array([name.lower() == "true" for name in classes])
    return Classification(classes).labels


def as_given(classes: tuple[str, ...], y: ArrayLike) -> NDArray[Any]:
    """What `y` calls each class: its own value, or else its place among the sorted values.

    scikit-learn gives a model those places, as in `cross_val_predict` and `VotingClassifier`.
    """
    values, given = as_values(classes), pd.Series(np.ravel(y)).dropna().unique() if classes else ()
    are_named = all(Classification(classes).number_of(each) is not None for each in given)
    if are_named or not set(given) <= set(range(len(classes))):
        return values
    return values.argsort().argsort()


def labelled(
    blank: Dataset,
    X: pd.DataFrame,
    y: ArrayLike,
    labels: NDArray[Any],
    weights: ArrayLike | None,
    units: ArrayLike | None,
) -> Dataset:
    """A dataset like `blank` of the rows that have a target and a weight above 0.

    `labels` are what `y` calls the classes.
    """
    for name, given in {"y": y, "sample_weight": weights, "groups": units}.items():
        if given is not None and np.size(given) != len(X):
            raise InputError(f"X has {len(X):,} rows, and {name} has {np.size(given):,} values.")
    target = _coded(pd.Series(np.ravel(y)), labels)
    counts = None if weights is None else np.asarray(weights, np.float64).ravel()
    if counts is not None and not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("Each sample_weight must be a number, and not below 0.")
    kept = np.flatnonzero(np.isfinite(target) & (True if counts is None else counts > 0))
    if len(kept) < 2:
        raise InputError("Fitting needs at least 2 rows that have a target.")
    return replace(
        blank,
        X=X,
        y=target,
        row_ids=np.arange(len(X)),
        weights=counts,
        units=None if units is None else numbered(pd.Series(np.ravel(units))),
        folds={},
    ).take(kept)


def _coded(y: pd.Series, labels: NDArray[Any]) -> Floats:
    if not len(labels):
        try:
            return pd.to_numeric(y).to_numpy(np.float64, na_value=np.nan)
        except (ValueError, TypeError) as error:
            raise InputError(f"y must hold numbers: {error}.") from None
    task = Classification(tuple(map(str, labels)))
    codes, distinct = pd.factorize(y)
    numbers = [task.number_of(label) for label in distinct]
    if None in numbers:
        raise unknown("class", str(distinct[numbers.index(None)]), task.classes, "y")
    return np.array([*numbers, np.nan], np.float64)[codes]
