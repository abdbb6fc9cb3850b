"""What a worker on another machine must have, or reach, before its results can be trusted."""

import asyncio
import socket
from collections.abc import Mapping

from prefect.context import SettingsContext

from racecourse.errors import InputError, RunStopped
from racecourse.plan.versions import check_versions
from racecourse.services import keep_traffic_local
from racecourse.services.prefect_api import flush, unreachable
from racecourse.store import Store, runs
from racecourse.tasks.context import WorkerSettings


async def inspect(
    expected: Mapping[str, str], store: Store, settings: WorkerSettings
) -> str | None:
    """On a worker: why it cannot take part in the run, or None if it can."""

    def look() -> str | None:
        keep_traffic_local()
        here = f"A worker on {socket.gethostname()}"
        try:
            check_versions(expected)
            sees_run = runs.has_started(store.impatient(), settings.run)
        except InputError as error:
            return str(error)
        except RunStopped as error:
            return f"{here} cannot reach the store. {error}"
        if not sees_run:
            return f"{here} does not see the store at {store.url}. Use one that all share, such as s3://…"
        return _prefect_fault(settings)

    return await asyncio.to_thread(look)


def _prefect_fault(settings: WorkerSettings) -> str | None:
    advice = "Set PREFECT_API_URL to a server that it can."
    try:
        with SettingsContext(**settings):
            fault = unreachable(advice)
    except OSError:
        fault = f"Only the driver's user, on its machine, can use the embedded server. {advice}"
    return fault and f"A worker on {socket.gethostname()} cannot reach Prefect. {fault}"


async def send_queued() -> None:
    """On a worker: send Prefect the last logs and events, before a server or the worker stops."""
    await asyncio.to_thread(flush)
