"""Removing old runs, and the objects that no remaining run uses.

This is safe beside live runs because each side announces itself before it looks at the other.
A pruning leaves a marker and then reads the manifests; a run writes its first manifest, and
then waits for markers to go before it looks for results to reuse.
"""

import re
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from racecourse.errors import InputError
from racecourse.store import index, runs
from racecourse.store.manifest import Manifest
from racecourse.store.names import ObjectName
from racecourse.store.objects import Store

_DIGEST = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Pruned:
    runs: list[str]
    objects: list[str]
    #: What is wrong with each run that was left alone, since its manifest cannot be read.
    damaged: dict[str, str]


def prune(
    store: Store,
    keep: int | None = None,
    older_than: timedelta | None = None,
    dry_run: bool = False,
) -> Pruned:
    """Remove the runs that are beyond each study's newest `keep` and older than `older_than`.

    With neither, every run stays and only unused objects go.
    """
    with nullcontext() if dry_run else runs.beating(store, f"pruning/{uuid.uuid4().hex}.json"):
        manifests, damaged = runs.survey(store)
        old = (
            [] if keep is None and older_than is None else _old(store, manifests, keep, older_than)
        )
        kept = [manifest for manifest in manifests if manifest.id not in old]
        for run in damaged:
            # Its first manifest has the keys of all its results.
            with suppress(InputError):
                kept += filter(None, [runs.load(store, run, ["started"])])
        results = store.tree("results")
        unused = _unused(store, kept, results)
        if not dry_run:
            # Runs go first, so that being cut short leaves no run without its objects.
            store.remove([f"runs/{run}" for run in old])
            _remove(store, unused, results)
            ended = {m.settings.name for m in manifests} - {m.settings.name for m in kept}
            store.remove(sorted(set(map(runs.note_name, ended)) & set(store.names("studies"))))
    return Pruned(old, unused, damaged)


def wait_for_pruning(store: Store, tell: Callable[[str], None]) -> None:
    def under_way() -> bool:
        return any(runs.is_beating(store, name) for name in store.names("pruning"))

    if under_way():
        tell("Waiting for `racecourse prune` to finish with this store.")
        while under_way():
            time.sleep(0.5)


def _old(
    store: Store, manifests: list[Manifest], keep: int | None, older_than: timedelta | None
) -> list[str]:
    newer: dict[str, int] = defaultdict(int)
    answered: Counter[str] = Counter()
    old = []
    for manifest in manifests:
        study, trials = manifest.settings.name, _trials(manifest)
        is_finished = manifest.outcome in runs.FINISHED
        if (
            newer[study] >= (keep or 0)
            and datetime.now(UTC) - manifest.started >= (older_than or timedelta())
            and not runs.is_beating(store, runs.heartbeat(manifest.id))
            # Work that could still be resumed goes only when the user names an age.
            and (is_finished or older_than is not None or trials <= answered)
        ):
            old.append(manifest.id)
        # Only finished runs count, or a few failed nights would push out every good one.
        if is_finished:
            newer[study] += 1
            answered |= trials
    return old


def _trials(manifest: Manifest) -> Counter[str]:
    """How many trials a run has under each key. A bound is one."""
    bounds = dict.fromkeys((entry.key for entry in manifest.bounds), 1)
    return Counter({cell.key: cell.trials for cell in manifest.cells} | bounds)


def _remove(store: Store, unused: list[str], results: list[str]) -> None:
    """Remove objects, and then the indexes and folders that served only those."""
    index.forget(store, unused)
    store.remove(unused)
    gone = {name.partition("/")[2].removesuffix(".parquet") for name in unused}
    store.remove(sorted(set(map(index.name_of, gone)).intersection(results)))
    folders = {name.rpartition("/")[0] for name in results}
    store.remove_empty(sorted(folders, reverse=True))


def _unused(store: Store, kept: Iterable[Manifest], results: list[str]) -> list[str]:
    digests: set[str | None] = set()
    used, open_keys = set(), set()
    for manifest in kept:
        digests |= {dataset.digest for dataset in manifest.datasets}
        digests |= {d.preparer.history_digest for d in manifest.datasets if d.preparer}
        used |= manifest.objects
        if manifest.outcome not in runs.FINISHED:
            # It is under way, or can be resumed: anything under its keys may yet be used.
            open_keys |= manifest.possible_keys
    unused = [
        str(name)
        for name in filter(None, map(ObjectName.parse, results))
        if name.key not in open_keys and str(name) not in used
    ]
    for name in (*store.names("datasets"), *store.names("histories")):
        digest = name.partition("/")[2].removesuffix(".parquet")
        if _DIGEST.fullmatch(digest) and digest not in digests:
            unused.append(name)
    return unused
