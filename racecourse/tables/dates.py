"""Dates and times in the usual spellings, and the features that a date gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.tables.cells import matches, mostly

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
DOTTED_MONTH = r"(?:0?[1-9]|1[0-2])\.(?:19|20)\d\d"
#: ISO 8601 with no separators, as in 20210930T101500.
_COMPACT = r"^(\d{4})([01]\d)([0-3]\d)[t ]([0-2]\d):?([0-5]\d):?"
#: As C's `ctime` writes it: Wed Jan  1 00:00:00 2020, perhaps with a zone before the year.
_YEAR_LAST = r"^(.+) (\d\d:\d\d:\d\d(?: utc| gmt| [-+]\d{4})?) (\d{4})$"
_LOOKS_LIKE = (
    rf"(?i)\d[-/.] ?\d\d?[-/.] ?\d\d?(?:\d\d)?(?:$|[ t,:])"
    rf"|^\d{{4}}[-/ ]?[mqw]\d|^q\d[-/ ]\d{{4}}$|^\d{{4}}[-/]\d\d?$"
    rf"|^\d\d?/\d{{4}}$|(?:^|[^a-z])(?:{_MONTH})[-/., ]*(?:\d\d?\b|\d{{4}})"
    rf"|^\d{{4}}[-/ ](?:{_MONTH})(?:$|[^a-z])|{_COMPACT}"
)
_CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
#: Spellings once the separators are spaces, under the order that each one assumes.
_SPELLINGS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%G w%V %u")
_MONTHS = ("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y")
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

#: Databases write 0001-01-01 for "no date", and 9999-12-31 or 2999-12-31 for "no end".
_FIRST_REAL, _LAST_REAL = np.datetime64("0001-01-04"), np.datetime64("2998-12-31")
#: Years of two digits are the hundred that end with this one.
_LAST_SHORT_YEAR = 2039
#: Fewer numbers than this could all be dates by chance.
_ENOUGH_DATES = 5

Moments = NDArray[np.datetime64]
Spans = NDArray[np.timedelta64]
NO_DATE = np.datetime64("NaT", "us")


@dataclass(frozen=True, eq=False)
class Dates:
    """A column read as dates, by the clock as written, with NaT for each cell that is none."""

    values: Moments
    #: How far each clock is ahead of UTC, where a time zone is given.
    ahead: Spans | None = None
    order: str | None = None
    #: Another order that fits as well, and the first row on which it gives another date.
    rival: tuple[str, int] | None = None
    #: Whether the cells are months, with no day.
    months: bool = False


def looks_like_dates(sample: Any) -> bool:
    return mostly(sample, _LOOKS_LIKE) or are_dotted_months(sample)


def are_dotted_months(cells: Any) -> bool:
    """Tell 01.2023 and 02.2023 from numbers, such as exchange rates of 1.2022 and 1.2023."""
    if not all(matches(part, f"^{DOTTED_MONTH}$").all() for part in (cells[:9], cells)):
        return False
    return len(pc.unique(pc.utf8_slice_codeunits(cells, 0, -5))) > 1


def looks_like_clock(sample: Any) -> bool:
    return mostly(sample, rf"(?i)^-?{_CLOCK}$")


def plain_dates(column: Any) -> Moments | None:
    """Take the short way for a column that holds only ISO dates with no time zone."""
    try:
        return np.asarray(column.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


def read_dates(column: Any, order: str | None, months: bool | None = None) -> Dates:
    """Read a trimmed text column, in `order` or else in the order that most cells fit.

    `months` says whether a cell may be a month with no day. By default, only if all are.
    """
    if (plain := plain_dates(column)) is not None:
        return Dates(plain)
    column = pc.utf8_lower(column)
    if matches(column, _COMPACT).any():
        column = pc.replace_substring_regex(column, _COMPACT + r"(\d\d)", r"\1-\2-\3 \4:\5:\6")
        column = pc.replace_substring_regex(column, _COMPACT, r"\1-\2-\3 \4:\5")
    column = pc.replace_substring_regex(column, _YEAR_LAST, r"\1 \3 \2")
    parts = pc.extract_regex(column, rf"^(?P<day>.*?)(?:(?:t|:|,? +|,? at ){_CLOCK}{_ZONE})?$")
    clock, ahead = _as_span(_seconds(parts)), _as_span(_offset(parts))
    codes, written = pd.factorize(pc.struct_field(parts, "day").to_pandas())
    codes[_field(parts, "hour") > 24] = -1
    days = _with_spaces(pd.Series(written))

    def read(spellings: tuple[str, ...]) -> Moments:
        dates = np.append(_parse(days, spellings), NO_DATE)
        moments: Moments = dates[codes] + clock
        return moments

    if months is None:
        months = not np.isnat(_parse(days, _MONTHS)).any() and not _lack_years(days)
    certain = _MONTHS + _CERTAIN if months else _CERTAIN
    if np.isnat(_parse(days, sum(_SPELLINGS.values(), ()))).all():
        return Dates(read(certain), ahead, months=months)
    readings = {name: read(certain + _SPELLINGS[name]) for name in ([order] if order else ORDERS)}
    counts = {name: (~np.isnat(dates)).sum() for name, dates in readings.items()}
    best, *rivals = (name for name in counts if counts[name] == max(counts.values()))
    # Nobody writes the month first with points, and only hyphens suggest a two-digit year first.
    unlikely = {"mdy": "." in written[0], "ymd": "-" not in written[0]}
    for rival in rivals:
        differ = np.flatnonzero(readings[rival].view("i8") != readings[best].view("i8"))
        # But days that are taken for years scatter a few months' dates over decades.
        scattered = rival == "ymd" and 2 * _span(readings[rival]) < _span(readings[best])
        if differ.size and (scattered or not unlikely[rival]):
            return Dates(readings[best], ahead, best, (rival, int(differ[0])))
    return Dates(readings[best], ahead, best)


def compact_dates(numbers: NDArray[np.float64]) -> Moments | None:
    """Read numbers such as 20240131, if all are dates and too many differ for that to be chance."""
    for part in (numbers[:1], numbers):
        if (((part < 19000101) | (part > 21001231)) & (part != 99991231)).any():
            return None
    codes, distinct = pd.factorize(numbers)
    if len(distinct) < _ENOUGH_DATES:
        return None
    dates = _parse(pd.Series(distinct).astype("str"), ("%Y%m%d.0",))
    return None if np.isnat(dates).any() else np.append(dates, NO_DATE)[codes]


def hyphenated(column: Any) -> Any:
    """Write 20240131 as 2024-01-31, in a text column that is known to hold dates."""
    digits = r"^((?:19|2\d|99)\d\d)(\d\d)(\d\d)(?:\.0)?$"
    if not matches(column, digits).any():
        return column
    return pc.replace_substring_regex(column, digits, r"\1-\2-\3")


def placeholders(dates: Moments) -> NDArray[np.bool_]:
    return (dates < _FIRST_REAL) | (dates > _LAST_REAL)


def declared_dates(column: Any) -> Dates:
    """Read a column of Arrow timestamps."""
    column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    utc = np.asarray(column.cast(pa.timestamp("us")))
    if column.type.tz is None:
        return Dates(utc)
    local = np.asarray(pc.local_timestamp(column))
    return Dates(local, local - utc)


def _as_span(seconds: NDArray[np.float64]) -> Spans:
    return np.rint(np.nan_to_num(seconds) * 1e6).astype("timedelta64[us]")


def _span(dates: Moments) -> int:
    known = dates[~np.isnat(dates)].view("i8")
    return int(np.ptp(known)) if known.size else 0


def _lack_years(days: pd.Series) -> bool:
    """Tell "Jan 30, Jan 31, Feb 01" from months of 2030, 2031 and 2001, which sort otherwise.

    The right reading is the one that is in order, or else the one with the more even steps.
    Within one month or one year, both sort alike.
    """
    if not days.str.fullmatch(r"[a-z]{3} (?:0[1-9]|[12]\d|3[01])").all():
        return False
    if min(days.str[:3].nunique(), days.str[4:].nunique()) == 1:
        return False

    def disorder(dates: Moments) -> tuple[bool, int]:
        turns = len(np.unique(np.sign(np.diff(dates.view("i8"))))) > 1
        return turns, len(np.unique(np.diff(np.unique(dates))))

    as_months = _parse(days, ("%b %y",)).astype("datetime64[M]")
    return disorder(_parse(days + " 2000", ("%b %d %Y",))) <= disorder(as_months)


def _with_spaces(days: pd.Series) -> pd.Series:
    for pattern, replacement in (
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", ""),
        (r"(\d)(st|nd|rd|th)\b", r"\1"),
        (r"([a-z]{3})[a-z]*", r" \1 "),
        (r"^(\d{4})\W?w(\d\d?)$", r"\1 w\2 1"),
        (r"^q(\d)\W(\d{4})$", r"\2q\1"),
        (r"^(\d{4})\W?m(\d+)$", r"\1 \2"),
        *((rf"\W?q{quarter}$", f" {3 * quarter - 2}") for quarter in (1, 2, 3, 4)),
        (r"[-/., ]+", " "),
    ):
        days = days.str.replace(pattern, replacement, regex=True)
    return days.str.strip()


def _parse(days: pd.Series, spellings: tuple[str, ...]) -> Moments:
    dates = np.full(len(days), NO_DATE)
    for spelling in spellings:
        if not (left := np.isnat(dates)).any():
            break
        read = pd.to_datetime(days[left], format=spelling, errors="coerce").dt.as_unit("us")
        if "%y" in spelling:
            read = read.mask(read.dt.year > _LAST_SHORT_YEAR, read - pd.DateOffset(years=100))
        dates[left] = read.to_numpy()
    return dates


def _field(parts: Any, name: str) -> NDArray[np.float64]:
    text = pc.struct_field(parts, name)
    return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))


def _seconds(parts: Any) -> NDArray[np.float64]:
    hour, half = _field(parts, "hour"), pc.struct_field(parts, "half")
    hour = np.where(matches(half, "m"), hour % 12 + 12 * matches(half, "p"), hour)
    return 3600 * hour + 60 * _field(parts, "minute") + _field(parts, "second")


def _offset(parts: Any) -> NDArray[np.float64]:
    seconds = 3600 * _field(parts, "hours") + 60 * _field(parts, "minutes")
    return np.where(matches(pc.struct_field(parts, "east"), "-"), -seconds, seconds)


def read_clock(column: Any) -> NDArray[np.float64]:
    """Read times of day and durations, as 14:30 or 1:02:03, in hours."""
    hours = _seconds(pc.extract_regex(pc.utf8_lower(column), rf"^-?{_CLOCK}$")) / 3600
    return np.where(matches(column, "^-"), -hours, hours)
