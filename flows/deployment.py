"""Serving the nightly flow as a Prefect deployment."""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any
from zoneinfo import available_timezones

import tzlocal
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from slugify import slugify

from racecourse.errors import InputError, unknown
from racecourse.flows.flow_record import PREFECT_AWAY
from racecourse.flows.nightly import SERVED_BY, nightly
from racecourse.services.prefect_api import api_with_ui, restarted, unreachable
from racecourse.services.runner import LastingRunner
from racecourse.services.watchdog import UNFINISHED, crash
from racecourse.store.objects import absolute_url
from racecourse.study.builtin import BUILT_IN


@dataclass(frozen=True)
class Nightly:
    """The nightly flow's parameters."""

    study: list[str]
    store: str
    options: dict[str, Any]
    cluster: str | None
    task_per: str
    fresh: bool
    fail_if_worse: str | None
    strategy: str | None

    def parameters(self) -> dict[str, Any]:
        """Spelled so that they mean the same from any folder."""
        sources = [
            source
            if source in BUILT_IN or source.startswith(("openml:", "pmlb:"))
            else absolute_url(source)
            for source in self.study
        ]
        return vars(self) | {"study": sources[0] if len(sources) == 1 else sources}


def serve(
    run: Nightly, name: str, cron: str, timezone: str | None, port: int, say: Callable[[str], None]
) -> None:
    """Create or update the deployment and start its runs, until interrupted, which pauses it."""
    schedule = _schedule(cron, timezone or tzlocal.get_localzone_name())
    deployment = RunnerDeployment.from_flow(
        nightly,
        name=slugify(name, lowercase=False, allow_unicode=True) or "study",
        schedule=schedule,
        paused=False,
        parameters=run.parameters(),
        # The runner keeps runs from overlapping. This also lifts an earlier deployment's limit.
        concurrency_limit=None,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )

    def revive() -> None:
        if (server := apis[-1].server) and not server.is_running():
            say(f"{server.failure('The Prefect server')}\nStarting it again.")
            revived.close()
            apis.append(revived.enter_context(restarted(api)))

    async def start() -> None:
        runner = LastingRunner(deployment.name, say, revive)
        await runner.aadd_deployment(deployment)
        say(f"Deployment nightly/{deployment.name} runs at '{cron}' ({schedule.timezone}).")
        say(api.directions("pauses the schedule"))
        await runner.start()

    os.environ[SERVED_BY] = str(os.getpid())
    with api_with_ui(port) as api, ExitStack() as revived, api.in_use():
        apis = [api]
        try:
            _end_abandoned(deployment.name)
            asyncio.run(start())
        finally:
            with suppress(*PREFECT_AWAY):
                if not unreachable():
                    _end_abandoned(deployment.name)


def _end_abandoned(name: str) -> None:
    """A run dies with its schedule. It would be shown as Running for ever."""
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": [nightly.name]}}),
            deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [name]}}),
            flow_run_filter=FlowRunFilter.model_validate(UNFINISHED),
        ):
            crash(run.id)


def _schedule(cron: str, timezone: str) -> Schedule:
    if timezone not in (known := available_timezones()):
        raise unknown("time zone", timezone, sorted(known))
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise InputError(
            f"{cron!r} is no cron schedule. Give minute, hour, day, month and weekday: '0 2 * * *'."
        ) from None
