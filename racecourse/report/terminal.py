"""An analysis on the terminal."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from racecourse.report import document
from racecourse.report.analysis import Analysis
from racecourse.support import wording


def show(analysis: Analysis, console: Console | None = None) -> None:
    """Print the leaderboards, then the verdicts in brief. Names are never read as markup."""
    console = console or Console()
    for board in analysis.leaderboards():
        console.print(Text(board.caption, "bold"))
        # Lines that are too wide wrap in the terminal, so that no number is ever cut.
        console.print(_aligned(board), end="\n\n", soft_wrap=True)
    for warning in analysis.warnings:
        console.print(Text(warning, "yellow"), end="\n\n")
    for verdict in analysis.verdicts:
        setting = f" ({verdict.setting})" if verdict.setting else ""
        console.print(Text.assemble((str(verdict.headline), "bold"), setting))
        findings = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
        for topic, finding in verdict.findings.items():
            if not finding.routine:
                findings.add_row(Text(topic), _styled(finding))
        console.print(findings)
        console.print()


def _styled(text: wording.Phrase) -> Text:
    return Text.assemble(*((str(part), "cyan" if is_name else "") for part, is_name in text.marked))


def _aligned(board: document.ReportTable) -> Text:
    """A table as padded lines, under headers of two lines."""
    halves = [header.rpartition(" ") for header in board.headers]
    lines = [[half[0] for half in halves], [half[2] for half in halves], *board.texts]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if "text" in cell.style else str.rjust for cell in board.rows[0]]
    padded = [
        "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True))
        for line in lines
    ]
    return Text("\n").join(
        Text(line.rstrip(), "dim" if at < 2 else "") for at, line in enumerate(padded)
    )
