import json
import sys

import pandas as pd
import pytest

from racecourse.errors import InputError
from racecourse.plan import record
from tests.racing import houses, plan, race


def test_export_takes_chosen_datasets_strategies_and_trials(store, command, tmp_path):
    race(store, {"a": houses(1), "b, c": houses(2)})
    choice = ["--datasets", '"b, c"', "--strategies", "ols", "--trials", "0,3-4"]
    command("export", *choice, "--out", tmp_path / "s.csv")
    found = pd.read_csv(tmp_path / "s.csv").query("cohort == 'test'")
    assert found[["dataset", "strategy", "trial"]].values.tolist() == [
        ["b, c", "ols", t] for t in (0, 3, 4)
    ]
    command("export", *choice, "--predictions", "--out", tmp_path / "p.csv")
    assert len(pd.read_csv(tmp_path / "p.csv")) == 3 * 15


def test_passing_over_an_unfinished_run_is_said(store, command):
    finished = race(store).manifest.id
    with record.opened(plan(store), sys.exit) as live:
        said = command("report", "--json")
        outcomes = [run["outcome"] for run in json.loads(command("runs", "--json").out)["runs"]]
    assert json.loads(said.out)["run"] == finished
    assert f"{live.manifest.id}, has not finished" in said.err
    assert outcomes == ["done", "running"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "--out", "s3://bucket/s.csv"], "not a URL"),
        (["report", "--out", "s3://bucket/report"], "not a URL"),
        (["export", "--out", "s.xlsx"], "must end in .csv"),
        (["export", "--trials", "5-2"], "numbers and ranges"),
        (["export", "--strategies", "osl"], "Did you mean 'ols'"),
        (["diff"], "the first of its study"),
        (["prune", "--older-than", "soon"], "takes days"),
    ],
)
def test_a_mistake_is_named(store, command, arguments, message):
    race(store)
    with pytest.raises(InputError, match=message):
        command(*arguments)


@pytest.mark.parametrize(
    ("what", "rows"), [("strategies", 32), ("metrics", 10), ("datasets", 185), ("studies", 4)]
)
def test_list_has_a_line_for_each(command, what, rows):
    assert len(command("list", what).out.splitlines()) == 1 + rows


def test_two_runs_are_listed_compared_reported_and_pruned(store, command, tmp_path):
    first, second = (race(store, {"a": houses(seed)}).manifest.id for seed in (1, 2))
    assert [line.split()[0] for line in command("runs").out.splitlines()[1:]] == [first, second]
    assert "Data: the prepared rows or columns changed (a)." in command("diff").out
    changes = json.loads(command("diff", first, second, "--json").out)["changes"]
    assert [(change["causes"], change["moved"]) for change in changes] == [(["data"], True)] * 2
    command("report", first, "--out", tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} >= {"report.html", "tables"}
    assert "Would remove 1 run and" in command("prune", "--keep", 1, "--dry-run").out
    assert command("prune", "--keep", 1).out.startswith(first)
    assert [run["run"] for run in json.loads(command("runs", "--json").out)["runs"]] == [second]


def test_plan_shows_how_a_table_is_read_and_what_is_left(store, command, tmp_path):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    race(store, tmp_path / "houses.csv")
    options = ["--target", "price", "--strategies", "ols,flaml", "--split", "random:0.75"]
    said = command("plan", tmp_path / "houses.csv", *options, "--trials", 6, "--budget", "10m").out
    assert ["town", "category", "feature"] in map(str.split, said.splitlines())
    assert "12 fits: 6 stored, 6 to compute" in said
    assert "at worst 1 machine-hours" in said
    assert "Time: up to about 60 min on this machine" in said
