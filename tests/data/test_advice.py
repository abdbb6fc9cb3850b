"""What a refusal advises works, whether it is an option to type or a change to the file."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from racecourse.cli.options import FileOptions, with_groups
from racecourse.errors import InputError
from racecourse.tables import limits
from racecourse.tables.reading import feature_frame
from tests.data.houses import assert_is_houses, grid, houses, load_file, text
from tests.tables.test_formats import open_document, typed_rows, with_formula, workbook

CASES = Path(__file__).parents[1] / "cases"
CLEAN = text(grid())


def typed(advice):
    """Return the options that the command line makes of `advice`, pasted into a shell."""
    given, app = {}, typer.Typer()

    def command(reading: FileOptions):
        given.update(reading.given())

    app.command()(with_groups(command))
    assert CliRunner().invoke(app, shlex.split(advice)).exit_code == 0
    return given


def with_cells(column, *cells):
    lines = grid()
    for line, cell in zip(lines[1:], cells, strict=False):
        line[column] = cell
    return text(lines)


#: Files, and how many options their refusal offers.
ASKED = {
    "a stray": (with_cells(2, "about 80"), 2),
    "several strays": (with_cells(2, "<5", "n.d.", "80, or so", "-x", "it's 9"), 2),
    "a stray with a quote": (with_cells(2, "5' 4\"", '"90" or so', "$9 isn't it"), 2),
    "a long stray": (with_cells(2, "not measured " * 9), 2),
    "a stray date": (with_cells(0, "soon", "31/02/2024"), 2),
    "both infinities": (with_cells(2, "inf", "-Infinity"), 1),
    "a code": (with_cells(2, *["9999"] * 3), 2),
    "two codes": (with_cells(4, "98", "99", "99"), 2),
    "a code in the target": (with_cells(5, *["99999999"] * 3), 2),
    "two units": ((CASES / "two_units.csv").read_text(), 1),
    "a decimal mark": (
        text([["x", "price"], ["950", 1], ["1.234", 2], ["7", 9]], delimiter=";"),
        2,
    ),
    "an order of dates": (with_cells(0, *[f"0{n % 9 + 1}/02/2024" for n in range(30)]), 2),
    "UTF-16, little-endian": (CLEAN.encode("utf-16le"), 1),
    "UTF-16, big-endian": (CLEAN.encode("utf-16be"), 1),
}


@pytest.mark.parametrize("case", ASKED)
def test_every_option_that_a_refusal_offers_gives_a_dataset(tmp_path, case):
    content, offers = ASKED[case]
    with pytest.raises(InputError) as refusal:
        load_file(tmp_path, content)
    value = r"""(?:'[^']*'|"[^"]*")+|[.,](?= |$)|\S+?(?=\.?(?: |$))"""
    advice = re.findall(rf"--[a-z-]+[ =](?:{value})", str(refusal.value))
    assert len(advice) == offers
    for option in advice:
        assert len(load_file(tmp_path, content, **typed(option)).y) >= 3


def with_city(cell):
    return CLEAN.replace('"Paris, Texas"', cell, 1)


def with_pivot(*subtotals):
    rows = [[1, 10], [2, 30], [5, 20], [3, 21], *subtotals]
    return text([["shop", "x", "price"], *(["a", *row] for row in rows), ["Total", 11, 81]])


#: The advice, then a file and its options before and after it is followed.
CHANGES = [
    ("Quote any cell", "x.csv", with_city("Paris, Texas"), {}, CLEAN, {}),
    ("Remove it, or write a quote", "x.csv", with_city('"Paris'), {}, with_city('"P""s"'), {}),
    ("Give it a cell, if empty", "x.csv", CLEAN + ",Köln,80\n", {}, CLEAN + ",Köln,80,,,\n", {}),
    ("or remove it", "x.csv", CLEAN.replace("\n2023", "\nEast\n2023", 1), {}, CLEAN, {}),
    ("Remove those", "x.csv", with_pivot([3, 40], [8, 41]), {}, with_pivot(), {}),
    ("Save it as CSV", "x.json", CLEAN, {}, CLEAN, {"name": "x.csv"}),
    ("link to, the table as a file", "x.csv", "<html>", {}, CLEAN, {}),
    ("--header 0", "x.csv", text(grid()[1:]), {}, None, {"header": 0, "target": "column 6"}),
    ("of the names with --header", "x.csv", text([grid()[1], *grid()]), {}, None, {"header": 2}),
    ("another --encoding", "x.csv", CLEAN, {"encoding": "ascii"}, None, {"encoding": "utf8"}),
    ("another --encoding", "x.csv", CLEAN, {"encoding": "ansii"}, None, {"encoding": "utf8"}),
    (
        "'a b', 'ab'. Choose one with --sheet",
        "x.xlsx",
        workbook(**{"a b": typed_rows(), "ab": typed_rows()[:4]}),
        {},
        None,
        {"sheet": "a b", "rows": 30},
    ),
    ("Unmerge", "x.ods", open_document(typed_rows(), 2), {}, open_document(typed_rows()), {}),
    ("recalculate it and save it", "x.xlsx", with_formula(), {}, with_formula(b"<v>2</v>"), {}),
]


@pytest.mark.parametrize("change", CHANGES, ids=[change[0] for change in CHANGES])
def test_the_change_that_a_refusal_asks_for_gives_a_dataset(tmp_path, change):
    advice, name, before, options, after, new_options = change
    with pytest.raises(InputError, match=advice):
        load_file(tmp_path, before, name, **options)
    new_options = {"name": name} | new_options
    rows = new_options.pop("rows", 4)
    assert len(load_file(tmp_path, after or before, **new_options).y) >= rows


def test_a_sample_of_a_table_past_a_limit_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 30)
    with pytest.raises(InputError, match="Take a sample"):
        load_file(tmp_path, text(grid(40)))
    assert_is_houses(load_file(tmp_path, CLEAN))


def test_a_bare_frame_has_no_options_and_is_offered_none():
    frame = pd.DataFrame({"x": ["about 80", *houses()["floor area"].astype(str)]})
    with pytest.raises(InputError, match=r"^(?!.*--).*Convert the column"):
        feature_frame(frame)
    assert feature_frame(frame.apply(pd.to_numeric, errors="coerce"))["x"].count() == 30
