"""Finding which trials of some units the store already holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from racecourse.bounds.spec import BoundRecord
from racecourse.plan.units import Receipt, Unit
from racecourse.store import Store, index, scores
from racecourse.store.names import ObjectName
from racecourse.strategies.registry import Strategy


@dataclass
class Survey:
    found: list[Receipt] = field(default_factory=list)
    missing: list[Unit] = field(default_factory=list)
    #: The keys under which the store has no object at all.
    empty: set[index.Place] = field(default_factory=set)


def survey(store: Store, units: Iterable[Unit], run: str | None = None) -> Survey:
    """Answer each trial from the newest object that holds it, if that is whole.

    A fit that crashed is missing, to be tried again, and so is a unit that is not reusable. But
    given a `run`, that run's own objects count, all of them and no others: so a task resumes.
    """
    result, by_place = Survey(), dict[index.Place, list[Unit]]()
    wanted: dict[Unit, NDArray[np.bool_]] = {}
    for unit in units:
        if unit.reusable or run:
            by_place.setdefault((unit.digest, unit.key), []).append(unit)
            wanted[unit] = np.ones(len(unit.trials), dtype=bool)
        else:
            result.missing.append(unit)
    if run:
        names = store.each(lambda place: store.results(*place, run), by_place)
    else:
        stored = index.look_up(store, by_place)
        names, result.empty = list(stored.values()), {at for at in stored if not stored[at]}

    def needed(name: ObjectName) -> bool:
        return any(_part(wanted[u], u, name.trials).any() for u in by_place[name.dataset, name.key])

    for name, content in store.read_objects(filter(needed, chain(*names)), again=True):
        if content is not None:
            for unit in by_place[name.dataset, name.key]:
                result.found += _take(unit, wanted[unit], str(name), content, bool(run))
    result.missing += [
        unit.over(trials) for unit, mask in wanted.items() for trials in _ranges(mask, unit)
    ]
    return result


def refit_lines(strategies: Iterable[Strategy]) -> list[str]:
    """Say which strategies the store is not asked for, and why."""
    return [
        f"{strategy.name} is fitted again in every run: it {strategy.refit_reason}, so its scores "
        "may depend on more than the data. To reuse them, list its files and $VARIABLES in 'reads'."
        for strategy in strategies
        if strategy.refit_reason
    ]


def _take(
    unit: Unit, wanted: NDArray[np.bool_], name: str, content: bytes, with_errors: bool
) -> Iterator[Receipt]:
    """Yield receipts for the `wanted` trials that this object answers, and strike them off."""
    if unit.bound:
        if wanted.any():
            wanted[:] = False
            yield Receipt(unit, name, record=BoundRecord.model_validate_json(content))
        return
    # A lone trial is tested row by row, and its verdict must not depend on the store's history.
    is_lone = unit.trials == range(1)
    columns = ["trial", "status", *["predicted"] * is_lone]
    table = scores.read(content, columns, [(unit.trials.start, unit.trials.stop)])
    if is_lone and "predicted" not in table.column_names and len(scores.trials_with(table, "ok")):
        return
    failed = scores.trials_with(table, "timeout", "memory", *["error"] * with_errors)
    taken = np.zeros_like(wanted)
    taken[np.concatenate([scores.trials_with(table, "ok"), failed]) - unit.trials.start] = True
    taken &= wanted
    wanted &= ~taken
    for trials in _ranges(taken, unit):
        low, high = np.searchsorted(failed, [trials.start, trials.stop])
        yield Receipt(unit.over(trials), name, failed=int(high - low))


def _part(mask: NDArray[np.bool_], unit: Unit, trials: range) -> NDArray[np.bool_]:
    offset = unit.trials.start
    return mask[max(trials.start - offset, 0) : max(trials.stop - offset, 0)]


def _ranges(mask: NDArray[np.bool_], unit: Unit) -> list[range]:
    """The unbroken ranges of the unit's trials where `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)) + unit.trials.start
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
