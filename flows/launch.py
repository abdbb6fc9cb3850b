"""Planning a study, starting the services that it needs, and running the race flow on them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from racecourse.budget.limits import this_machine
from racecourse.errors import RunStopped
from racecourse.flows.finish import Finish
from racecourse.plan import record
from racecourse.plan.planner import Plan, make_plan
from racecourse.plan.units import TaskPer
from racecourse.progress.watcher import Watcher
from racecourse.report.publish import Published, publish
from racecourse.services import keep_traffic_local
from racecourse.services.backlog import stop_waiting_for_backlog
from racecourse.services.cluster import Cluster, ClusterLike, connected
from racecourse.services.own_cluster import own_cluster
from racecourse.services.prefect_api import Api, api_for_runs, follow_variables
from racecourse.services.preloading import modules_for
from racecourse.services.quiet import hushed
from racecourse.store import Store
from racecourse.store.results import Results
from racecourse.study.spec import Study

if TYPE_CHECKING:
    from racecourse.flows.context import RunContext


def plan_for(
    study: Study,
    store: Store,
    command: str,
    cluster: ClusterLike | None,
    task_per: TaskPer,
    fresh: bool,
) -> Plan:
    """Plan a study for this machine, or for the machines of an outside cluster."""

    def machine() -> tuple[int, int]:
        if cluster is None:
            return this_machine()
        keep_traffic_local()
        with connected(cluster) as outside:
            return outside.machine(partial(print, file=sys.stderr))

    def workers() -> int | None:
        if cluster is None:
            return None
        keep_traffic_local()
        with connected(cluster) as outside:
            return sum(worker.threads for worker in outside.workers())

    return make_plan(study, store, command, task_per, fresh, machine, workers)


def launch(plan: Plan, cluster: ClusterLike | None, watcher: Watcher) -> Published:
    """Carry out a plan. Only one that computes is a flow run, and needs Prefect and Dask."""
    with ExitStack() as stack:
        # Before the run is entered, so that a cluster or server that is not there leaves no trace.
        services = stack.enter_context(_services(plan, cluster)) if plan.stored.missing else None
        with record.opened(plan, watcher.tell) as plan:
            first = plan
            if not plan.stored.missing:
                finish = Finish.after(plan, [])
                if not (first := finish.curves).stored.missing:
                    return publish(Results(plan.store, finish.close([])))
            # There is work after all if a curve is missing, or a pruning has just taken results.
            api, connect = services or stack.enter_context(_services(first, cluster))
            from racecourse.flows.context import RunContext

            # Needed only later, but this process is now waiting for the servers anyway.
            for module in ("racecourse.flows.race", "racecourse.report.run"):
                import_module(module)
            return _race(RunContext(plan, api, connect(), watcher))


@contextmanager
def _services(
    plan: Plan, cluster: ClusterLike | None
) -> Iterator[tuple[Api, Callable[[], Cluster]]]:
    """The API, and a way to reach the workers. They start while this process goes on."""
    keep_traffic_local()
    follow_variables()
    with ExitStack() as stack:
        own = None if cluster else stack.enter_context(own_cluster(modules_for(plan)))
        api = stack.enter_context(api_for_runs())
        outside = stack.enter_context(connected(cluster)) if cluster else None
        if api.server is None:
            api.wait()
        yield api, own or (lambda: cast(Cluster, outside))


def _race(here: RunContext) -> Published:
    from prefect.exceptions import PrefectSignal

    from racecourse.flows.flow_record import PREFECT_AWAY
    from racecourse.flows.race import start
    from racecourse.tasks.sealed import unseal

    try:
        with here.as_current(), hushed(), here.api.in_use():
            state = start(here)
        if not here.outcome.done():
            unseal(state, "The race flow")  # Raises what Prefect has caught.
    except (PrefectSignal, *PREFECT_AWAY) as error:
        stop_waiting_for_backlog()
        if not here.outcome.done():
            raise RunStopped(
                f"The Prefect API no longer answers: {type(error).__name__}."
            ) from None
    return here.outcome.result()
