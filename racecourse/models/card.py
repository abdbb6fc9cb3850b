"""What a kept model says of itself."""

import platform
from collections.abc import Iterable
from datetime import datetime
from importlib.metadata import PackageNotFoundError
from typing import Any

from racecourse.support.fingerprint import library_versions
from racecourse.support.plurals import count
from racecourse.support.schema import Record
from racecourse.support.wording import listed

#: What every model's file holds objects of.
LIBRARIES = ("racecourse", "numpy", "pandas", "scipy", "scikit-learn")


class Card(Record):
    run: str
    dataset: str
    source: str
    #: The digest of the race's dataset.
    digest: str
    target: str
    classes: tuple[str, ...]
    #: The columns that it reads. A series' new rows may lack those that give only lags.
    columns: tuple[str, ...]
    strategy: str
    summary: str
    parameters: dict[str, Any]
    #: The strategy's mean held-out value in the race, and the constant guess's. None under `full`.
    metric: str
    split: str
    error: float | None
    guess_error: float | None
    #: The same in a sentence, with what the split asked or leaked.
    expected: str
    #: The rows that it was fitted to, and which they were.
    rows: int
    fitted_to: str
    fitted: datetime
    #: The held-out rows behind its intervals or the check of its probabilities.
    held_out_rows: int = 0
    is_recalibrated: bool = False
    versions: dict[str, str]
    #: How to make it again.
    recipe: str

    def __str__(self) -> str:
        lines = {
            "Model": f"{self.strategy}. {self.summary}".rstrip(". "),
            "Predicts": f"{self.target}, from {listed(self.columns)}",
            "Data": f"{count(self.rows, 'row')}: {self.fitted_to}",
            "Expected": self.expected + " That was before recalibration." * self.is_recalibrated,
            "Probabilities" if self.classes else "Intervals": self._uncertainty,
            "Versions": ", ".join(f"{name} {number}" for name, number in self.versions.items()),
            "To remake": self.recipe,
        }
        width = max(map(len, lines))
        return "\n".join(f"{label:{width}}  {text}" for label, text in lines.items())

    @property
    def _uncertainty(self) -> str:
        rows = count(self.held_out_rows, "held-out row")
        if not self.held_out_rows:
            return "The strategy's own" if self.classes else "None"
        if not self.classes:
            return f"From the errors on {rows}"
        if self.is_recalibrated:
            return f"Recalibrated, since they were off on {rows}"
        return f"The strategy's own, which recalibrating did not improve on {rows}"


def versions_here(libraries: Iterable[str]) -> dict[str, str]:
    """Those of Python and of these libraries, as far as they are installed."""
    found = {"python": platform.python_version()}
    for name in libraries:
        try:
            found |= library_versions(name)
        except PackageNotFoundError:
            continue
    return found
