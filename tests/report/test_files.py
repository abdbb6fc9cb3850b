"""The report as files, and its page in a real browser."""

import csv
import io
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from racecourse.report import analyse, compare, notebook_html, render
from tests.report.runs import FIELD, HOSTILE, crash, linear, make_run, several

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--no-first-run", "--disable-quic"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = [*several(5), *(linear(name, 9 + i, notes=(name,)) for i, name in enumerate(HOSTILE))]
    field = dict(zip(HOSTILE, FIELD.values(), strict=True)) | {"crash": crash}
    groups = ["traditional", "biologically inspired", "other AutoML", "other AutoML"]
    return make_run(
        tmp_path_factory.mktemp("store"),
        data,
        field,
        ["random:0.5", "holdout:0.8", "full"],
        groups=dict(zip(field, groups, strict=True)),
        name=HOSTILE[0],
    )


@pytest.fixture(scope="module")
def files(run):
    return render(analyse(run))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_page(browser, tmp_path):
    """Open a report, and fail afterwards on any message, error, dialog or request."""
    page, faults, path = browser.new_page(), [], tmp_path / "report.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_(files, width=1280):
        path.write_bytes(files["report.html"])
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert faults == []


def test_the_same_run_gives_the_same_bytes(run, files):
    assert render(analyse(run)) == files


def test_paths_are_plain_and_every_figure_is_valid_svg(files):
    for path, content in files.items():
        assert re.fullmatch(r"report.html|(tables|figures)/[a-z0-9.-]+\.(csv|tex|svg)", path)
        if path.endswith(".svg"):
            assert ElementTree.fromstring(content).find(".//{*}script") is None


def test_names_stay_text_in_every_csv(files):
    cells = {
        cell
        for path, content in files.items()
        if path.endswith(".csv")
        for row in csv.reader(io.StringIO(content.decode(), newline=""))
        for cell in row
    }
    assert {HOSTILE[0], "'=1+1", HOSTILE[2]} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_every_latex_row_has_its_columns_and_no_bare_special_character(files):
    for path in (path for path in files if path.endswith(".tex")):
        text = files[path].decode()
        columns = len(re.search(r"\\begin{\w+}{([lr]+)}", text)[1])
        for row in (line for line in text.splitlines() if line.endswith(r"\\")):
            assert len(re.findall(r"(?<!\\)&", row)) == columns - 1
            assert not re.search(r"(?<!\\)[%#_<]", row.replace("$_0$", ""))
    assert rb"a\_b \& 5\%" in files["tables/leaderboard-random-0.5.tex"]


def test_names_stay_text_in_markdown_and_notebooks(run):
    analysis = analyse(run)
    for text in (analysis.markdown(), notebook_html(analysis), analysis._repr_html_()):
        assert "<script" not in text
        assert "&lt;script&gt;" in text


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.slow
def test_the_page_fits_its_window_and_no_figure_cuts_its_text(open_page, files, width):
    page = open_page(files, width)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.inner_text("h1") == HOSTILE[0]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cut = page.evaluate("""[...document.querySelectorAll('svg text')].filter(text => {
        const [own, frame] = [text, text.closest('svg')].map(node => node.getBoundingClientRect());
        return Math.max(frame.left - own.left, own.right - frame.right) > 1;
    }).map(text => text.textContent)""")
    assert cut == []


def test_the_leaderboard_sorts_and_follows_the_chosen_split(open_page, files):
    page = open_page(files)
    names = page.locator("#leaderboard tbody td.name:visible")
    assert names.all_inner_texts() == [*HOSTILE, "crash †"]
    page.locator("#leaderboard th button:visible", has_text="Median").click()
    assert names.all_inner_texts()[-2:] == [HOSTILE[1], HOSTILE[0]]
    page.locator("#datasets .tabs button", has_text="holdout:0.8").click()
    assert "holdout:0.8" in page.locator("#leaderboard .caption:visible").inner_text()


def test_any_pair_can_be_chosen_and_the_script_draws_what_python_draws(open_page, files):
    pair = open_page(files).locator(".pair:visible")
    gaps = pair.locator(".wide [data-part=gaps]")

    def drawn():
        return np.array(re.findall(r"[\d.]+", gaps.get_attribute("d")), dtype=float)

    first = drawn()
    pair.locator("select").select_option(label=f"{HOSTILE[1]} against {HOSTILE[2]}")
    assert drawn() != pytest.approx(first, abs=0.11)
    table = pd.read_csv(io.BytesIO(files["tables/ecology-random-0.5.csv"]))
    expected = table.query("strategy == \"'=1+1\" and minus == 'a_b & 5%'")["pearson"].iloc[0]
    shown = pair.locator("tbody td").nth(1).inner_text().replace("−", "-")
    assert float(shown) == pytest.approx(expected, abs=0.005)
    pair.locator("select").select_option(index=0)
    assert drawn() == pytest.approx(first, abs=0.11)
    pair.locator(".wide svg").hover()
    assert " against " in pair.locator("output").inner_text()


def test_a_figure_can_be_saved(open_page, files):
    page = open_page(files)
    with page.expect_download() as download:
        page.locator("#fitting .save").click()
    assert ElementTree.parse(download.value.path()).getroot().get("width") == "760"


def test_one_dataset_leaves_out_the_sections_about_many(open_page, tmp_path):
    page = open_page(render(analyse(make_run(tmp_path / "store", several(1)))), 360)
    sections = page.evaluate("[...document.querySelectorAll('section')].map(each => each.id)")
    assert sections[:5] == ["verdict", "leaderboard", "errors", "fitting", "differences"]
    assert not {"datasets", "ecology", "failures", "room"} & set(sections)


@pytest.mark.slow
def test_a_thousand_datasets_stay_under_5_mb(open_page):
    values = np.random.default_rng(0).uniform(size=(1000, 10))
    files = render(compare(pd.DataFrame(values).reset_index(), dataset="index"))
    assert len(files["report.html"]) < 5e6
    assert open_page(files).locator("#datasets tbody tr").count() == 1000
