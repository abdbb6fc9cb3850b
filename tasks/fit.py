"""The task that computes a job's fits or bounds on a Dask worker."""

from typing import Any

from distributed import get_worker
from distributed.core import Status
from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed, Failed

from racecourse import budget
from racecourse.errors import InputError, RunStopped
from racecourse.plan import work
from racecourse.plan.units import Job
from racecourse.support.plurals import count
from racecourse.tasks.checks import check_versions
from racecourse.tasks.sealed import Sealed


def _name(parameters: dict[str, Any]) -> str:
    return str(parameters["sealed"].content.name)


@task(name="fit", task_run_name=_name, cache_policy=NO_CACHE, persist_result=False, retries=0)  # type: ignore[arg-type]
def fit(sealed: Sealed[Job]) -> State[Any]:
    """Compute and store a job. The state's data is its receipts, or the fault that stopped it."""
    job, log = sealed.content, get_run_logger()
    try:
        check_versions(job.versions)
        receipts = work.do(job, _link(job.run))
    except budget.Cancelled:
        return Cancelled(message="The run has ended.")
    except (InputError, RunStopped) as error:
        return Failed(message=str(error), data=Sealed(error))
    fits = sum(receipt.unit.fits for receipt in receipts)
    message = count(fits, "fit") if fits else count(len(receipts), "bound")
    for receipt in receipts:
        if receipt.message:
            unit = receipt.unit
            log.warning("%s, %s: %s", unit.dataset, unit.strategy or "bound", receipt.message)
    if failed := sum(receipt.failed for receipt in receipts):
        return Failed(message=f"{failed:,} of {message} failed.", data=Sealed(receipts))
    log.info("Stored %s.", message)
    return Completed(message=f"Stored {message}.", data=Sealed(receipts))


def _link(run: str) -> work.RunLink:
    worker, log = get_worker(), get_run_logger()
    state = worker.state.tasks[worker.get_current_task()]

    def cancelled() -> bool:
        # Dask cannot stop a thread. It marks the task when its driver cancels it, or is gone.
        gone = worker.status in (Status.closing, Status.closed, Status.failed)
        return gone or state.state == "cancelled"

    def tell(message: str) -> None:
        log.info("%s", message)
        worker.log_event(run, message)

    return work.RunLink(cancelled, tell)
