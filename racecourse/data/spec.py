"""What a user writes to name a dataset, and to say how its table is read and used."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from racecourse.data.locations import redact
from racecourse.errors import unknown
from racecourse.schema import Spec

SUITES = ("environments", "economics", "simulations")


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


class DatasetSpec(ReadOptions):
    """One table, a glob of tables or a built-in suite."""

    name: str | None = None
    path: str | None = Field(default=None, repr=False)
    suite: str | None = None
    #: A pandas or polars frame.
    frame: Any = Field(default=None, exclude=True, repr=False)
    #: Names or name patterns of the datasets to take from a suite or a glob; empty means all.
    only: Names = ()
    target: str | None = None
    drop: Names = ()
    #: Columns to use although they look like a row id or like the target.
    keep: Names = ()
    #: A column, or the parts of a time with commas between them.
    time: str | None = None
    unit: str | None = None
    lags: int | None = Field(default=None, ge=0)
    #: Leave out numeric features with more than n/4 distinct values, as Lazebnik et al. do.
    drop_many_valued: bool = False

    @field_validator("path", mode="before")
    @classmethod
    def _accept_path_objects(cls, given: Any) -> Any:
        return os.fspath(given) if isinstance(given, os.PathLike) else given

    @field_validator("time", mode="before")
    @classmethod
    def _accept_a_list_of_parts(cls, given: Any) -> Any:
        return ",".join(map(str, given)) if isinstance(given, list | tuple) else given

    @field_serializer("path", when_used="json-unless-none")
    def _hide_credentials(self, path: str) -> str:
        return redact(path)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.suite, self.frame)) != 1:
            raise ValueError("A dataset needs either a path or a suite (or, in Python, a frame).")
        if self.suite is None:
            if self.target is None:
                raise ValueError("Name the column to predict, with --target or target = '…'.")
            return self
        if self.suite not in SUITES:
            raise unknown("suite", self.suite, SUITES)
        for key in (*ReadOptions.model_fields, "target", "drop", "keep", "time", "unit", "lags"):
            if getattr(self, key) not in (None, ()):
                raise ValueError(f"Suite {self.suite!r} is fixed, so it takes no {key!r}.")
        return self
