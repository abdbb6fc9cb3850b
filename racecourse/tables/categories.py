"""Text as categories, with one level for the spellings of one thing."""

import unicodedata

import numpy as np
import pandas as pd

from racecourse.support.plurals import count


def as_category(column: pd.Series) -> tuple[pd.Series, list[tuple[str, str]]]:
    """Make one level of those that differ only in how they are typed, under the commonest spelling.

    Also return each other spelling, with the level that it became.
    """
    codes, distinct = pd.factorize(column)
    written = distinct.tolist()
    tidy = [" ".join(unicodedata.normalize("NFC", level).split()) for level in written]
    keys = [unicodedata.normalize("NFKC", level).casefold().removesuffix(".") for level in tidy]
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
    return pd.Series(category, index=column.index), merged


def merging_note(name: str, merged: list[tuple[str, str]]) -> str:
    """Tell what `as_category` merged in a column."""
    return (
        f"In {name!r}, merged {count(len(merged), 'level')} with another that differs only in "
        f"how it is typed, such as {merged[0][0]!r} into {merged[0][1]!r}."
    )
