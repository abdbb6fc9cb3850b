"""The Prefect API that a run reports to: the user's own, or else an embedded server."""

import os
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from racecourse.data.locations import redact
from racecourse.errors import InputError
from racecourse.home import state_dir
from racecourse.services.lifeline import Child, child

_LEASES_ON_DISK = "prefect.server.concurrency.lease_storage.filesystem"


@dataclass(frozen=True)
class Api:
    url: str
    #: The embedded server's process.
    server: Child | None = None

    @property
    def ui(self) -> str:
        from prefect.settings import get_current_settings

        theirs = None if self.server else get_current_settings().ui_url
        return theirs or self.url.removesuffix("/api")

    def wait(self) -> None:
        """Return once the API answers. An embedded server is given time to start."""
        deadline = time.monotonic() + 300
        while fault := unreachable(self.url):
            if self.server is None:
                raise InputError(
                    f"{fault} Start it, or unset PREFECT_API_URL to use an embedded server."
                )
            if self.server.process.poll() is not None or time.monotonic() > deadline:
                raise self.server.failure("The embedded Prefect server")
            time.sleep(0.05)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Point Prefect at this API, and send what is still queued for it at the end."""
        from prefect.settings import temporary_settings

        self.wait()
        # Prefect logs the UI's address, which it would derive from the API's, password and all.
        urls = {"PREFECT_API_URL": self.url, "PREFECT_UI_URL": redact(self.ui)}
        with temporary_settings(urls):  # type: ignore[arg-type]
            try:
                yield
            finally:
                if self.server:
                    flush()


def named_api() -> str | None:
    """The API of the user's Prefect settings or, inside a flow of theirs, of that flow."""
    from prefect.context import FlowRunContext
    from prefect.settings import get_current_settings

    outer = FlowRunContext.get()
    return get_current_settings().api.url or (str(outer.client.api_url) if outer else None)


@contextmanager
def prefect_api(port: int | None = None) -> Iterator[Api]:
    """Yield at once, with an embedded server perhaps still starting. A `port` adds its UI."""
    if url := named_api():
        yield Api(url.rstrip("/"))
        return
    try:
        # Bound here, so that the address is known and no other process can take it meanwhile.
        listener = socket.create_server(("127.0.0.1", port or 0), backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port}: {reason}. Choose another with --port.") from None
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    mode, descriptor = "api" if port is None else "ui", listener.fileno()
    with child(
        "racecourse.services.server",
        str(descriptor),
        mode,
        env=_settings(origin),
        pass_fds=[descriptor],
    ) as server:
        listener.close()
        yield Api(f"{origin}/api", server)


def _settings(origin: str) -> dict[str, str]:
    home = os.environ.get("PREFECT_HOME") or str(state_dir() / "prefect")
    return {
        "PREFECT_HOME": home,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{home}/ui",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect's default lets any web page that the user opens create runs.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        # In memory, a killed schedule's lease would never expire, and its slot never be freed.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": _LEASES_ON_DISK,
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.5",
        "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
    }


def unreachable(url: str) -> str | None:
    """Why this process cannot use the API at `url`, or None if it can."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import temporary_settings

    quick = {"PREFECT_API_URL": url, "PREFECT_CLIENT_MAX_RETRIES": 0}
    quick |= {
        "PREFECT_API_REQUEST_TIMEOUT": 10,
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": False,
    }
    try:
        with temporary_settings(quick), get_client(sync_client=True) as client:  # type: ignore[arg-type]
            client.hello().raise_for_status()
    except httpx.HTTPStatusError as error:
        return f"The Prefect API at {redact(url)} answers {error.response.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL):
        return f"The Prefect API at {redact(url)} does not answer."
    return None


def flush() -> None:
    """Send the logs and events that this process has queued."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In threads of their own: under a notebook's event loop they would only return coroutines.
    with ThreadPoolExecutor() as pool:
        for service in (APILogWorker, EventsWorker):
            pool.submit(service.drain_all, timeout=5, at_exit=False)
