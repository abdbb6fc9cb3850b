"""The nightly flow: reread a study and its data, race what changed, and say what moved."""

import os
from typing import Any

from prefect import State, flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import Cancelled, Completed, Failed

from racecourse.analysis.difference import Difference
from racecourse.analysis.gate import allowed_share
from racecourse.errors import InputError, RunCancelled, RunStopped
from racecourse.flows.aggregate import show
from racecourse.flows.launch import launch, plan_for
from racecourse.plan.units import TaskPer
from racecourse.progress.watcher import Watcher
from racecourse.report.escaping import markdown_table, markdown_text
from racecourse.services.lifeline import end_with
from racecourse.store import Store, runs
from racecourse.store.results import Results
from racecourse.study.request import describe_call, make_study

#: The process id of the `racecourse schedule` that started this run, which must not outlive it.
SERVED_BY = "RACECOURSE_SERVED_BY"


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
    log, options = get_run_logger(), options or {}
    if server := os.environ.get(SERVED_BY):
        end_with(int(server))
    try:
        allowed = None if fail_if_worse is None else allowed_share(fail_if_worse)
        where, call = Store.open(store), describe_call(study, options)
        plan = plan_for(make_study(study, options), where, call, cluster, task_per, fresh)
        log.info("%s.", "; ".join(plan.outline()))
        published = launch(plan, cluster, Watcher())
        if not plan.stored.missing:
            show(published)  # No race flow ran, on which the results would show.
        results = Results(where, published.manifest)
        moved = _say_what_moved(results, strategy)
        worse = moved.gate.failure(allowed) if moved and allowed is not None else None
    except RunCancelled as error:
        return Cancelled(message=str(error))
    except (InputError, RunStopped) as error:
        return Failed(message=str(error))
    log.info("The report is at %s", published.report)
    failures = " ".join(filter(None, [worse, results.manifest.failures]))
    return Failed(message=failures) if failures else Completed(message=f"Run {plan.manifest.id}.")


def _say_what_moved(results: Results, strategy: str | None) -> Difference | None:
    store, manifest, log = results.store, results.manifest, get_run_logger()
    earlier = runs.previous(store, manifest)
    if earlier is None:
        log.info("This is the study's first run in the store.")
        return None
    moved = Difference.of(Results(store, earlier), results, strategy)
    for sentence in moved.sentences():
        log.info("%s", sentence)
    headers, rows = moved.changes.table(most=50)
    table = markdown_table(headers, rows) if rows else ""
    page = "\n\n".join([*map(markdown_text, moved.sentences()), table])
    store.write(f"runs/{manifest.id}/changes.md", page.encode())
    create_markdown_artifact(page, "changes", "What moved since the run before")
    return moved
