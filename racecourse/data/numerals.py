"""Numbers as people write them: 1,234.5, 1.234,5, $12, 7%, (30), 12 kg."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.data.cells import mask, matches

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|Rs\.?|kr\.?|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|INR|CNY|HKD|SGD|KRW|SEK|NOK|DKK"
    r"|PLN|CZK|HUF|AED|SAR|ZAR|BRL|MXN"
)
#: Any letter, roughly. The exact Unicode class takes milliseconds to compile, at every use.
_LETTER = r"A-Za-z[:^ascii:]"
#: Such as kg, m2, km/h, /hr, lbs. or sq ft.
_UNIT = rf"(?:(?:sq|cu|fl)\.? )?[{_LETTER}/]{{1,10}}[23.]?"
#: Units that make a cell an amount for certain, as the C of seat 25C does not.
_MEASURE = rf"^(?:{_CURRENCY})?(?i:[kmbg%]|[mb]n|kg|lbs?|oz|[kcm]m|mi|ft|in|ml|l|[kmgt]b|[cd]r)?$"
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
    #: Whether the cells are many amounts in several units, as $873K and $2M are.
    mixed_units: bool = False

    def mark(self) -> str | None:
        """Return the decimal mark that the cells themselves show, if they show one."""
        for sample in (self.digits[:1000], self.digits):
            if self.plain is not None:
                if (matches(sample, r"\.\d") & ~matches(sample, AMBIGUOUS)).any():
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
        values = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
        return np.where(negative, -values, values)


def plain_numerals(column: Any) -> Numerals | None:
    """Take the short way for a column that holds only numbers as programs write them."""
    try:
        column[:100].cast(pa.float64())
        return Numerals(column, np.asarray(column.cast(pa.float64())))
    except pa.ArrowInvalid:
        return None


def numerals(column: Any) -> Numerals:
    """Take apart a trimmed column. A cell whose unit differs from the usual one is no number."""
    if pc.all(pc.match_substring_regex(column, r"^-?[\d.,]*\d$")).as_py():
        return Numerals(pc.ascii_ltrim(column, "-"), negative=mask(pc.starts_with(column, "-")))
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.utf8_normalize(column, "NFKC")
        column = pc.replace_substring(pc.replace_substring_regex(column, "[−–]", "-"), "’", "'")
    for pattern, meaning in _SHORTHANDS:
        if matches(column, pattern).any():
            column = pc.replace_substring_regex(column, pattern, meaning)
    parts = pc.extract_regex(column, _PARTS)

    def joined(*fields: str) -> Any:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, f) for f in fields), "")

    signs, units = joined("sign", "inner", "close", "end"), joined("currency", "unit")
    digits = pc.struct_field(parts, "digits")
    counts = pc.value_counts(units.drop_null()).to_pylist()
    unit = max(counts, key=lambda count: count["counts"])["values"] if counts else ""
    # 1 day is in the unit of 2 days, and 0 is in any.
    fits = mask(pc.is_in(units, pa.array([unit, unit[:-1] if unit[2:].endswith("s") else unit])))
    fits |= matches(column, "^0$")
    # A currency sign on some cells only changes no value, as a percent sign or a "k" would.
    signed = matches(units, rf"^(?:{_CURRENCY})$")
    if signed.any() and len(pc.unique(units.filter(signed))) == 1:
        unit, fits = units.filter(signed)[0].as_py(), signed | mask(pc.equal(units, ""))
    fits &= matches(signs, r"^(?:[-+]?|\(\))$")
    if (matches(column, "-$") | ~fits).all():
        fits[:] = False  # Ranges, such as "50-" and "55-".
    mixed = len(counts) > 1 and digits.null_count == column.null_count
    return Numerals(
        pc.if_else(fits, digits, None),
        negative=matches(signs, r"[-(]"),
        unit=unit,
        mixed_units=mixed
        and len(pc.unique(digits)) > 10
        and bool(matches(pc.unique(units.drop_null()), _MEASURE).all()),
    )
