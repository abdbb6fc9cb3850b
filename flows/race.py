"""The race flow: fan a planned study out over the cluster, record it, and aggregate it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from prefect import State, flow, get_run_logger
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import PrefectHTTPStatusError
from prefect.flow_engine import run_flow
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed, Pending

from racecourse.errors import InputError, RunCancelled, RunStopped
from racecourse.flows.aggregate import aggregate, show
from racecourse.flows.context import RunContext
from racecourse.flows.dispatch import Dispatcher
from racecourse.flows.finish import Finish
from racecourse.flows.monitor import PREFECT_AWAY, Monitor
from racecourse.plan.planner import Plan
from racecourse.services.watchdog import settle, watched
from racecourse.support.plurals import count
from racecourse.tasks.checks import send_queued
from racecourse.tasks.sealed import Sealed


@flow(name="race", flow_run_name="{study} {run}", persist_result=False, retries=0)
def race(study: str, run: str, store: str) -> State[Any]:
    """Race a study's strategies on its datasets. `racecourse.run` plans and starts this flow."""
    here, log = RunContext.current(), get_run_logger()
    plan = here.plan
    monitor = Monitor(here.watcher, flow_run.id, plan)
    log.info("%s fits to compute, and %s in the store.", plan.fits_left, plan.fits_stored)
    with watched(here.api, flow_run.id):
        try:
            with _fanning_out(here, monitor) as dispatcher:
                finish = Finish.after(plan, dispatcher.run(plan))
                monitor.curves_planned(finish.curves)
                curve_receipts = dispatcher.run(finish.curves)
            manifest = finish.close(curve_receipts)
            # The results show on the race, where users look for them, and not on its subflow.
            published = aggregate(run, store, artifacts=False)
            show(published.content)
        except RunCancelled as error:
            return Cancelled(message=str(error), data=Sealed(error))
        except (InputError, RunStopped) as error:
            return Failed(message=str(error), data=Sealed(error))
        monitor.wait_for_tasks()
    if manifest.outcome == "partial":
        return Failed(message=manifest.failures, data=published)
    return Completed(message=f"{count(manifest.fits_computed, 'fit')} computed.", data=published)


def start(plan: Plan) -> State[Any]:
    """Run the flow here and now, and return its final state."""
    manifest = plan.manifest
    parameters = {"study": manifest.settings.name, "run": manifest.id, "store": plan.store.url}
    entered = None if FlowRunContext.get() else _enter(parameters)
    return cast(State[Any], run_flow(race, entered, parameters, return_type="state"))


def _enter(parameters: dict[str, str]) -> FlowRun | None:
    """Create the flow run under a deployment, since the UI offers Cancel for no other kind."""
    about = "The runs of `racecourse run` and `racecourse.run`. It starts none of its own."
    # A user's server may refuse another deployment. The run then goes without.
    with suppress(PrefectHTTPStatusError), get_client(sync_client=True) as client:
        deployment = client.create_deployment(
            client.create_flow(race), "by-hand", description=about, enforce_parameter_schema=False
        )
        entered = client.create_flow_run_from_deployment(
            deployment, parameters=parameters, state=Pending()
        )
        return entered.model_copy(update={"deployment_id": None})
    return None


@contextmanager
def _fanning_out(here: RunContext, monitor: Monitor) -> Iterator[Dispatcher]:
    try:
        with monitor.in_prefect():
            yield Dispatcher(here, here.cluster, monitor)
    except BaseException as error:
        ending = Cancelled if isinstance(error, RunCancelled | KeyboardInterrupt) else Crashed
        with suppress(*PREFECT_AWAY):
            settle(monitor.flow_run, ending(message="The run has ended."))
        raise
    with suppress(OSError):
        here.cluster.client.run(send_queued, on_error="ignore")
