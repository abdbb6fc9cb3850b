"""Packing units into tasks.

A task costs a tenth of a second and a cheap trial microseconds. So each task takes a share of
the work that is left: large at first, and small near the end, when workers should finish
together. Estimates are corrected, strategy by strategy, as tasks report the time they took.
"""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from racecourse.errors import InputError
from racecourse.plan.units import Receipt, TaskPer, Unit

MAX_TASKS = 100_000
#: Seconds of work in a task. The longest is also the most that a crash loses.
_SHORTEST, _LONGEST = 0.5, 20.0

Pack = list[Unit]


class Queue:
    """The work that is left: bounds, then cheap fits, then budgeted fits in a seeded order."""

    def __init__(self, units: Sequence[Unit], task_per: TaskPer, seed: int) -> None:
        bounds = [unit for unit in units if unit.bound]
        cheap = [unit for unit in units if not unit.bound and not unit.limits]
        budgeted = [unit for unit in units if unit.limits]
        singles = budgeted + (cheap if task_per == "trial" else [])
        if (tasks := sum(unit.fits for unit in singles)) > MAX_TASKS:
            raise _too_many(tasks)
        self._auto = task_per == "auto"
        self._bounds = _packs(bounds, lambda u: u if self._auto else u.dataset)
        self._cheap = _packs(_single_trials(cheap) if task_per == "trial" else cheap, _BY[task_per])
        self._budgeted = deque([unit] for unit in _single_trials(budgeted))
        random.Random(seed).shuffle(self._budgeted)
        if not self._auto and (tasks := len(self._cheap) + len(self._budgeted)) > MAX_TASKS:
            raise _too_many(tasks)
        #: Estimated seconds by strategy (None for bounds): in all, not yet packed, and finished.
        self._total = _estimates(units)
        self._unpacked = _estimates(bounds + cheap)
        self._finished: dict[str | None, float] = defaultdict(float)
        self._measured: dict[str | None, tuple[float, float]] = {}

    def __bool__(self) -> bool:
        return bool(self._bounds or self._cheap or self._budgeted)

    @property
    def only_budgeted(self) -> bool:
        return not self._bounds and not self._cheap

    def take(self, workers: int) -> Pack:
        """The units of the next task."""
        if self.only_budgeted:
            return self._budgeted.popleft()
        source = self._bounds or self._cheap
        pack = self._fill(source, self._target(source, workers)) if self._auto else source.popleft()
        for strategy, seconds in _estimates(pack).items():
            self._unpacked[strategy] -= seconds
        return pack

    def record(self, receipts: Iterable[Receipt]) -> None:
        """Take note of one task's receipts."""
        latest: dict[str | None, tuple[float, float]] = {}
        for receipt in receipts:
            strategy, estimate = receipt.unit.strategy, receipt.unit.cost * len(receipt.unit.trials)
            self._finished[strategy] += estimate
            if receipt.seconds is not None:
                taken, estimated = latest.get(strategy, (0.0, 0.0))
                latest[strategy] = (taken + receipt.seconds, estimated + estimate)
        # Earlier tasks are forgotten, since a worker's first also loads or compiles code.
        self._measured |= latest

    @property
    def share_done(self) -> float:
        """The finished share of the expected time."""
        total = self._corrected(self._total)
        return min(self._corrected(self._finished) / total, 1.0) if total else 0.0

    def _target(self, source: deque[Pack], workers: int) -> float:
        # Rounding can take the running sums below 0.
        share = max(self._corrected(self._unpacked), 0.0) / (2 * workers)
        if any(unit.strategy not in self._measured for unit in source[0]):
            # An estimate alone can be wrong a hundredfold, so try a little first.
            return min(share / 2, 2 * _SHORTEST)
        return min(max(share, _SHORTEST), _LONGEST)

    def _fill(self, source: deque[Pack], target: float) -> Pack:
        pack: Pack = []
        room = target
        while source:
            group, trials = source[0], source[0][0].trials
            each = sum(self._pace(unit.strategy) * unit.cost for unit in group)
            if pack and each > room:
                break
            source.popleft()
            if each > 2 * max(target, _SHORTEST) and len(group) > 1:
                source.extendleft([unit] for unit in sorted(group, key=lambda unit: unit.cost))
                continue
            # A range is cut only where that saves real time, since each part is an object.
            if each * len(trials) > room + target / 4:
                count = max(int(room / each), 1)
                if count < len(trials):
                    source.appendleft([unit.over(trials[count:]) for unit in group])
                    return pack + [unit.over(trials[:count]) for unit in group]
            pack += group
            room -= each * len(trials)
        return pack

    def _pace(self, strategy: str | None) -> float:
        taken, estimated = self._measured.get(strategy, (0.0, 0.0))
        return taken / estimated if estimated else 1.0

    def _corrected(self, estimates: dict[str | None, float]) -> float:
        return sum(self._pace(strategy) * seconds for strategy, seconds in estimates.items())


#: What the units of one task have in common. Under `auto` they are what can share splits.
_BY: dict[TaskPer, Callable[[Unit], Hashable]] = {
    "auto": lambda unit: (unit.dataset, unit.split, unit.trials),
    "dataset": lambda unit: unit.dataset,
    "strategy": lambda unit: (unit.dataset, unit.strategy),
    "trial": lambda unit: unit,
}


def _packs(units: Iterable[Unit], by: Callable[[Unit], Hashable]) -> deque[Pack]:
    packs = defaultdict(list)
    for unit in units:
        packs[by(unit)].append(unit)
    return deque(sorted(packs.values(), key=lambda pack: -sum(unit.cost for unit in pack)))


def _single_trials(units: Iterable[Unit]) -> Iterator[Unit]:
    return (unit.over(range(trial, trial + 1)) for unit in units for trial in unit.trials)


def _estimates(units: Iterable[Unit]) -> dict[str | None, float]:
    seconds: dict[str | None, float] = defaultdict(float)
    for unit in units:
        seconds[unit.strategy] += unit.cost * len(unit.trials)
    return seconds


def _too_many(tasks: int) -> InputError:
    return InputError(
        f"This plan has {tasks:,} tasks, and the limit is {MAX_TASKS:,}. "
        "Use a coarser --task-per, such as auto, or fewer trials."
    )
