"""What a user writes to say how a table is read."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from racecourse.support.schema import Spec


def _as_names(given: Any) -> Any:
    names = [given] if isinstance(given, str | int) else given
    return [str(name) for name in names] if isinstance(names, list | tuple) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ReadOptions(Spec):
    """What settles a table that could be read in more than one way. Most tables need none."""

    #: A workbook's sheet, by name or by number from 1.
    sheet: str | int | None = None
    #: The line, from 1, that holds the column names; 0 if none does.
    header: int | None = Field(default=None, ge=0)
    encoding: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    #: Cells that mean "no value", beside the usual ones.
    missing: Names = ()
    #: Columns to read as categories, whatever they look like.
    categorical: Names = ()
    #: Columns whose numbers are all real quantities, even -999 or 02139.
    numeric: Names = ()

    @classmethod
    def given(cls, options: dict[str, Any]) -> Self:
        """Parse a function's keywords, among which None means the default."""
        return cls.parse({key: value for key, value in options.items() if value is not None})
