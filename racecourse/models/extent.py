"""What the training rows covered, and which new rows lie outside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.support.plurals import count

#: Like rows often pass the extremes by a little, so a number may, by this share of the range.
_MARGIN = 0.1
_MOST_NAMED = 3


class OutsideTrainingWarning(UserWarning):
    """Some rows are unlike any that the model was fitted to."""


class Departure(NamedTuple):
    """The rows that lie outside the training rows in one feature, and how."""

    feature: str
    rows: NDArray[np.bool_]
    how: str


@dataclass(frozen=True, eq=False)
class Extent:
    ranges: dict[str, tuple[float, float]]
    levels: dict[str, frozenset[str]]
    #: The features that had no gap.
    complete: frozenset[str]

    @classmethod
    def of(cls, X: pd.DataFrame) -> Self:
        texts, numbers = X.select_dtypes("category"), X.select_dtypes("number")
        return cls(
            {str(name): (float(each.min()), float(each.max())) for name, each in numbers.items()},
            {str(name): frozenset(each.dropna().unique()) for name, each in texts.items()},
            frozenset(X.columns[X.notna().all()]),
        )

    def departures(self, X: pd.DataFrame) -> Iterator[Departure]:
        for name, (low, high) in self.ranges.items():
            values, reach = X[name].to_numpy(), _MARGIN * (high - low)
            # A gap makes both extremes NaN, so two passes clear most columns.
            if low - reach <= values.min() and values.max() <= high + reach:
                continue
            if (rows := (values < low - reach) | (values > high + reach)).any():
                far = values[rows][np.abs(values[rows] - (low + high) / 2).argmax()]
                yield Departure(name, rows, f"is as far as {far:g}, beyond {low:g} to {high:g}")
            yield from self._gaps(name, np.isnan(values))
        for name, known in self.levels.items():
            column = X[name].cat
            codes, is_new = column.codes.to_numpy(), ~column.categories.isin(known)
            if is_new.any() and (rows := np.append(is_new, False)[codes]).any():
                level = column.categories[codes[rows.argmax()]]
                yield Departure(name, rows, f"has a new level, such as {level!r}")
            yield from self._gaps(name, codes < 0)

    def _gaps(self, name: str, rows: NDArray[np.bool_]) -> Iterator[Departure]:
        if name in self.complete and rows.any():
            yield Departure(name, rows, "is empty, as it never was")


def in_words(departures: list[Departure]) -> str:
    rows = np.logical_or.reduce([each.rows for each in departures])
    ranked = sorted(departures, key=lambda each: -np.count_nonzero(each.rows))
    parts = [
        f"In {count(int(each.rows.sum()), 'row')}, {each.feature!r} {each.how}."
        for each in ranked[:_MOST_NAMED]
    ]
    more = f" There are {len(ranked) - _MOST_NAMED:,} more such." * (len(ranked) > _MOST_NAMED)
    return (
        f"The training data do not cover {rows.sum():,} of {count(len(rows), 'row')}, where the "
        f"error may be larger than the race showed. {' '.join(parts)}{more}"
    )
