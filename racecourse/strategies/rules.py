"""A heuristic fitted to one set of rows, and its rule list in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from racecourse.strategies.kernels import Floats
from racecourse.strategies.kernels.exits import Cues, Exits, fit_exits, look_up, round_numbers
from racecourse.strategies.kernels.profiles import is_binary

_OPPOSITES = {" = ": " ≠ ", " > ": " ≤ ", " is missing": " is not missing"}


@dataclass(frozen=True, eq=False)
class RuleList:
    """QEst, QuickEst or Zig-QEst after fitting."""

    exits: Exits
    #: Which cues were 0 or 1 throughout training.
    binary: tuple[bool, ...]
    #: The range of each cue and of the criterion, which set how many digits are printed.
    cue_ranges: Floats
    criterion_range: float
    any_missing: bool

    @classmethod
    def fit(cls, X: Floats, y: Floats, *, zigzag: bool, rounded: bool) -> Self:
        X = np.require(X, np.float64, ["C", "W"])
        centre = np.median(y)
        counts, sums = np.ones((len(y), 1)), (y - centre).reshape(-1, 1)
        cues = Cues.learn(X, counts, sums)
        exits, _ = fit_exits(X, counts, sums, cues, sums.std(axis=0), zigzag=zigzag)
        answers = exits.answers + centre
        return cls(
            replace(exits, answers=round_numbers(answers) if rounded else answers),
            tuple(is_binary(column) for column in X.T),
            np.fmax.reduce(X) - np.fmin.reduce(X),
            float(np.ptp(y)),
            bool(np.isnan(X).any()),
        )

    def predict(self, X: Floats) -> Floats:
        taken = self.exits.taken(np.require(X, np.float64, ["C", "W"]))
        return look_up(self.exits.answers, taken)[:, 0]

    def text(self, names: Sequence[str], limit: int | None = None) -> str:
        """One numbered line for each exit. The first line that applies gives the estimate."""
        places = self.exits.places[:, 0]
        answers = [_number(a, self.criterion_range) for a in self.exits.answers[:, 0]]
        used = [cue for cue in np.argsort(places) if places[cue] < len(places)]
        if not used:
            return f"Estimate {answers[-1]}."
        lines = [
            f"If {self._test(cue, names[cue])}, estimate {answers[places[cue]]}." for cue in used
        ]
        lines.append(f"Otherwise, estimate {answers[-1]}.")
        lines = [f"{number}. {line}" for number, line in enumerate(lines, 1)]
        if limit is not None and len(lines) > limit + 1:
            lines[limit:] = [f"… and {len(lines) - limit:,} more lines."]
        if self.any_missing:
            lines.append("A missing number counts as below its threshold.")
        return "\n".join(lines)

    def _test(self, cue: int, name: str) -> str:
        side = int(self.exits.sides[cue, 0])
        if not self.binary[cue]:
            threshold = _number(self.exits.thresholds[cue, 0], self.cue_ranges[cue])
            return f"{name} {'>' if side else '≤'} {threshold}"
        # Prepared cues are named for what a 1 means.
        relations = [relation for relation in _OPPOSITES if relation in name]
        if not relations:
            return f"{name} = {side}"
        if side:
            return name
        if len(relations) > 1 or name.count(relations[0]) > 1:
            return f"not ({name})"
        return name.replace(relations[0], _OPPOSITES[relations[0]])


def _number(value: float, scale: float) -> str:
    """Write `value` to at least 4 digits, and to within a thousandth of `scale`."""
    if abs(value) <= 1e-12 * scale:
        return "0"
    decimals = int(np.ceil(-np.log10(scale / 1000))) if scale else 6
    digits = max(4, int(np.floor(np.log10(abs(value)))) + 1 + decimals, len(f"{abs(value):.0f}"))
    return f"{value:.{min(digits, 15)}g}"
