"""Reports in the embedded server's UI, which shows no `file:` or `s3:` link.

A link names a store by its digest. Only the owner's runs, through a private folder, tell the
server what a digest stands for. So no request can lead it to another file, store or host.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from racecourse.errors import InputError, RunStopped
from racecourse.support.fingerprint import digest
from racecourse.support.home import make_private, prefect_home

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_ADDRESS = re.compile(r"(?P<api>/api)?/report/(?P<store>[0-9a-f]{32})/(?P<run>[0-9a-f-]+)")
#: A browser sends no password when it follows a link. So the link leads to this empty page, which
#: fetches the report as the UI would. The frame's sandbox keeps the report from the password.
_VIEWER = """<!DOCTYPE html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>Report</title>
<style>
  p { font-family: system-ui, sans-serif; margin: 2em; white-space: pre-wrap }
  iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0 }
</style>
<p>Reading the report…</p>
<script type="module">
  const note = document.querySelector("p");
  const headers = { Authorization: `Basic ${localStorage.getItem("prefect-password")}` };
  const answer = await fetch(`/api${location.pathname}`, { headers }).catch(() => null);
  if (!answer) {
    note.textContent = "The server does not answer.";
  } else if (answer.status === 401) {
    note.innerHTML = '<a href="/">Log in</a>, and then open this page again.';
  } else if (!answer.ok) {
    note.textContent = await answer.text();
  } else {
    const frame = document.createElement("iframe");
    frame.title = document.title = `Report ${location.pathname.split("/").pop()}`;
    frame.sandbox = "allow-scripts allow-downloads";
    // Without a base, links to the report's own sections would lead to this page.
    frame.srcdoc = `${await answer.text()}<base href="about:srcdoc">`;
    note.replaceWith(frame);
    frame.focus();
  }
</script>"""


def link_to(store: str, run: str) -> str:
    """Let the user's embedded servers show a store's reports, and give the path of one."""
    entry = _entry(digest(store))
    if not entry.exists():
        make_private(entry.parent)
        entry.write_text(store, "utf-8", "surrogateescape")
    return f"/report/{entry.name}/{run}"


def with_reports(app: ASGIApp) -> ASGIApp:
    """Answer at those paths. The reports themselves are under `/api`, which needs the password."""
    from starlette.concurrency import run_in_threadpool
    from starlette.responses import HTMLResponse

    async def answerer(path: str) -> ASGIApp:
        if not (address := _ADDRESS.fullmatch(path)):
            return app
        if not address["api"]:
            return HTMLResponse(_VIEWER)
        return await run_in_threadpool(_report, address["store"], address["run"])

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        await (await answerer(scope["path"]) if scope["type"] == "http" else app)(
            scope, receive, send
        )

    return route


def _entry(store_digest: str) -> Path:
    return prefect_home() / "stores" / store_digest


def _report(store_digest: str, run: str) -> ASGIApp:
    from starlette.responses import PlainTextResponse

    from racecourse.report.folder import PAGE
    from racecourse.store import Store

    def answer(content: str | bytes, status: int) -> ASGIApp:
        # As plain text, so that no browser runs it as a page of the UI.
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        return PlainTextResponse(content, status, headers)

    if not (entry := _entry(store_digest)).exists():
        return answer("No run of yours on this machine has used that store.", 404)
    store = Store(entry.read_text("utf-8", "surrogateescape")).impatient()
    try:
        page = store.read(name := f"runs/{run}/{PAGE}")
    except (InputError, RunStopped) as error:
        advice = "This server reads it with the credentials that it was started with."
        return answer(f"{error}\n{advice}", 502)
    if page is None:
        return answer(f"{store.location(name)} is gone: it was pruned, moved or deleted.", 404)
    return answer(page, 200)
