"""Prefect's runner, made to outlast its server and to start one run at a time.

Prefect's own ends after three failed polls. Its limit on a deployment's runs is a lease, which ends
the run that cannot renew it. So the deployment has no limit, and the runner drops what is too many.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Self
from uuid import UUID

import httpx
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.runner import Runner
from prefect.states import Cancelled, Scheduled

from racecourse.secrecy.text import hide
from racecourse.services.prefect_api import unreachable
from racecourse.services.watchdog import crash

#: Their messages quote the API's address, with any password in it.
_REFUSALS = (httpx.HTTPError, PrefectException)
_DROPPED = "Dropped, since another run is under way."


class LastingRunner(Runner):
    """Starts the runs of its deployment until it is stopped.

    Args:
        say: Tells the user of an outage.
        revive: Starts the server again, if it is an embedded one that has died.
    """

    def __init__(self, name: str, say: Callable[[str], None], revive: Callable[[], None]) -> None:
        super().__init__(name=name, query_seconds=5, prefetch_seconds=0, limit=None)
        self._say, self._revive = say, revive
        self._is_away = False
        #: The run that was started last, until Prefect has its end.
        self._last: UUID | None = None

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        poller = self._scheduled_run_poller
        self._due = poller._get_scheduled_flow_runs
        poller._get_scheduled_flow_runs = self._poll  # type: ignore[method-assign]
        return self

    async def _poll(self) -> list[FlowRun]:
        self._revive()
        # Asked first, since Prefect's client would try each request for a minute.
        fault = await asyncio.to_thread(unreachable, "The schedule waits for it.")
        if bool(fault) != self._is_away:
            self._is_away = bool(fault)
            self._say(fault or "The Prefect API answers again.")
        if not fault:
            try:
                return await self._runs_to_start()
            except _REFUSALS as error:
                self._say(f"Could not ask for the runs that are due: {hide(str(error))}")
        return []

    async def _runs_to_start(self) -> list[FlowRun]:
        await self._follow_last()
        due = [run for run in await self._due() if run.id != self._last]
        starting = [] if self._last else due[:1]
        for run in due[len(starting) :]:
            await self._client.set_flow_run_state(run.id, Cancelled(message=_DROPPED))
        if starting:
            self._last = starting[0].id
        return starting

    async def _follow_last(self) -> None:
        """Forget the last run if it is over, and end it in Prefect if its process could not."""
        if self._last is None:
            return
        has_process = self._last in self._scheduled_run_poller._submitting_flow_run_ids
        with suppress(ObjectNotFound):
            state = (await self._client.read_flow_run(self._last)).state
            if state is None or state.is_final():
                has_process = False
            elif not has_process and state.is_pending():
                # The outage began while its process was starting.
                await self._client.set_flow_run_state(self._last, Scheduled(), force=True)
            elif not has_process and state.is_running():
                await asyncio.to_thread(crash, self._last)
        if not has_process:
            self._last = None

    async def _pause_schedules(self) -> None:
        if fault := unreachable("The schedule is not paused."):
            self._say(fault)
            return
        try:
            await super()._pause_schedules()  # type: ignore[no-untyped-call]
        except _REFUSALS as error:
            self._say(f"The schedule is not paused: {hide(str(error))}")
