"""What each run has done, whether or not it lived to say so."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from racecourse.bounds.spec import BoundRecord
from racecourse.errors import RunStopped
from racecourse.store import runs, scores
from racecourse.store.costs import HOUR, cores_of
from racecourse.store.manifest import Manifest, curve_key
from racecourse.store.names import ObjectName
from racecourse.store.objects import Store
from racecourse.support.schema import Record

#: For this long after a run has ended, a worker may still store what it was fitting.
_SETTLING = timedelta(minutes=1)


class Account(Record):
    """A run's fits, and the core-hours of what it computed itself. None is not known."""

    computed: int
    reused: int | None
    failed: int | None = None
    core_hours: float | None = None


def account(store: Store, manifest: Manifest, outcome: str) -> Account:
    """That of an unfinished run is counted from its objects, and then kept in its folder."""
    if outcome in runs.FINISHED:
        return Account(
            computed=manifest.fits_computed,
            reused=manifest.fits_reused,
            failed=manifest.fits_failed,
            core_hours=manifest.core_hours,
        )
    if outcome == "running":
        return _counted(manifest, _objects(store, manifest))
    name = f"runs/{manifest.id}/{outcome}.json"
    with suppress(ValidationError):
        return Account.model_validate_json(store.read(name) or b"")
    is_settled = manifest.finished is None or datetime.now(UTC) - manifest.finished > _SETTLING
    found = _measured(store, manifest, _objects(store, manifest))
    if is_settled:
        with suppress(RunStopped):  # Whoever lists runs may have no right to write.
            store.impatient().write(name, found.model_dump_json().encode())
    return found


def _objects(store: Store, manifest: Manifest) -> list[ObjectName]:
    """All that the run has stored."""
    digests = {dataset.name: dataset.digest for dataset in manifest.datasets}
    if manifest.format == 1:
        names = (name for d in set(digests.values()) for name in store.names(f"results/{d}"))
        return [n for n in map(ObjectName.parse, names) if n and n.run == manifest.id]
    places = {(digests[entry.dataset], entry.key) for entry in manifest.bounds}
    for cell in manifest.cells:
        places.add((digests[cell.dataset], cell.key))
        if manifest.curve_share:
            places.add((digests[cell.dataset], curve_key(cell.key, manifest.curve_share)))
    found = store.each(lambda place: store.results(*place, manifest.id), places)
    return [name for names in found for name in names]


def _counted(manifest: Manifest, names: list[ObjectName]) -> Account:
    """From the objects' names alone. A fit that was stored twice counts once."""
    trials = defaultdict[str, set[int]](set)
    for name in names:
        trials[name.key].update(name.trials)
    computed = sum(len(trials[key]) for key in {cell.key for cell in manifest.cells})
    return Account(computed=computed, reused=manifest.fits_reused if manifest.format > 1 else None)


def _measured(store: Store, manifest: Manifest, names: list[ObjectName]) -> Account:
    cores = {cell.key: cores_of(manifest, cell.strategy) for cell in manifest.cells}
    whole, failed, seconds = [], set[tuple[str, int]](), 0.0
    for name, content in store.read_objects(names):
        if content is None:
            continue
        whole.append(name)
        if name.suffix == "json":
            seconds += BoundRecord.model_validate_json(content).seconds
            continue
        seconds += scores.seconds(content) * cores.get(name.key, 1)
        if name.key in cores:
            table = scores.read(content, ["trial", "status"])
            trials = scores.failed_trials(table)
            failed |= {(name.key, trial) for trial in trials.tolist()}
    measures = {"failed": len(failed), "core_hours": seconds / HOUR}
    return _counted(manifest, whole).model_copy(update=measures)
