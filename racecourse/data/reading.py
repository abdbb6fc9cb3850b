"""The one reader of users' tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    notes: tuple[str, ...] = ()


def read_table(source: Any, **options: Any) -> Table:
    if isinstance(source, pd.DataFrame):
        return Table(source.rename(columns=str).reset_index(drop=True))
    return Table(pd.read_csv(source, float_precision="round_trip"))


def feature_frame(X: Any) -> pd.DataFrame:
    """Type the columns of a bare frame or array as features: float64 or `category`."""
    frame = read_table(pd.DataFrame(X)).frame
    numeric = frame.select_dtypes(["number", "bool"]).columns
    return frame.astype({name: "float64" if name in numeric else "category" for name in frame})
