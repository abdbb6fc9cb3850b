"""What the store keeps about a budgeted fit, beside its scores."""

from collections.abc import Collection
from typing import Self

from pydantic import Field

from racecourse.secrecy.text import hide
from racecourse.support.schema import Record


class FitDetails(Record):
    """How a budgeted fit went. A fit that was killed has these too, as far as it got."""

    #: Wall-clock time from the start of the child process to its answer or its end.
    seconds: float
    #: The most bytes that the process tree held at once.
    peak_memory: int
    #: Python and the distributions that the fit imported.
    versions: dict[str, str] = Field(default_factory=dict)
    #: The start and the end of what the fit printed.
    log: str = ""
    #: The chosen model, in the tool's own words.
    model: str = ""

    def hiding(self, secrets: Collection[str]) -> Self:
        texts = {"log": hide(self.log, secrets), "model": hide(self.model, secrets)}
        return self.model_copy(update=texts)
