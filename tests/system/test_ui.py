"""Runs as an operator sees and steers them, in the embedded UI and on their own server."""

import re
import shlex
import shutil
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from racecourse.store import Store
from racecourse.store.results import Results
from tests.racing import assert_same_scores, houses, race
from tests.system.relay import Relay
from tests.system.session import Session
from tests.system.shell import MODELS, SLOW, Prefect, Shell, free_port, until
from tests.system.strangers import assert_closed, assert_hidden, printed_password

#: With no GPU, the timeline's WebGL would take most of the test's time.
FLAGS = [
    f"--disable-{feature}"
    for feature in ("background-networking", "component-update", "sync", "quic", "3d-apis", "gpu")
]
#: What the UI sends for Retry.
RETRY = {"state": {"type": "SCHEDULED", "name": "AwaitingRetry"}, "force": True}


@pytest.fixture(scope="module")
def session(tmp_path_factory, s3):
    shell = Shell(tmp_path_factory.mktemp("session"), **s3.env)
    shell.env["GATE"] = str(shell.folder / "gate")
    houses().to_csv(shell.folder / "houses.csv", index=False)
    (shell.folder / "models.py").write_text(MODELS)
    yield Session(shell)
    shell.close()


@pytest.fixture(scope="module")
def past(session):
    """The runs of a folder and of a bucket, made while no UI was up."""
    stores = ["a folder's (name)", f"s3://races/{uuid.uuid4().hex}"]
    return session.run(f"""
        options = dict(trials=4, task_per="strategy")
        answer = [race("ols", "cart", store=store, **options).run for store in {stores!r}]
    """)


@pytest.fixture(scope="module")
def ui(tmp_path_factory, s3, past):
    shell, port = Shell(tmp_path_factory.mktemp("ui"), **s3.env), free_port()
    process = shell.start("ui", "--port", port)
    try:
        password = until(lambda: printed_password(process))
        ui = Prefect(f"http://127.0.0.1:{port}/api", password)
        ui.shell, ui.origin, ui.password = shell, ui.url.removesuffix("/api"), password
        ui.login = re.search(r"file://\S+", process.out())[0]
        assert ui.origin in process.out()
        yield ui
        process.terminate()
        shell.finish(process, 130)
        assert shell.processes() == []
    finally:
        shell.close()


@pytest.fixture(scope="module")
def page(ui):
    """A browser that is logged in."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    outside, refused = [], []

    def keep_to_loopback(route):
        outside.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        expect.set_options(timeout=90_000)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith((ui.origin, ui.login)), keep_to_loopback)
        page.goto(ui.origin)
        expect(page.get_by_role("button", name="Login")).to_be_visible()
        page.on("response", lambda response: response.status == 401 and refused.append(response))
        page.goto(ui.login)
        expect(page.get_by_text("Logout")).to_be_visible()
        yield page
        browser.close()
    assert outside == refused == []


def open_run(page, ui, run):
    page.goto(f"{ui.origin}/runs/flow-run/{until(lambda: ui.flow_run(run))['id']}")


def choose(page, action, confirmation):
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name=action).click()
    page.get_by_role("button", name=confirmation).click()


def open_report(page):
    """From a flow run's page."""
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("The full report").click()
    page.get_by_role("link", name="Open the report").click()
    return page.frame_locator("iframe")


def artifact(prefect, flow_run, key):
    (found,) = (each for each in prefect.of(flow_run, "artifacts") if each["key"] == key)
    return found


@contextmanager
def held_race(session, store):
    """Yield the id of a race whose fits go on only after the block."""
    (gate := Path(session.shell.env["GATE"])).touch()
    begun = session.shell.fits_begun()
    session.send(f"""
        options = dict(store={store.url!r}, seed=0, progress=True, task_per="trial")
        answer = race("models:Slow", "zig-qest", **options).report
    """)
    try:
        until(lambda: session.shell.fits_begun() > begun)
        yield store.names("runs")[0].removeprefix("runs/")
    finally:
        gate.unlink()


def assert_whole(session, store, run):
    """The session's race has succeeded, with an unbroken run's scores and its report."""
    assert session.answer() == store.location(f"runs/{run}/report.html")
    assert b'id="verdict"' in store.read(f"runs/{run}/report.html")
    slow = {"name": "models:Slow", "estimator": "sklearn.linear_model:Ridge"}
    unbroken = race(Store.open(f"{store.url}-unbroken"), strategies=[slow, "zig-qest"], trials=2)
    assert_same_scores(Results.open(store, run).scores(), unbroken.scores())


def test_the_ui_asks_for_its_password(ui):
    assert assert_closed(ui.shell, with_ui=True) == ["prefect"]
    settings = {"PREFECT_API_URL": ui.url, "PREFECT_API_AUTH_STRING": ui.password}
    assert "race" in ui.shell.run("flow", "ls", program="prefect", **settings).out()


def test_a_past_race_shows_its_tasks_and_leaderboard(ui, page, past):
    page.goto(f"{ui.origin}/runs")
    page.get_by_role("link", name=f"price in houses {past[0]}").first.click()
    expect(page.get_by_text("Completed").first).to_be_visible()
    expect(page.get_by_text("Stored 4 fits.").first).to_be_visible()
    page.get_by_role("tab", name="Task Runs").click()
    task = "houses · cart · random:0.75 · trials 0–3"
    expect(page.get_by_role("link", name=task)).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    for key in ("progress", "leaderboard", "figure", "report"):
        expect(page.get_by_text(key, exact=True).first).to_be_visible()
    page.get_by_text("Verdict, leaderboard and tests").click()
    expect(page.get_by_role("cell", name="cart").first).to_be_visible()


def test_a_race_leads_to_its_report_in_a_folder_or_a_bucket(ui, page, past, s3):
    for run in past:
        open_run(page, ui, run)
        report = open_report(page)
        expect(report.locator("#verdict")).to_contain_text("ols")
        report.get_by_role("link", name="Provenance").click()
        expect(
            report.get_by_role("cell", name=run).or_(report.get_by_text(run)).last
        ).to_be_in_viewport()
    # The report's script works, and cannot read the password.
    with page.expect_download():
        report.locator(".save:visible").first.click()
    reading = "() => { try { return parent.localStorage.length } catch (e) { return e.name } }"
    assert report.locator("body").evaluate(reading) == "SecurityError"
    kept = Path(ui.shell.env["RACECOURSE_HOME"], "prefect").rglob("*.db*")
    assert not any(s3.secret.encode() in file.read_bytes() for file in kept)


def test_reports_need_the_password_and_nothing_else_is_served(ui, past, tmp_path):
    link = re.search(r"\((/report/\S+)\)", artifact(ui, ui.flow_run(past[0]), "report")["data"])[1]

    def get(path, auth=ui.auth):
        return httpx.get(f"{ui.origin}{path}", auth=auth, timeout=60)

    assert "houses" not in get(link, None).text
    assert [get(f"/api{link}", auth).status_code for auth in (None, ("a", "b"))] == [401, 401]
    assert get(f"/api{link}").headers["content-type"].startswith("text/plain")
    pruned = get(f"/api{link}0")
    assert (pruned.status_code, "it was pruned, moved or deleted" in pruned.text) == (404, True)
    for path in (f"{link}/manifest.json", f"{link}%2F..", f"/report/{'0' * 32}/{past[0]}"):
        assert get(f"/api{path}").status_code == 404


def test_a_live_race_moves_and_is_cancelled_and_stays_so(alone, ui, page):
    live = alone.start(*SLOW, "--trials", 5000)
    until(alone.fits_begun)
    (run,) = (folder.name for folder in alone.folder.glob("racecourse-store/runs/*"))
    open_run(page, ui, run)
    title = page.get_by_text(re.compile(rf"{run} · \d+%, [\d,]+ of 10,000 fits"))
    expect(title).not_to_contain_text(re.search(r"%, \S+ of", title.inner_text())[0])
    choose(page, "Cancel", "Cancel Flow Run")
    alone.finish(live, 130)

    choose(page, "Retry", "Retry")
    command = shlex.join(["racecourse", *SLOW, "--trials", "5000"])
    expect(page.get_by_text(f"Run it again where it ran: {command}")).to_be_visible()
    cancelled = ui.flow_run(run)
    assert (cancelled["state_type"], cancelled["name"]) == ("CANCELLED", f"price in houses {run}")
    shown = artifact(ui, cancelled, "progress")["description"]
    assert re.fullmatch(r"\d+%, [\d,]+ of 10,000 fits", shown)

    page.goto(f"{ui.origin}/deployments/deployment/{cancelled['deployment_id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Quick run").click()
    expect(page.get_by_text("Run: racecourse run TABLE")).to_be_visible()
    assert not ui.post("flow_runs/filter", flow_runs={"state": {"type": {"any_": ["SCHEDULED"]}}})
    for shell in (alone, ui.shell):
        assert_hidden(ui.password, shell)


def test_a_race_that_is_deleted_while_it_runs_still_writes_its_report(session, ui, page, store):
    with held_race(session, store) as run:
        open_run(page, ui, run)
        choose(page, "Delete", "Delete")
        until(lambda: "The run was deleted in Prefect." in session.process.err())
    assert_whole(session, store, run)


def test_a_nightly_flow_leads_to_its_races_report(session, ui, page):
    name = uuid.uuid4().hex
    theirs = {"PREFECT_API_URL": ui.url, "PREFECT_API_AUTH_STRING": ui.password}
    failure = session.run(f"""
        from prefect.settings import temporary_settings
        from racecourse.flows.nightly import nightly
        from racecourse.services.prefect_api import flush

        options = dict(target="price", strategies=["median", "ols"], trials=2, bound=False)
        with temporary_settings({theirs!r}):
            nightly.with_options(flow_run_name={name!r})(TABLE, os.path.abspath("nights"), options)
            flush()
    """)
    assert failure is None
    open_run(page, ui, name)
    expect(open_report(page).locator("#verdict")).to_contain_text("median")
    night = f"{ui.url}/flow_runs/{ui.flow_run(name)['id']}"
    refusal = httpx.post(f"{night}/set_state", json=RETRY, auth=ui.auth, timeout=60)
    assert refusal.json()["detail"].startswith("Nothing serves this deployment.")


@pytest.fixture
def relay(session, prefect_server):
    """The session's way to a user's own Prefect server, from now on."""
    relay = Relay(prefect_server.port)
    session.run(f"os.environ['PREFECT_API_URL'] = 'http://127.0.0.1:{relay.port}/api'")
    yield relay
    relay.close()


def test_a_users_server_hears_of_a_race_that_ended_while_it_was_away(
    session, relay, prefect_server, store
):
    prefect = prefect_server
    with held_race(session, store) as run:
        relay.cut()
    until(lambda: "Waiting up to 60 s for Prefect" in session.process.err())
    assert store.exists(f"runs/{run}/report.html")
    relay.mend()
    assert_whole(session, store, run)
    flow_run = prefect.flow_run(run)
    assert (flow_run["state_type"], flow_run["name"]) == ("COMPLETED", f"price in houses {run}")
    assert {task["state_type"] for task in prefect.of(flow_run, "task_runs")} <= {"COMPLETED"}

    # This server cannot show the report, or refuse to schedule a race.
    directions = artifact(prefect, flow_run, "report")["data"]
    assert "](" not in directions
    assert f"racecourse report {run} --store {store.url} --out report.html" in directions
    assert flow_run["parameters"]["command"].startswith("racecourse.run(")
    prefect.post(f"flow_runs/{flow_run['id']}/set_state", **RETRY)
    quick = prefect.post(f"deployments/{flow_run['deployment_id']}/create_flow_run")
    for name in (run, quick["name"]):
        until(lambda: prefect.flow_run(name)["state_type"] == "CANCELLED")  # noqa: B023
        assert "run the command under its Parameters" in prefect.flow_run(name)["state"]["message"]


def test_tasks_that_are_lost_in_an_outage_are_ended_after_it(session, relay, prefect_server):
    prefect = prefect_server
    flow_run = prefect.post("flow_runs/", flow_id=prefect.post("flows/", name="lost")["id"])
    task = {"flow_run_id": flow_run["id"], "task_key": "fit", "state": {"type": "RUNNING"}}
    lost = [prefect.post("task_runs/", dynamic_key=str(n), **task)["id"] for n in range(25)][1:]
    relay.cut()
    assert not session.run(f"""
        from uuid import UUID
        from prefect.settings import temporary_settings
        from racecourse.flows.flow_record import FlowRecord
        from racecourse.progress.watcher import Progress

        def catch_up(seconds):
            with temporary_settings({{"PREFECT_API_URL": os.environ["PREFECT_API_URL"]}}):
                return record.catch_up(seconds)

        record = FlowRecord(UUID({flow_run["id"]!r}), Progress((0, 1), (0, 0)))
        record.lost_tasks.update(map(UUID, {lost!r}))
        answer = catch_up(0)
    """)
    relay.mend()
    assert session.run("answer = catch_up(60)") is True
    tasks = prefect.of(flow_run, "task_runs")
    assert {task["id"] for task in tasks if task["state_type"] == "CRASHED"} == set(lost)


def test_a_race_succeeds_though_its_server_never_comes_back(session, relay, store):
    session.run("os.environ['RACECOURSE_PREFECT_WAIT'] = '0'")
    with held_race(session, store) as run:
        relay.cut()
    assert_whole(session, store, run)
    assert "has not recorded that the run has finished" in session.process.err()
    # The session's last test: it exits, and does not first fail to send its logs.
    said = session.process.err()
    session.send("sys.exit()")
    assert "Error logging" not in session.shell.finish(session.process).err().removeprefix(said)
