"""The embedded Prefect server's process: `python -m racecourse.services.server SOCKET MODE`."""

import asyncio
import hmac
import os
import shutil
import socket
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from racecourse.services.lifeline import end_group, loading, wait_for_parent, when
from racecourse.services.login import ENTRANCE, Login, authorization

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: A refusal that follows another within this time is no passing collision.
_CALM_SECONDS = 1.0
#: Keeps the token where the UI's own login form would.
_ENTRANCE_PAGE = """<!DOCTYPE html><script>
localStorage.setItem("prefect-password", location.hash.slice(1));
location.replace("/runs");
</script>"""


def main(descriptor: int, with_ui: bool) -> None:
    os.umask(0o077)
    listener = socket.socket(fileno=descriptor)
    login = Login.of(listener.getsockname()[1])
    password = os.environ["PREFECT_SERVER_API_AUTH_STRING"] = login.password()

    def end() -> None:
        shutil.rmtree(login.folder, ignore_errors=True)
        end_group()

    when(wait_for_parent, end)
    with loading():
        import uvicorn
        from prefect.server.api.server import create_app
        from prefect.settings import get_current_settings

        from racecourse.services.refusals import with_refusals
        from racecourse.services.reports import with_reports

        _migrate(get_current_settings().home)
        # An "ephemeral" server records runs, and leaves out the UI and the scheduler.
        app = with_prompt_retry(create_app(ephemeral=not with_ui))
        app = _guarded(with_reports(with_refusals(app)) if with_ui else app, password, with_ui)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_keep_alive=60)
    uvicorn.Server(config).run([listener])


def _guarded(app: ASGIApp, password: str, with_ui: bool) -> ASGIApp:
    """Close the pages that Prefect leaves open, but for what a browser needs before it logs in.

    Prefect itself guards the rest of its API, and its websockets.
    """
    from starlette.responses import HTMLResponse, JSONResponse

    expected = authorization(password).encode()

    def answerer(scope: Scope) -> ASGIApp:
        path, given = scope["path"], dict(scope["headers"]).get(b"authorization", b"")
        if with_ui and path == ENTRANCE:
            return HTMLResponse(_ENTRANCE_PAGE)
        is_public = with_ui and (path == "/api/health" or not path.startswith("/api/"))
        if is_public or hmac.compare_digest(given, expected):
            return app
        return JSONResponse({"exception_message": "Unauthorized"}, 401)

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (answerer(scope) if scope["type"] == "http" else app)(scope, receive, send)

    return guard


def with_prompt_retry(app: ASGIApp) -> ASGIApp:
    """Tell a client that met a locked database to try again at once, where it would wait 2 s.

    Two writes to SQLite often collide for a moment. If that goes on, clients back off as usual.
    """
    last_refusal = -_CALM_SECONDS

    async def prompting(scope: Scope, receive: Receive, send: Send) -> None:
        async def answer(message: Message) -> None:
            nonlocal last_refusal
            if message["type"] == "http.response.start" and message["status"] == 503:
                if time.monotonic() - last_refusal > _CALM_SECONDS:
                    message["headers"] = [*message["headers"], (b"retry-after", b"0.05")]
                last_refusal = time.monotonic()
            await send(message)

        await app(scope, receive, answer)

    return prompting


def _migrate(home: Path) -> None:
    from filelock import FileLock
    from prefect.server.database import provide_database_interface

    # Runs that start together share one database.
    with FileLock(home / "migration.lock"):
        asyncio.run(provide_database_interface().create_db())


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "ui")
