"""Keeping Prefect's record of a race up to date, with a server that may be slow, away or gone."""

import contextvars
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import TaskRun
from prefect.exceptions import ObjectNotFound, PrefectException, PrefectHTTPStatusError
from prefect.settings import temporary_settings
from prefect.states import Completed, Crashed

from racecourse.progress.lines import status
from racecourse.progress.watcher import Progress
from racecourse.services.watchdog import retitle, unfinished_tasks

#: Prefect only shows the run. The work goes on while its server is away.
PREFECT_AWAY = (httpx.HTTPError, PrefectException)
#: Seconds for which a server that is merely busy may take to answer.
_BUSY = 10


class FlowRecord:
    """The race sets `progress` and adds to `lost_tasks`, and never waits for Prefect to hear."""

    def __init__(self, flow_run: UUID, progress: Progress) -> None:
        self.flow_run, self.progress = flow_run, progress
        #: The tasks whose worker died, and which Prefect does not yet show as crashed.
        self.lost_tasks: set[UUID] = set()
        self.is_cancelled = self.is_deleted = False
        self._was_away = False
        self._ended = threading.Event()
        self._sending = threading.Lock()
        self._artifact: UUID | None = None
        self._shown = ""

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Send the news from a thread, each second, and see whether the run has been cancelled."""

        def follow() -> None:
            with _impatient_client() as client:
                while not self._ended.is_set():
                    self._try_sending(client)
                    self._ended.wait(1)

        threading.Thread(target=contextvars.copy_context().run, args=(follow,), daemon=True).start()
        try:
            yield
        finally:
            self._ended.set()

    def catch_up(self, seconds: float = 3) -> bool:
        """Try for so long to send the last progress. False if Prefect or the flow run is gone."""
        deadline = time.monotonic() + seconds
        with _impatient_client() as client:
            while not self._try_sending(client):
                if self.is_deleted or time.monotonic() > deadline:
                    return False
                time.sleep(0.5)
        return True

    def wait_for_tasks(self) -> None:
        """Give a server that is about to stop the time to record how each task ended."""
        deadline = time.monotonic() + 10
        with suppress(*PREFECT_AWAY), get_client(sync_client=True) as client:
            while (tasks := self._end_lost_tasks(client)) and time.monotonic() < deadline:
                time.sleep(0.05)
            # Workers do not keep what they could not send, so these would be Running for ever.
            for task in tasks if self._was_away else []:
                said = "It ended while Prefect was away. See the report."
                client.set_task_run_state(task.id, Completed(message=said), force=True)

    def _try_sending(self, client: SyncPrefectClient) -> bool:
        with self._sending:
            try:
                if not self.is_deleted:
                    self._send(client)
            except PREFECT_AWAY:
                self._was_away = True
                return False
        return not self.is_deleted

    def _send(self, client: SyncPrefectClient) -> None:
        try:
            run = client.read_flow_run(self.flow_run)
        except ObjectNotFound:
            self.is_deleted = True
            return
        # Pausing stops the run as well: the same command resumes it.
        if run.state and run.state.type.value in ("CANCELLING", "CANCELLED", "PAUSED"):
            self.is_cancelled = True
        progress, is_live = self.progress, not self._ended.is_set()
        # The UI refreshes a run's title, but no artifact. So that says when it was true.
        retitle(client, run, status(progress) if is_live else None)
        self._show(client, progress.percent, status(replace(progress, seconds_left=None)), is_live)
        if self.lost_tasks:
            self._end_lost_tasks(client)

    def _show(self, client: SyncPrefectClient, percent: int, text: str, is_live: bool) -> None:
        if is_live and text == self._shown:
            return
        about = f"At {datetime.now(UTC):%H:%M:%S} UTC: {text}" if is_live else text
        if self._artifact is None:
            first = ArtifactCreate(
                key="progress",
                type="progress",
                data=float(percent),
                description=about,
                flow_run_id=self.flow_run,
            )
            self._artifact = client.create_artifact(first).id
        else:
            try:
                news = ArtifactUpdate(data=float(percent), description=about)
                client.update_artifact(self._artifact, news)
            except PrefectHTTPStatusError as error:
                if error.response.status_code != 404:  # The user may have deleted it.
                    raise
        self._shown = text

    def _end_lost_tasks(self, client: SyncPrefectClient) -> list[TaskRun]:
        """End the tasks that cannot do so themselves, and return the other unfinished ones."""
        others = []
        # Prefect learns of tasks from events, and may not have known these when they died.
        for task in unfinished_tasks(client, self.flow_run):
            if task.id in self.lost_tasks:
                client.set_task_run_state(task.id, Crashed(message="Its worker died."), force=True)
                self.lost_tasks.discard(task.id)
            else:
                others.append(task)
        return others


@contextmanager
def _impatient_client() -> Iterator[SyncPrefectClient]:
    """The flow's own client would try each request for a minute or more."""
    with (
        temporary_settings({"PREFECT_CLIENT_MAX_RETRIES": 0}),  # type: ignore[dict-item]
        get_client({"timeout": _BUSY}, sync_client=True) as client,
    ):
        yield client
