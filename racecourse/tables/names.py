"""Matching the column names that users type to the ones in their tables."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from racecourse.errors import InputError, unknown


def plain(name: str) -> str:
    """Reduce a name to what tells it from others: no case, spaces or underscores."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_column(name: str, columns: Iterable[str], where: str = "") -> str:
    """Return the column that `name` means, whatever its spaces and letter case.

    >>> find_column("sale price", ["Area", "Sale_Price"])
    'Sale_Price'
    """
    known = list(columns)
    if name in known:
        return name
    matches = [column for column in known if plain(column) == plain(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could be {matches[0]!r} or {matches[1]!r}. Spell it exactly.")
    if not matches:
        raise unknown("column", name, known, where)
    return matches[0]


def as_option(*names: str) -> str:
    """Spell names for an option such as --drop, which splits its value at commas."""
    cells = ('"' + n.replace('"', '""') + '"' if "," in n or n[:1] == '"' else n for n in names)
    return "'" + ",".join(cells).replace("'", "'\"'\"'") + "'"


@lru_cache(maxsize=1024)
def words(name: str) -> str:
    """Spell a name as lower-case words.

    >>> words("patientID_2")
    'patient id 2'
    """
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
