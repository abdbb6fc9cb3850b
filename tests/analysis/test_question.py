"""Whole races of tables that a random split flatters, and what their verdicts say."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from racecourse.report.run import analyse
from racecourse.store import Store
from tests import racing
from tests.data.tied import plain, visits, walk

CASES = Path(__file__).parents[1] / "cases"
#: Each case's target, the question that it is raced for, and its split.
TIED = {
    "duplicate_rows": ("y", "new rows", "random:0.75"),
    "subject_number": ("score", "new subjects", "random:0.75"),
    "dated_walk": ("level", "later dates", "rolling:5"),
    "ymd_walk": ("level", "later dates", "rolling:5"),
    "date_plus_hour": ("load", "later dates", "rolling:5"),
    "country_year": ("output", "later years", "rolling:5"),
}


@pytest.fixture
def race(tmp_path):
    def run(source, target="y", **options):
        source = CASES / f"{source}.csv" if isinstance(source, str) else source
        options = {"target": target, "strategies": ["mean", "ols", "cart"], "trials": 5} | options
        return analyse(racing.race(Store.open(tmp_path), source, **options))

    return run


def scores(analysis):
    return analysis.summary.set_index("strategy")["score"].to_dict()


def advice(text):
    """The options that each "pass …" of a text gives."""
    found = re.findall(r"pass ((?:--\w+ (?:'[^']*'|\S*\w) ?)+)", str(text))
    pairs = [shlex.split(options) for options in found]
    return [{k[2:]: v for k, v in zip(p[::2], p[1::2], strict=True)} for p in pairs]


def test_copies_give_the_result_of_each_row_once(race):
    once = race(pd.read_csv(CASES / "duplicate_rows.csv").drop_duplicates())
    found = scores(race("duplicate_rows"))
    assert found["ols"] == pytest.approx(scores(once)["ols"])
    assert found["ols"] > 0 > found["cart"]


def test_subjects_give_the_result_of_naming_the_unit(race):
    found = scores(race("subject_number", "score", strategies=["ols", "random-forest"]))
    named = race("subject_number", "score", strategies=["ols", "random-forest"], unit="subject#")
    assert found == scores(named)
    assert found["ols"] == pytest.approx(0.02, abs=0.005)
    assert found["random-forest"] < 0


@pytest.mark.parametrize("case", TIED)
def test_the_verdict_names_its_question_and_options_that_ask_another(race, case):
    target, about, split = TIED[case]
    analysis = race(case, target)
    (verdict,) = analysis.verdicts
    assert verdict.setting == f"{split}, for {about}"
    assert "Leak" not in verdict.findings
    first, *others = advice(verdict.findings["Question"])
    assert [race(case, target, **o).verdicts[0].setting for o in others] == (
        {"later years": ["random:0.75, for new countries"], "later dates": [verdict.setting]}
    ).get(about, [])

    flattered = race(case, target, **first)
    assert scores(flattered)["cart"] > scores(analysis)["cart"]
    (leaky,) = flattered.verdicts
    assert str(leaky.headline).startswith("On a split that leaks")
    assert "This split leaks" in flattered.verdict[0]
    for remedy in advice(leaky.findings["Leak"])[:1]:
        assert "Leak" not in race(case, target, **remedy).verdicts[0].findings


def test_a_named_split_is_obeyed_and_its_leak_is_measured(race, tmp_path):
    table = visits().rename(columns={"who": "patient_id"})
    table["by row"], table["by patient"] = np.arange(200) % 4, table["patient_id"] % 4
    options = {"splits": ["column:by row", "column:by patient"]}
    leaky, sound = sorted(race(table, **options).verdicts, key=lambda v: v.split, reverse=True)
    assert "100% of test rows share their 'patient_id'" in str(leaky.findings["Leak"])
    assert (sound.setting, "Leak" in sound.findings) == (
        "column:by patient, for new patients",
        False,
    )
    assert (
        "patient_id"
        in racing.plan(Store.open(tmp_path), table, target="y", **options).datasets[0].dataset().X
    )


def test_an_ordered_split_leaks_only_if_the_file_is_out_of_order(race):
    table = walk().assign(date=pd.date_range("2020-01-01", periods=200))
    assert race(table, split="ordered:0.8").verdicts[0].setting == "ordered:0.8, for later dates"
    assert "no later in 'date'" in race(table[::-1], split="ordered:0.8").verdict[0]


def test_each_table_of_several_has_its_own_question(race):
    tables = {
        "<b>": visits().rename(columns={"who": "patient"}),
        "plain": plain(),
        "too": plain(90),
    }
    assert "<b>: This is for new patients." in race(tables).verdict[0]


def test_a_built_in_suite_keeps_its_split(tmp_path):
    options = {"target": None, "features": "raw", "splits": [], "datasets": "modeldata_concrete"}
    planned = racing.plan(Store.open(tmp_path), "heuristics", **options)
    assert (planned.manifest.questions, planned.datasets[0].dataset().units) == ((), None)


def test_when_nothing_beats_the_constant_guess_nobody_leads(race):
    analysis = race("zero_inflated", "claim")
    assert str(analysis.verdicts[0].headline) == "Nothing beats guessing the median"
    assert "Nothing beats guessing the median" in analysis.verdict[0]
    assert not re.search(r"\blead(s|er)\b", analysis.markdown() + analysis.verdict[0])
    (options,) = advice(analysis.verdicts[0].findings["No leader"])
    assert "ols leads" in str(race("zero_inflated", "claim", **options).verdicts[0].headline)


@pytest.mark.parametrize("split", ["random:0.75", "holdout:0.8", "rolling:5"])
@pytest.mark.parametrize("metric", ["mae", "mse"])
def test_noise_has_no_leader_and_a_signal_has_one(race, split, metric):
    noise = plain(400).assign(y=plain(400, seed=1)["y"])
    assert str(race(noise, split=split, metric=metric).verdicts[0].headline).startswith("Nothing")
    (verdict,) = race(plain(400), split=split, metric=metric, trials=20).verdicts
    assert str(verdict.headline).startswith("ols leads")
    assert "Guessing" not in verdict.findings


def test_noise_in_several_tables_has_no_leader(race):
    tables = {f"t{s}": plain(80, s).assign(y=plain(80, s + 50)["y"]) for s in range(4)}
    assert str(race(tables).verdicts[0].headline).startswith("Nothing")


def test_the_bound_is_left_out_where_tied_rows_would_pass_for_a_signal(tmp_path):
    def bounds(table, **options):
        planned = racing.plan(Store.open(tmp_path), table, target="y", bound=True, **options)
        return len(planned.manifest.bounds)

    patients = visits().rename(columns={"who": "patient"})
    series = walk().assign(date=pd.date_range("2020-01-01", periods=200))
    assert [bounds(table) for table in (patients, series, pd.concat([plain()] * 2))] == [0, 0, 0]
    assert bounds(pd.concat([plain(), plain()[:4]])) == bounds(patients, unit="patient") == 1
