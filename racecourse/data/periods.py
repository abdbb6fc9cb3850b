"""Periods, units and lags."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def numbered(values: pd.Series | NDArray[Any]) -> NDArray[np.int64]:
    """Number the distinct values from 0, in ascending order."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0].astype(np.int64)


def lag_name(column: str, lag: int) -> str:
    return f"{column} (lag {lag})"


def earlier_rows(
    lags: Iterable[int], periods: NDArray[np.int64], units: NDArray[np.int64] | None = None
) -> dict[int, NDArray[np.int64]]:
    """For each lag, the row of the same unit so many periods before each row, or −1."""
    keys = periods if units is None else units * (periods.max() + 1) + periods
    index = pd.Index(keys)
    return {
        lag: np.where(periods >= lag, index.get_indexer(pd.Index(keys - lag)), -1) for lag in lags
    }


def with_lags(
    frame: pd.DataFrame,
    lags: Mapping[str, Iterable[int]],
    periods: NDArray[np.int64],
    units: NDArray[np.int64] | None = None,
) -> pd.DataFrame:
    """Return each column as it stood each of its `lags` periods earlier, in the same unit.

    A lag is looked up by period and not by position, so where a unit skips a period it is missing.
    """
    earlier = earlier_rows(set().union(*lags.values()), periods, units)
    return pd.DataFrame(
        {
            lag_name(name, lag): frame[name].array.take(earlier[lag], allow_fill=True)
            for name in lags
            for lag in lags[name]
        },
        copy=False,
    )
