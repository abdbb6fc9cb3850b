"""Binary cues, as Woike et al. define an environment."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.tables import limits


def binarise(X: pd.DataFrame) -> pd.DataFrame:
    """Turn raw features into uint8 cues, each named for what a 1 means.

    A number is 1 above its mean, and a category gives one cue for each level but the first. A cue
    is 1 only where its statement is known to hold, so a missing value gives 0.
    """
    width = sum(len(getattr(kind, "categories", "01")) - 1 for kind in X.dtypes)
    remedy = "Drop the categories with the most levels, or use raw features."
    limits.check_size(len(X), width, "As binary cues, the table", remedy)
    cues = [cue for name, column in X.items() for cue in _cues(str(name), column)]
    matrix = np.empty((len(cues), len(X)), dtype=np.uint8)
    for row, (_, holds) in zip(matrix, cues, strict=True):
        row[:] = holds
    return pd.DataFrame(matrix.T, columns=[name for name, _ in cues], copy=False)


def _cues(name: str, column: pd.Series) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    if isinstance(column.array, pd.Categorical):
        levels = list(enumerate(column.array.categories))
        for code, level in levels[1:] or levels:
            yield f"{name} = {level}", column.array.codes == code
        return
    values = column.to_numpy()
    mean = float(np.nanmean(values))
    if np.nanmin(values) == np.nanmax(values) and np.isnan(values).any():
        yield f"{name} = {mean:g}", ~np.isnan(values)
        return
    # 0.2 is not above the mean of 0.1, 0.2 and 0.3, whichever way their sum rounds.
    above = values > mean + 1e-14 * float(np.nanmean(np.abs(values)))
    if ((values == above) | np.isnan(values)).all() and above.any():
        yield f"{name} = 1", above
    else:
        yield f"{name} > {_threshold(mean, values, above)}", above


def _threshold(mean: float, values: NDArray[np.float64], above: NDArray[np.bool_]) -> str:
    """Write the mean to four digits, or as many more as it takes to part the same rows."""
    for digits in range(4, 18):
        rounded = float(f"{mean:.{digits}g}")
        if np.array_equal(values > rounded, above):
            break
    return repr(rounded).removesuffix(".0")
