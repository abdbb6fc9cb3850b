"""Runs in the store: a manifest as each starts, another as it ends, and a heartbeat between."""

import json
import re
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO

import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from racecourse.errors import InputError, RunStopped, unknown
from racecourse.store.manifest import Manifest
from racecourse.store.objects import FORMAT, Store
from racecourse.store.old_manifests import without_secrets
from racecourse.support.fingerprint import digest

_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{7}")
_BEAT = 60
#: A run or a pruning that has been silent for this many seconds is taken for dead.
SILENCE = 600
FINISHED = ("done", "partial")
#: How many of a study's finished runs are noted under its name.
_NOTED = 20
_IDS = TypeAdapter(list[str])


def new_id() -> str:
    """An id that sorts by time, to the millisecond."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03d}{secrets.token_hex(2)}"


def ids(store: Store) -> list[str]:
    """The store's runs, oldest first."""
    names = (name.removeprefix("runs/") for name in store.names("runs"))
    return [name for name in names if _ID.fullmatch(name)]


def prepare(store: Store) -> None:
    """Make a store, or raise the format of one that an earlier release wrote."""
    if (found := store.format()) == FORMAT:
        return
    if found is not None:
        for study, finished in _by_study(store).items():
            _note(store, study, finished)
    store.mark()


def save(store: Store, manifest: Manifest) -> None:
    if manifest.outcome in FINISHED:
        study = manifest.settings.name
        _note(store, study, [*_noted(store, study), manifest.id])
    name = "started" if manifest.outcome == "running" else "manifest"
    store.write(f"runs/{manifest.id}/{name}.json", manifest.model_dump_json().encode())


def save_rescored(store: Store, run: str, values: pd.DataFrame) -> None:
    store.write(f"runs/{run}/metric.parquet", values.to_parquet(index=False))


def rescored(store: Store, run: str) -> pd.DataFrame:
    """The values of a run's metric that its score objects lack."""
    try:
        return pd.read_parquet(BytesIO(store.read(f"runs/{run}/metric.parquet") or b""))
    except pa.ArrowException:
        raise InputError(
            f"The metric.parquet of run {run} is missing or damaged. Run the study again: no fit "
            "is computed twice."
        ) from None


def has_started(store: Store, run: str) -> bool:
    return store.exists(f"runs/{run}/started.json")


def load(store: Store, run: str, names: Sequence[str] = ("manifest", "started")) -> Manifest | None:
    """A run's last manifest, or None if it has written none."""
    for name in names:
        if (content := store.read(f"runs/{run}/{name}.json")) is not None:
            try:
                return without_secrets(Manifest.model_validate_json(content))
            except ValidationError:
                folder = store.location(f"runs/{run}")
                raise InputError(
                    f"A manifest is damaged. Delete {folder}: its results stay, to be reused."
                ) from None
    return None


def newest_first(store: Store, before: str | None = None) -> Iterator[Manifest]:
    earlier = [run for run in ids(store) if before is None or run < before]
    return filter(None, (load(store, run) for run in reversed(earlier)))


def survey(store: Store) -> tuple[list[Manifest], dict[str, str]]:
    """The manifests that can be read, newest first, and what is wrong with each other run."""

    def attempt(run: str) -> Manifest | str | None:
        try:
            return load(store, run)
        except InputError as error:
            return str(error)

    known = ids(store)[::-1]
    found = dict(zip(known, store.each(attempt, known), strict=True))
    damaged = {run: each for run, each in found.items() if isinstance(each, str)}
    return [each for each in found.values() if isinstance(each, Manifest)], damaged


def finished(store: Store, run: str | None = None) -> Manifest:
    """The run with this id, or the only one whose id starts so; by default, the latest."""
    if run in (None, "latest"):
        manifest = next((m for m in newest_first(store) if m.outcome in FINISHED), None)
        if manifest is None:
            raise InputError(f"The store at {store.url} has no finished run.")
        return manifest
    manifest = (load(store, str(run)) if _ID.fullmatch(str(run)) else None) or _find(
        store, str(run)
    )
    if manifest.outcome not in FINISHED:
        raise InputError(
            f"Run {manifest.id} has not finished. Its command was:\n  {manifest.command}"
        )
    return manifest


def _find(store: Store, start: str) -> Manifest:
    known = ids(store)
    matches = [name for name in known if name.startswith(start)]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} runs start with {start!r}. See `racecourse runs`.")
    if not matches or (manifest := load(store, matches[0])) is None:
        raise unknown("run", start, known, store.url)
    return manifest


def previous(store: Store, run: Manifest) -> Manifest | None:
    """The last finished run of the same study that started before this one."""

    def first(manifests: Iterable[Manifest | None]) -> Manifest | None:
        alike = (m for m in manifests if m and m.settings.name == run.settings.name)
        return next((m for m in alike if m.outcome in FINISHED), None)

    noted = _noted(store, run.settings.name)
    found = first(load(store, other) for other in reversed(noted) if other < run.id)
    is_whole_history = run.id in noted and len(noted) < _NOTED
    return found if found or is_whole_history else first(newest_first(store, run.id))


def note_name(study: str) -> str:
    return f"studies/{digest(study)}.json"


def _noted(store: Store, study: str) -> list[str]:
    """A study's latest finished runs, oldest first. Some may have been pruned since."""
    try:
        return _IDS.validate_json(store.read(note_name(study)) or b"[]")
    except ValidationError:
        return sorted(_by_study(store)[study])[-_NOTED:]


def _note(store: Store, study: str, finished: Iterable[str]) -> None:
    store.write(note_name(study), json.dumps(sorted(set(finished))[-_NOTED:]).encode())


def _by_study(store: Store) -> dict[str, list[str]]:
    finished = defaultdict(list)
    for manifest in survey(store)[0]:
        if manifest.outcome in FINISHED:
            finished[manifest.settings.name].append(manifest.id)
    return finished


@contextmanager
def beating(store: Store, name: str) -> Iterator[None]:
    """Keep the time in object `name` while the block runs, to show others that it does."""
    stop = threading.Event()

    def beat() -> None:
        store.write(name, str(time.time()).encode())

    def keep_beating() -> None:
        while not stop.wait(_BEAT):
            with suppress(RunStopped):
                beat()

    beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        with suppress(RunStopped):
            store.impatient().remove([name])


def is_beating(store: Store, name: str) -> bool:
    try:
        return time.time() - float(store.read(name) or 0) < SILENCE
    except ValueError:
        return False


def heartbeat(run: str) -> str:
    return f"runs/{run}/heartbeat.json"


def outcome(store: Store, manifest: Manifest) -> str:
    """The manifest's outcome, or "killed" for a run that has fallen silent without one."""
    is_dead = manifest.outcome == "running" and not is_beating(store, heartbeat(manifest.id))
    return "killed" if is_dead else manifest.outcome
