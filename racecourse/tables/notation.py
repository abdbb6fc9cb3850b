"""How a table was written: what a few later rows could not show by themselves."""

from collections.abc import Collection
from typing import Literal, Self

from racecourse.support.schema import Record
from racecourse.tables.options import DateOrder, DecimalMark, ReadOptions

#: Which cells of a text column have no value: the empty ones, the usual markers such as NA,
#: those but for "-", or all that stand for no value among numbers.
Gaps = Literal["empty", "usual", "not dash", "numeric"]


class Notation(Record):
    """One column's type, and the conventions of its cells. None means that they showed none."""

    kind: Literal["number", "true or false", "time", "date", "text"]
    decimal: DecimalMark | None = None
    #: Such as "kg", "%" or "$". None if the cells had several, which the user chose to ignore.
    unit: str | None = ""
    #: Whether K, M and B stand for thousands, millions and billions.
    shortened: bool = False
    #: The numbers that stand for no value, such as -999.
    missing_codes: tuple[float, ...] = ()
    date_order: DateOrder | None = None
    #: Whether the dates are months, so that "Jan 24" is in 2024.
    months: bool = False
    #: The hours by which the dates' clocks were ahead of UTC, if they said.
    offsets: tuple[float, ...] = ()
    gaps: Gaps = "usual"


class TableNotation(Record):
    """The notation of each column, and of the file around them."""

    columns: dict[str, Notation]
    #: Those that a later table may lack, and that are then empty.
    optional: tuple[str, ...] = ()
    #: The user's `missing`, `sheet`, `header` and `encoding`.
    options: ReadOptions = ReadOptions()
    #: How the file's name ended, such as ".csv".
    suffix: str = ""
    delimiter: str | None = None
    #: The number of columns of a file that does not name them.
    width: int | None = None
    has_totals: bool = False

    @property
    def needed(self) -> list[str]:
        return [name for name in self.columns if name not in self.optional]

    def of(self, needed: Collection[str], optional: Collection[str] = ()) -> Self:
        """Keep only these columns."""
        columns = {n: column for n, column in self.columns.items() if n in needed or n in optional}
        return self.model_copy(update={"columns": columns, "optional": tuple(sorted(optional))})
