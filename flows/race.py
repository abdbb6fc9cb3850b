"""The race flow: fan a planned study out over the cluster, record it, and aggregate it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from prefect import State, flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.flow_engine import run_flow
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed

from racecourse.errors import InputError, RunCancelled, RunStopped
from racecourse.flows import by_hand, outage
from racecourse.flows.aggregate import aggregate, point_to, show
from racecourse.flows.context import RunContext
from racecourse.flows.dispatch import Dispatcher
from racecourse.flows.finish import Finish
from racecourse.flows.flow_record import PREFECT_AWAY, FlowRecord
from racecourse.flows.monitor import Monitor
from racecourse.report.publish import Published
from racecourse.services.watchdog import settle, watched
from racecourse.support.plurals import count

#: Parameters travel with every task, and a command may name thousands of files.
_LONGEST_COMMAND = 2000


@flow(name="race", flow_run_name="{study} {run}", persist_result=False, retries=0)
def race(study: str, run: str, store: str, command: str) -> State[Any]:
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
            published = _aggregated(run, store, monitor.record)
        except (InputError, RunStopped) as error:
            here.outcome.set_exception(error)
            outage.leave_if_away(monitor.record)
            return (Cancelled if isinstance(error, RunCancelled) else Failed)(message=str(error))
        except KeyboardInterrupt as interrupt:
            here.outcome.set_exception(interrupt)
            outage.leave_if_away(monitor.record)
            raise
        here.outcome.set_result(published)
        outage.wait_for_prefect(monitor.record, here.prefect_wait, here.watcher, published.report)
        # The results show on the race, where users look for them, and not on its subflow.
        show(published)
        monitor.record.wait_for_tasks()
    if manifest.outcome == "partial":
        return Failed(message=manifest.failures)
    return Completed(message=f"{count(manifest.fits_computed, 'fit')} computed.")


def start(here: RunContext) -> State[Any]:
    """Run the flow here and now, and return its final state."""
    manifest = here.plan.manifest
    command = manifest.command
    if len(command) > _LONGEST_COMMAND:
        command = f"see `command` in runs/{manifest.id}/started.json in the store"
    parameters = {"study": manifest.settings.name, "run": manifest.id}
    parameters |= {"store": here.plan.store.url, "command": command}
    is_subflow = FlowRunContext.get() is not None
    entered = None if is_subflow else by_hand.enter(race, parameters, here.api)
    state = cast(State[Any], run_flow(race, entered, parameters, return_type="state"))
    if is_subflow and here.outcome.done() and not here.outcome.exception():
        point_to(here.outcome.result())  # From the flow around it too, such as `nightly`.
    return state


def _aggregated(run: str, store: str, record: FlowRecord) -> Published:
    """Write the report: in a subflow if Prefect can record one, and else without."""
    if record.catch_up():
        with suppress(*PREFECT_AWAY):
            return aggregate(run, store, artifacts=False).content
    return aggregate.fn(run, store, artifacts=False).content


@contextmanager
def _fanning_out(here: RunContext, monitor: Monitor) -> Iterator[Dispatcher]:
    try:
        with monitor.in_prefect():
            yield (dispatcher := Dispatcher(here, here.cluster, monitor))
    except BaseException as error:
        ending = Cancelled if isinstance(error, RunCancelled | KeyboardInterrupt) else Crashed
        if monitor.record.catch_up():
            with suppress(*PREFECT_AWAY):
                settle(monitor.flow_run, ending(message="The run has ended."))
        raise
    dispatcher.send_last_logs()
