"""A worker's side of a run: computing a job's units, and storing each as it finishes."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from racecourse.bounds.spec import BoundRecord
from racecourse.budget import Cancelled
from racecourse.budget.booking import book
from racecourse.budget.details import FitDetails
from racecourse.budget.limits import this_machine
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.own import for_task
from racecourse.plan.summary import summarise
from racecourse.plan.survey import survey
from racecourse.plan.units import Job, Receipt, Unit
from racecourse.secrecy.text import secrets_in_environment
from racecourse.store import datasets, scores
from racecourse.store.names import ObjectName
from racecourse.trials.batch import Batch
from racecourse.trials.scoring import Outcome, scored
from racecourse.trials.trial import Attempt


@dataclass(frozen=True)
class RunLink:
    """The worker's link to its run: whether the job is still wanted, and a way to tell the user."""

    cancelled: Callable[[], bool] = lambda: False
    tell: Callable[[str], None] = lambda _: None

    def check(self) -> None:
        if self.cancelled():
            raise Cancelled


def do(job: Job, link: RunLink) -> list[Receipt]:
    """Compute the job's units, but for those that an earlier try at it has stored."""
    earlier = survey(job.store, job.units, run=job.run)
    if job.units[0].limits:
        return earlier.found + [_budgeted(job, unit, link) for unit in earlier.missing]

    def waiting() -> None:
        link.tell("Waiting for a core or memory that other work on the host has booked.")

    memory = min(max(unit.memory for unit in job.units), this_machine()[1])
    with book(1, memory, link.cancelled, waiting):
        return [*earlier.found, *_unbudgeted(job, earlier.missing, link)]


def give_up(job: Job, reason: str) -> list[Receipt]:
    """Record the units of a job that kills its workers as failed, without running them."""
    receipts = []
    for unit in job.units:
        if unit.bound:
            record = BoundRecord(loss=unit.bound.loss, link=unit.bound.link_label, skipped=reason)
            receipts.append(Receipt(unit, None, record=record))
        else:
            dataset = datasets.load(job.store, unit.digest, unit.dataset)
            trials = _batch(job, dataset, unit).trials()
            failures = (Attempt(trial, None, 0.0, "error", reason) for trial in trials)
            receipts.append(_keep(job, unit, scored(dataset, failures), None))
    return receipts


def _unbudgeted(job: Job, units: Sequence[Unit], link: RunLink) -> Iterator[Receipt]:
    for (digest, name), of_dataset in groupby(units, lambda unit: (unit.digest, unit.dataset)):
        link.check()
        dataset = datasets.load(job.store, digest, name)
        if job.units[0].bound:
            yield from (_bound(job, dataset, unit) for unit in of_dataset)
            continue
        ordered = sorted(of_dataset, key=lambda unit: (unit.split, unit.trials.start))
        for _, sharing in groupby(ordered, lambda unit: (unit.split, unit.trials)):
            yield from _score(job, dataset, list(sharing), link)


def _score(job: Job, dataset: Dataset, units: list[Unit], link: RunLink) -> Iterator[Receipt]:
    """Score units with the same trials, which share their splits and null errors."""
    batch = _batch(job, dataset, units[0], link.check)
    for unit in units:
        start = time.perf_counter()
        outcome = batch.score(job.strategies[str(unit.strategy)])
        yield _keep(job, unit, outcome, time.perf_counter() - start)


def _budgeted(job: Job, unit: Unit, link: RunLink) -> Receipt:
    from racecourse.budget.environments import ensure
    from racecourse.trials.budgeted import budgeted_fit

    assert unit.limits is not None
    strategy = job.strategies[str(unit.strategy)]
    with book(unit.limits.cores, unit.limits.memory, link.cancelled) as cpus:
        # Under the booking, so that a build takes no core from another fit. It is not timed.
        if strategy.tool:
            ensure(strategy.tool.environment, link.tell)
        dataset = datasets.load(job.store, unit.digest, unit.dataset)
        (trial,) = _batch(job, dataset, unit).trials()
        attempt, details = budgeted_fit(strategy, trial, unit.limits, cpus, link.cancelled)
        outcome = scored(dataset, [attempt])
    return _keep(job, unit, outcome, details.seconds, details)


def _bound(job: Job, dataset: Dataset, unit: Unit) -> Receipt:
    from racecourse.bounds.race import bound_dataset

    assert unit.bound is not None
    start, rows = time.perf_counter(), None
    if unit.split:
        split = Split.parse(unit.split)
        trials = range(split.count(dataset, 1))
        rows = np.concatenate([split.rows(dataset, job.seed, trial)[1] for trial in trials])
    record = bound_dataset(dataset, rows, unit.bound, job.seed)
    name = None if record.skipped else _write(job, unit, record.model_dump_json().encode(), "json")
    return Receipt(unit, name, time.perf_counter() - start, record=record, message=record.skipped)


def _batch(
    job: Job, dataset: Dataset, unit: Unit, check: Callable[[], None] = lambda: None
) -> Batch:
    split, metric = Split.from_label(str(unit.split)), for_task(job.metric, dataset.task)
    return Batch(dataset, split, job.seed, unit.trials, metric, check)


def _keep(
    job: Job, unit: Unit, outcome: Outcome, seconds: float | None, details: FitDetails | None = None
) -> Receipt:
    table = outcome.scores
    has_messages = table["message"].null_count < len(table)
    if details or has_messages:
        secrets = job.strategies[str(unit.strategy)].secrets | secrets_in_environment()
        table, details = scores.hiding(table, secrets), details and details.hiding(secrets)
    name = _write(job, unit, scores.encode(table, outcome.predictions, details), "parquet")
    failed = len(scores.trials_with(table, "error", "timeout", "memory")) if has_messages else 0
    message = scores.first_failure(table) if failed else None
    summary = summarise(table, job.metric)
    return Receipt(unit, name, seconds, failed, message=message, summary=summary)


def _write(job: Job, unit: Unit, content: bytes, suffix: str) -> str:
    name = str(ObjectName.new(unit.digest, unit.key, unit.trials, job.run, content, suffix))
    job.store.write(name, content)
    return name
