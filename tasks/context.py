"""What of the driver's Prefect context travels with a task, and what the worker adds to it.

Left alone, Prefect sends it all: the driver's settings with their keys, the credentials of its
result storage, and the parameters of any deployment or task that the race runs inside.
"""

from collections.abc import Iterator, Mapping
from contextvars import Context
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from prefect.context import FlowRunContext, SettingsContext, TagsContext, get_settings_context
from prefect.results import ResultStore
from prefect.settings import Settings, get_current_settings

from racecourse.services import NO_TELEMETRY
from racecourse.services.login import Login
from racecourse.tables.locations import redact


@dataclass(frozen=True)
class WorkerSettings(Mapping[str, Any]):
    """The fields of a `SettingsContext`: the settings of whoever reads them, aimed at an API.

    It travels as an address, so that neither the driver's settings nor the scheduler's go along.
    """

    url: str
    login: Login | None
    #: A worker reads the login anew for each run.
    run: str

    def __getitem__(self, field: str) -> Any:
        return {"profile": get_settings_context().profile, "settings": _own_settings(self)}[field]

    def __iter__(self) -> Iterator[str]:
        return iter(SettingsContext.model_fields)

    def __len__(self) -> int:
        return len(SettingsContext.model_fields)


@lru_cache(maxsize=8)  # Validating settings takes 35 ms, and a worker serves few runs at once.
def _own_settings(sent: WorkerSettings) -> Settings:
    own = get_current_settings()
    # The driver has checked the server's version, and a task must start while the server is away.
    updates: dict[Any, str] = NO_TELEMETRY | {
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false"
    }
    # The worker's own spelling of the address may hold its password.
    if redact(own.api.url or "").rstrip("/") != sent.url:
        updates["PREFECT_API_URL"] = sent.url
    if sent.login:
        updates |= sent.login.settings()
    return own.copy_with_update(updates)


class _StandIn(SettingsContext):
    sent: Any

    def serialize(self, include_secrets: bool = True) -> Any:
        return self.sent


def task_context(settings: WorkerSettings) -> Context:
    """A context to submit tasks in, which holds only the flow run, its tags and `settings`."""
    flow_run = FlowRunContext.get()
    assert flow_run is not None
    context = Context()
    for part in (
        flow_run.model_copy(update={"result_store": ResultStore()}),
        TagsContext.get().model_copy(),
        _StandIn(**dict(get_settings_context()), sent=settings),
    ):
        context.run(part.__enter__)
    return context
