"""Packing units into tasks.

A task costs a fifth of a second, and a trial anything from microseconds to minutes. So each task
takes a share of the work that is left: large at first, and small near the end, when workers should
finish together. A dataset's strategies go through its trials side by side, so that they can be
compared at any time, and the count of fits keeps step with the clock.
"""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from racecourse.errors import InputError
from racecourse.plan.forecast import TASK_SECONDS, Work, seconds_until_done, still_to_run
from racecourse.plan.pace import BOUNDS, Pace, estimates, kind
from racecourse.plan.units import Receipt, TaskPer, Unit

MAX_TASKS = 100_000
#: Seconds of work in a task. The longest is also the most that a crash loses, but for one fit:
#: the longer tasks of a large cluster store their results in pieces of that length.
_SHORTEST, _LONGEST = 0.5, 20.0
#: Seconds of work that are worth a task's cost. Only the last tasks of a run take less.
_WORTHWHILE = 2.0
#: One Prefect server records every worker's tasks, so a large cluster's are long enough that it
#: starts only so many a second, and twice as many near the end.
_TASKS_A_SECOND = 2.0
#: Seconds of work that are worth starting a worker.
_WORTH_A_WORKER = 10.0
#: Strategies that together take this share of a trial's time, or less, are its cheap ones.
_CHEAP_SHARE = 0.05
#: A bound starts in time to take this many times its estimate, and still end with the fits.
_BOUND_MARGIN = 2.0
#: The seconds in which a run's first bound loads its solver.
_BOUND_LOADING = 1.0

Pack = list[Unit]
#: The units of the tasks under way, and for how many seconds each has been.
UnderWay = Sequence[tuple[Sequence[Unit], float]]


class Queue:
    """The work that is left: unbudgeted fits and bounds, then budgeted fits in a seeded order."""

    def __init__(self, units: Sequence[Unit], task_per: TaskPer, seed: int) -> None:
        bounds = [unit for unit in units if unit.bound]
        fits = [unit for unit in units if not unit.bound and not unit.limits]
        budgeted = [unit for unit in units if unit.limits]
        singles = budgeted + (fits if task_per == "trial" else [])
        if (tasks := sum(unit.fits for unit in singles)) > MAX_TASKS:
            raise _too_many(tasks)
        self._auto = task_per == "auto"
        self._bounds = _packs(bounds, lambda u: u if self._auto else u.dataset)
        cut = _single_trials(fits) if task_per == "trial" else fits
        self._fits = _packs(_aligned(fits) if self._auto else cut, _BY[task_per])
        self._budgeted = deque([unit] for unit in _single_trials(budgeted))
        random.Random(seed).shuffle(self._budgeted)
        if not self._auto and (tasks := len(self._fits) + len(self._budgeted)) > MAX_TASKS:
            raise _too_many(tasks)
        self._pace = Pace()
        self._unpacked = estimates(bounds + fits)
        self._has_begun = False
        self._total, self._unpacked_budgeted = dict(self._unpacked), estimates(budgeted)

    def __bool__(self) -> bool:
        return bool(self._bounds or self._fits or self._budgeted)

    @property
    def only_budgeted(self) -> bool:
        return not self._bounds and not self._fits

    def take(self, workers: int, begun: UnderWay = ()) -> Pack:
        """The units of the next task."""
        if self.only_budgeted:
            (unit,) = self._budgeted.popleft()
            self._unpacked_budgeted[kind(unit)] -= unit.cost
            return [unit]
        source = self._bounds if self._is_bound_due(workers) else self._fits
        if self._auto:
            pack = self._opening(workers) or self._fill(source, workers, begun)
        else:
            pack = source.popleft()
        self._has_begun = True
        for key, seconds in estimates(pack).items():
            self._unpacked[key] -= seconds
        return pack

    def record(self, receipts: Iterable[Receipt]) -> None:
        """Take note of one task's receipts."""
        self._pace.record(receipts)

    def workers_wanted(self) -> int:
        """How many more workers the work that no task has taken yet is worth."""
        fits = sum(len(group[0].trials) for group in self._fits) if self._auto else len(self._fits)
        seconds = sum(map(self._pace.corrected, (self._unpacked, self._unpacked_budgeted)))
        tasks = fits + len(self._bounds) + len(self._budgeted)
        return min(tasks, int(seconds / _WORTH_A_WORKER) + 1)

    def seconds_left(
        self,
        workers: int,
        budgeted_at_once: int,
        begun: UnderWay = (),
    ) -> float | None:
        """The expected time until all is done, given the tasks that have `begun`, and how long ago.

        None if no worker can take what is left, or an estimate has turned out to be no guide.
        """
        if not workers or (self._budgeted and not budgeted_at_once):
            return None
        busy: dict[bool, list[float]] = {False: [], True: []}
        for units, elapsed in begun:
            expected = self._pace.corrected(estimates(units))
            if (left := still_to_run(expected, elapsed, self._pace.knows(units))) is None:
                return None
            busy[bool(units[0].limits)].append(left)
        seconds = self._pace.corrected(self._unpacked)
        tasks = (
            seconds / _longest_task(workers) if self._auto else len(self._fits) + len(self._bounds)
        )
        fits = Work(seconds + TASK_SECONDS * tasks, list(self._longest()))
        # Budgeted fits start only when the rest have.
        tasks = len(self._budgeted)
        seconds = self._pace.corrected(self._unpacked_budgeted) + TASK_SECONDS * tasks
        budgeted = Work(seconds, [(seconds / tasks, tasks)] if tasks else [])
        return seconds_until_done(fits, busy[False], workers) + seconds_until_done(
            budgeted, busy[True], max(budgeted_at_once, 1)
        )

    def _longest(self) -> Iterator[tuple[float, int]]:
        """The seconds of the longest indivisible fits and bounds, and how many there are."""
        for group in (source[0] for source in (self._fits, self._bounds) if source):
            if self._auto:
                yield self._pace.each(self._by_cost(group)[1][0]), len(group[0].trials)
            else:
                yield self._pace.corrected(estimates(group)), 1

    def _is_bound_due(self, workers: int) -> bool:
        """A bound waits until the other workers would run out of work beside it.

        Many bounds keep step with the fits, so that the count of fits stays a guide to the time.
        """
        if not self._fits or not self._bounds or not self._has_begun:
            return not self._fits
        longest = self._pace.each(self._bounds[0])
        others = self._pace.corrected(self._unpacked) - longest
        loading = 0.0 if self._pace.knows(self._bounds[0]) else _BOUND_LOADING
        if others < _BOUND_MARGIN * (longest + loading) * (workers - 1):
            return True
        later_bounds = self._unpacked[BOUNDS] - sum(unit.cost for unit in self._bounds[0])
        share_left = sum(self._unpacked.values()) / (sum(self._total.values()) or 1)
        return later_bounds > share_left * self._total[BOUNDS]

    def _opening(self, workers: int) -> Pack:
        """A first task of cheap strategies alone, where the others would keep them waiting."""
        if self._has_begun or not self._fits or self._pace.each(self._fits[0]) <= 2 * _SHORTEST:
            return []
        group, trials = self._fits[0], self._fits[0][0].trials
        cheap, costly = self._by_cost(group)
        if not cheap:
            return []
        # The trials with which the workers are about to start on the others.
        count = workers if self._pace.each(cheap) * workers <= 2 * _SHORTEST else 1
        rest = [unit for unit in group if any(unit in family for family in costly)]
        self._fits.popleft()
        self._put_back(self._fits, [_over(rest, trials[:count]), _over(group, trials[count:])])
        return _over(cheap, trials[:count])

    def _fill(self, source: deque[Pack], workers: int, begun: UnderWay) -> Pack:
        per_worker = self._pace.corrected(self._unpacked) / workers
        busy = sum(max(self._pace.corrected(estimates(units)) - ago, 0) for units, ago in begun)
        until_the_end = per_worker + busy / workers
        worthwhile = max(_WORTHWHILE, workers / (2 * _TASKS_A_SECOND))
        share = max(per_worker / 2, min(until_the_end, worthwhile), _SHORTEST)
        if self._pace.knows(source[0]):
            target = min(share, _longest_task(workers))
        elif any(unit.is_guess and not self._pace.knows([unit]) for unit in source[0]):
            target = 0.0  # A single trial, which shows what the others take.
        else:
            # An estimate alone can be wrong a hundredfold, so try a little first.
            target = min(per_worker / 4, 2 * _SHORTEST)
        pack: Pack = []
        room = target
        while source:
            group, trials = source[0], source[0][0].trials
            each = self._pace.each(group)
            if pack and each > room:
                break
            if each > min(share, 2 * _LONGEST) and self._part(source, each > share):
                continue
            source.popleft()
            # A range is cut only where that saves real time, since each part is an object.
            piece = min(room, _LONGEST)
            if each * len(trials) > piece + min(target, _LONGEST) / 4:
                count = max(round(piece / each), 1) if each else len(trials)
                if count < len(trials):
                    source.appendleft(_over(group, trials[count:]))
                    group, trials = _over(group, trials[:count]), trials[:count]
                    if piece == room:
                        return pack + group
            pack += group
            room -= each * len(trials)
        return pack

    def _part(self, source: deque[Pack], is_near_end: bool) -> bool:
        """Part the first group's next trial by family, if it has several costly ones.

        Near the end all its trials are parted, and the longest fits go first, which leaves the
        short ones to fill the gaps.
        """
        cheap, costly = self._by_cost(source[0])
        if len(costly) < 2:
            return False
        group = source.popleft()
        trials = group[0].trials
        count = len(trials) if is_near_end else 1
        parts = [_over(part, trials[:count]) for part in [costly[0] + cheap, *costly[1:]]]
        self._put_back(source, [*parts, _over(group, trials[count:])])
        if is_near_end:
            ordered = sorted(source, key=self._pace.each, reverse=True)
            source.clear()
            source.extend(ordered)
        return True

    def _by_cost(self, group: Pack) -> tuple[Pack, list[Pack]]:
        """A group's cheap units; and the others by family, the costliest first."""
        families = _grouped(group, lambda unit: unit.family or unit)
        costly = sorted(families, key=self._pace.each, reverse=True)
        room = max(_CHEAP_SHARE * self._pace.each(group), _SHORTEST)
        cheap: Pack = []
        while len(costly) > 1 and (room := room - self._pace.each(costly[-1])) >= 0:
            cheap += costly.pop()
        return cheap, costly

    @staticmethod
    def _put_back(source: deque[Pack], groups: list[Pack]) -> None:
        source.extendleft(group for group in reversed(groups) if group[0].trials)


#: What the units of one task have in common. Under `auto` they are what can share splits.
_BY: dict[TaskPer, Callable[[Unit], Hashable]] = {
    "auto": lambda unit: (unit.dataset, unit.split, unit.trials),
    "dataset": lambda unit: unit.dataset,
    "strategy": lambda unit: (unit.dataset, unit.strategy),
    "trial": lambda unit: unit,
}


def _longest_task(workers: int) -> float:
    return max(_LONGEST, workers / _TASKS_A_SECOND)


def _grouped(units: Iterable[Unit], by: Callable[[Unit], Hashable]) -> list[Pack]:
    groups = defaultdict(list)
    for unit in units:
        groups[by(unit)].append(unit)
    return list(groups.values())


def _packs(units: Iterable[Unit], by: Callable[[Unit], Hashable]) -> deque[Pack]:
    return deque(sorted(_grouped(units, by), key=lambda pack: -sum(unit.cost for unit in pack)))


def _over(units: Pack, trials: range) -> Pack:
    return [unit.over(trials) for unit in units]


def _aligned(units: Sequence[Unit]) -> Iterator[Unit]:
    """Cut a family's ranges at each other's ends, which differ if some trials are stored."""
    ends: dict[Hashable, set[int]] = defaultdict(set)
    for unit in units:
        if unit.family:
            ends[unit.dataset, unit.split, unit.family] |= {unit.trials.start, unit.trials.stop}
    for unit in units:
        cuts = ends.get((unit.dataset, unit.split, unit.family), {unit.trials.start})
        starts = sorted(cut for cut in cuts if cut in unit.trials)
        yield from (unit.over(range(*part)) for part in pairwise([*starts, unit.trials.stop]))


def _single_trials(units: Iterable[Unit]) -> Iterator[Unit]:
    return (unit.over(range(trial, trial + 1)) for unit in units for trial in unit.trials)


def _too_many(tasks: int) -> InputError:
    return InputError(
        f"This plan has {tasks:,} tasks, and the limit is {MAX_TASKS:,}. "
        "Use a coarser --task-per, such as auto, or fewer trials."
    )
