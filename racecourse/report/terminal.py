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
    boards = analysis.leaderboards()
    for board in boards:
        console.print(Text(board.caption, "bold"))
        # Lines that are too wide wrap in the terminal, so that no number is ever cut.
        console.print(_fitted(board, console.width), end="\n\n", soft_wrap=True)
    cells = (cell for board in boards for row in board.rows for cell in row)
    if asides := {cell.text: Text(cell.aside, "dim") for cell in cells if cell.aside}:
        console.print(_beside(asides))
        console.print()
    for warning in analysis.warnings:
        console.print(Text(warning, "yellow"), end="\n\n")
    for verdict in analysis.verdicts:
        setting = f" ({verdict.setting})" if verdict.setting else ""
        console.print(Text.assemble((str(verdict.headline), "bold"), setting))
        console.print(
            _beside({t: _styled(f) for t, f in verdict.findings.items() if not f.routine})
        )
        if method := wording.sentences(*(text for text in verdict.method if not text.routine)):
            console.print(Text(f"How this was tested: {method}", "dim"))
        console.print()


def _beside(texts: dict[str, Text]) -> Table:
    grid = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
    for topic, text in texts.items():
        grid.add_row(Text(topic), text)
    return grid


def _styled(text: wording.Phrase) -> Text:
    return Text.assemble(*((str(part), "cyan" if is_name else "") for part, is_name in text.marked))


def _fitted(board: document.ReportTable, width: int) -> Text:
    """A table as padded lines, without as many optional columns as it takes to fit the width."""
    columns = {
        header: _padded(header, cells)
        for header, *cells in zip(board.headers, *board.rows, strict=True)
    }
    for header in reversed(board.optional):
        if len("  ".join(column[0] for column in columns.values())) > width:
            del columns[header]
    lines = ["  ".join(line).rstrip() for line in zip(*columns.values(), strict=True)]
    return Text("\n").join(
        Text(line, "dim" if at < 2 else "") for at, line in enumerate(lines) if line
    )


def _padded(header: str, cells: list[document.TableCell]) -> list[str]:
    """A column under two lines for its header, of which it takes one if that costs no width."""
    texts = [cell.text for cell in cells]
    above, _, below = header.rpartition(" ")
    lines = ["", header, *texts] if len(header) <= max(map(len, texts)) else [above, below, *texts]
    pad, width = str.ljust if "text" in cells[0].style else str.rjust, max(map(len, lines))
    return [pad(line, width) for line in lines]
