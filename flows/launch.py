"""Planning a study, starting the services that it needs, and running the race flow on them."""

import logging
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from racecourse.budget.limits import this_machine
from racecourse.errors import RunStopped
from racecourse.plan import record
from racecourse.plan.planner import Plan, make_plan
from racecourse.plan.units import TaskPer
from racecourse.progress.watcher import Watcher
from racecourse.report.publish import Published
from racecourse.services import keep_traffic_local
from racecourse.services.cluster import connected, own_cluster
from racecourse.services.prefect_api import prefect_api
from racecourse.services.quiet import hushed
from racecourse.store import Store
from racecourse.study.spec import Study

if TYPE_CHECKING:
    from racecourse.flows.context import RunContext


def plan_for(
    study: Study, store: Store, command: str, cluster: str | None, task_per: TaskPer, fresh: bool
) -> Plan:
    """Plan a study for this machine, or for the machines of an outside cluster."""

    def machine() -> tuple[int, int]:
        if cluster is None:
            return this_machine()
        keep_traffic_local()
        with connected(cluster) as outside:
            return outside.machine()

    def workers() -> int | None:
        if cluster is None:
            return None
        keep_traffic_local()
        with connected(cluster) as outside:
            return sum(worker.threads for worker in outside.workers())

    return make_plan(study, store, command, task_per, fresh, machine, workers)


def launch(plan: Plan, cluster: str | None, watcher: Watcher) -> Published:
    keep_traffic_local()
    with ExitStack() as stack:
        # Each service starts in a process of its own while this one goes on.
        preload = ["sklearn.ensemble"] if plan.manifest.settings.features == "raw" else []
        starts_own = cluster is None and plan.stored.missing
        connect = stack.enter_context(own_cluster(preload)) if starts_own else None
        api = stack.enter_context(prefect_api())
        outside = stack.enter_context(connected(cluster)) if cluster else None
        if api.server is None:
            api.wait()
        plan = stack.enter_context(record.opened(plan, watcher.tell))
        from racecourse.flows.context import RunContext

        # Needed only at the end, but this process is now waiting for the server anyway.
        import_module("racecourse.report.run")
        if not plan.stored.missing:
            return _race(RunContext(plan, api, None, watcher))
        # There may be work after all, if a pruning has just taken results that the plan reuses.
        workers = outside or (connect or stack.enter_context(own_cluster(preload)))()
        return _race(RunContext(plan, api, workers, watcher))


def _race(here: RunContext) -> Published:
    from racecourse.flows.monitor import PREFECT_AWAY
    from racecourse.flows.race import start
    from racecourse.tasks.sealed import unseal

    try:
        with here.as_current(), hushed(_prefect_consoles()), here.api.in_use():
            state = start(here.plan)
    except PREFECT_AWAY as error:
        raise RunStopped(f"The Prefect API no longer answers: {type(error).__name__}.") from None
    published: Published = unseal(state, "The race flow")
    return published


def _prefect_consoles() -> list[logging.Handler]:
    from prefect.logging.configuration import ensure_logging_setup
    from prefect.logging.handlers import PrefectConsoleHandler

    ensure_logging_setup()
    return [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
