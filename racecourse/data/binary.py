"""Binary cues, as Woike et al. define an environment."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.support.schema import Record
from racecourse.tables import limits


class Cue(Record):
    """A statement about one raw feature: that it is `above` a number, or `equals` a value."""

    name: str
    feature: str
    above: float | None = None
    equals: str | float | None = None


def choose_cues(X: pd.DataFrame) -> tuple[Cue, ...]:
    """A number is 1 above its mean, and a category gives one cue for each level but the first."""
    width = sum(len(getattr(kind, "categories", "01")) - 1 for kind in X.dtypes)
    remedy = "Drop the categories with the most levels, or use raw features."
    limits.check_size(len(X), width, "As binary cues, the table", remedy)
    return tuple(cue for name, column in X.items() for cue in _cues(str(name), column))


def binarise(features: Mapping[str, Any], cues: Sequence[Cue]) -> pd.DataFrame:
    """Turn the arrays of raw features into uint8 cues, each named for what a 1 means.

    A cue is 1 only where its statement is known to hold, so a missing value gives 0.
    """
    matrix = np.empty((len(cues), len(features[cues[0].feature])), dtype=np.uint8)
    for row, cue in zip(matrix, cues, strict=True):
        values = features[cue.feature]
        if isinstance(values, pd.Categorical):
            row[:] = values.codes == values.categories.get_loc(cue.equals)
        elif cue.above is None:
            row[:] = values == cue.equals
        else:
            row[:] = values > cue.above
    return pd.DataFrame(matrix.T, columns=[cue.name for cue in cues], copy=False)


def _cues(name: str, column: pd.Series) -> Iterator[Cue]:
    if isinstance(column.array, pd.Categorical):
        levels = column.array.categories.tolist()
        for level in levels[1:] or levels:
            yield Cue(name=f"{name} = {level}", feature=name, equals=level)
        return
    values = column.to_numpy()
    mean = float(np.nanmean(values))
    if (least := np.nanmin(values)) == np.nanmax(values) and np.isnan(values).any():
        yield Cue(name=f"{name} = {mean:g}", feature=name, equals=least)
        return
    # 0.2 is not above the mean of 0.1, 0.2 and 0.3, whichever way their sum rounds.
    threshold = mean + 1e-14 * float(np.nanmean(np.abs(values)))
    above = values > threshold
    is_flag = ((values == above) | np.isnan(values)).all() and above.any()
    statement = "= 1" if is_flag else f"> {_rounded(mean, values, above)}"
    yield Cue(name=f"{name} {statement}", feature=name, above=threshold)


def _rounded(mean: float, values: NDArray[np.float64], above: NDArray[np.bool_]) -> str:
    """Write the mean to four digits, or as many more as it takes to part the same rows."""
    for digits in range(4, 18):
        rounded = float(f"{mean:.{digits}g}")
        if np.array_equal(values > rounded, above):
            break
    return repr(rounded).removesuffix(".0")
