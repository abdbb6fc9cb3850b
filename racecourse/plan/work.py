"""A worker's side of a run: computing a job's units, and storing each as it finishes."""

import socket
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from racecourse.bounds.spec import BoundRecord
from racecourse.budget.booking import Holder, book
from racecourse.budget.details import FitDetails
from racecourse.budget.limits import this_machine
from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.own import for_task
from racecourse.plan.summary import summarise
from racecourse.plan.units import Job, Receipt, Unit
from racecourse.secrecy.text import secrets_in_environment
from racecourse.store import datasets, scores
from racecourse.store.names import ObjectName
from racecourse.support.reminders import Reminders
from racecourse.support.wording import duration, listed
from racecourse.trials.batch import Batch
from racecourse.trials.scoring import Outcome, scored
from racecourse.trials.trial import Attempt


@dataclass(frozen=True)
class Begun:
    """The unit at this place in the job is now being computed."""

    place: int
    unit: Unit


@dataclass(frozen=True)
class Notice:
    """Something for the user, who need not hear it from every worker."""

    topic: str
    text: str


#: A receipt is for the unit that was last begun.
type Event = Begun | Receipt | Notice
type Send = Callable[[Event], None]


def do(job: Job, send: Send) -> None:
    """Compute the job's units."""
    limits = job.units[0].limits
    memory = min(max(unit.memory for unit in job.units), this_machine()[1])
    with _booked(job, *((limits.cores, limits.memory) if limits else (1, memory)), send) as cpus:
        # Units with the same trials share their splits and null errors.
        for _, sharing in groupby(_in_order(job), lambda begun: _shared(begun.unit)):
            batch = None
            for begun in sharing:
                send(begun)
                unit = begun.unit
                dataset = batch.dataset if batch else _dataset(job, unit)
                if unit.bound:
                    send(_bound(job, dataset, unit))
                    continue
                batch = batch or _batch(job, dataset, unit)
                send(
                    _budgeted(job, batch, unit, cpus, send) if limits else _score(job, batch, unit)
                )


def give_up(job: Job, reason: str) -> list[Receipt]:
    """Record the units of a job that crashes as failed, without running them."""
    receipts = []
    for unit in job.units:
        if unit.bound:
            record = BoundRecord(loss=unit.bound.loss, link=unit.bound.link_label, skipped=reason)
            receipts.append(Receipt(unit, None, record=record))
        else:
            dataset = _dataset(job, unit)
            trials = _batch(job, dataset, unit).trials()
            failures = (Attempt(trial, None, 0.0, "error", reason) for trial in trials)
            receipts.append(_keep(job, unit, scored(dataset, failures), None))
    return receipts


def _booked(
    job: Job, cores: int, memory: int, send: Send
) -> AbstractContextManager[tuple[int, ...]]:
    owner, host, reminders = f"run {job.run}", socket.gethostname(), Reminders()

    def waiting(holders: list[Holder]) -> None:
        others = [holder for holder in holders if not holder.owner.startswith(owner)]
        if others and reminders.is_due():
            names = [
                f"{each.owner} in process {each.process}, {duration(time.time() - each.since)} ago"
                for each in others
            ]
            text = f"Waiting for cores or memory on {host}, booked by {listed(names, 2)}."
            send(Notice("booking", text))

    return book(cores, memory, f"{owner} ({job.name})", waiting)


def _in_order(job: Job) -> list[Begun]:
    units = [Begun(place, unit) for place, unit in enumerate(job.units)]
    return sorted(units, key=lambda begun: _shared(begun.unit))


def _shared(unit: Unit) -> tuple[str, str, int, int]:
    return unit.dataset, str(unit.split), unit.trials.start, unit.trials.stop


def _dataset(job: Job, unit: Unit) -> Dataset:
    return datasets.load(job.store, unit.digest, unit.dataset)


def _score(job: Job, batch: Batch, unit: Unit) -> Receipt:
    start = time.perf_counter()
    outcome = batch.score(job.strategies[str(unit.strategy)])
    return _keep(job, unit, outcome, time.perf_counter() - start)


def _budgeted(job: Job, batch: Batch, unit: Unit, cpus: tuple[int, ...], send: Send) -> Receipt:
    from racecourse.budget.environments import ensure
    from racecourse.trials.budgeted import budgeted_fit

    assert unit.limits is not None
    strategy = job.strategies[str(unit.strategy)]
    # Under the booking, so that a build takes no core from another fit. It is not timed.
    if strategy.tool:
        ensure(strategy.tool.environment, lambda text: send(Notice(text, text)))
    (trial,) = batch.trials()
    attempt, details = budgeted_fit(strategy, trial, unit.limits, cpus)
    return _keep(job, unit, scored(batch.dataset, [attempt]), details.seconds, details)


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


def _batch(job: Job, dataset: Dataset, unit: Unit) -> Batch:
    split, metric = Split.from_label(str(unit.split)), for_task(job.metric, dataset.task)
    return Batch(dataset, split, job.seed, unit.trials, metric)


def _keep(
    job: Job, unit: Unit, outcome: Outcome, seconds: float | None, details: FitDetails | None = None
) -> Receipt:
    table = outcome.scores
    has_messages = table["message"].null_count < len(table)
    if details or has_messages:
        secrets = job.strategies[str(unit.strategy)].secrets | secrets_in_environment()
        table, details = scores.hiding(table, secrets), details and details.hiding(secrets)
    name = _write(job, unit, scores.encode(table, outcome.predictions, details, seconds), "parquet")
    failed = len(scores.failed_trials(table)) if has_messages else 0
    message = scores.first_failure(table) if failed else None
    summary = summarise(table, job.metric)
    return Receipt(unit, name, seconds, failed, message=message, summary=summary)


def _write(job: Job, unit: Unit, content: bytes, suffix: str) -> str:
    name = str(ObjectName.new(unit.digest, unit.key, unit.trials, job.run, content, suffix))
    job.store.write(name, content)
    return name
