"""Text as categories, with one level for the spellings of one thing."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from racecourse.support.plurals import count

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,3})?")
_MIDNIGHT = re.compile(r"[ T]00:00:00(\.0+)?$")


def as_category(column: pd.Series, exact: bool = False) -> tuple[pd.Series, list[tuple[str, str]]]:
    """Make one level of those that differ only in how they are typed, under the commonest spelling.

    Also return each other spelling, with the level that it became. If `exact`, there is none.
    """
    if exact:
        return column.astype("category"), []
    codes, distinct = pd.factorize(column)
    written = distinct.tolist()
    tidy = [" ".join(unicodedata.normalize("NFC", level).split()) for level in written]
    keys = list(map(_folded, tidy))
    counts = np.bincount(codes[codes >= 0], minlength=len(tidy)).tolist()
    spellings: dict[str, str] = {}
    merged = []
    for _, level, key, cell in sorted(zip((-n for n in counts), tidy, keys, written, strict=True)):
        if key in spellings:
            merged.append((cell, spellings[key]))
        spellings.setdefault(key, level)
    levels = sorted(spellings.values())
    numbers = {level: number for number, level in enumerate(levels)}
    recoded = np.array([*(numbers[spellings[key]] for key in keys), -1])[codes]
    category = pd.Categorical.from_codes(recoded, pd.Index(levels, dtype="str"))
    return pd.Series(category, column.index, name=column.name), merged


def with_levels(values: Any, levels: Sequence[str], exact: bool) -> pd.Categorical:
    """Give a category the known `levels`, followed by those that only it has.

    Unless `exact`, a level is known in any spelling. It is known by its value too, since a frame
    or a spreadsheet makes 2139 of the postcode 02139.
    """
    own = values.categories.tolist()
    if own == list(levels):
        return pd.Categorical(values)
    known = {level: number for number, level in enumerate(levels)}
    occurring = np.flatnonzero(np.bincount(values.codes[values.codes >= 0]))
    recoded = np.full(len(own) + 1, -1)
    recoded[occurring] = [known.get(own[code], -1) for code in occurring]
    keys: tuple[Callable[[str], Hashable], ...] = (_value,) if exact else (_folded, _value)
    for key in keys:
        if (unmatched := occurring[recoded[occurring] < 0]).size:
            by_key: dict[Hashable, int] = {}
            for number, each in enumerate(map(key, levels)):
                by_key[each] = -1 if each in by_key else number
            recoded[unmatched] = [by_key.get(key(own[code]), -1) for code in unmatched]
    new = occurring[recoded[occurring] < 0]
    recoded[new] = len(levels) + np.arange(len(new))
    categories = pd.Index([*levels, *(own[code] for code in new)], dtype="str")
    return pd.Categorical.from_codes(recoded[values.codes], categories)


def _folded(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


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
