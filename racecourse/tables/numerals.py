"""Numbers as people write them: 1,234.5, 1.234,5, $12, 7%, (30), 12 kg."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.tables.cells import mask, matches, mostly
from racecourse.tables.notation import Notation

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|Rs\.?|kr\.?|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|INR|CNY|HKD|SGD|KRW|SEK|NOK|DKK"
    r"|PLN|CZK|HUF|AED|SAR|ZAR|BRL|MXN"
)
#: Any letter, roughly. The exact Unicode class takes milliseconds to compile, at every use.
_LETTER = r"A-Za-z[:^ascii:]"
#: Such as kg, m2, km/h, /hr, lbs. or sq ft.
_UNIT = rf"(?:(?:sq|cu|fl)\.? )?[{_LETTER}/]{{1,10}}[23.]?"
#: Cells that are amounts for certain, as seat 25C and plan 2Story are not.
AMOUNT = rf"{_CURRENCY}|\d [a-z]|\d(?i:[kmbg]|kg|lbs?|oz|[kcm]m|mi|ft|in|m?l|[kmgt]b|[cd]r)\b|\d%"
#: The powers of ten that shorten an amount, as in $112K and 1,5 Mio €.
_POWERS = {
    **dict.fromkeys(["k", "thousand"], 3),
    **dict.fromkeys(["m", "mm", "mn", "mio", "million"], 6),
    **dict.fromkeys(["b", "bn", "mrd", "billion"], 9),
    **dict.fromkeys(["t", "tn", "trillion"], 12),
}
_SHORTENED = rf"(?P<last>\d) ?(?P<power>(?i:{'|'.join(_POWERS)}))\.?(?P<end> ?(?:{_CURRENCY})?\)?)$"
#: A quick first look, which spares the work on most columns of words.
MAY_BE_NUMBER = rf"^[^A-Za-z]*[\d０-９]|^[-+(]?(?:{_CURRENCY})[-+( ]*\d"
#: A sign or a bracket may stand on either side of the currency.
_PARTS = (
    rf"^(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)"
    rf"(?P<close>[-)]?) ?(?P<unit>[%$]|{_UNIT})?(?P<end>[-)]?)$"
)
#: Accountants' dashes: "$ -" is nothing, and "850,-" has no cents. "5-star" is not negative.
_SHORTHANDS = (
    (rf"^(?:({_CURRENCY}) *-|- *({_CURRENCY}))$", r"\1\2 0"),
    (r"(\d)[.,]--?( |$)", r"\1\2"),
    (r"^(\d+)-([A-Za-z]+)$", r"\1 \2"),
)
#: 1.234 or 1,234: a little over one, or over a thousand.
AMBIGUOUS = r"^\D*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,eE]\D*)?$"


def _number(mark: str) -> str:
    """Return the pattern of digits with this decimal mark. Groups of two are India's."""
    group = "[,' ]" if mark == "." else "[.' ]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs})"
    return rf"^(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"


@dataclass(frozen=True, eq=False)
class Numerals:
    """A text column taken apart, ready to be read once its decimal mark is known."""

    #: Null where a cell is missing or nothing like a number.
    digits: Any
    #: The values, if every cell is as a program writes it.
    plain: NDArray[np.float64] | None = None
    negative: NDArray[np.bool_] | None = None
    unit: str = ""
    #: Each cell's own unit, where those differ. Null for a cell that is nothing like a number.
    units: Any = None
    #: What each cell's K or M stands for, as "e3" or "e6".
    exponents: Any = None

    def mark(self) -> str | None:
        """Return the decimal mark that the cells themselves show, if they show one."""
        for sample in (self.digits[:1000], self.digits):
            if self.plain is not None:
                if not matches(sample.filter(matches(sample, r"\.\d")), AMBIGUOUS).all():
                    return "."
                continue
            point, comma = matches(sample, _number(".")), matches(sample, _number(","))
            if (point ^ comma).any():
                return "." if point.sum() >= comma.sum() else ","
        return None

    def values(self, mark: str) -> NDArray[np.float64]:
        """Read the cells, giving NaN for those that are no number with this decimal mark."""
        if self.plain is not None and mark == ".":
            return self.plain
        digits = self.digits
        negative = self.negative
        if negative is None:
            negative, digits = matches(digits, "^-"), pc.utf8_ltrim(digits, "+-")
        digits = pc.if_else(matches(digits, _number(mark)), digits, None)
        groups = "[,' ]" if mark == "." else "[.' ]"
        if matches(digits, groups).any():
            digits = pc.replace_substring_regex(digits, groups, "")
        if self.exponents is not None:
            digits = pc.binary_join_element_wise(digits, self.exponents, "")
            digits = pc.if_else(matches(digits, "[eE].*e"), None, digits)
        values = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
        return np.where(negative, -values, values)


def plain_numerals(column: Any) -> Numerals | None:
    """Take the short way for a column that holds only numbers as programs write them."""
    try:
        column[:100].cast(pa.float64())
        return Numerals(column, np.asarray(column.cast(pa.float64())))
    except pa.ArrowInvalid:
        return None


def is_scale(unit: str | None) -> bool:
    """Tell a unit without which a number is ambiguous, as 7% may be written 7 or 0.07."""
    return unit is not None and (unit.lower() in _POWERS or "%" in unit or "‰" in unit)


def numerals(column: Any, any_unit: bool = False, known: Notation | None = None) -> Numerals:
    """Take apart a trimmed column. A cell not in the usual, or the `known`, unit is no number."""
    may_be_bare = not (known and is_scale(known.unit))
    if may_be_bare and pc.all(pc.match_substring_regex(column, r"^-?[\d.,]*\d$")).as_py():
        return Numerals(pc.ascii_ltrim(column, "-"), negative=mask(pc.starts_with(column, "-")))
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.utf8_normalize(column, "NFKC")
        column = pc.replace_substring(pc.replace_substring_regex(column, "[−–]", "-"), "’", "'")
    for pattern, meaning in _SHORTHANDS:
        if matches(column, pattern).any():
            column = pc.replace_substring_regex(column, pattern, meaning)
    exponents = _exponents(column, known is not None) if not known or known.shortened else None
    if exponents is not None:
        column = pc.replace_substring_regex(column, _SHORTENED, r"\1\3")
    parts = pc.extract_regex(column, _PARTS)

    def joined(*fields: str) -> Any:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, f) for f in fields), "")

    signs, units = joined("sign", "inner", "close", "end"), joined("currency", "unit")
    digits = pc.struct_field(parts, "digits")
    counts = pc.value_counts(units.drop_null()).to_pylist()
    unit = max(counts, key=lambda count: count["counts"])["values"] if counts else ""
    if known:
        unit = known.unit or ""
    # 1 day is in the unit of 2 days, and 0 is in any.
    fits = mask(pc.is_in(units, pa.array([unit, unit[:-1] if unit[2:].endswith("s") else unit])))
    fits |= matches(column, "^0$")
    bare = mask(pc.equal(units, ""))
    if known and may_be_bare:
        fits |= bare
    # A currency sign on some cells only changes no value, as a percent sign or a "k" would.
    signed = matches(units, rf"^(?:{_CURRENCY})$")
    if not (known and unit) and signed.any() and len(pc.unique(units.filter(signed))) == 1:
        unit, fits = units.filter(signed)[0].as_py(), signed | bare
    fits = (fits | any_unit) & matches(signs, r"^(?:[-+]?|\(\))$")
    if not known and (matches(column, "-$") | ~fits).all():
        fits[:] = False  # Ranges, such as "50-" and "55-".
    return Numerals(
        pc.if_else(fits, digits, None),
        negative=matches(signs, r"[-(]"),
        unit=unit,
        units=units if len(counts) > 1 else None,
        exponents=exponents,
    )


def _exponents(column: Any, certain: bool) -> Any:
    """Return what K, M and B stand for, unless they may be kelvins, months or flats."""
    if not matches(column, _SHORTENED).any():
        return None
    words = pc.struct_field(pc.extract_regex(column, _SHORTENED), "power")
    places = pc.index_in(pc.ascii_lower(words), pa.array(list(_POWERS)))
    powers = pa.array(_POWERS.values()).take(places).fill_null(0)
    exponents = pc.binary_join_element_wise("e", powers.cast(pa.string()), "")
    if certain:
        return pc.if_else(words.is_null(), "", exponents)
    others = column.filter(words.is_null())
    if matches(others, r"\d[eE]").any():
        return None
    if mostly(column, _CURRENCY):
        return exponents
    # With no currency, the cells have to climb through the powers, as 950, 1.2K and 3M do.
    steps = np.diff(np.unique(np.asarray(powers.filter(matches(column, "[1-9]")))))
    climb = steps.size and (steps == 3).all() and len(words) - words.null_count > 1
    has_other_sense = (
        matches(words, "^(?:[mbt]|mm)$").any() or matches(others, r"\d{4}|\d ?\pL").any()
    )
    return exponents if climb and not has_other_sense else None
