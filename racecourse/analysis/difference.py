"""All that `racecourse diff` and a nightly run say of two runs."""

import math
from dataclasses import dataclass
from typing import Any, Self

from racecourse.analysis import drift
from racecourse.analysis.gate import Gate, compare_runs
from racecourse.store.changes import Changes, between
from racecourse.store.results import Results


@dataclass(frozen=True)
class Difference:
    changes: Changes
    gate: Gate
    columns: list[drift.Drift]

    @classmethod
    def of(cls, before: Results, after: Results, strategy: str | None = None) -> Self:
        gate = compare_runs(before, after, strategy)
        return cls(between(before, after), gate, drift.drifts(before, after))

    def sentences(self) -> list[str]:
        return [*self.changes.sentences(), *self.gate.sentences(), *drift.in_words(self.columns)]

    def to_dict(self) -> dict[str, Any]:
        leaders = [
            vars(move)
            | {"before": move.before._asdict(), "after": move.after and move.after._asdict()}
            | {"worse_by": move.worse_by if math.isfinite(move.worse_by) else None}
            for move in self.gate.moves
        ]
        return self.changes.to_dict() | {
            "leaders": leaders,
            "columns": list(map(vars, self.columns)),
        }
