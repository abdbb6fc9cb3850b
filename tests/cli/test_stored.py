import json
import sys

import pandas as pd
import pytest

from racecourse.cli import app
from racecourse.errors import InputError
from racecourse.plan import record
from tests.racing import houses, plan, race


@pytest.fixture
def command(store, capsys, monkeypatch):
    monkeypatch.setenv("RACECOURSE_STORE", store.url)

    def call(*arguments):
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    return call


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


@pytest.mark.parametrize(("what", "rows"), [("strategies", 20), ("datasets", 149), ("studies", 3)])
def test_list_has_a_line_for_each(command, what, rows):
    assert len(command("list", what).out.splitlines()) == 1 + rows
