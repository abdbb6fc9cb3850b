"""What a user writes to name a dataset, and to say how its table is read and used."""

import os
from collections.abc import Iterable
from typing import Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from racecourse.errors import unknown
from racecourse.metrics.metric import TaskName
from racecourse.tables.locations import redact
from racecourse.tables.options import Names, ReadOptions

SUITES = ("environments", "economics", "classes", "simulations")
_OF_OWN_TABLES = ("target", "task", "positive", "weight", "drop", "keep")
_OF_SERIES = ("time", "unit", "lags", "known")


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
    #: By default, classes if the target is text, true or false, or has two values.
    task: TaskName | None = None
    #: Which of two classes is the positive one.
    positive: str | None = None
    #: The column that says how much each row counts.
    weight: str | None = None
    drop: Names = ()
    #: Columns to use although they look like a row id or like the target.
    keep: Names = ()
    #: A column, or the parts of a time with commas between them.
    time: str | None = None
    unit: str | None = None
    #: A number N for lags 1 to N, or a list of the lags themselves.
    lags: int | tuple[int, ...] | None = None
    #: Columns that are known in advance, and so are features of their own period too.
    known: Names = ()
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

    @field_validator("lags", mode="before")
    @classmethod
    def _accept_a_number_or_a_list(cls, given: Any) -> Any:
        if isinstance(given, str) and "," in given:
            given = given.removesuffix(",").split(",")
        if isinstance(given, str) or not isinstance(given, Iterable):
            return None if given is None else _whole(given, least=0)
        if not (lags := sorted({_whole(lag, least=1) for lag in given})):
            raise ValueError("The list is empty. For no lags, give 0.")
        return tuple(lags)

    @field_validator("positive", mode="before")
    @classmethod
    def _accept_any_label(cls, given: Any) -> Any:
        return None if given is None else str(given)

    @field_serializer("path", when_used="json-unless-none")
    def _hide_credentials(self, path: str) -> str:
        return redact(path)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.suite, self.frame)) != 1:
            raise ValueError("A dataset needs either a path or a suite (or, in Python, a frame).")
        if self.positive is not None and self.task == "regression":
            raise ValueError("--positive names a class, so it cannot go with --task regression.")
        if self.suite is None:
            if self.target is None:
                raise ValueError("Name the column to predict, with --target or target = '…'.")
            if self.known and self.lags == 0:
                raise ValueError(
                    "With --lags 0 every column is taken as known, so leave out it or --known."
                )
            if self.known and not (self.time or self.lags):
                raise ValueError("--known is for a series. Name its time, with --time COLUMN.")
            return self
        if self.suite not in SUITES:
            raise unknown("suite", self.suite, SUITES)
        for key in (*ReadOptions.model_fields, *_OF_OWN_TABLES, *_OF_SERIES):
            if getattr(self, key) not in (None, ()):
                raise ValueError(f"Suite {self.suite!r} is fixed, so it takes no {key!r}.")
        return self


def _whole(lag: Any, least: int) -> int:
    text = str(lag).strip().removesuffix(".0")
    if not text.isdecimal():
        raise ValueError(f"Give a whole number from 0, or a list such as 1,2,7, not {lag!r}.")
    if int(text) < least:
        raise ValueError(
            "A list cannot hold lag 0, the row's own period. Name the columns that are known by "
            "then in --known."
        )
    return int(text)
