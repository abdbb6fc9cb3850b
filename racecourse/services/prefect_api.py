"""The Prefect API that a run reports to: the user's own, or else an embedded server."""

import os
import re
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from racecourse.errors import InputError
from racecourse.services.database import prepared_database
from racecourse.services.kept import Kept
from racecourse.services.lifeline import Child, child
from racecourse.services.login import Login
from racecourse.support.home import make_private, prefect_home
from racecourse.tables.locations import redact


@dataclass(frozen=True)
class Api:
    url: str
    #: The embedded server's process.
    server: Child | None = None
    #: Where the password is, if the server is embedded in this process or another of the user's.
    login: Login | None = None

    @property
    def ui(self) -> str:
        from prefect.settings import get_current_settings

        theirs = None if self.server else get_current_settings().ui_url
        return theirs or self.url.removesuffix("/api")

    def directions(self, ctrl_c: str) -> str:
        """How the owner gets into the UI. Only a terminal is shown the password, and no log."""
        lines = [f"The Prefect UI is at {redact(self.ui)} (Ctrl-C {ctrl_c})."]
        if self.login:
            lines += [f"Log in by opening {self.login.page.as_uri()}"]
            lines += [f"or with the password in {self.login.file}"]
            if sys.stdout.isatty():
                lines += [f"which is {self.login.password()}"]
        return "\n".join(lines)

    def _selected(self) -> AbstractContextManager[object]:
        from prefect.settings import temporary_settings

        # Prefect logs the UI's address, which it would derive from the API's, password and all.
        settings = {"PREFECT_API_URL": self.url, "PREFECT_UI_URL": redact(self.ui)}
        if self.login:
            settings |= self.login.settings()
        return temporary_settings(settings)  # type: ignore[arg-type]

    def wait(self) -> None:
        """Return once the API answers. An embedded server is given time to start."""
        with self._selected():
            self._wait()

    def _wait(self) -> None:
        deadline = time.monotonic() + 300
        advice = "Start it, or unset PREFECT_API_URL to use an embedded server."
        while fault := unreachable(advice):
            if self.server is None:
                raise InputError(fault)
            if self.server.process.poll() is not None or time.monotonic() > deadline:
                raise self.server.failure("The embedded Prefect server")
            time.sleep(0.05)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Point Prefect at this API, and send what is still queued for it at the end."""
        from prefect.context import FlowRunContext

        with self._selected():
            self._wait()
            _users.add(user := object())
            try:
                yield
            finally:
                _users.discard(user)
                # Prefect's sender of events stays with its first API, so it must not outlast a
                # run; unless another thread's run, or a flow around this one, still needs it.
                if not _users and not FlowRunContext.get():
                    flush()


def _works(api: Api) -> bool:
    """Whether an embedded server runs, and its folder has not been cleared meanwhile."""
    assert api.server is not None
    assert api.login is not None
    return api.server.is_running() and api.login.file.exists()


_kept = Kept(_works)
#: A token for each block that is using an API.
_users: set[object] = set()
os.register_at_fork(after_in_child=_users.clear)
#: Prefect's variables as the last run found them, if there was one.
_last_variables: list[dict[str, str]] = []


def named_api() -> str | None:
    """The API of the user's Prefect settings or, inside a flow of theirs, of that flow."""
    from prefect.context import FlowRunContext
    from prefect.settings import get_current_settings

    outer = FlowRunContext.get()
    return get_current_settings().api.url or (str(outer.client.api_url) if outer else None)


def settings_for_child() -> dict[str, str]:
    """This process's Prefect settings, some of which a program may have made in memory alone."""
    if "prefect" not in sys.modules:
        return {}
    from prefect.settings import get_current_settings

    return get_current_settings().to_environment_variables(exclude_unset=True)


def follow_variables() -> None:
    """Prefect reads its variables as it is imported. Have it read them again if they may differ."""
    variables = _variables()
    if _last_variables != [variables] and "prefect" in sys.modules:
        from prefect.context import refresh_global_settings_context

        refresh_global_settings_context()
    _last_variables[:] = [variables]


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("PREFECT_")}


@contextmanager
def api_for_runs() -> Iterator[Api]:
    """Yield the user's API, or else this process's embedded server, perhaps still starting."""
    with ExitStack() as stack:

        def embedded() -> Api:
            return stack.enter_context(_kept.use(_embedded, (prefect_home(), _variables())))

        # The server is the last to be ready, and asking Prefect would hold it up for a second.
        early = None if _may_be_named() else embedded()
        yield _users_api() or early or embedded()


@contextmanager
def api_with_ui(port: int) -> Iterator[Api]:
    """Yield the user's API, or else an embedded server on `port`, perhaps still starting."""
    with nullcontext(api) if (api := _users_api()) else _embedded(port) as found:
        yield found


def restarted(api: Api) -> AbstractContextManager[Api]:
    """In place of a dead `api_with_ui`, one that its clients reach as they did before."""
    return _embedded(urlsplit(api.url).port, api.login)


def _users_api() -> Api | None:
    url = named_api()
    return Api(url.rstrip("/"), login=_login_at(url)) if url else None


def _may_be_named() -> bool:
    """Whether anything that Prefect reads could name an API, found without importing it."""
    home = os.environ.get("PREFECT_HOME") or "~/.prefect"
    profiles = os.environ.get("PREFECT_PROFILES_PATH") or f"{home}/profiles.toml"

    def mentions_prefect(file: str) -> bool:
        try:
            return bool(re.search(rb"(?i)prefect[_.\]]", Path(file).expanduser().read_bytes()))
        except OSError:
            return False

    return (
        "prefect" in sys.modules
        or "PREFECT_API_URL" in os.environ
        or os.path.exists("prefect.toml")
        or any(map(mentions_prefect, (profiles, ".env", "pyproject.toml")))
    )


@contextmanager
def _embedded(port: int | None = None, login: Login | None = None) -> Iterator[Api]:
    """Start a server, and yield at once. A `port` adds its UI."""
    if not os.environ.get("PREFECT_HOME"):
        make_private(prefect_home())
    try:
        # Bound here, so that the address is known and no other process can take it meanwhile.
        listener = socket.create_server(("127.0.0.1", port or 0), backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port}: {reason}. Choose another with --port.") from None
    if not (login and login.file.exists()):
        login = Login.make(listener.getsockname()[1])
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
        yield Api(f"{origin}/api", server, login)


def _login_at(url: str) -> Login | None:
    """The login of the user's `racecourse ui` or `racecourse schedule`, if `url` names that."""
    from prefect.settings import get_current_settings

    local = re.fullmatch(r"http://(?:127\.0\.0\.1|localhost):(\d+)/api/?", url)
    if not local or not os.path.exists((login := Login.of(int(local[1]))).file):
        return None
    # A server that was killed leaves its files, and one of the user's own may have taken its port.
    given = get_current_settings().api.auth_string
    return login if not given or given.get_secret_value() == login.password() else None


def _settings(origin: str) -> dict[str, str]:
    home = str(prefect_home())
    return _database() | {
        "PREFECT_HOME": home,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{home}/ui",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect's default lets any web page that the user opens create runs.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # Or it would import every integration, Dask too, to see whether its blocks have changed.
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.5",
        "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
    }


def _database() -> dict[str, str]:
    """Settings that a database URL of the user's overrules, wherever Prefect reads that from."""
    if any(re.fullmatch("PREFECT_(API|SERVER)_DATABASE_DRIVER", name) for name in os.environ):
        return {}
    try:
        file = prepared_database()
    except OSError as error:
        raise InputError(
            f"Cannot make Prefect's database in {prefect_home()}: {error.strerror}."
        ) from None
    return {
        "PREFECT_SERVER_DATABASE_DRIVER": "sqlite+aiosqlite",
        "PREFECT_SERVER_DATABASE_NAME": str(file),
    }


def unreachable(advice: str = "") -> str | None:
    """Why this process cannot use the API of its current settings, or None if it can."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings, temporary_settings

    url = get_current_settings().api.url or ""
    quick = {
        "PREFECT_CLIENT_MAX_RETRIES": 0,
        "PREFECT_API_REQUEST_TIMEOUT": 10,
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": False,
    }
    try:
        with temporary_settings(quick), get_client(sync_client=True) as client:  # type: ignore[arg-type]
            client.hello().raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        fault = f"answers {status}" if status else "does not answer"
        if status in (401, 403):
            advice = "Set PREFECT_API_KEY or PREFECT_API_AUTH_STRING to what it asks for."
        return f"The Prefect API at {redact(url)} {fault}. {advice}"
    return None


def flush() -> None:
    """Send the logs and events that this process has queued."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In threads of their own: under a notebook's event loop they would only return coroutines.
    with ThreadPoolExecutor() as pool:
        for service in (APILogWorker, EventsWorker):
            pool.submit(service.drain_all, timeout=5, at_exit=False)
