"""The race flow: fan a planned study out over the cluster, record it, and aggregate it."""

from contextlib import suppress
from typing import Any

from prefect import flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed
from prefect import State

from racecourse.errors import InputError, RunCancelled, RunStopped
from racecourse.flows.aggregate import aggregate
from racecourse.flows.context import Venue
from racecourse.flows.dispatch import Dispatcher
from racecourse.flows.monitor import PREFECT_AWAY, Monitor
from racecourse.plan import record
from racecourse.plan.units import Receipt
from racecourse.services.watchdog import settle, watched
from racecourse.tasks.checks import send_queued
from racecourse.tasks.sealed import Sealed


@flow(name="race", flow_run_name="{study} {run}", persist_result=False, retries=0)
def race(study: str, run: str, store: str) -> State[Any]:
    """Race a study's strategies on its datasets. `racecourse.run` plans and starts this flow."""
    here, log = Venue.current(), get_run_logger()
    plan = here.plan
    monitor = Monitor(here.watcher, flow_run.id, plan.fits_left)
    log.info("%s fits to compute, and %s in the store.", plan.fits_left, plan.fits_stored)
    with watched(here.api, flow_run.id):
        try:
            manifest = record.close(plan, _fan_out(here, monitor))
            published = aggregate(run, store)
        except RunCancelled as error:
            return Cancelled(message=str(error), data=Sealed(error))
        except (InputError, RunStopped) as error:
            return Failed(message=str(error), data=Sealed(error))
        monitor.wait_for_tasks()
    if manifest.outcome == "partial":
        return Failed(message=manifest.failures, data=published)
    return Completed(message=f"{manifest.fits_computed:,} fits computed.", data=published)


def _fan_out(here: Venue, monitor: Monitor) -> list[Receipt]:
    if here.cluster is None:
        return []
    try:
        with monitor.in_prefect():
            receipts = Dispatcher(here, here.cluster, monitor).run()
    except BaseException as error:
        ending = Cancelled if isinstance(error, RunCancelled | KeyboardInterrupt) else Crashed
        with suppress(*PREFECT_AWAY):
            settle(monitor.flow_run, ending(message="The run has ended."))
        raise
    with suppress(OSError):
        here.cluster.client.run(send_queued, on_error="ignore")
    return receipts
