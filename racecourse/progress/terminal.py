"""A run as the terminal shows it, on standard error: how the data was read, then progress."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from racecourse.progress.displays import display_for
from racecourse.progress.watcher import Progress, Watcher

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from racecourse.plan.planner import Plan
    from racecourse.store.manifest import DatasetRecord

#: Beyond these many, the terminal counts and the report lists.
_DATASETS_SHOWN, _LINES_SHOWN = 3, 40


def console(stderr: bool = False) -> Console:
    """A console on which users' text is never markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def show_table(to: Console, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    # Into a pipe or a file, a row stays on one line.
    to.width = to.width if to.is_terminal else 10_000
    to.print(table)


class Terminal(Watcher):
    def __init__(self, stderr: bool = True) -> None:
        self._console = console(stderr)
        self._display = display_for(self._console)
        self._told: set[str] = set()

    def planned(self, plan: Plan) -> None:
        manifest = plan.manifest
        own = [dataset for dataset in manifest.datasets if not dataset.is_built_in]
        for dataset in own[:_DATASETS_SHOWN]:
            self._show_columns(dataset)
        notes = [f"{d.name}: {note}" for d in own[_DATASETS_SHOWN:] for note in d.notes]
        if len(own) > _DATASETS_SHOWN:
            notes.insert(
                0, f"The report shows how the other {len(own) - _DATASETS_SHOWN} were read."
            )
        self._tell_some(notes)
        self._tell_some(
            [
                f"{'Failed' if o.failed else f'Skipped {o.strategy}'} on {o.dataset}: {o.reason}"
                for o in manifest.omissions
            ]
        )
        self._tell_some([f"{q.dataset}: {q}" for q in manifest.questions if q.reason or q.leak])
        self._tell_some([*manifest.notes, *plan.outline()])

    def tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._console.print(message, soft_wrap=True)

    def advanced(self, progress: Progress) -> None:
        self._display.advanced(progress)

    def __exit__(self, *_: object) -> None:
        self._display.__exit__()

    def _show_columns(self, dataset: DatasetRecord) -> None:
        self.tell(f"{dataset.name}: {dataset.rows:,} rows of {dataset.source}")
        rows = [(c.name, c.read_as, c.missing or "", c.role) for c in dataset.columns]
        if hidden := len(rows[_LINES_SHOWN:]):
            rows[_LINES_SHOWN:] = [(f"and {hidden:,} more", "", "", "")]
        show_table(self._console, ["column", "read as", "missing", "use"], rows)
        self._console.print(*dataset.notes, "", sep="\n", soft_wrap=True)

    def _tell_some(self, lines: list[str]) -> None:
        for line in lines[:_LINES_SHOWN]:
            self.tell(line)
        if hidden := len(lines[_LINES_SHOWN:]):
            self.tell(f"And {hidden:,} more, which the report lists.")
