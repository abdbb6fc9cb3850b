"""Each dataset's index of its results, which spares a run from listing their history.

For the keys that were used last, it names the newest object of each trial, and the runs that may
have stored newer ones. A key that it lacks is listed, so it can be deleted at any time. It takes no
lock: if two runs write it at the same moment, the worst outcome is that a result is computed twice.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import TypeAdapter, ValidationError

from racecourse.store import runs
from racecourse.store.names import ObjectName
from racecourse.store.objects import Store
from racecourse.support.schema import Record

#: How many keys an index keeps beside those of the run that writes it.
OTHER_KEYS = 200

#: A dataset's digest, and a key.
Place = tuple[str, str]


class _Entry(Record):
    objects: tuple[str, ...] = ()
    #: Runs that have set out to compute under this key, and have not closed.
    writers: tuple[str, ...] = ()

    @property
    def names(self) -> list[ObjectName]:
        return list(filter(None, map(ObjectName.parse, self.objects)))


_Index = dict[str, _Entry]
_INDEX = TypeAdapter(_Index)


@dataclass(frozen=True)
class Claim:
    """What a run does with its keys."""

    run: str
    used: Collection[Place]
    computed: Collection[Place]
    #: Those that had no object when the run was planned.
    empty: Collection[Place]


def name_of(dataset: str) -> str:
    return f"results/{dataset}/index.json"


def look_up(store: Store, places: Collection[Place]) -> dict[Place, list[ObjectName]]:
    """The objects that are the newest for some trial under each key, newest first."""
    entries = _completed(store, _entries(store, places), ())
    return {place: entry.names for place, entry in entries.items()}


def enter(store: Store, claim: Claim) -> set[str]:
    """Note what a run is about to compute, and return the newest objects under its keys."""
    before = _entries(store, claim.used)
    writers = {run for entry in before.values() if entry for run in entry.writers}
    # Asked before the listings, so that those hold all that a dead run has stored.
    dead = {run for run in writers if not runs.is_beating(store, runs.heartbeat(run))}
    now = _completed(store, before, claim.empty)

    def entered(place: Place, stored: _Entry | None) -> _Entry:
        stored = stored or now[place]
        own = {claim.run} if place in claim.computed else set()
        return _entry([*now[place].names, *stored.names], set(stored.writers) - dead | own)

    changing = (p for p, e in before.items() if e is None or e.writers or p in claim.computed)
    _update(store, changing, entered)
    return {name for entry in now.values() for name in entry.objects}


def close(store: Store, run: str, objects: Iterable[str]) -> None:
    """Add those of a finished run's objects that it stored itself."""
    own = defaultdict(list)
    for name in filter(None, map(ObjectName.parse, objects)):
        if name.run == run:
            own[name.dataset, name.key].append(name)

    def closed(place: Place, stored: _Entry | None) -> _Entry | None:
        return stored and _entry([*stored.names, *own[place]], set(stored.writers) - {run})

    _update(store, own, closed)


def forget(store: Store, objects: Collection[str]) -> None:
    """Drop the keys that name any of these objects, before those are removed."""
    doomed, names = set(objects), filter(None, map(ObjectName.parse, objects))

    def spared(_: Place, stored: _Entry | None) -> _Entry | None:
        return stored if stored and doomed.isdisjoint(stored.objects) else None

    _update(store, {(name.dataset, name.key) for name in names}, spared)


def _entries(store: Store, places: Collection[Place]) -> dict[Place, _Entry | None]:
    datasets = list(_by_dataset(places))
    indexes = dict(zip(datasets, store.each(partial(_read, store), datasets), strict=True))
    return {(dataset, key): indexes[dataset].get(key) for dataset, key in places}


def _completed(
    store: Store, entries: Mapping[Place, _Entry | None], empty: Collection[Place]
) -> dict[Place, _Entry]:
    """List the keys that have no entry, and what the others' writers have stored so far."""

    def completed(place: Place) -> _Entry:
        if (entry := entries[place]) is None:
            return _entry([] if place in empty else store.results(*place), ())
        added = [name for run in entry.writers for name in store.results(*place, run)]
        return _entry([*entry.names, *added], entry.writers) if added else entry

    return dict(zip(entries, store.each(completed, entries), strict=True))


def _update(
    store: Store, places: Iterable[Place], change: Callable[[Place, _Entry | None], _Entry | None]
) -> None:
    keys = _by_dataset(places)

    def update(dataset: str) -> None:
        before = _read(store, dataset)
        changed = {key: change((dataset, key), before.get(key)) for key in keys[dataset]}
        if any(entry != before.get(key) for key, entry in changed.items()):
            others = [item for item in before.items() if item[0] not in changed][:OTHER_KEYS]
            after = {key: entry for key, entry in changed.items() if entry} | dict(others)
            store.write(name_of(dataset), _INDEX.dump_json(after))

    store.each(update, keys)


def _read(store: Store, dataset: str) -> _Index:
    with suppress(ValidationError):
        return _INDEX.validate_json(store.read(name_of(dataset)) or b"{}")
    return {}


def _entry(names: Collection[ObjectName], writers: Iterable[str]) -> _Entry:
    """An entry of those objects that are the newest for some trial."""
    held = np.zeros(max((name.trials.stop for name in names), default=0), dtype=bool)
    newest = []
    for name in sorted(names, key=lambda name: name.written, reverse=True):
        if not (own := held[name.trials.start : name.trials.stop]).all():
            own[:] = True
            newest.append(str(name))
    return _Entry(objects=tuple(newest), writers=tuple(sorted(set(writers))))


def _by_dataset(places: Iterable[Place]) -> Mapping[str, list[str]]:
    keys = defaultdict(list)
    for dataset, key in places:
        keys[dataset].append(key)
    return keys
