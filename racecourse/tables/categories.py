"""Text as categories, with one level for the spellings of one thing."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from racecourse.support.plurals import count

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,3})?")
#: False and true by turns.
NO_AND_YES = ("false", "true", "0", "1", "no", "yes", "n", "y")
_MIDNIGHT = re.compile(r"[ T]00:00:00(\.0+)?$")


def as_category(column: pd.Series, exact: bool = False) -> tuple[pd.Series, list[tuple[str, str]]]:
    """Make one level of those that differ only in how they are typed, under the commonest spelling.

    Also return each other spelling, with the level that it became. If `exact`, there is none.
    """
    if exact:
        return column.astype("category"), []
    if isinstance(values := column.array, pd.Categorical):
        codes, written = values.codes, values.categories.tolist()
    else:
        codes, distinct = pd.factorize(column)
        written = distinct.tolist()
    tidy = [" ".join(unicodedata.normalize("NFC", level).split()) for level in written]
    keys = list(map(_folded, tidy))
    counts = level_counts(codes, len(tidy)).tolist()
    spellings: dict[str, str] = {}
    merged = []
    ranked = sorted(zip((-n for n in counts), tidy, keys, written, strict=True))
    for _, level, key, cell in ranked[: np.count_nonzero(counts)]:
        if key in spellings:
            merged.append((cell, spellings[key]))
        spellings.setdefault(key, level)
    levels = sorted(spellings.values())
    numbers = {level: number for number, level in enumerate(levels)}
    places = [numbers[spellings[key]] if key in spellings else -1 for key in keys]
    category = recoded(codes, places, levels)
    return pd.Series(category, column.index, name=column.name, copy=False), merged


def level_counts(codes: NDArray[Any], levels: int) -> NDArray[np.int64]:
    """How often each level occurs among codes in which −1 is a gap."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=levels + 1)[1:]


def recoded(codes: NDArray[Any], places: ArrayLike, levels: Any) -> pd.Categorical:
    """A category of `levels`, given where each code's level stands among them, or −1."""
    small = np.append(places, -1).astype(np.min_scalar_type(-len(levels) - 1))
    return pd.Categorical.from_codes(small[codes], pd.Index(levels, dtype="str"), validate=False)


def with_levels(values: Any, levels: Sequence[str], exact: bool) -> pd.Categorical:
    """Give a category the known `levels`, followed by those that only it has.

    Unless `exact`, a level is known in any spelling. It is known by its value too, since a frame
    or a spreadsheet makes 2139 of the postcode 02139.
    """
    own = values.categories.tolist()
    if own == list(levels):
        return pd.Categorical(values)
    known = {level: number for number, level in enumerate(levels)}
    occurring = np.flatnonzero(level_counts(values.codes, len(own)))
    places = np.full(len(own), -1)
    places[occurring] = [known.get(own[code], -1) for code in occurring]
    keys: tuple[Callable[[str], Hashable], ...] = (_value,) if exact else (_folded, _value)
    if len(levels) == 2 and set(map(_truth, levels)) == {0, 1}:
        keys += (_truth,)
    for key in keys:
        if (unmatched := occurring[places[occurring] < 0]).size:
            by_key: dict[Hashable, int] = {}
            for number, each in enumerate(map(key, levels)):
                by_key[each] = -1 if each in by_key else number
            places[unmatched] = [by_key.get(key(own[code]), -1) for code in unmatched]
    new = occurring[places[occurring] < 0]
    places[new] = len(levels) + np.arange(len(new))
    return recoded(values.codes, places, [*levels, *(own[code] for code in new)])


def _folded(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


def _truth(level: str) -> Hashable:
    word = level.casefold()
    return NO_AND_YES.index(word) % 2 if word in NO_AND_YES else level


def _value(level: str) -> Hashable:
    """What is left of a level once a program has read it as a number, a date or true or false."""
    if _NUMBER.fullmatch(level):
        return Decimal(level)
    return {"false": 0, "true": 1}.get(level.lower(), _MIDNIGHT.sub("", level))


def merging_note(name: str, merged: list[tuple[str, str]]) -> str:
    """Tell what `as_category` merged in a column."""
    return (
        f"In {name!r}, merged {count(len(merged), 'level')} with another that differs only in "
        f"how it is typed, such as {merged[0][0]!r} into {merged[0][1]!r}."
    )
