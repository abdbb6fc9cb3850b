"""The pieces of work that pass between the planner and the workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.budget.limits import Limits
from racecourse.metrics.metric import Floats, Metric
from racecourse.store import Store
from racecourse.store.manifest import Cell
from racecourse.strategies.registry import Strategy

TaskPer = Literal["auto", "dataset", "strategy", "trial"]


@dataclass(frozen=True)
class Unit:
    """A range of trials of one strategy on one dataset and split; or else one error bound."""

    dataset: str
    digest: str
    split: str | None
    key: str
    trials: range
    #: Estimated seconds for each trial.
    cost: float
    strategy: str | None = None
    limits: Limits | None = None
    bound: BoundSpec | None = None
    #: Estimated bytes, booked so that many workers on large tables do not exhaust a host.
    memory: int = 0
    #: Whether its key covers all that it depends on, so that other runs' results can answer it.
    reusable: bool = True
    #: Units of one family, dataset and split share fitted models, so `auto` gives the same trial of
    #: all of them to one task, in their planned order. Each one's `cost` is what it adds.
    family: str | None = None
    #: Whether `cost` is a mere guess, as for a user's model, which may take a second or an hour.
    is_guess: bool = False

    def over(self, trials: range) -> Unit:
        return replace(self, trials=trials)

    @property
    def name(self) -> str:
        return name_of([self])

    @property
    def fits(self) -> int:
        return 0 if self.bound else len(self.trials)

    @property
    def cell(self) -> Cell:
        """The manifest's entry for a unit of all a strategy's trials."""
        strategy, split = str(self.strategy), str(self.split)
        return Cell(
            dataset=self.dataset, strategy=strategy, split=split, key=self.key, trials=self.fits
        )


@dataclass(frozen=True)
class Job:
    """What one task does. All its units are bounds, or all are cheap, or it is one budgeted fit."""

    run: str
    store: Store
    seed: int
    units: tuple[Unit, ...]
    strategies: Mapping[str, Strategy]
    #: What the strategies that search are to optimise.
    metric: Metric
    #: The driver's versions, which the worker must have too.
    versions: Mapping[str, str]

    @property
    def name(self) -> str:
        return name_of(self.units)


@dataclass(frozen=True, eq=False)
class Summary:
    """A unit's held-out scores, a number for each trial from its first."""

    #: By the metric's name. A failed fit has the constant guess's value. NaN is undefined.
    values: Mapping[str, Floats]
    failed: NDArray[np.bool_]


@dataclass(frozen=True)
class Receipt:
    """A finished unit, and the object that holds its result."""

    unit: Unit
    #: None for a bound that was skipped, which is not stored.
    object: str | None
    #: None if the result was found, not computed.
    seconds: float | None = None
    failed: int = 0
    record: BoundRecord | None = None
    #: Why the first failed fit failed, or why the bound was skipped.
    message: str | None = None
    #: None for a bound, and for a result that was found.
    summary: Summary | None = field(default=None, compare=False)


def name_of(units: Sequence[Unit]) -> str:
    """Say the datasets, strategies and trials, such as "cars · ols · kfold:5 · trials 0–99"."""
    datasets = _some([unit.dataset for unit in units])
    if units[0].bound:
        return f"{datasets} · bound"
    strategies = _some([str(unit.strategy) for unit in units])
    splits = _some([str(unit.split) for unit in units])
    first = min(unit.trials[0] for unit in units)
    last = max(unit.trials[-1] for unit in units)
    trials = f"trial {first}" if first == last else f"trials {first}–{last}"
    return f"{datasets} · {strategies} · {splits} · {trials}"


def _some(names: list[str]) -> str:
    first, *others = dict.fromkeys(names)
    return f"{first} +{len(others)}" if others else first
