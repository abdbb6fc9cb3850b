"""From a raw frame to a complete float matrix, by rules learned from training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_LEVELS = 100
MAX_CODES = 1000
#: Dummies may fill this many cells (320 MB) of the training matrix, so long tables get fewer.
DUMMY_CELLS = 40_000_000

Rows = NDArray[np.int64] | slice
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A text column as positions in its sorted levels. The last level, None, means missing."""

    name: str
    levels: tuple[str | None, ...]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, column: pd.Series[str]) -> Self:
        codes, values = pd.factorize(column)
        levels, places = np.unique(np.array(list(map(str, values)), object), return_inverse=True)
        with_missing = np.append(places, len(levels)).astype(np.int32)
        return cls(str(column.name), (*levels, None), with_missing[codes])

    def among(self, levels: tuple[str | None, ...], rows: Rows) -> NDArray[np.int32]:
        """Each row's position in the levels of another column, or −1."""
        if levels is self.levels:
            return self.codes[rows]
        known = {level: position for position, level in enumerate(levels)}
        return np.array([known.get(level, -1) for level in self.levels], np.int32)[self.codes[rows]]


@dataclass(frozen=True, eq=False)
class Arrays:
    """A frame taken apart once, so that each trial's encoding costs no call to pandas."""

    names: tuple[str, ...]
    #: The numeric columns, with NaN for missing.
    numbers: NDArray[np.float64]
    complete: bool
    texts: tuple[TextColumn, ...]
    #: Where each numeric column, and then each text column, stood in the frame.
    places: tuple[int, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame, places: Sequence[int] = (), numeric: int = 0) -> Self:
        """Take `frame` apart; with `places`, as an earlier frame with `numeric` numbers was."""
        if not places:
            is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
            places = sorted(range(len(is_number)), key=lambda place: not is_number[place])
            numeric = sum(is_number)
        numbers = frame.iloc[:, list(places[:numeric])].to_numpy(np.float64, na_value=np.nan)
        numbers = np.array(numbers, order="C")
        known = np.isfinite(numbers)
        numbers[~known] = np.nan
        every = frame.columns.tolist()
        names = tuple(str(every[place]) for place in places[:numeric])
        texts = tuple(TextColumn.of(frame.iloc[:, place]) for place in places[numeric:])
        return cls(names, numbers, bool(known.all()), texts, tuple(places))


def with_dtypes(X: pd.DataFrame, dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Give features the types of their source table, in which undeclared categories are text.

    Later rows may hold what a type cannot, such as a gap among integers. That column stays float.
    """
    text = dict.fromkeys(X.select_dtypes("category"), "str")
    return X.astype(
        text | {n: dtype for n, dtype in dtypes.items() if n in X and _fits(X[n], dtype)}
    )


def _fits(column: pd.Series, dtype: str) -> bool:
    if dtype == "category":
        return True
    with np.errstate(invalid="ignore"):
        return bool((column.to_numpy().astype(dtype) == column.to_numpy()).all())


def level_limit(rows: int, text_columns: int) -> int:
    """The most dummies that one text column gets."""
    return min(MAX_LEVELS, max(4, DUMMY_CELLS // max(1, rows * text_columns)))


@dataclass(frozen=True, eq=False)
class Dummies:
    """How one text column becomes numbers."""

    #: The column's levels when it was learned, to which the positions below refer.
    levels: tuple[str | None, ...]
    #: The levels that get a dummy.
    kept: NDArray[np.int64]
    #: Past the limit on dummies, each level's rank by frequency, which is one more column.
    ranks: NDArray[np.float64] | None

    @classmethod
    def learn(cls, text: TextColumn, rows: Rows, limit: int) -> Self:
        counts = np.bincount(text.codes[rows], minlength=len(text.levels))
        seen = np.flatnonzero(counts)
        if len(seen) <= limit:
            # One dummy says all there is to say about two levels, and none about one.
            return cls(text.levels, seen if len(seen) > 2 else seen[1:], None)
        commonest = _commonest(counts)
        ranks = np.full(len(counts) + 1, float(len(commonest)))
        ranks[commonest] = np.arange(len(commonest))
        return cls(text.levels, np.sort(commonest[:limit]), ranks)

    @property
    def width(self) -> int:
        return len(self.kept) + (self.ranks is not None)

    def names(self, column: str) -> list[str]:
        levels = [self.levels[position] for position in self.kept]
        names = [f"{column} is missing" if lv is None else f"{column} = {lv}" for lv in levels]
        return names if self.ranks is None else [*names, f"{column} (rank by frequency)"]

    def fill(self, out: NDArray[np.float64], text: TextColumn, rows: Rows) -> None:
        codes = text.among(self.levels, rows)
        out[:, : len(self.kept)] = codes[:, None] == self.kept
        if self.ranks is not None:
            out[:, -1] = self.ranks[codes]


@dataclass(frozen=True, eq=False)
class Codes:
    """How one text column becomes one number, for a learner that takes categories as they are."""

    levels: tuple[str | None, ...]
    #: Each level's rank by frequency. It is NaN for a rare level, and last for an unseen one.
    ranks: NDArray[np.float64]
    width = 1

    @classmethod
    def learn(cls, text: TextColumn, rows: Rows, limit: int) -> Self:
        counts = np.bincount(text.codes[rows], minlength=len(text.levels))
        commonest = _commonest(counts)[:MAX_CODES]
        ranks = np.full(len(counts) + 1, np.nan)
        ranks[commonest] = np.arange(len(commonest))
        return cls(text.levels, ranks)

    def names(self, column: str) -> list[str]:
        return [column]

    def fill(self, out: NDArray[np.float64], text: TextColumn, rows: Rows) -> None:
        out[:, 0] = self.ranks[text.among(self.levels, rows)]


def _commonest(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The levels that occur more than once, the commonest first."""
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]


@dataclass(frozen=True, eq=False)
class Encoding:
    """Numbers first, then a flag for each that was ever missing, then the text columns' dummies.

    A missing number becomes the training mean. A column that is empty in training is left out.
    A level that training never saw is 0 in every dummy.

    >>> frame = pd.DataFrame({"size": [1.0, None, 3.0], "colour": ["red", "blue", "red"]})
    >>> encoding = Encoding.learn(frame)
    >>> encoding.names
    ['size', 'size is missing', 'colour = red']
    >>> encoding.apply(frame)[1]
    array([2., 1., 0.])
    """

    names: list[str]
    places: tuple[int, ...]
    kept: NDArray[np.int64]
    means: NDArray[np.float64] | None
    flagged: NDArray[np.int64]
    texts: tuple[Dummies | Codes, ...]

    @classmethod
    def learn(
        cls,
        table: pd.DataFrame | Arrays,
        rows: Rows = _ALL,
        *,
        impute: bool = True,
        text_as: type[Dummies | Codes] = Dummies,
    ) -> Self:
        """Learn from `rows` of the table. Without `impute`, missing numbers stay NaN."""
        arrays = table if isinstance(table, Arrays) else Arrays.of(table)
        size = len(range(len(arrays.numbers))[rows]) if isinstance(rows, slice) else len(rows)
        known = np.full(len(arrays.names), size)
        sums = np.zeros(len(known))
        # Means are kept even when training is complete, since later rows may not be.
        if not arrays.complete or not isinstance(table, Arrays):
            numbers = arrays.numbers[rows]
            present = ~np.isnan(numbers)
            known, sums = present.sum(axis=0), numbers.sum(axis=0, where=present)
        kept = np.flatnonzero(known)
        flagged = kept[known[kept] < size] if impute else kept[:0]
        limit = level_limit(size, len(arrays.texts))
        texts = tuple(text_as.learn(text, rows, limit) for text in arrays.texts)
        names = [arrays.names[column] for column in kept]
        names += [f"{arrays.names[column]} is missing" for column in flagged]
        for text, learned in zip(arrays.texts, texts, strict=True):
            names += learned.names(text.name)
        means = sums[kept] / known[kept] if impute else None
        # Estimators refuse a matrix without columns, where the right answer is a constant.
        return cls(names or ["(no feature)"], arrays.places, kept, means, flagged, texts)

    def apply(self, table: pd.DataFrame | Arrays, rows: Rows = _ALL) -> NDArray[np.float64]:
        """A new matrix for `rows` of a frame like the one learned from, or of the same `Arrays`."""
        numeric = len(self.places) - len(self.texts)
        arrays = table if isinstance(table, Arrays) else Arrays.of(table, self.places, numeric)
        numbers = arrays.numbers[rows]
        if arrays.complete and len(self.kept) == numeric == len(self.names):
            return numbers.copy() if isinstance(rows, slice) else numbers
        out = np.zeros((len(numbers), len(self.names)))
        start = len(self.kept)
        out[:, :start] = numbers if start == numeric else numbers[:, self.kept]
        if self.means is not None and not arrays.complete:
            np.copyto(out[:, :start], self.means, where=np.isnan(out[:, :start]))
            out[:, start : start + len(self.flagged)] = np.isnan(numbers[:, self.flagged])
        start += len(self.flagged)
        for text, learned in zip(arrays.texts, self.texts, strict=True):
            learned.fill(out[:, start : start + learned.width], text, rows)
            start += learned.width
        return out
