"""The task that has a job's fits or bounds computed on a Dask worker."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed, Failed

from racecourse.errors import InputError, RunStopped
from racecourse.plan.units import Receipt
from racecourse.plan.work import Begun, Notice
from racecourse.services import fitter
from racecourse.services.cluster import ThisTask, silence_limit
from racecourse.support.plurals import count
from racecourse.support.reminders import Reminders
from racecourse.support.wording import duration
from racecourse.tasks.sealed import Sealed

#: A fit with no budget is named once it has taken this many times its estimate.
_OVERDUE = 10


@dataclass
class JobProgress:
    """How far a job got. Units are known by their place in it."""

    receipts: dict[int, Receipt] = field(default_factory=dict)
    #: The unit that was begun and not finished.
    current: int | None = None
    #: How the fitter died, if it did so of its own doing.
    crash: str | None = None


@task(
    name="fit",
    task_run_name="{name}",
    cache_policy=NO_CACHE,
    persist_result=False,
    # With none, each task would first ask the server for its default, and wait out any outage.
    result_storage=Path(os.devnull),
    retries=0,
)
def fit(name: str, run: str, job: Sealed[bytes]) -> State[Any]:
    """Compute and store a pickled job. The state's data is its progress, or what stopped it."""
    progress, this, log = JobProgress(), ThisTask(run), get_run_logger()

    def tell(notice: Notice) -> None:
        log.warning("%s", notice.text)
        this.tell(notice.topic, notice.text)

    try:
        if not _follow(job.content, progress, this, tell):
            return Cancelled(message="The run no longer needs it.")
    except fitter.Crashed as error:
        progress.crash = str(error)
        return Failed(message=f"Its process died: {error}.", data=Sealed(progress))
    except fitter.Lost:
        return Failed(message="Its process was ended or frozen.", data=Sealed(progress))
    except (InputError, RunStopped) as error:
        return Failed(message=str(error), data=Sealed(error))
    receipts = progress.receipts.values()
    fits = sum(receipt.unit.fits for receipt in receipts)
    message = count(fits, "fit") if fits else count(len(receipts), "bound")
    for receipt in receipts:
        if receipt.message:
            unit = receipt.unit
            log.warning("%s, %s: %s", unit.dataset, unit.strategy or "bound", receipt.message)
    if failed := sum(receipt.failed for receipt in receipts):
        return Failed(message=f"{failed:,} of {message} failed.", data=Sealed(progress))
    log.info("Stored %s.", message)
    return Completed(message=f"Stored {message}.", data=Sealed(progress))


def _follow(
    job: bytes, progress: JobProgress, this: ThisTask, tell: Callable[[Notice], None]
) -> bool:
    """Hand the job to a fitter and note its progress. Returns False if the task is cancelled."""
    patience, reminders = silence_limit(), Reminders()
    begun, since = None, 0.0
    with fitter.borrowed() as process, closing(process.do(job, patience)) as events:
        for event in events:
            if this.is_cancelled:
                return False
            match event:
                case Begun():
                    begun, since, progress.current = event, time.monotonic(), event.place
                case Receipt() if begun:
                    progress.receipts[begun.place], progress.current = event, None
                case Notice():
                    tell(event)
                case None if begun and not begun.unit.limits:
                    unit, seconds = begun.unit, time.monotonic() - since
                    expected = _OVERDUE * unit.cost * len(unit.trials)
                    if seconds > max(patience, expected) and reminders.is_due(begun.place):
                        tell(Notice(f"overdue {unit.strategy}", _overdue(begun, seconds)))
    return True


def _overdue(begun: Begun, seconds: float) -> str:
    unit, host = begun.unit, socket.gethostname()
    text = f"{unit.name} is still running on {host} after {duration(seconds)}."
    advice = " If it hangs, stop the run, and leave it out or give it `budgeted = true`."
    return text + advice * bool(unit.strategy)
