"""`explain`, and the explanation that it gives: frames, sentences and a page."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from slugify import slugify

from racecourse.analysis.errors import MANY_LEVELS
from racecourse.models.entrant import Entrant
from racecourse.models.explain import Findings, errors_of, examine
from racecourse.models.explain_by import values_by
from racecourse.report.analysis import Analysis
from racecourse.report.document import Element, ReportTable, Section, prose
from racecourse.report.explanation_summary import summarise
from racecourse.report.files import render
from racecourse.report.publish import write_report
from racecourse.report.sections import errors, importance
from racecourse.report.sections.classes import rests_on
from racecourse.report.templating import fill
from racecourse.support.fingerprint import digest
from racecourse.support.wording import sentences


def explain(entrant: Entrant, by: Sequence[Any] = ()) -> Explanation:
    """`by` holds what `Explanation.error_by` takes, and is checked before anything is fitted."""
    found = errors_of(entrant)
    columns = [values_by(entrant, found, each) for each in by]
    return Explanation(examine(entrant, found, lambda text: print(text, file=sys.stderr)), columns)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a strategy relies on, how that moves its predictions, and where it errs."""

    findings: Findings
    #: The columns that the page breaks the error down by, beside those that it finds itself.
    by: Sequence[pd.Series] = ()

    @property
    def strategy(self) -> str:
        return self.findings.entrant.cell.strategy

    @cached_property
    def importance(self) -> pd.DataFrame:
        """A row for each column. One that is not shown to matter has no `rank` or `importance`."""
        return importance.importance_frame(self.findings)

    @cached_property
    def related(self) -> pd.DataFrame:
        """Each set of strongly related columns, with its importance when shuffled as one."""
        return importance.related_frame(self.findings)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """How far the prediction moves at each `value` of the leading columns' features."""
        return importance.effects_frame(self.findings)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Predicted against actual, for each row that was held out."""
        return self.findings.errors.predictions()

    @cached_property
    def worst_rows(self) -> pd.DataFrame:
        """The rows with the largest errors, and their features."""
        return errors.worst_frame(*self.findings.errors.worst())

    def error_by(self, column: Any) -> pd.DataFrame:
        """The error in each level or range of a column.

        `column` is a name, or else a value for each row of the table that raced, in its order.
        """
        found = self.findings.errors
        return found.by(values_by(self.findings.entrant, found, column))

    @cached_property
    def tables_by(self) -> list[ReportTable]:
        return [errors.error_table(self.findings.errors, column, MANY_LEVELS) for column in self.by]

    @cached_property
    def analysis(self) -> Analysis:
        findings, found = self.findings, self.findings.errors
        entrant, cell = findings.entrant, findings.entrant.cell
        basis = rests_on(cell.strategy, len(found.rows), found.pool.trials, cell.trials)
        blocks: list[Element] = [prose(sentences(basis, errors.how_pooled(found)))]
        blocks += self.tables_by
        blocks += errors.of_rows(found)
        blocks += errors.of_uneven_columns(found, [str(column.name) for column in self.by])
        sections = [
            importance.importance(findings),
            importance.effects(findings),
            Section("errors", "Where it errs", blocks),
        ]
        return Analysis(
            title=f"{cell.strategy} on {cell.dataset}",
            subtitle=f"Run {entrant.results.manifest.id}",
            verdicts=[summarise(findings)],
            contests=[],
            sections=[section for section in sections if section.blocks],
            # With a rank, the table of importances is on the page, and is written from there.
            frames={"effects": self.effects}
            | ({} if findings.ranked else {"importance": self.importance}),
        )

    def save(self, out: str | os.PathLike[str] | None = None) -> str:
        """Write the page, and give its path or URL.

        A folder gets the tables and figures too, and an .html file only the page. By default they
        go beside the run's report in the store.
        """
        entrant = self.findings.entrant
        names = [entrant.cell.dataset, entrant.cell.strategy]
        # Names that differ only in their punctuation must not share a folder.
        folder = f"explain/{slugify(' '.join(names), max_length=60)}-{digest(names)[:6]}"
        files = render(self.analysis, lead="Explanation")
        return write_report(files, entrant.results, None if out is None else Path(out), folder)

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with None for one that is missing."""
        findings, entrant = self.findings, self.findings.entrant
        return {
            "run": entrant.results.manifest.id,
            **entrant.cell.model_dump(include={"dataset", "strategy", "split"}),
            "metric": entrant.metric.name,
            "unshuffled": findings.unshuffled,
            "summary": str(self),
            "importance": _records(self.importance),
            "related": _records(self.related),
            "effects": _records(self.effects),
            "worst_rows": _records(self.worst_rows),
            "error_by": {str(each.name): _records(findings.errors.by(each)) for each in self.by},
        }

    def __repr__(self) -> str:
        (summary,) = self.analysis.verdicts
        return "\n\n".join([f"{summary.headline}.", *map(str, summary.findings.values())])

    def _repr_html_(self) -> str:
        return fill("notebook.html", analysis=self.analysis)


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    known = frame.astype(object).where(frame.notna(), None)
    records: list[dict[str, Any]] = json.loads(json.dumps(known.to_dict("records"), default=str))
    return records
