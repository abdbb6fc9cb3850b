"""The embedded server refuses to schedule what nothing would start, and says what to run instead.

Prefect would leave such a run Scheduled for ever, and forget how it had ended. The UI's Retry
forces its way past Prefect's own rules, so the refusal comes before Prefect sees the request.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SCHEDULING = re.compile(
    r"/api/(flow_runs|deployments)/([0-9a-f-]{36})/(?:set_state|create_flow_run)"
)
#: `racecourse schedule` asks for its runs every 5 s.
_SILENCE = timedelta(seconds=60)


def with_refusals(app: ASGIApp) -> ASGIApp:
    """Answer Retry and Quick run with an error, which the UI shows, if no run would follow."""

    async def screen(scope: Scope, receive: Receive, send: Send) -> None:
        asked = _SCHEDULING.fullmatch(scope["path"]) if scope.get("method") == "POST" else None
        if not asked:
            return await app(scope, receive, send)
        request = Request(scope, receive)
        unread: list[Message] = [{"type": "http.request", "body": await request.body()}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        reason = await _schedules(request) and await _obstacle(app, request, *asked.groups())
        answerer = JSONResponse({"detail": reason}, 409) if reason else app
        return await answerer(scope, receive_again, send)

    return screen


async def _schedules(request: Request) -> bool:
    try:
        state = (await request.json()).get("state")
        return state is None or state["type"] == "SCHEDULED"
    except ValueError, AttributeError, LookupError, TypeError:
        return False  # Prefect says what is wrong with it.


async def _obstacle(app: ASGIApp, request: Request, kind: str, key: str) -> str | None:
    """Why nothing would start this flow run, or a new run of this deployment."""
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app),
        base_url=f"{request.base_url}api",
        headers={"Authorization": request.headers["Authorization"]},
        trust_env=False,
    ) as api:

        async def read(kind: str, key: str | None) -> dict[str, Any]:
            answer = await api.get(f"{kind}/{key}") if key else None
            return dict(answer.json()) if answer and answer.is_success else {}

        subject = await read(kind, key)
        flow = (await read("flows", subject.get("flow_id"))).get("name")
        is_new = kind == "deployments"
        deployment = subject if is_new else await read("deployments", subject.get("deployment_id"))
    return _advice(flow, subject.get("parameters", {}), deployment)


def _advice(flow: str | None, parameters: dict[str, Any], deployment: dict[str, Any]) -> str | None:
    # Users' own flows may share this server, and these names.
    if flow == "race" and "command" in parameters:
        return f"Prefect cannot start a race. Run it again where it ran: {parameters['command']}"
    if flow == "race" and deployment.get("name") == "by-hand":
        return "Prefect cannot start a race. Run: racecourse run TABLE --target COLUMN"
    if flow == "nightly" and "store" in parameters and not is_served(deployment):
        return "Nothing serves this deployment. Start its `racecourse schedule` command again."
    return None


def is_served(deployment: dict[str, Any]) -> bool:
    """Whether a work pool or a `racecourse schedule` would take its runs."""
    if not deployment or deployment["work_pool_name"]:
        return bool(deployment)
    signs = filter(None, (deployment["last_polled"], deployment["updated"]))
    return datetime.now(UTC) - max(map(datetime.fromisoformat, signs)) < _SILENCE
