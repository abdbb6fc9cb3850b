"""The names of a target's classes: their spelling, their order, and which one is positive."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from racecourse.errors import InputError, unknown
from racecourse.support.plurals import count
from racecourse.tables.categories import as_category, merging_note
from racecourse.tables.cells import FEW_LEVELS, is_text
from racecourse.tables.names import as_option, plain
from racecourse.tables.reading import Table

_YES = re.compile(r"\+?1|y|yes|t|true|\+|pos|positive|present|success|ja|oui|s[ií]", re.IGNORECASE)
_NO = re.compile(r"0|false|none|neg|negative|absent|(no|not|non)([ _-].*)?", re.IGNORECASE)
#: Beside such labels as EU and APAC, NA may be North America.
_ABBREVIATION = re.compile(r"[A-Z]{2,5}")


def read_labels(
    table: Table, name: str, exact: bool, missing: Collection[str]
) -> tuple[pd.Categorical[str], tuple[str, ...]]:
    """Return each row's class as the source spells it, in ascending order, and notes on that."""
    column, cells = table.frame[name], table.written[name]
    written = pd.Series(cells, dtype="str").str.strip() if is_text(cells) else None
    merged: list[tuple[str, str]] = []
    if column.dtype == np.float64:
        codes, values = pd.factorize(column, sort=True)
        first = [int(np.argmax(codes == code)) for code in range(len(values))]
        if written is None:
            spellings = list(map(str, cells.take(first).to_numpy()))
        else:
            usual, merged = as_category(written.where(codes >= 0))
            spellings = usual.iloc[first].tolist()
        names = pd.Index(list(map(_without_zeros, spellings, values, strict=True)))
        labels = pd.Categorical.from_codes(codes, names)
    else:
        text = column.astype("str")
        text, merged = (text, []) if exact else as_category(text)
        labels = pd.Categorical(text, categories=_in_order(text))
    notes = [merging_note(name, merged)] if merged else []
    if written is not None:
        blanked = written[column.isna()].dropna()
        notes += _blanked_notes(table, name, blanked[~blanked.isin(["", *missing])], labels)
    return labels, tuple(notes)


def _without_zeros(spelling: str, value: float) -> str:
    """A gap in a column of whole numbers makes programs write 1 as 1.0."""
    whole = f"{value:.0f}"
    return whole if re.fullmatch(rf"{whole}[.,]0+", spelling) else spelling


def _in_order(text: pd.Series) -> list[str]:
    """Sort labels by their numbers if they all are numbers, and else as text."""
    names = pd.Series(sorted(text.dropna().unique()))
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.notna().all():
        names = names.iloc[np.argsort(numbers.to_numpy(), kind="stable")]
    return names.tolist()


def positive_last(sizes: Mapping[str, int], given: str | None, target: str) -> dict[str, int]:
    """Of two classes, put last the given one, or the affirmative one, or else the rarer.

    >>> list(positive_last({"Churned": 70, "Not churned": 30}, None, "status"))
    ['Not churned', 'Churned']
    """
    names = list(sizes)
    if given is None and len(names) == 2:
        names.sort(key=lambda name: (_assent(name), -sizes[name]))
    elif given is not None:
        if len(names) > 2:
            raise InputError(
                f"--positive is for two classes, but the target {target!r} has {len(names)}."
            )
        spellings = (given, given.removesuffix(".0"))
        meant = [name for name in names if name == given] or [
            name for name in names if plain(name) in map(plain, spellings)
        ]
        if len(meant) != 1:
            raise unknown("class", given, names, f"the target {target!r}")
        names.sort(key=meant.__contains__)
    return {name: sizes[name] for name in names}


def counted(sizes: Mapping[str, int]) -> str:
    """List classes with their numbers of rows."""
    listed = [f"{name[:60]!r} ({count(size, 'row')})" for name, size in sizes.items()]
    more = f" and {len(listed) - FEW_LEVELS} more" * (len(listed) > FEW_LEVELS)
    return ", ".join(listed[:FEW_LEVELS]) + more


def _assent(label: str) -> int:
    """1 for a label that says yes, −1 for one that says no, and else 0."""
    return bool(_YES.fullmatch(label)) - bool(_NO.fullmatch(label))


def _blanked_notes(
    table: Table, name: str, blanked: pd.Series, labels: pd.Categorical[str]
) -> list[str]:
    """Tell of the words that were read as no value, and ask about one that may be a class."""
    if blanked.empty:
        return []
    classes, as_class = list(labels.categories), f"--categorical {as_option(name)}"
    is_yes_or_no = sorted(map(_assent, classes)) == [-1, 1]
    are_abbreviations = all(map(_ABBREVIATION.fullmatch, classes))
    doubtful = blanked.str.lower().isin(["none", "nil"]) | ((blanked == "NA") & are_abbreviations)
    doubtful |= len(classes) == 1
    if doubtful.any() and not is_yes_or_no:
        row = int(blanked.index[doubtful][0])
        raise InputError(
            f"{table.label}, {table.place(row)}: {blanked[row]!r} may be a class of the target "
            f"{name!r}, like {classes[0]!r}, or no value. If it is a class, pass {as_class}. "
            f"If not, pass --missing {as_option(blanked[row])}."
        )
    words = " and ".join(map(repr, blanked.unique()[:FEW_LEVELS]))
    return [f"In the target {name!r}, read {words} as no value. For a class, pass {as_class}."]
