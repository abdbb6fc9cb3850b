"""Numbers that are no quantities: codes for "no value" such as -999, and labels such as 02139."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.tables.cells import FEW_LEVELS, is_text, mask, matches

Vector = NDArray[np.float64]

#: Runs of nines, the ends of integers and 32-bit floats, and the fills of loggers and grids.
_USUAL_CODE = re.compile(
    r"-?9+\.?9+|-3276[78]|32767|65535|-?214748364[78]|-?340282\d{33}"
    r"|-999\.25|-6999|99692\d{32}|-?10{20}"
)
#: Those, and others that are as often real values: -9, 98, -8888, -200.
_POSSIBLE_CODE = re.compile(rf"{_USUAL_CODE.pattern}|-[7-9]|-?(9+[5-8]|77+|88+)|-[1-9]00+|-1111+")
#: A value that occurs this often is no accident.
RECURS = 3
#: Gaps between a code and the rest of its column, in ranges of that rest. Upper tails are the
#: heavier ones, and a value that does not recur has only its distance to speak for it.
_FAR_BELOW, _FAR_ABOVE, _FAR_ALONE = 1, 2, 10
#: A usual code that recurs is doubtful from these smaller gaps.
_APART_BELOW, _APART_ABOVE = 0.2, 1

#: Such as "billing zip", but not "sales by zip".
_POSTCODE_NAME = re.compile(
    r"(?!(.*_)?(by|per|in)_|gzip).*(zip|postal|plz|zcta|fips|(post|pin)_?code)(_?code)?_?[35]?"
    r"|cep|postleitzahl"
)
_LABEL_NAME = re.compile(
    r".*(code|sku|account|store|shop|branch|station|site|county|district|region|product|family)"
    r"_?(id|no|number)?|(.*_)?(id|state)"
)
_QUANTITY_NAME = re.compile(
    r"time|hour|hhmm|day|month|year|^age|amount|price|count(?!y)|weight|height|depth|speed|temp"
)


@dataclass(frozen=True)
class MissingCodes:
    """The values of one column that may stand for "no value"."""

    values: tuple[float, ...]
    #: If not, they may as well be real, and the user has to say.
    certain: bool


def spelled(value: float) -> str:
    """Write a code as people do, also one that has been through a 32-bit float."""
    return f"{value:.0f}" if value.is_integer() else f"{value:.7g}"


def missing_codes(columns: Mapping[str, Vector]) -> dict[str, MissingCodes]:
    """Find the codes of each column. One that stands apart in several columns is certain."""
    found = {name: codes for name, x in columns.items() if (codes := _outlying(x))}
    # A list price and a sale price share their extremes, so the rows have to differ.
    rows: dict[float, set[bytes]] = {}
    for name, codes in found.items():
        for code in codes.values:
            rows.setdefault(code, set()).add(np.flatnonzero(columns[name] == code).tobytes())
    shared = {code for code in rows if len(rows[code]) > 1}
    for name, codes in found.items():
        found[name] = MissingCodes(codes.values, codes.certain or bool(shared & {*codes.values}))
    in_use = certain_codes(found)
    for name in columns.keys() - found.keys():
        if suspects := tuple(code for code in in_use if _stands_out(code, columns[name])):
            found[name] = MissingCodes(suspects, certain=False)
    return found


def certain_codes(found: Mapping[str, MissingCodes]) -> list[float]:
    return sorted({code for codes in found.values() if codes.certain for code in codes.values})


def would_stand_apart(codes: Sequence[float], column: Vector) -> tuple[float, ...]:
    """Those of a table's codes that could be no values of this column, if they came up in it."""
    low, high = np.fmin.reduce(column), np.fmax.reduce(column)
    floor, ceiling = low - _FAR_BELOW * (high - low), high + _FAR_ABOVE * (high - low)
    return tuple(x for x in codes if x < 0 <= low or x < min(floor, 0) or x > max(ceiling, 0))


def _outlying(column: Vector) -> MissingCodes | None:
    """Find codes by their distance from the rest of one column."""
    ends = np.fmin.reduce(column, initial=np.inf), np.fmax.reduce(column, initial=-np.inf)
    if not any(map(_may_be_code, ends)):
        return None
    distinct = np.unique(column[np.isfinite(column)])
    low = len([*takewhile(_may_be_code, distinct[distinct < 0])])
    high = len(distinct) - len([*takewhile(_may_be_code, distinct[distinct > 0][::-1])])
    if len(rest := distinct[low:high]) < 2:
        return None
    span = rest[-1] - rest[0]
    gaps = {x: max(rest[0] - x, x - rest[-1]) / span for x in (*distinct[:low], *distinct[high:])}
    # Among prices such as 19.99 and 249, one of 999 is a price too.
    if 2 * sum(spelled(x).endswith("9") for x in rest[-FEW_LEVELS:]) > len(rest[-FEW_LEVELS:]):
        gaps = {x: gap for x, gap in gaps.items() if x < 0}
    codes = [x for x in gaps if gaps[x] > (_FAR_BELOW if x < 0 else _FAR_ABOVE) or x < 0 <= rest[0]]
    if not codes:
        # In a heavy tail, such as that of top-coded gains, wide gaps are natural.
        above = _APART_ABOVE if np.nanmedian(column) - rest[0] > span / 10 else _FAR_ABOVE
        near = (x for x in gaps if gaps[x] > (_APART_BELOW if x < 0 else above))
        usual = [x for x in near if _USUAL_CODE.fullmatch(spelled(x))]
        recurring = tuple(float(x) for x in usual if np.count_nonzero(column == x) >= RECURS)
        return MissingCodes(recurring, certain=False) if recurring else None
    usual = [x for x in codes if _USUAL_CODE.fullmatch(spelled(x))]
    is_clear = np.isin(column, codes).sum() >= RECURS or any(gaps[x] > _FAR_ALONE for x in usual)
    is_negative = bool(usual) and usual[0] < 0
    if not (is_clear or is_negative):
        return None
    return MissingCodes(tuple(map(float, codes)), bool(is_clear and is_negative and codes[-1] < 0))


def _may_be_code(value: float) -> bool:
    return _POSSIBLE_CODE.fullmatch(spelled(value)) is not None


def _stands_out(code: float, column: Vector) -> bool:
    """Tell whether another column's code is this one's extreme, or its commonest value."""
    if (times := np.count_nonzero(column == code)) < (1 if code < 0 else RECURS):
        return False
    is_commonest = times >= max(RECURS, pd.Series(column).value_counts().max())
    return bool(is_commonest or code in (np.nanmin(column), np.nanmax(column)))


def _snake_case(name: str) -> str:
    return re.sub(r"\W+", "_", name.casefold()).strip("_")


def is_named_as_label(name: str) -> bool:
    return any(names.fullmatch(_snake_case(name)) for names in (_POSTCODE_NAME, _LABEL_NAME))


def are_labels(name: str, cells: Any, values: Vector) -> bool:
    """Tell postcodes and zero-padded labels from quantities, such as months written 01 to 12."""
    name = _snake_case(name)
    if _POSTCODE_NAME.fullmatch(name):
        return bool(np.fmax.reduce(values) >= 100 and not (values % 1 > 0).any())
    if not is_text(cells) or not mask(pc.starts_with(pc.ascii_ltrim(cells, " "), "0")).any():
        return False
    if not matches(cells, r"^ *0\d").any() or matches(cells, r"\d[^\d\s]|[^\d\s]\d").any():
        return False
    if _LABEL_NAME.fullmatch(name):
        return True
    if _QUANTITY_NAME.search(name) or not matches(cells, r"\d{3}").any():
        return False
    # Labels recur. Measurements seldom do, unless they are so many that they fill their range.
    distinct = np.unique(known := values[np.isfinite(values)])
    fill_range = len(distinct) > FEW_LEVELS and np.median(np.diff(distinct)) == 1
    return 2 * len(distinct) <= len(known) and not fill_range
