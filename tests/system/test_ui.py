import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.shell import HOUSES, SLOW, Prefect, free_port, until
from tests.system.strangers import assert_closed, assert_hidden, printed_password

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*QUIET, "--disable-quic"]
        )
        expect.set_options(timeout=60_000)
        yield browser.new_page(viewport={"width": 1280, "height": 900})
        browser.close()


def test_the_ui_shows_past_and_live_runs_and_cancels_one(alone, page):
    past = alone.json(*HOUSES, "--strategies", "ols,cart", "--trials", 4, "--task-per", "strategy")
    origin, outside = f"http://127.0.0.1:{(port := free_port())}", []
    ui = alone.start("ui", "--port", port)
    password = until(lambda: printed_password(ui))
    prefect, login = Prefect(f"{origin}/api", password), re.search(r"file://\S+", ui.out())[0]
    assert origin in ui.out()
    assert assert_closed(alone, with_ui=True) == ["prefect"]
    settings = {"PREFECT_API_URL": prefect.url, "PREFECT_API_AUTH_STRING": password}
    assert "race" in alone.run("flow", "ls", program="prefect", **settings).out()

    def keep_to_loopback(route):
        if route.request.url.startswith((origin, login)):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    page.route("**/*", keep_to_loopback)
    page.goto(origin)
    expect(page.get_by_role("button", name="Login")).to_be_visible()
    refused = []
    page.on("response", lambda response: response.status == 401 and refused.append(response.url))
    page.goto(login)
    page.get_by_role("link", name=f"price in houses {past['run']}").first.click()
    expect(page.get_by_text("Completed").first).to_be_visible()
    expect(page.get_by_text("Stored 4 fits.").first).to_be_visible()
    page.get_by_role("tab", name="Task Runs").click()
    expect(
        page.get_by_role("link", name="houses · cart · random:0.75 · trials 0–3")
    ).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    for key in ("progress", "leaderboard", "figure", "report"):
        expect(page.get_by_text(key, exact=True).first).to_be_visible()
    # Other tests leave their leaderboards in the same database.
    artifacts = prefect.of(prefect.flow_run(past["run"]), "artifacts")
    (leaderboard,) = (artifact for artifact in artifacts if artifact["key"] == "leaderboard")
    page.goto(f"{origin}/artifacts/artifact/{leaderboard['id']}")
    expect(page.get_by_role("cell", name="cart").first).to_be_visible()

    live = alone.start(*SLOW, "--trials", 5000)
    until(alone.fits_begun)
    flow_run = prefect.flow_run(alone.json("runs")["runs"][-1]["run"])
    page.goto(f"{origin}/runs/flow-run/{flow_run['id']}")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Cancel").click()
    page.get_by_role("button", name="Cancel Flow Run").click()
    alone.finish(live, 130)
    assert prefect.flow_run(flow_run["name"])["state_type"] == "CANCELLED"
    assert outside == refused == []
    assert_hidden(password, alone)

    ui.terminate()
    alone.finish(ui, 130)
    assert alone.processes() == []
