"""What a user writes to say how a table is read."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from racecourse.support.schema import Spec


def _as_names(given: Any) -> Any:
    names = [given] if isinstance(given, str | int) else given
    return [str(name) for name in names] if isinstance(names, list | tuple) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class ReadOptions(Spec):
    """What settles a table that could be read in more than one way. Most tables need none."""

    #: A workbook's sheet, by name or by number from 1.
    sheet: str | int | None = None
    #: The line, from 1, that holds the column names; 0 if none does.
    header: int | None = Field(default=None, ge=0)
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    #: Cells that mean "no value", beside the usual ones.
    missing: Names = ()
    #: Columns to read as categories, whatever they look like.
    categorical: Names = ()
    #: Columns whose numbers are all real quantities, even -999 or 02139.
    numeric: Names = ()
