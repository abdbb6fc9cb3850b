"""Where progress shows: redrawn in a terminal or a notebook's cell, or added to a log."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from racecourse.progress import lines
from racecourse.progress.watcher import Progress, Watcher

#: Characters in the bar.
_BAR = 24
#: Seconds after which a log gets whatever is new, though the run is in the same tenth.
_LOG_EVERY = 60


class Screen(Watcher):
    """A bar over the standings, which go when the run ends."""

    def __init__(self, console: Console) -> None:
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._shown: list[str] = []

    def advanced(self, progress: Progress) -> None:
        status, tables = lines.status(progress), lines.as_tables(progress.standings)
        if [status, *tables] != self._shown:
            self._shown = [status, *tables]
            top = Table.grid(padding=(0, 1))
            top.add_row(ProgressBar(100, progress.percent, _BAR), Text(status))
            self._live.start()
            self._live.update(Group(top, *map(Text, tables)), refresh=True)

    def __exit__(self, *_: object) -> None:
        self._live.stop()


class NotebookCell(Watcher):
    """The same in one output of a cell. It is plain text, and so needs no widgets."""

    def __init__(self) -> None:
        self._output: Any = None
        self._shown = ""

    def advanced(self, progress: Progress) -> None:
        bar = ("█" * (_BAR * progress.percent // 100)).ljust(_BAR, "░")
        self._show(
            "\n".join([f"{bar} {lines.status(progress)}", *lines.as_tables(progress.standings)])
        )

    def __exit__(self, *_: object) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            if self._output is None:
                display = import_module("IPython.display").display
                self._output = display({"text/plain": text}, raw=True, display_id=True)
            else:
                self._output.update({"text/plain": text}, raw=True)


class Log(Watcher):
    """A few lines for the first standings and for each tenth of the run, or each minute of news."""

    def __init__(
        self, write: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._write, self._clock = write, clock
        self._last, self._when = Progress((0, 0), (0, 0)), clock()

    def advanced(self, progress: Progress) -> None:
        last, now = self._last, self._clock()
        has_news = progress.standings != last.standings and not progress.is_finished
        has_moved = (progress.fits[0], progress.bounds[0]) != (last.fits[0], last.bounds[0])
        if (
            progress.percent // 10 > last.percent // 10
            or (has_news and not last.standings)
            or ((has_news or has_moved) and now - self._when >= _LOG_EVERY)
        ):
            self._last, self._when = progress, now
            standings = lines.as_sentences(progress.standings) if has_news else []
            self._write("\n".join([lines.status(progress), *standings]))


def display_for(console: Console) -> Watcher:
    if console.is_jupyter:
        return NotebookCell()
    if console.is_interactive:
        return Screen(console)
    return Log(lambda text: console.print(text, soft_wrap=True))
