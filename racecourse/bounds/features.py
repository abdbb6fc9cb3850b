"""The space in which distances between rows are measured."""

import numpy as np
import pandas as pd

from racecourse.bounds.spec import MAX_FEATURES
from racecourse.errors import InputError
from racecourse.metrics.metric import Floats


def standardise(X: pd.DataFrame) -> Floats:
    """Turn float and `category` columns into a complete matrix with sample SDs of 1.

    A category becomes dummies without its first level. A missing number takes its column's mean.
    Since a model can tell a missing value from any other, a column with gaps gets a dummy for
    them. Constant columns are left out, and if all are constant, one column of zeros stands in.
    """
    width(X)
    varying = [part for _, column in X.items() for part in _parts(column) if np.ptp(part) > 0]
    matrix = np.zeros((len(X), max(1, len(varying))))
    for j, part in enumerate(varying):
        centred = part - part.mean()
        centred /= np.abs(centred).max()  # squares of very large or small numbers would overflow
        matrix[:, j] = centred / centred.std(ddof=1)
    return matrix


def width(X: pd.DataFrame) -> int:
    """The number of features, counting a category as its dummies. Refuses too many."""
    widths = {
        name: max(0, column.nunique() - 1) if column.dtype == "category" else 1
        for name, column in X.items()
    }
    total = sum(widths.values())
    if total > MAX_FEATURES:
        widest = max(widths, key=widths.__getitem__)
        remedy = f"{widest!r}, which makes {widths[widest]:,}" if widths[widest] > 1 else "some"
        raise InputError(
            f"The bound takes up to {MAX_FEATURES:,} features, counting a category as its "
            f"dummies, and this table has {total:,}. Drop {remedy}."
        )
    return total


def _parts(column: pd.Series) -> list[Floats]:
    missing = column.isna().to_numpy()
    if missing.all():
        return []
    if column.dtype == "category":
        codes = column.cat.codes.to_numpy()
        parts = [codes == level for level in np.unique(codes[~missing])[1:]]
    else:
        values = column.to_numpy(np.float64)
        known = values[~missing]
        if np.isinf(known).any():
            raise InputError(f"Feature {column.name!r} has infinite values. Replace or drop them.")
        parts = [np.where(missing, known.mean(), values)] if np.ptp(known) > 0 else []
    return [part.astype(np.float64) for part in (*parts, missing)]
