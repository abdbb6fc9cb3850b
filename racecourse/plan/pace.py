"""Units' estimated costs, corrected as tasks report the time that they took."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from racecourse.plan.units import Receipt, Unit

#: What is timed together: a family, whose first unit may fit for the rest; else a strategy. All
#: bounds are one kind.
Kind = tuple[str | None, str | None]
BOUNDS: Kind = (None, None)


def kind(unit: Unit) -> Kind:
    return (unit.family, None) if unit.family else (None, unit.strategy)


def estimates(units: Iterable[Unit]) -> dict[Kind, float]:
    """The uncorrected seconds of all these units' trials."""
    seconds: dict[Kind, float] = defaultdict(float)
    for unit in units:
        seconds[kind(unit)] += unit.cost * len(unit.trials)
    return seconds


class Pace:
    """For each kind of unit, the seconds taken for each second estimated."""

    def __init__(self) -> None:
        self._ratios: dict[Kind, float] = {}

    def record(self, receipts: Iterable[Receipt]) -> None:
        """Take note of one task. Earlier ones are forgotten: a worker's first also loads code."""
        timed = [receipt for receipt in receipts if receipt.seconds is not None]
        taken: dict[Kind, float] = defaultdict(float)
        for receipt in timed:
            taken[kind(receipt.unit)] += receipt.seconds or 0.0
        for key, estimate in estimates(receipt.unit for receipt in timed).items():
            self._ratios[key] = taken[key] / estimate if estimate else 1.0

    def knows(self, units: Iterable[Unit]) -> bool:
        return all(kind(unit) in self._ratios for unit in units)

    def each(self, units: Iterable[Unit]) -> float:
        """The expected seconds of one trial of each unit."""
        return sum(self._ratios.get(kind(unit), 1.0) * unit.cost for unit in units)

    def corrected(self, seconds: Mapping[Kind, float]) -> float:
        # Rounding can take running sums below 0.
        return max(sum(self._ratios.get(key, 1.0) * part for key, part in seconds.items()), 0.0)
