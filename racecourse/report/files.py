"""A report as files: the page, its tables and its figures."""

import re
from itertools import count

from racecourse.report.analysis import Analysis
from racecourse.report.document import Figure, ReportTable, walk
from racecourse.report.escaping import csv_text, latex_text
from racecourse.report.figures.datasets import DARK, SHADES
from racecourse.report.templating import fill

#: A table with more rows than this is set as a `longtable`, which can break across pages.
ROWS_ON_A_PAGE = 40


def render(analysis: Analysis, lead: str = "Verdict") -> dict[str, bytes]:
    """Give the content of report.html, tables/* and figures/*, by relative path.

    `lead` is what the page calls its first section.
    """
    page = fill("page.html", analysis=analysis, lead=lead, shades=SHADES, dark=DARK)
    files = {"report.html": page}
    frames = {
        "summary": analysis.summary,
        "tests": analysis.tests,
        "standings": analysis.standings,
        "overall-tests": analysis.overall_tests,
        **analysis.frames,
    }
    files |= {f"tables/{name}.csv": csv_text(frame) for name, frame in frames.items() if len(frame)}

    def unused(folder: str, name: str, suffix: str) -> str:
        """A path, without its suffix, that is safe whatever a split or a dataset is called."""
        stem = f"{folder}/{re.sub(r'[^a-z0-9.]+', '-', name.lower())[:80].strip('-.')}"
        stems = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
        return next(stem for stem in stems if stem + suffix not in files)

    for section in analysis.sections:
        for split, block in walk(section.blocks):
            if isinstance(block, ReportTable) and block.name:
                stem = unused("tables", f"{block.name} {split}", ".csv")
                files[f"{stem}.csv"], files[f"{stem}.tex"] = csv_text(block.frame), latex(block)
            elif isinstance(block, Figure):
                files[unused("figures", f"{block.name} {split}", ".svg") + ".svg"] = block.wide
    return {path: text.encode(errors="replace") for path, text in files.items()}


def latex(table: ReportTable) -> str:
    """A `booktabs` table to `\\input`, with its caption and note as comments."""
    environment = "longtable" if len(table.rows) > ROWS_ON_A_PAGE else "tabular"
    alignment = "".join("l" if "text" in cell.style else "r" for cell in table.rows[0])

    def set_cell(text: str, style: str) -> str:
        return rf"\textbf{{{latex_text(text)}}}" if "strong" in style else latex_text(text)

    lines = [
        *(f"% {latex_text(comment)}" for comment in (table.caption, table.note) if comment),
        rf"\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(latex_text, table.headers)) + r" \\",
        r"\midrule",
        *(" & ".join(set_cell(c.text, c.style) for c in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"
