"""Where the leader errs, from its stored predictions."""

from collections.abc import Sequence

from racecourse.analysis.race import Race
from racecourse.report.document import Section
from racecourse.store.results import Results


def errors(races: Sequence[Race], results: Results) -> Section:
    return Section("errors", "Where the leader errs", [])
