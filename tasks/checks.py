"""What a worker on another machine must have, or reach, before its results can be trusted."""

import asyncio
import platform
import socket
from collections.abc import Iterable, Mapping
from importlib.metadata import PackageNotFoundError

from prefect.context import SettingsContext

from racecourse.errors import InputError, RunStopped
from racecourse.services import keep_traffic_local
from racecourse.services.prefect_api import flush, unreachable
from racecourse.store import Store, runs
from racecourse.support.fingerprint import OWN_CODE, code_digest, library_versions
from racecourse.tasks.context import WorkerSettings

_PYTHON, _CODE = "Python", "racecourse code"


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """This process's versions of Python, of racecourse's code and of those `libraries` it has."""
    found = {_PYTHON: ".".join(platform.python_version_tuple()[:2])}
    for name in libraries:
        try:
            found |= library_versions(name)
        except PackageNotFoundError:
            continue
    return found | {_CODE: code_digest(*OWN_CODE)[:12]}


def check_versions(expected: Mapping[str, str]) -> None:
    """Keys record the driver's versions, so results must come from just those."""
    found = versions(expected)
    for name, version in expected.items():
        if found.get(name) != version:
            raise InputError(
                f"A worker on {socket.gethostname()} has {name} {found.get(name, 'missing')}, and "
                f"the driver {version}. Install the same on both, and restart the older."
            )


async def inspect(
    expected: Mapping[str, str], store: Store, run: str, settings: WorkerSettings
) -> str | None:
    """On a worker: why it cannot take part in the run, or None if it can."""

    def look() -> str | None:
        keep_traffic_local()
        here = f"A worker on {socket.gethostname()}"
        try:
            check_versions(expected)
            sees_run = runs.has_started(store.impatient(), run)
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
