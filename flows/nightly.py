"""The nightly flow: reread a study and its data, race what changed, and say what moved."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prefect import State, flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed

from racecourse.analysis.difference import Difference
from racecourse.analysis.gate import allowed_share
from racecourse.errors import InputError, RunCancelled, RunStopped
from racecourse.flows.aggregate import show
from racecourse.flows.flow_record import PREFECT_AWAY
from racecourse.flows.launch import launch, plan_for
from racecourse.plan.planner import Plan
from racecourse.plan.units import TaskPer
from racecourse.progress.watcher import Watcher
from racecourse.report.escaping import markdown_table, markdown_text
from racecourse.report.publish import Published
from racecourse.services.history import RUN_LABEL
from racecourse.services.lifeline import end_with
from racecourse.services.prefect_api import unreachable
from racecourse.services.watchdog import settle
from racecourse.store import Store, runs
from racecourse.store.results import Results
from racecourse.study.request import describe_call, make_study

#: The process id of the `racecourse schedule` that started this run, which must not outlive it.
SERVED_BY = "RACECOURSE_SERVED_BY"
#: Seconds between two questions to a Prefect server that is away.
_ASK_EVERY = 2


@flow(name="nightly", persist_result=False, retries=0)
def nightly(
    study: str | list[str],
    store: str,
    options: dict[str, Any] | None = None,
    cluster: str | None = None,
    task_per: TaskPer = "auto",
    fresh: bool = False,
    fail_if_worse: str | None = None,
    strategy: str | None = None,
) -> State[Any]:
    """Run a study again.

    Args:
        study: A built-in study's name, a study file's absolute URL, or those of tables.
        store: The store's absolute URL.
        options: The options of `racecourse.run`, such as `trials` or `target`.
        cluster: A Dask scheduler's address. By default each run starts a cluster of its own.
        task_per: How units are packed into tasks.
        fresh: Compute everything, not only what changed.
        fail_if_worse: Fail if a leader's error is worse than in the run before by more, as "5%".
        strategy: The strategy to follow in that, and not whichever leads.
    """
    if server := os.environ.get(SERVED_BY):
        end_with(int(server))

    def race() -> tuple[Plan, Published]:
        where, call = Store.open(store), describe_call(study, options or {})
        plan = plan_for(make_study(study, options or {}), where, call, cluster, task_per, fresh)
        get_run_logger().info("%s.", "; ".join(plan.outline()))
        return plan, launch(plan, cluster, Watcher())

    try:
        allowed = None if fail_if_worse is None else allowed_share(fail_if_worse)
        plan, published = _despite_outages(race)
        moved = _what_moved(Results(plan.store, published.manifest), strategy)
        worse = moved.gate.failure(allowed) if moved and allowed is not None else None
    except (InputError, RunStopped) as error:
        ending = Cancelled if isinstance(error, RunCancelled) else Failed
        _tell_prefect(lambda: settle(flow_run.id, ending(message="The run has ended.")))
        return ending(message=str(error))
    # Stored results start no race flow, and one that ended in an outage could not show its own.
    is_shown = bool(plan.stored.missing) and not unreachable()
    _tell_prefect(lambda: _report(published, moved, is_shown))
    failures = " ".join(filter(None, [worse, published.manifest.failures]))
    return Failed(message=failures) if failures else Completed(message=f"Run {plan.manifest.id}.")


def _despite_outages[T](step: Callable[[], T]) -> T:
    """Take a step, and if it fails while Prefect is away, again once Prefect is back."""
    while True:
        try:
            return step()
        except RunCancelled:
            raise
        except (InputError, RunStopped, *PREFECT_AWAY):
            if not _wait_for_prefect():
                raise


def _wait_for_prefect() -> bool:
    """Return once Prefect answers, and say whether it was away."""
    if fault := unreachable("The run waits for it."):
        get_run_logger().warning("%s", fault, extra={"send_to_api": False})
        while unreachable():
            time.sleep(_ASK_EVERY)
    return bool(fault)


def _tell_prefect(step: Callable[[], object]) -> None:
    """The flow's last step. Its verdict follows, which Prefect must be there to take."""
    _wait_for_prefect()
    with suppress(*PREFECT_AWAY):
        _despite_outages(step)
    _wait_for_prefect()


def _what_moved(results: Results, strategy: str | None) -> Difference | None:
    """Compare the run with the one before, if there is one, and store that."""
    store, manifest = results.store, results.manifest
    if (earlier := runs.previous(store, manifest)) is None:
        return None
    moved = Difference.of(Results(store, earlier), results, strategy)
    store.write(f"runs/{manifest.id}/changes.md", _page(moved).encode())
    return moved


def _page(moved: Difference) -> str:
    headers, rows = moved.changes.table(most=50)
    table = markdown_table(headers, rows) if rows else ""
    return "\n\n".join([*map(markdown_text, moved.sentences()), table])


def _report(published: Published, moved: Difference | None, is_shown: bool) -> None:
    manifest, log = published.manifest, get_run_logger()
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(flow_run.id, {RUN_LABEL: manifest.id})
    # What an outage has kept the race from saying of itself and its tasks.
    settle(flow_run.id, Failed(message=manifest.failures) if manifest.failures else Completed())
    if is_shown:
        log.info("The report is at %s", published.report)
    else:
        show(published)
    for sentence in moved.sentences() if moved else ["This is the study's first run in the store."]:
        log.info("%s", sentence)
    if moved:
        create_markdown_artifact(_page(moved), "changes", "What moved since the run before")
