"""Finding which trials of some units the store already holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from racecourse.bounds.spec import BoundRecord
from racecourse.plan.units import Receipt, Unit
from racecourse.store import Store, scores
from racecourse.store.names import ObjectName
from racecourse.strategies.registry import Strategy


@dataclass
class Survey:
    found: list[Receipt] = field(default_factory=list)
    missing: list[Unit] = field(default_factory=list)


def survey(store: Store, units: Iterable[Unit], run: str | None = None) -> Survey:
    """Answer each trial from the newest whole object that holds it.

    A fit that crashed is missing, to be tried again, and so is a unit that is not reusable. But
    given a `run`, that run's own objects count, all of them and no others: so a task resumes.
    """
    result, by_dataset = Survey(), defaultdict[str, list[Unit]](list)
    for unit in units:
        (by_dataset[unit.digest] if unit.reusable or run else result.missing).append(unit)
    for digest, group in by_dataset.items():
        wanted = {unit: np.ones(len(unit.trials), dtype=bool) for unit in group}
        by_key = defaultdict(list)
        for unit in wanted:
            by_key[unit.key].append(unit)
        names = [n for n in store.results(digest) if n.key in by_key and run in (None, n.run)]

        def needed(name: ObjectName) -> bool:
            return any(_part(wanted[u], u, name.trials).any() for u in by_key[name.key])  # noqa: B023

        for name, content in store.read_objects(filter(needed, names)):
            if content is None:
                continue
            for unit in by_key[name.key]:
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
