"""Deciding what each column holds: numbers, dates or text."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.data.cells import MISSING, MISSING_NUMBER, Cells, blanked, is_text, mask, matches
from racecourse.data.dates import (
    ORDERS,
    Spans,
    are_dotted_months,
    compact_dates,
    declared_dates,
    looks_like_clock,
    looks_like_dates,
    plain_dates,
    read_clock,
    read_dates,
)
from racecourse.data.names import as_option
from racecourse.data.numerals import AMBIGUOUS, MAY_BE_NUMBER, Numerals, numerals, plain_numerals
from racecourse.data.spec import ReadOptions


@dataclass(frozen=True, eq=False)
class Reading:
    """One column as float64, datetime64, str or (where its source declares so) `category`."""

    values: Any
    read_as: str
    #: Why the column cannot be used as it stands, and what settles that.
    fault: str | None = None
    note: str | None = None
    #: The cells that are numbers, in a column that is not all numbers.
    numbers: NDArray[np.float64] | None = None
    #: How far each date's clock is ahead of UTC.
    ahead: Spans | None = None


def read_columns(cells: Cells, options: ReadOptions, as_text: Collection[str]) -> list[Reading]:
    """Type every column. Those named in `as_text` stay text, whatever they hold."""
    columns = [Written(cells, i, options) for i in range(len(cells.names))]
    found = {c: c.numerals() for c in columns if is_text(c.cells) and c.name not in as_text}
    marks = {column: digits.mark() for column, digits in found.items() if digits}
    # One program wrote all of a text file. A workbook's text cells were typed one by one.
    usual = set(filter(None, marks.values())) if cells.delimiter else set()
    if cells.delimiter and any(pa.types.is_floating(column.type) for column in cells.columns):
        usual.add(".")
    readings = []
    while columns:
        column = columns.pop(0)  # So that its trimmed copy is freed once it is read.
        if column.name in as_text:
            reading = column.text([""])
        elif column not in found:
            reading = column.typed()
        elif digits := found.pop(column):
            reading = column.numbers(digits, marks.pop(column), usual)
        else:
            reading = column.other()
        readings.append(_unless_dates(column.finite(reading)))
    return readings


def _unless_dates(reading: Reading) -> Reading:
    is_plain = reading.read_as == "number" and not reading.fault
    dates = compact_dates(reading.values) if is_plain else None
    return reading if dates is None else Reading(dates, "date")


class Written:
    """One column as it was written, and the ways to read it."""

    def __init__(self, table: Cells, position: int, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.name, self.cells = table.names[position], table.columns[position]

    def _blanked(self, cells: Any) -> Any:
        cells = blanked(cells, self.options.missing) if self.options.missing else cells
        return blanked(cells, MISSING_NUMBER, any_case=True)

    @cached_property
    def present(self) -> Any:
        """The trimmed cells, null where a number or a date would be missing."""
        return self._blanked(self.cells)

    @cached_property
    def sample(self) -> Any:
        """Cells that are not missing, from all over the column."""
        if (step := len(self.cells) // 2000) > 1:
            sample = self._blanked(self.cells.take(np.arange(0, len(self.cells), step)))
            if len(sample) - sample.null_count > 100:
                return sample.drop_null()
        return self.present.drop_null()

    def numerals(self) -> Numerals | None:
        """Take the cells apart, unless they are plainly something else than numbers."""
        if not self.options.missing and (plain := plain_numerals(self.cells)):
            return None if are_dotted_months(self.cells) else plain
        sample = self.sample
        if not matches(sample, MAY_BE_NUMBER).any():
            return None
        if looks_like_dates(sample) or looks_like_clock(sample):
            return None
        return plain_numerals(self.present) or numerals(self.present)

    def numbers(self, digits: Numerals, own: str | None, usual: set[str]) -> Reading:
        mark, doubt = self._decimal_mark(digits, own, usual)
        values = digits.values(mark)
        details = [digits.unit] * bool(digits.unit) + ["decimal comma"] * (mark == ",")
        reading = Reading(values, f"number ({', '.join(details)})" if details else "number")
        if values is not digits.plain:
            reading = self._unless_stray(reading, "number", digits.mixed_units)
        if doubt is None or not reading.read_as.startswith("number"):
            return reading
        cell = self.cell(doubt)
        return replace(
            self.text(),
            fault=f"{self.place(doubt)}: {cell!r} could have a decimal mark or a thousands "
            "separator. Say which mark is the decimal one, with --decimal . or --decimal ,",
        )

    def _decimal_mark(
        self, digits: Numerals, own: str | None, usual: set[str]
    ) -> tuple[str, int | None]:
        """Return the column's decimal mark, and a row that could be read either way."""
        given = self.options.decimal
        if own and ({given} if given else usual) <= {own}:
            return own, None
        doubtful = np.flatnonzero(matches(digits.digits, AMBIGUOUS))
        if not doubtful.size:
            return own or ".", None
        if given or (len(usual) == 1 and not self._looks_grouped(digits, min(usual))):
            return given or min(usual), None
        marked = matches(digits.digits, "[.,]")
        if own and 2 * len(doubtful) < marked.sum():
            return own, None
        if not own and digits.unit in ("$", "£"):
            return ".", None
        # Three decimals throughout, between commas, is how programs write; 950 beside 1.250 is not.
        written_by_program = digits.plain is not None and self.table.delimiter in (",", " ")
        if written_by_program and (marked | ~matches(digits.digits, "[1-9]")).all():
            return ".", None
        return own or ".", int(doubtful[0])

    def _looks_grouped(self, digits: Numerals, mark: str) -> bool:
        """742 beside 1.366 suggests thousands, whatever the mark of the other columns."""
        if mark == "." and self.table.delimiter == ",":
            return False
        hundreds, thousands = r"^\D*[1-9]\d\d\D*$", rf"\d[{mark}]\d"
        return all(matches(digits.digits, form).any() for form in (hundreds, thousands))

    def other(self) -> Reading:
        """Read a column that holds no plain numbers."""
        if not len(self.sample):
            return self.text()
        if looks_like_dates(self.sample):
            if (plain := plain_dates(self.cells)) is not None and not self.options.missing:
                return Reading(plain, "date")
            dates = read_dates(self.present, self.options.date_order)
            if dates.rival and dates.order:
                rival, row = dates.rival
                return replace(
                    self.text(),
                    fault=f"{self.place(row)}: {self.cell(row)!r} could have the "
                    f"{ORDERS[dates.order]} or the {ORDERS[rival]}. "
                    f"Say which, with --date-order {dates.order} or --date-order {rival}.",
                )
            read_as = f"date ({ORDERS[dates.order]})" if dates.order else "date"
            return self._unless_stray(Reading(dates.values, read_as, ahead=dates.ahead), "date")
        if looks_like_clock(self.sample):
            return self._unless_stray(Reading(read_clock(self.present), "time (hours)"), "time")
        if self.sample[0].as_py().lower() in ("false", "true"):
            truth = pc.index_in(pc.ascii_lower(self.present), pa.array(["false", "true"]))
            if truth.null_count == self.present.null_count:
                return Reading(np.asarray(truth.cast(pa.float64())), "true or false")
        return self.text()

    def _unless_stray(self, reading: Reading, noun: str, insist: bool = False) -> Reading:
        """Keep a reading that every cell fits, give up one that few fit, and else ask."""
        cells, unread = self.present, pd.isna(reading.values)
        strays = np.flatnonzero(unread & mask(cells.is_valid()))
        if not strays.size:
            return reading
        fitting, kinds = int((~unread).sum()), len(pc.unique(cells.take(strays)))
        values = len(pd.unique(reading.values[~unread]))
        text = replace(self.text(), numbers=reading.values if noun == "number" else None)
        are_words = fitting <= len(strays) and (values < 10 or kinds > 3)
        if are_words and (values < 5 or 4 * fitting < len(strays)) and not insist:
            return text
        row = int(strays[0])
        are_codes = kinds > 10 and len(strays) > fitting / 4
        are_levels = values + kinds <= 12 and len(strays) >= max(3 * kinds, fitting / 10)
        if (are_words or are_codes or are_levels) and not insist:
            return replace(
                text,
                note=f"Read {self.name!r} as text: {len(strays):,} of its cells are no {noun}, "
                f"such as {self.cell(row)!r} on {self.table.place(row)}.",
            )
        others = f" (nor are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
        return replace(
            text,
            fault=f"{self.place(row)}: {self.cell(row)!r} is not a {noun}{others}, unlike the "
            f"other {fitting:,} cells. Correct it, drop the column, or pass "
            f"--missing {as_option(self.cell(row))} or --categorical {as_option(self.name)}.",
        )

    def text(self, markers: Collection[str] = MISSING) -> Reading:
        cells = self.cells.cast(pa.string())
        if "-" in markers and pc.any(pc.equal(cells, "+")).as_py():
            markers = set(markers) - {"-"}
        cells = blanked(cells, [*markers, *self.options.missing])
        return Reading(pd.array(cells, dtype="str"), "text")

    def typed(self) -> Reading:
        """Take a column whose source declares its type."""
        kind = self.cells.type
        if pa.types.is_dictionary(kind):
            return Reading(pd.Categorical(self.text([""]).values), "category")
        if pa.types.is_timestamp(kind):
            dates = declared_dates(self.cells)
            return Reading(dates.values, "date", ahead=dates.ahead)
        values = np.asarray(self.cells.cast(pa.float64(), safe=False))
        return Reading(values, "true or false" if pa.types.is_boolean(kind) else "number")

    def finite(self, reading: Reading) -> Reading:
        """Blank the numbers that the user calls missing, and object to infinite ones."""
        values = reading.values
        if values.dtype != np.float64:
            return reading
        if self.options.missing:
            codes = pd.to_numeric(pd.Series(self.options.missing), errors="coerce")
            values = np.where(np.isin(values, codes), np.nan, values)
        if (infinite := np.flatnonzero(np.isinf(values))).size:
            row = int(infinite[0])
            fault = (
                f"{self.place(row)}: {self.cell(row)!r} is infinite. "
                f"Correct it, or pass --missing={values[row]}."
            )
            return replace(reading, values=values, fault=fault)
        return replace(reading, values=values)

    def cell(self, row: int) -> str:
        return str(self.cells[row].as_py()).strip()[:60]

    def place(self, row: int) -> str:
        return f"{self.table.label}, {self.table.place(row)}, column {self.name!r}"
