"""Deciding what each column holds: numbers, dates or text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from racecourse.support.plurals import count
from racecourse.tables import codes, dates
from racecourse.tables.cells import (
    FEW_LEVELS,
    MISSING,
    MISSING_NUMBER,
    Cells,
    blanked,
    is_text,
    mask,
    matches,
    mostly,
)
from racecourse.tables.codes import RECURS, MissingCodes, spelled
from racecourse.tables.names import as_option
from racecourse.tables.notation import Gaps, Notation
from racecourse.tables.numerals import (
    AMBIGUOUS,
    AMOUNT,
    MAY_BE_NUMBER,
    Numerals,
    numerals,
    plain_numerals,
)
from racecourse.tables.options import ReadOptions

#: About this many cells of a long column show what it may hold.
_SAMPLE = 2000
#: Strays are the cells that do not fit a column of numbers or dates. Beyond these shares of it,
#: they are no slips but levels (3+ beside 0, 1, 2), codes (A17 beside 203) or its real content.
_LEVEL_SHARE, _CODE_SHARE, _WORD_SHARE = 0.09, 0.2, 0.5
#: This many distinct numbers make a numeric column, however often a word such as "unsold" recurs.
_MANY_NUMBERS = 10
#: Markers for "no value" come in no more kinds than this.
_FEW_MARKERS = 3

_MARKERS = {"empty": {""}, "usual": set(MISSING), "not dash": set(MISSING) - {"-"}}
_NUMBER, _POINTED_NUMBER = Notation(kind="number"), Notation(kind="number", decimal=".")
_TRUTH, _TIME, _DATE = Notation(kind="true or false"), Notation(kind="time"), Notation(kind="date")


@dataclass(frozen=True, eq=False)
class TypedColumn:
    """One column as float64, datetime64, str or (where its source declares so) `category`."""

    values: Any
    read_as: str
    notation: Notation
    #: Why the column cannot be used as it stands, and what settles that.
    fault: tuple[str, str] | None = None
    note: str | None = None
    #: The cells that are numbers, in a column that is not all numbers.
    numbers: NDArray[np.float64] | None = None
    #: How far each date's clock is ahead of UTC.
    ahead: dates.Spans | None = None

    @property
    def is_number(self) -> bool:
        return self.read_as.startswith("number") and not self.fault

    @property
    def offsets(self) -> NDArray[np.float64]:
        """`ahead` in hours, and NaN where there is no date."""
        hours = np.nan if self.ahead is None else self.ahead / np.timedelta64(1, "h")
        return np.where(pd.isna(self.values), np.nan, hours)

    def noting(self, **conventions: Any) -> TypedColumn:
        return replace(self, notation=self.notation.model_copy(update=conventions))


def read_columns(
    cells: Cells, options: ReadOptions, target: str | None = None
) -> list[TypedColumn]:
    """Type every column. The names in `options` are exact."""
    columns = [RawColumn(cells, i, options) for i in range(len(cells.names))]
    found = {c: c.numerals() for c in columns if is_text(c.cells) and not c.is_categorical}
    marks, usual = decimal_marks(cells, found)
    # A column of whole numbers shows no mark, but its later cells may need one.
    default = options.decimal or (min(usual) if len(usual) == 1 else None)
    readings = {}
    for column in columns:
        if column.is_categorical:
            reading = column.text("empty")
        elif column not in found:
            reading = column.typed()
        elif digits := found.pop(column):
            reading = column.numbers(digits, marks.pop(column), usual, options.decimal)
        else:
            reading = column.other()
        if reading.is_number and not reading.notation.decimal:
            reading = reading.noting(decimal=default)
        readings[column.name] = column.checked(reading, is_target=column.name == target)
        vars(column).pop("present", None)  # A trimmed copy of the whole column.
    numbers = {name: reading.values for name, reading in readings.items() if reading.is_number}
    absent = codes.missing_codes({n: x for n, x in numbers.items() if n not in options.numeric})
    readings = {c.name: c.without_codes(readings[c.name], absent) for c in columns}
    # Whatever wrote a code in one column may write it in another column of later rows.
    in_use = codes.certain_codes(absent)
    for name in numbers.keys() - set(options.numeric):
        if (reading := readings[name]).is_number and in_use:
            apart = codes.would_stand_apart(in_use, reading.values)
            every = sorted({*apart, *reading.notation.missing_codes})
            readings[name] = reading.noting(missing_codes=tuple(every))
    return list(readings.values())


def decimal_marks(
    cells: Cells, found: Mapping[Any, Numerals | None]
) -> tuple[dict[Any, str | None], set[str]]:
    """Return the mark that each column shows, and those that the table as a whole uses."""
    marks = {column: digits.mark() for column, digits in found.items() if digits}
    # One program wrote all of a text file. A workbook's text cells were typed one by one.
    usual = set(filter(None, marks.values())) if cells.delimiter else set()
    if cells.delimiter and any(pa.types.is_floating(column.type) for column in cells.columns):
        usual.add(".")
    return marks, usual


class RawColumn:
    """One column as it was written, and the ways to read it."""

    def __init__(self, table: Cells, position: int, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.name, self.cells = table.names[position], table.columns[position]
        self.is_categorical = self.name in options.categorical
        self.is_numeric = self.name in options.numeric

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
        if (step := len(self.cells) // _SAMPLE) > 1:
            sample = self._blanked(self.cells.take(np.arange(0, len(self.cells), step)))
            if len(sample) - sample.null_count > _SAMPLE / 20:
                return sample.drop_null()
        return self.present.drop_null()

    def numerals(self) -> Numerals | None:
        """Take the cells apart, unless they are plainly something else than numbers."""
        if not self.options.missing and (plain := plain_numerals(self.cells)):
            return None if dates.are_dotted_months(self.cells) else plain
        sample = self.sample
        if not matches(sample, MAY_BE_NUMBER).any():
            return None
        if dates.looks_like_dates(sample) or dates.looks_like_clock(sample):
            return None
        return plain_numerals(self.present) or numerals(self.present, self.is_numeric)

    def numbers(
        self, digits: Numerals, own: str | None, usual: set[str], given: str | None
    ) -> TypedColumn:
        mark, doubt = self._decimal_mark(digits, own, usual, given)
        values = digits.values(mark or ".")
        details = [digits.unit] * bool(digits.unit) + ["decimal comma"] * (mark == ",")
        read_as = f"number ({', '.join(details)})" if details else "number"
        reading = TypedColumn(values, read_as, _NUMBER).noting(
            decimal=mark,
            unit=None if self.is_numeric and digits.units else digits.unit,
            shortened=digits.exponents is not None,
        )
        if values is not digits.plain:
            reading = self._unless_stray(reading, "number", digits)
        if doubt is None or not reading.is_number:
            return reading
        remedy = "Say which mark is the decimal one, with --decimal . or --decimal ,"
        return self._refused(doubt, "could have a decimal mark or a thousands separator", remedy)

    def _decimal_mark(
        self, digits: Numerals, own: str | None, usual: set[str], given: str | None
    ) -> tuple[str | None, int | None]:
        """Return the column's decimal mark, if it needs one, and a row that either mark fits."""
        if own and ({given} if given else usual) <= {own}:
            return own, None
        doubtful = np.flatnonzero(matches(digits.digits, AMBIGUOUS))
        if not doubtful.size:
            return own, None
        is_money = not own and digits.unit in ("$", "£")
        # $19,400 beside columns with decimal commas may well have been left as text.
        if is_money and not given and usual == {","} and matches(digits.digits, ",").any():
            return ".", int(doubtful[0])
        if given or (len(usual) == 1 and not self._looks_grouped(digits, min(usual))):
            return given or min(usual), None
        marked = matches(digits.digits, "[.,]")
        if own and 2 * len(doubtful) < marked.sum():
            return own, None
        if is_money:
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

    def other(self) -> TypedColumn:
        """Read a column that holds no plain numbers."""
        if not len(self.sample):
            return self.text()
        if dates.looks_like_dates(self.sample):
            if (plain := dates.plain_dates(self.cells)) is not None and not self.options.missing:
                return TypedColumn(plain, "date", _DATE)
            return self.dated(dates.read_dates(self.present, self.options.date_order))
        if dates.looks_like_clock(self.sample):
            return self.clock()
        if self.sample[0].as_py().lower() in ("false", "true"):
            truth = self.truth(("false", "true"))
            if np.isnan(truth.values).sum() == self.present.null_count:
                return truth
        return self.text()

    def dated(self, read: dates.Dates) -> TypedColumn:
        if read.rival and read.order:
            rival, row = read.rival
            cause = f"could have the {dates.ORDERS[read.order]} or the {dates.ORDERS[rival]}"
            remedy = f"Say which, with --date-order {read.order} or --date-order {rival}."
            return self._refused(row, cause, remedy)
        read_as = f"date ({dates.ORDERS[read.order]})" if read.order else "date"
        reading = TypedColumn(read.values, read_as, _DATE, ahead=read.ahead)
        return self._unless_stray(reading.noting(date_order=read.order, months=read.months), "date")

    def clock(self) -> TypedColumn:
        hours = dates.read_clock(self.present)
        return self._unless_stray(TypedColumn(hours, "time (hours)", _TIME), "time")

    def truth(self, words: Sequence[str]) -> TypedColumn:
        """Read `words`, which are false and true by turns, as 0 and 1."""
        places = pc.index_in(pc.ascii_lower(self.present), pa.array(words))
        return TypedColumn(np.asarray(places.cast(pa.float64())) % 2, "true or false", _TRUTH)

    def _unless_stray(
        self, reading: TypedColumn, noun: str, digits: Numerals | None = None
    ) -> TypedColumn:
        """Keep a reading that every cell fits, give up one that few fit, and else ask."""
        unread = pd.isna(reading.values)
        strays = np.flatnonzero(unread & mask(self.present.is_valid()))
        if not strays.size:
            return reading
        row, fitting = int(strays[0]), reading.values[~unread]
        kinds, values = pc.unique(self.present.take(strays)), len(pd.unique(fitting))
        share = len(strays) / (len(strays) + len(fitting))
        numbers = reading.values if digits else None
        is_few = values + len(kinds) <= FEW_LEVELS
        are_words = share >= _WORD_SHARE and (values < _MANY_NUMBERS or len(kinds) > _FEW_MARKERS)
        are_codes = share > _CODE_SHARE and len(kinds) >= FEW_LEVELS
        are_levels = is_few and share >= _LEVEL_SHARE and len(strays) >= RECURS * len(kinds)
        must_ask, units = self.is_numeric, digits.units if digits else None
        if digits and codes.is_named_as_label(self.name) and not digits.unit:
            are_codes |= bool(matches(kinds, r"\d").all())
        elif units and mostly(self.sample.filter(matches(self.sample, r"[^-+\d., ]")), AMOUNT):
            # Many amounts in two units are no labels, however evenly the units share the rows.
            must_ask |= not is_few and units.null_count == self.present.null_count
        elif digits and digits.unit.isalpha() and not mostly(self.sample, AMOUNT):
            are_levels |= is_few  # The digit of 2Story is part of a word.
        if (are_words or are_codes or are_levels) and not must_ask:
            note = (
                f"Read {self.name!r} as text: {len(strays):,} of its cells are no {noun}, "
                f"such as {self.cell(row)!r} on {self.table.place(row)}."
            )
            is_plain = are_words and (values < _MANY_NUMBERS / 2 or share > 1 - _CODE_SHARE)
            return replace(self.text(), numbers=numbers, note=None if is_plain else note)
        name = as_option(self.name)
        unit = units[row].as_py() if units and not self.is_numeric else None
        if digits and digits.unit and unit and unit != digits.unit:
            cause = f"is in {unit}, unlike {count(len(fitting), 'cell')} in {digits.unit}"
            remedy = f"Write them in one unit, or pass --numeric {name} to ignore the units."
        else:
            others = f" (nor are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
            cause = f"is not a {noun}{others}, unlike the other {len(fitting):,} cells"
            listed = as_option(*kinds[:FEW_LEVELS].to_pylist())
            remedy = f"Correct it{f', or pass --missing {listed}' * (len(kinds) <= FEW_LEVELS)}."
            remedy += f" For a feature whose cells are labels, pass --categorical {name}."
        return replace(self._refused(row, cause, remedy), numbers=numbers)

    def text(self, gaps: Gaps | None = None) -> TypedColumn:
        cells = self.cells.cast(pa.string())
        gaps = gaps or ("not dash" if pc.any(pc.equal(cells, "+")).as_py() else "usual")
        if gaps == "numeric":
            cells = self._blanked(cells)
        else:
            cells = blanked(cells, [*_MARKERS[gaps], *self.options.missing])
        return TypedColumn(pd.array(cells, dtype="str"), "text", Notation(kind="text", gaps=gaps))

    def typed(self) -> TypedColumn:
        """Take a column whose source declares its type."""
        kind = self.cells.type
        if pa.types.is_dictionary(kind):
            column = self.cells.combine_chunks()
            levels = blanked(column.dictionary, ["", *self.options.missing]).to_pandas()
            coded = pd.Categorical(levels).take(column.indices.fill_null(-1), allow_fill=True)
            coded = coded.remove_unused_categories()
            gaps: Gaps = "empty" if coded.categories.isin(MISSING).any() else "usual"
            return TypedColumn(coded, "category", Notation(kind="text", gaps=gaps))
        if pa.types.is_timestamp(kind):
            read = dates.declared_dates(self.cells)
            return TypedColumn(read.values, "date", _DATE, ahead=read.ahead)
        values = np.asarray(self.cells.cast(pa.float64(), safe=False))
        if pa.types.is_boolean(kind):
            return TypedColumn(values, "true or false", _TRUTH)
        has_points = self.table.delimiter and pa.types.is_floating(kind)
        return TypedColumn(values, "number", _POINTED_NUMBER if has_points else _NUMBER)

    def checked(self, reading: TypedColumn, is_target: bool) -> TypedColumn:
        """Blank what is no value, object to infinity, and tell dates and labels from numbers."""
        reading = self.without_placeholders(reading)
        if reading.read_as == "number" and not reading.fault and not self.is_numeric:
            if (days := dates.compact_dates(reading.values)) is not None:
                reading = self.without_placeholders(TypedColumn(days, "date", _DATE))
            elif not is_target and codes.are_labels(self.name, self.cells, reading.values):
                labels = self.text("numeric")
                labels.values[np.isnan(reading.values)] = None
                note = f"Read {self.name!r} as codes. If it holds quantities, pass --numeric"
                return replace(labels, note=f"{note} {as_option(self.name)}.")
        if reading.ahead is not None:
            reading = reading.noting(
                offsets=tuple(pd.Series(reading.offsets).dropna().unique().tolist())
            )
        if reading.notation.kind == "date" and not reading.notation.date_order:
            return reading.noting(date_order=self.options.date_order)
        return reading

    def without_placeholders(self, reading: TypedColumn) -> TypedColumn:
        """Blank the numbers that the user calls missing, and dates such as 9999-12-31."""
        if reading.values.dtype == np.float64:
            return self._finite(reading)
        if reading.values.dtype.kind == "M" and (rows := dates.placeholders(reading.values)).any():
            return self._blank(reading, rows, str(reading.values[rows][0]).partition("T")[0])
        return reading

    def _finite(self, reading: TypedColumn) -> TypedColumn:
        if self.options.missing:
            given = np.asarray(pd.to_numeric(pd.Series(self.options.missing), errors="coerce"))
            # As a 32-bit float, -9.99 is -9.989999771.
            rounded = [np.float32(code) for code in given if not float(code).is_integer()]
            absent = np.isin(reading.values, [*given, *rounded])
            reading = replace(reading, values=np.where(absent, np.nan, reading.values))
        if not (rows := np.isinf(reading.values)).any():
            return reading
        remedy = f"Correct it, or pass {_as_missing(np.unique(reading.values[rows]))}."
        return replace(reading, fault=(self._cause(int(rows.argmax()), "is infinite"), remedy))

    def without_codes(self, reading: TypedColumn, found: Mapping[str, MissingCodes]) -> TypedColumn:
        """Blank the codes for "no value", or ask about them."""
        if not (own := found.get(self.name)):
            return reading
        rows = np.isin(reading.values, own.values)
        if_real = f"If it is a real value, pass --numeric {as_option(self.name)}."
        if own.certain:
            reading = self._blank(reading, rows, " and ".join(map(spelled, own.values)))
            reading = reading.noting(missing_codes=own.values)
            return replace(reading, note=f"{reading.note} {if_real}")
        cause = f"may be a code for a missing value, in {count(int(rows.sum()), 'row')}"
        remedy = f"If so in every column, pass {_as_missing(own.values)}. {if_real}"
        return replace(reading, fault=(self._cause(int(rows.argmax()), cause), remedy))

    def _blank(self, reading: TypedColumn, rows: NDArray[np.bool_], code: str) -> TypedColumn:
        values = reading.values.copy()
        values[rows] = None
        where = f"{count(int(rows.sum()), 'row')} of {self.name!r}"
        note = f"Read {code} as missing in {where}, from {self.table.place(int(rows.argmax()))}."
        return replace(reading, values=values, note=note)

    def _refused(self, row: int, cause: str, remedy: str) -> TypedColumn:
        return replace(self.text(), fault=(self._cause(row, cause), remedy))

    def _cause(self, row: int, cause: str) -> str:
        place = f"{self.table.label}, {self.table.place(row)}, column {self.name!r}"
        return f"{place}: {self.cell(row)!r} {cause}."

    def cell(self, row: int) -> str:
        value = self.cells[row].as_py()
        return spelled(value) if isinstance(value, float) else str(value).strip()[:60]


def _as_missing(values: Iterable[float]) -> str:
    return f"--missing={','.join(map(spelled, values))}"
