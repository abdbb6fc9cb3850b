"""The core-hours of each strategy, and of the whole run."""

from collections.abc import Sequence

from racecourse.report.document import ReportTable, Section, figure, words
from racecourse.store.costs import hours_text
from racecourse.store.manifest import Cost

_OTHER_WORK = {"curve": "(learning curve)", "bounds": "(error bounds)"}
_NOTE = (
    "Time taken, multiplied by the cores that were booked for it. Reused results count with what "
    "they took in the run that stored them. Start-up and idle workers are left out. A fit that "
    "strategies share counts for the one that made it."
)


def costs(of_run: Sequence[Cost]) -> Section:
    ordered = sorted(of_run, key=lambda cost: (cost.work != "fits", -cost.computed - cost.reused))
    parts = [(c.strategy or _OTHER_WORK[c.work], c.computed, c.reused) for c in ordered]
    total = ("(all)", sum(c.computed for c in of_run), sum(c.reused for c in of_run))
    rows = [
        [words(name, "name"), *(figure(hours, hours_text) for hours in (new, old, new + old))]
        for name, new, old in (*parts, total)
    ]
    headers = ["Strategy", "Computed in this run", "Reused", "Together"]
    table = ReportTable("core-hours", "Core-hours", headers, rows, _NOTE)
    return Section("core-hours", "Core-hours", [table] if of_run else [])
