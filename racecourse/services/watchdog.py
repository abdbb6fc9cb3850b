"""Ends a flow run in Prefect if its driver is killed, which would leave it Running for ever."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import UUID

from racecourse.services.lifeline import child, wait_for_parent
from racecourse.services.prefect_api import Api, settings_for_child

if TYPE_CHECKING:
    from prefect import State
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.client.schemas.objects import FlowRun, TaskRun

#: A filter for flow runs and task runs.
UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
_PROGRESS_IN_TITLE = re.compile(r" · \d+%[^·]*$")


@contextmanager
def watched(api: Api, flow_run: UUID) -> Iterator[None]:
    # The watchdog holds the embedded server's lifeline too, so that the server waits for it.
    held = [api.server.lifeline.fileno()] if api.server else []
    env = settings_for_child() | {"PREFECT_CLIENT_MAX_RETRIES": "1"}
    with child(__name__, str(flow_run), env=env, pass_fds=held) as watchdog:
        try:
            yield
        finally:
            with suppress(BrokenPipeError):
                watchdog.lifeline.write(b"done")


def retitle(client: SyncPrefectClient, run: FlowRun, progress: str | None) -> None:
    """Show a flow run's progress after its name, or no longer."""
    name = _PROGRESS_IN_TITLE.sub("", run.name) + (f" · {progress}" if progress else "")
    if name != run.name:
        client.set_flow_run_name(run.id, name)


def unfinished_tasks(client: SyncPrefectClient, flow_run: UUID) -> list[TaskRun]:
    """The first page of them."""
    from prefect.client.schemas.filters import TaskRunFilter

    tasks = TaskRunFilter.model_validate(UNFINISHED | {"flow_run_id": {"any_": [flow_run]}})
    return client.read_task_runs(task_run_filter=tasks)


def settle(flow_run: UUID, state: State[Any]) -> None:
    """Give `state` to the flow run's unfinished tasks and subflows, whose progress is over."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    with get_client(sync_client=True) as client:
        retitle(client, client.read_flow_run(flow_run), None)
        subflows = FlowRunFilter.model_validate(
            UNFINISHED | {"parent_flow_run_id": {"any_": [flow_run]}}
        )
        for subflow in client.read_flow_runs(flow_run_filter=subflows):
            settle(subflow.id, state)
            client.set_flow_run_state(subflow.id, state.fresh_copy(), force=True)
        while page := unfinished_tasks(client, flow_run):
            for task in page:
                client.set_task_run_state(task.id, state.fresh_copy(), force=True)


def crash(flow_run: UUID) -> None:
    """End a flow run whose process is gone."""
    from prefect.client.orchestration import get_client
    from prefect.states import Crashed

    state: State[Any] = Crashed(message="The driver was killed. The same command resumes the run.")
    settle(flow_run, state)
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(flow_run, state)


if __name__ == "__main__" and not wait_for_parent():
    crash(UUID(sys.argv[1]))
