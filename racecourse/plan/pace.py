"""Units' estimated costs, corrected as tasks report the time that they took."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from racecourse.plan.units import Receipt, Unit

#: What is timed together: a family, whose first unit may fit for the rest; else a strategy. All
#: bounds are one kind.
Kind = tuple[str | None, str | None]
BOUNDS: Kind = (None, None)
#: From this estimate in seconds, the time taken says more of the machine than of loading code.
_TELLING = 0.1
#: A slower pace than this is put down to the estimate, and not to a slow or busy machine.
_SLOWEST_MACHINE = 4.0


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
        self._telling: dict[Kind, float] = {}
        #: For the kinds that no task has finished yet.
        self._machine = 1.0

    def record(self, receipts: Iterable[Receipt]) -> None:
        """Take note of one task. Earlier ones are forgotten: a worker's first also loads code."""
        timed = []
        for receipt in receipts:
            if receipt.seconds is not None:
                timed.append(receipt)
            elif receipt.failed:
                # A strategy that always crashes is never timed, and would keep all tasks small.
                self._ratios.setdefault(kind(receipt.unit), self._machine)
        taken: dict[Kind, float] = defaultdict(float)
        for receipt in timed:
            taken[kind(receipt.unit)] += receipt.seconds or 0.0
        for key, estimate in estimates(receipt.unit for receipt in timed).items():
            self._ratios[key] = taken[key] / estimate if estimate else 1.0
            if estimate >= _TELLING:
                self._telling[key] = self._ratios[key]
        if self._telling:
            self._machine = min(max(median(self._telling.values()), 1.0), _SLOWEST_MACHINE)

    def knows(self, units: Iterable[Unit]) -> bool:
        return all(kind(unit) in self._ratios for unit in units)

    def each(self, units: Iterable[Unit]) -> float:
        """The expected seconds of one trial of each unit."""
        return sum(self._ratios.get(kind(unit), self._machine) * unit.cost for unit in units)

    def corrected(self, seconds: Mapping[Kind, float]) -> float:
        # Rounding can take running sums below 0.
        return max(
            sum(self._ratios.get(key, self._machine) * part for key, part in seconds.items()), 0.0
        )
