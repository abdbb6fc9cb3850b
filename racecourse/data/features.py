"""Typed columns as features: float64 or `category`."""

import unicodedata

import numpy as np
import pandas as pd

from racecourse.data.dates import date_features


def as_features(name: str, column: pd.Series) -> dict[str, pd.Series]:
    """Return the features that one column gives."""
    if column.dtype == np.float64 or isinstance(column.dtype, pd.CategoricalDtype):
        return {name: column}
    if column.dtype.kind == "M":
        return date_features(name, column)
    return {name: as_category(column)[0]}


def as_category(column: pd.Series) -> tuple[pd.Series, list[tuple[str, str]]]:
    """Make one level of those that differ only in case or spaces, under its commonest spelling.

    Also return each other spelling, with the level that it became.
    """
    codes, written = pd.factorize(column)
    tidy = [" ".join(unicodedata.normalize("NFC", level).split()) for level in written.tolist()]
    counts = np.bincount(codes[codes >= 0], minlength=len(tidy)).tolist()
    spellings: dict[str, str] = {}
    for _, level in sorted(zip((-count for count in counts), tidy, strict=True)):
        spellings.setdefault(level.casefold(), level)
    levels = sorted(spellings.values())
    numbers = {level.casefold(): number for number, level in enumerate(levels)}
    recoded = np.array([*(numbers[level.casefold()] for level in tidy), -1])[codes]
    merged = [(level, spellings[level.casefold()]) for level in tidy]
    category = pd.Categorical.from_codes(recoded, pd.Index(levels, dtype="str"))
    return pd.Series(category, index=column.index), [pair for pair in merged if pair[0] != pair[1]]
