"""The outcome of analysing a run or a results table, in the forms that callers want."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd

from racecourse.analysis.race import Contest, Race
from racecourse.analysis.verdict import Verdict
from racecourse.report.document import Figure, ReportTable, Section, walk
from racecourse.report.escaping import markdown_table, markdown_text
from racecourse.report.sections.leaderboard import summary_frame
from racecourse.report.templating import fill
from racecourse.stats.pairs import Pair

_LABELS = ["split", "cohort", "measure", "between"]


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Verdicts, statistics and the sections of the report."""

    title: str
    subtitle: str
    verdicts: Sequence[Verdict]
    contests: Sequence[Contest]
    sections: Sequence[Section]
    #: What the reader must know before the verdict, such as datasets that could not be raced.
    warnings: Sequence[str] = ()
    #: Tables that are only files, by name.
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def verdict(self) -> list[str]:
        """The verdict in plain sentences: any warnings, then a paragraph for each split."""
        return [*self.warnings, *map(str, self.verdicts)]

    def verdict_dicts(self) -> list[dict[str, Any]]:
        """Each verdict as JSON values, with the warnings among its caveats."""
        return [
            {"split": each.split, "metric": each.metric, **vars(each.outcome)}
            | {"caveats": [*self.warnings, *each.caveats]}
            | {"more_rows": each.more_rows and each.more_rows.to_dict()}
            for each in self.verdicts
        ]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The leaderboard: a row for each split and strategy, best first."""
        return summary_frame([contest for contest in self.contests if isinstance(contest, Race)])

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Every test of a pair. `decides` marks those behind the verdict."""
        rows = [
            contest.labels | {"decides": isinstance(contest, Race)} | vars(pair)
            for contest in self.contests
            for pair in contest.comparison.pairs
        ]
        return pd.DataFrame(rows, columns=[*_LABELS, "decides", *(f.name for f in fields(Pair))])

    @cached_property
    def standings(self) -> pd.DataFrame:
        """Means, intervals and ranks on every split, cohort and measure."""
        return self._frame(lambda contest: [vars(s) for s in contest.comparison.standings])

    @cached_property
    def overall_tests(self) -> pd.DataFrame:
        """The ANOVA and Friedman's test on every split, cohort and measure."""

        def row(contest: Contest) -> list[dict[str, Any]]:
            anova, friedman = contest.comparison.anova, contest.comparison.friedman
            if anova is None or friedman is None:
                return []
            return [vars(anova) | {f"friedman_{k}": v for k, v in vars(friedman).items()}]

        return self._frame(row)

    def _frame(self, rows: Callable[[Contest], list[dict[str, Any]]]) -> pd.DataFrame:
        return pd.DataFrame(c.labels | row for c in self.contests for row in rows(c))

    def leaderboards(self) -> list[ReportTable]:
        """The page's leaderboards, or the table of looseness in a study with no strategies."""
        return self._tables("leaderboard") or self._tables("looseness")

    def _tables(self, name: str) -> list[ReportTable]:
        blocks = (block for section in self.sections for _, block in walk(section.blocks))
        return [block for block in blocks if isinstance(block, ReportTable) and block.name == name]

    def headline_svg(self) -> str:
        """The first leaderboard as a figure, or else the first figure. Empty if there is none."""
        blocks = (block for section in self.sections for _, block in walk(section.blocks))
        return next((block.wide for block in blocks if isinstance(block, Figure)), "")

    def markdown(self) -> str:
        """The verdict, the leaderboards, the tests behind them, and the core-hours."""
        paragraphs = [f"# {markdown_text(self.title)}", *map(markdown_text, self.warnings)]
        for verdict in self.verdicts:
            paragraphs += [f"## {markdown_text(str(verdict.headline))}"]
            paragraphs += [markdown_text(verdict.setting)] if verdict.setting else []
            findings = (markdown_text(str(text)) for text in verdict.findings.values())
            paragraphs.append("\n".join(f"- {finding}" for finding in findings))
            if verdict.method:
                paragraphs.append(f"How this was tested: {markdown_text(str(verdict.how_tested))}")
        for table in self.leaderboards() + self._tables("pairs") + self._tables("core-hours"):
            paragraphs.append(f"### {markdown_text(table.caption)}")
            paragraphs.append(markdown_table(table.headers, table.texts))
        return "\n\n".join(paragraphs) + "\n"

    def __repr__(self) -> str:
        return "\n\n".join(self.verdict)

    def _repr_html_(self) -> str:
        return notebook_html(self)


def notebook_html(analysis: Analysis) -> str:
    """The verdict, the leaderboards and one figure, with no script and no style that spreads."""
    return fill("notebook.html", analysis=analysis)
