"""Runs in the store: a manifest as each starts, another as it ends, and a heartbeat between."""

import re
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from racecourse.errors import InputError, RunStopped, unknown
from racecourse.store.manifest import Manifest
from racecourse.store.objects import Store
from racecourse.store.old_manifests import without_secrets

_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{7}")
_BEAT = 60
#: A run or a pruning that has been silent for this many seconds is taken for dead.
SILENCE = 600
FINISHED = ("done", "partial")


def new_id() -> str:
    """An id that sorts by time, to the millisecond."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03d}{secrets.token_hex(2)}"


def ids(store: Store) -> list[str]:
    """The store's runs, oldest first."""
    names = (name.removeprefix("runs/") for name in store.names("runs"))
    return [name for name in names if _ID.fullmatch(name)]


def save(store: Store, manifest: Manifest) -> None:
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


def newest_first(store: Store) -> Iterator[Manifest]:
    return filter(None, (load(store, run) for run in reversed(ids(store))))


def survey(store: Store) -> tuple[list[Manifest], dict[str, str]]:
    """The manifests that can be read, newest first, and what is wrong with each other run."""
    whole, damaged = [], {}
    for run in reversed(ids(store)):
        try:
            whole.append(load(store, run))
        except InputError as error:
            damaged[run] = str(error)
    return list(filter(None, whole)), damaged


def finished(store: Store, run: str | None = None) -> Manifest:
    """The run with this id, or the only one whose id starts so; by default, the latest."""
    if run in (None, "latest"):
        manifest = next((m for m in newest_first(store) if m.outcome in FINISHED), None)
        if manifest is None:
            raise InputError(f"The store at {store.url} has no finished run.")
        return manifest
    known = ids(store)
    matches = [name for name in known if name.startswith(str(run))]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} runs start with {run!r}. See `racecourse runs`.")
    if not matches or (manifest := load(store, matches[0])) is None:
        raise unknown("run", str(run), known, store.url)
    if manifest.outcome not in FINISHED:
        raise InputError(
            f"Run {manifest.id} has not finished. Its command was:\n  {manifest.command}"
        )
    return manifest


def previous(store: Store, run: Manifest) -> Manifest | None:
    """The last finished run of the same study that started before this one."""
    earlier = (m for m in newest_first(store) if m.id < run.id and m.outcome in FINISHED)
    return next((m for m in earlier if m.settings.name == run.settings.name), None)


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
    beat = store.read(name)
    return bool(beat) and time.time() - float(beat or 0) < SILENCE


def heartbeat(run: str) -> str:
    return f"runs/{run}/heartbeat.json"


def outcome(store: Store, manifest: Manifest) -> str:
    """The manifest's outcome, or "killed" for a run that has fallen silent without one."""
    is_dead = manifest.outcome == "running" and not is_beating(store, heartbeat(manifest.id))
    return "killed" if is_dead else manifest.outcome
