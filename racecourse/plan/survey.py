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


@dataclass
class Survey:
    found: list[Receipt] = field(default_factory=list)
    missing: list[Unit] = field(default_factory=list)


def survey(store: Store, units: Iterable[Unit], run: str | None = None) -> Survey:
    """Answer each trial from the newest whole object that holds it.

    A fit that crashed is missing, to be tried again. But given a `run`, only that run's own
    objects count, and its crashed fits with them: that is how a task resumes.
    """
    by_dataset = defaultdict(list)
    for unit in units:
        by_dataset[unit.digest].append(unit)
    result = Survey()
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
