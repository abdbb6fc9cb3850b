"""The columns that tell a row's time: a date, a Unix time, a count, or parts of a date."""

import calendar
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.errors import InputError
from racecourse.tables.dates import Moments
from racecourse.tables.names import words
from racecourse.tables.reading import Table

Floats = NDArray[np.float64]
#: How time columns spell a date. A decimal year is such as 2024.25, and yyyymm such as 202404.
Dating = Literal["date", "parts", "decimal year", "yyyymm", "unix s", "unix ms"]

#: The parts of a time, coarsest first, with the largest value of each.
_PARTS = {"year": 2100, "quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24, "minute": 59}
#: Words that name a part wherever they stand, and those that do only as a whole name.
_PART_BY_WORD = {part: part for part in _PARTS} | {"yr": "year", "mo": "month", "mnth": "month"}
_PART_BY_NAME = {
    name: part
    for part, names in {
        "year": "yyyy yy fy fyear jahr année annee año ano anno jaar",
        "quarter": "qtr quartal trimestre",
        "month": "mm mon monat mois mes mês mese maand",
        "week": "wk woche semaine semana",
        "day": "dd dy doy tag jour día dia giorno dag",
        "hour": "hh hr stunde heure hora ora uur",
    }.items()
    for name in names.split()
}
_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_SECONDS_IN = {"week": 7 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}
_MONTH_NUMBERS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
#: A date under such a name describes the thing in the row, and is not when it was observed.
_ATTRIBUTE = re.compile(
    r"birth|\b(born|dob|bday|built|build|blt|construct|remod|renovat|found|establish|model"
    r"|manufactur|mfg|vintage|regist|expir|hire|age\b)"
)
#: A year under such a name is when the row was observed, also outside a panel.
_OCCASION = re.compile(r"\b(sold|sale|survey|wave|report|fiscal|fy|order|transaction|obs\w*)\b")
_MOMENT = re.compile(r"time|date|stamp|epoch|\b(ts|dt|at|unix|utc|created|updated)\b")
_COUNT = re.compile(
    r"(t|time|trend|period|step|tick|year|quarter|month|week|day|hour)( ?(no|nr|num|number|id))?"
    r"|time ?(step|period|index|idx|stamp)|(elapsed )?(t|time)( (s|sec|ms|min|h))?|elapsed|seconds"
    r"|millis"
)
#: Unix times from 1980 to 2040, in seconds. They are also written in ms, µs and ns.
_UNIX_RANGE = 3.15e8, 2.21e9
_YEAR_RANGE = 1700, 2100
#: A spreadsheet's day numbers from 1950 to 2060, and digits from 198001 to 202001010030.
_DATE_RANGES = [(18_264, 58_440), *(np.multiply(_YEAR_RANGE, 100**parts) for parts in range(1, 6))]


@dataclass(frozen=True, eq=False)
class Clock:
    """Columns that may tell when each row was observed."""

    columns: tuple[str, ...]
    #: What it counts: "dates", "years", or "periods" that are no part of the calendar.
    counts: str
    #: Whether it can only be a time. A year may be a car's, and a "time" a duration.
    certain: bool


def clocks_of(table: Table, names: Sequence[str]) -> Iterator[Clock]:
    """Yield the times that the columns `names` may hold, the surest first."""
    names = [name for name in names if not _ATTRIBUTE.search(words(name))]
    parts: dict[str, str] = {}
    for name in names:
        if part := _part_of(table, name):
            parts.setdefault(part, name)
    # A day that never passes 7 is a weekday, unless the table lies within one month.
    is_short = "month" in parts and table.frame[parts["month"]].nunique() == 1
    if "day" in parts and np.nanmax(_part_values(table, parts["day"])) <= 7 and not is_short:
        del parts["day"]
    time_of_day = [parts[part] for part in ("hour", "minute") if part in parts and "hour" in parts]
    numbers = [name for name in names if table.frame[name].dtype == np.float64]
    for name in names:
        if (column := table.frame[name]).dtype.kind == "M":
            whole_days = (column.dt.normalize() == column).sum() == column.count()
            yield Clock((name, *(time_of_day if whole_days else ())), "dates", True)
    for name in numbers:
        if _is_moment(name, table.frame[name]):
            yield Clock((name,), "dates", True)
    within_year = next(
        (
            [parts[part] for part in form]
            for form in (["month", "day"], ["month"], ["week"], ["day"], ["quarter"])
            if set(form) <= set(parts)
        ),
        [],
    )
    within_year += time_of_day if parts.get("day") in within_year else []
    if "year" in parts and within_year:
        yield Clock((parts["year"], *within_year), "dates", True)
    elif len(within_year) > 1:
        yield Clock(tuple(within_year), "dates", False)
    for name in numbers:
        values = table.frame[name].to_numpy()
        if name == parts.get("year") or _lies_in(values, *_YEAR_RANGE):
            yield Clock(
                (name,), "years", bool(name == parts.get("year") and _OCCASION.search(words(name)))
            )
        elif _COUNT.fullmatch(words(name)):
            yield Clock((name,), "periods", False)


def times_of(table: Table, columns: Sequence[str]) -> NDArray[Any]:
    """Return each row's time as a number, from one column or from its parts in any order.

    The result for a row that lacks a value means nothing.
    """
    if len(columns) == 1:
        return _as_numbers(table, columns[0])
    dates = [name for name in columns if table.column(name).dtype.kind == "M"]
    parts = {_part_of(table, name): name for name in columns if name not in dates[:1]}
    allowed = {"hour", "minute"} if dates else set(_PARTS)
    if len(parts) + len(dates) != len(columns) or not set(parts) <= allowed:
        raise InputError(
            f"{', '.join(map(repr, columns))} do not make one time. Name a date and an hour, or "
            f"columns called {', '.join(_PARTS)}; or write the time in one column."
        )
    values = {str(part): np.nan_to_num(_part_values(table, name)) for part, name in parts.items()}
    if "day" in values:
        values.pop("week", None)
        values["day"] = values["day"] - 1
    if "month" in values:
        values.pop("quarter", None)
    if dates:
        start = table.column(dates[0]).to_numpy().astype("datetime64[D]")
    else:
        # With no year, a leap year has room for every day.
        values["year"] = values.get("year", np.full(len(table.frame), 2000)) - 1969
        months = _total({part: values[part] - 1 for part in values}, _MONTHS_IN)
        start = np.asarray(months).astype(np.int64).astype("datetime64[M]")
    return start.astype("datetime64[s]").view(np.int64) + _total(values, _SECONDS_IN)


def dating_of(table: Table, columns: Sequence[str]) -> Dating | None:
    """Tell how these time columns give a date, if they do."""
    has_date = any(table.frame[name].dtype.kind == "M" for name in columns)
    if len(columns) > 1:
        return "parts" if has_date or "year" in (_part_of(table, c) for c in columns) else None
    if has_date:
        return "date"
    values = _as_numbers(table, columns[0])
    values = values[~np.isnan(values)]
    # Two decimals are enough to tell the month.
    are_months = (np.abs(values * 12 - np.rint(values * 12)) < 0.07).all()
    if _lies_in(values, *_YEAR_RANGE) and are_months and (values % 1).any():
        return "decimal year"
    if _lies_in(values // 100, *_YEAR_RANGE) and np.isin(values % 100, range(1, 13)).all():
        return "yyyymm"
    if _lies_in(values, *_UNIX_RANGE):
        return "unix s"
    return "unix ms" if _lies_in(values / 1000, *_UNIX_RANGE) else None


def dates_of(table: Table, columns: Sequence[str], dating: Dating) -> Moments:
    """Return each row's date by its own clock. That of a row that lacks a value means nothing."""
    if dating == "date":
        return table.column(columns[0]).to_numpy().astype("datetime64[us]")
    values = np.nan_to_num(times_of(table, columns))
    counts, unit = {
        "decimal year": ((values - 1970) * 12, "M"),
        "yyyymm": ((values // 100 - 1970) * 12 + values % 100 - 1, "M"),
        "unix ms": (values, "ms"),
    }.get(dating, (values * 1000, "ms"))
    moments = np.rint(counts).astype(np.int64).view(f"datetime64[{unit}]")
    return np.asarray(moments, "datetime64[us]")


def periods_of(table: Table, columns: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Number each row's period from 0, with −1 for none. Also return the periods' times."""
    dated = ~np.any([table.frame[name].array.isna() for name in columns], axis=0)
    periods = np.full(len(dated), -1)
    periods[dated], times = pd.factorize(times_of(table, columns)[dated], sort=True)
    return periods, np.asarray(times)


def _total(values: Mapping[str, Floats], sizes: Mapping[str, int]) -> Floats | float:
    return sum((values[part] * size for part, size in sizes.items() if part in values), 0.0)


def _as_numbers(table: Table, name: str) -> NDArray[Any]:
    column = table.column(name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        numbers = pd.to_numeric(column.astype("str"), errors="coerce")
        column = numbers.astype(np.float64) if numbers.count() == column.count() else column
    if column.dtype.kind not in "fM":
        row = int(column.notna().argmax())
        raise InputError(
            f"The time column {name!r} holds text, such as {column.iloc[row]!r} on "
            f"{table.place(row)}, which gives no order. Use dates or numbers."
        )
    values: NDArray[Any] = column.to_numpy()
    if name in table.ahead:
        values = values - table.ahead[name]
    return values.view(np.int64) if column.dtype.kind == "M" else values


def _part_of(table: Table, name: str) -> str | None:
    """Tell which part of a time a column is, by its name and its values."""
    if table.read_as[name].startswith("time"):
        part: str | None = "hour"
    else:
        named = filter(None, map(_PART_BY_WORD.get, words(name).split()))
        part = next(named, _PART_BY_NAME.get(words(name)))
    if part is None or table.frame[name].dtype.kind == "M" or " per " in f" {words(name)} ":
        return None
    values = _part_values(table, name)
    known = values[~np.isnan(values)]
    if not _lies_in(known, 0, _PARTS[part]) or (part != "hour" and (known % 1).any()):
        return None
    # Two-digit years that cross a century are out of order.
    if part == "year" and known.min() < _YEAR_RANGE[0] and (np.ptp(known) > 60 or known.max() > 99):
        return None
    return None if part == "day" and "week" in words(name) else part


def _part_values(table: Table, name: str) -> Floats:
    """Return a column as numbers, where "March" is 3 and "Q2" is 2."""
    column = table.frame[name]
    if column.dtype == np.float64:
        return column.to_numpy()
    codes, levels = pd.factorize(column)
    labels = pd.Series(levels, dtype="str").str.strip().str.lower()
    numbers = pd.to_numeric(labels.str.removeprefix("q"), errors="coerce")
    numbers = numbers.fillna(labels.str[:3].map(_MONTH_NUMBERS)).fillna(-1)
    return np.append(numbers.to_numpy(np.float64), np.nan)[codes]


def _is_moment(name: str, column: pd.Series) -> bool:
    """Tell a Unix time, or a date that is written as a number, from an amount of that size."""
    values, named = column.to_numpy(), _MOMENT.search(words(name)) is not None
    if re.search(r"\bdate|stamp", words(name)) and any(_lies_in(values, *r) for r in _DATE_RANGES):
        return True
    if not any(_lies_in(values, *np.multiply(_UNIX_RANGE, 1000**power)) for power in range(4)):
        return False
    return named or is_evenly_spaced(np.unique(values))


def is_evenly_spaced(ascending: NDArray[Any]) -> bool:
    """Tell whether two steps in three are the usual one, which allows for weekends and gaps."""
    steps = np.diff(ascending)
    return len(steps) > 1 and bool(np.isclose(steps, np.median(steps), rtol=0.1).mean() >= 2 / 3)


def _lies_in(values: Floats, low: float, high: float) -> bool:
    if not len(values) or values[0] < low or values[0] > high:
        return False
    return bool(np.fmin.reduce(values) >= low and np.fmax.reduce(values) <= high)
