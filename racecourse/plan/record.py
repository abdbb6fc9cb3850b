"""Entering a planned run in the store, and closing its record."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import compress

from racecourse.errors import RunCancelled, RunStopped
from racecourse.plan.draft import answered
from racecourse.plan.intake import Prepared
from racecourse.plan.planner import Plan
from racecourse.plan.rescoring import rescored
from racecourse.plan.survey import Survey
from racecourse.plan.units import Receipt, Unit
from racecourse.store import datasets, index, runs
from racecourse.store.costs import costs_of
from racecourse.store.manifest import DatasetRecord, Manifest
from racecourse.store.pruning import wait_for_pruning
from racecourse.store.results import Results


@contextmanager
def opened(plan: Plan, tell: Callable[[str], None]) -> Iterator[Plan]:
    """Announce the run and upload its datasets. If the block raises, record that it did."""
    store, run = plan.store, plan.manifest.id
    plan = replace(
        plan, manifest=plan.manifest.model_copy(update={"fits_reused": plan.fits_stored})
    )
    runs.prepare(store)
    with runs.beating(store, runs.heartbeat(run)):
        runs.save(store, plan.manifest)
        try:
            wait_for_pruning(store, tell)
            plan = claimed(plan)
            yield replace(plan, manifest=_upload(plan))
        except BaseException as error:
            by_user = isinstance(error, RunCancelled) or not isinstance(error, Exception)
            ending = {"outcome": "interrupted" if by_user else "stopped", "finished": _now()}
            if isinstance(error, RunStopped):
                error.add_note(plan.how_to_resume)
            with suppress(RunStopped):
                if not store.impatient().exists(f"runs/{run}/manifest.json"):
                    runs.save(store.impatient(), plan.manifest.model_copy(update=ending))
            raise


def close(plan: Plan, receipts: Sequence[Receipt]) -> Manifest:
    """Write the final manifest, which names the one object that answers each trial."""
    every = [*plan.stored.found, *receipts]
    bounds = {
        (each.unit.dataset, each.unit.key): {"object": each.object, "record": each.record}
        for each in every
        if each.unit.bound
    }
    failed = sum(receipt.failed for receipt in every)
    partial = failed or any(omission.failed for omission in plan.manifest.omissions)
    manifest = answered(plan, receipts).model_copy(
        update={
            "bounds": tuple(
                entry.model_copy(update=bounds[entry.dataset, entry.key])
                for entry in plan.manifest.bounds
            ),
            "fits_computed": plan.fits_left,
            "fits_reused": plan.fits_stored,
            "fits_failed": failed,
            "outcome": "partial" if partial else "done",
            "finished": _now(),
        }
    )
    timed = {each.object: each.seconds for each in receipts if each.object and each.seconds}
    manifest = manifest.model_copy(update={"costs": costs_of(plan.store, manifest, timed)})
    values = rescored(Results(plan.store, manifest), plan.strategies, plan.metric)
    if values is not None:
        runs.save_rescored(plan.store, manifest.id, values)
        manifest = manifest.model_copy(update={"rescored": True})
    index.close(plan.store, manifest.id, manifest.objects)
    runs.save(plan.store, manifest)
    return manifest


def claimed(plan: Plan) -> Plan:
    """Enter the work in the store's index, with what a pruning removed since the survey."""
    store, stored = plan.store, plan.stored

    def places(units: Iterable[Unit]) -> set[index.Place]:
        return {(unit.digest, unit.key) for unit in units}

    computed = places(stored.missing)
    used = computed | places(receipt.unit for receipt in stored.found)
    newest = index.enter(store, index.Claim(plan.manifest.id, used, computed, stored.empty))
    doubtful = list({str(receipt.object) for receipt in stored.found} - newest)
    gone = set(doubtful) - set(compress(doubtful, store.each(store.exists, doubtful)))
    if not gone:
        return plan
    found = [receipt for receipt in stored.found if receipt.object not in gone]
    lost = [receipt.unit for receipt in stored.found if receipt.object in gone]
    return claimed(replace(plan, stored=Survey(found, stored.missing + lost)))


def _upload(plan: Plan) -> Manifest:
    """Store the datasets, and complete their records."""
    for prepared in plan.datasets:
        for name in prepared.spools:
            if not plan.store.holds(name, content := prepared.content(name)):
                plan.store.write(name, content)
    records = tuple(_described(plan, prepared) for prepared in plan.datasets)
    return plan.manifest.model_copy(update={"datasets": records})


def _described(plan: Plan, prepared: Prepared) -> DatasetRecord:
    from racecourse.trials.describe import rules, tree_floor

    dataset = prepared.dataset()
    datasets.keep(prepared.record.digest, dataset)
    is_cued = dataset.features == "binary" and dataset.suits_kernels
    texts = {name: rules(dataset, strategy) for name, strategy in plan.strategies.items()}
    return prepared.record.model_copy(
        update={
            "floor": tree_floor(dataset) if is_cued else None,
            "rules": {name: text for name, text in texts.items() if text},
        }
    )


def _now() -> datetime:
    return datetime.now(UTC)
