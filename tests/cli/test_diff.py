import json

import numpy as np
import pytest
from scipy.stats import ks_2samp

from racecourse.analysis.difference import Difference
from racecourse.analysis.drift import _shift
from racecourse.cli import app
from racecourse.errors import InputError
from racecourse.store import runs
from racecourse.store.pruning import prune
from tests.racing import customers, houses, plan, race

TABLE = houses(rows=200)
SHUFFLED = TABLE.assign(area=TABLE["area"].to_numpy()[::-1])


def difference(store, before, after, strategy=None, **options):
    return Difference.of(*(race(store, {"t": t}, **options) for t in (before, after)), strategy)


def test_a_worse_run_exits_with_3_and_says_by_how_much_and_why(store, command, capsys):
    errors = []
    for table in (TABLE, SHUFFLED):
        scores = race(store, {"t": table}).scores().query("cohort == 'test'")
        errors.append(scores.groupby("strategy", observed=True)["mae"].mean().min())
    assert app(["diff", "--fail-if-worse", "5%", "--json"], standalone_mode=False) == 3
    said = capsys.readouterr()
    found, worse_by = json.loads(said.out), errors[1] / errors[0] - 1
    assert found["leaders"][0]["worse_by"] == pytest.approx(worse_by)
    assert [each["column"] for each in found["columns"]] == ["area"]
    assert f"{worse_by:.1%} worse" in said.err
    assert app(["diff", "--fail-if-worse", "900%"], standalone_mode=False) is None
    with pytest.raises(InputError, match="takes a percentage"):
        command("diff", "--fail-if-worse", "0.05")


def test_a_change_of_leader_is_told_and_a_named_strategy_is_followed(store):
    noise = TABLE.assign(price=np.random.default_rng(3).normal(280, 5, 200))
    options = {"strategies": ["ols", "median"]}
    gate = difference(store, TABLE, noise, **options).gate
    assert "the lead passed from ols to median" in gate.sentences()[0]
    assert gate.failure(0) is None
    assert difference(store, TABLE, SHUFFLED, "median", **options).gate.failure(0) is None


def test_a_fall_is_worse_where_higher_is_better(store):
    table, options = customers(), {"target": "churn", "metric": "roc-auc", "trials": 2}
    blind = table.assign(months=table["months"].to_numpy()[::-1])
    gate = difference(store, table, blind, strategies=["logistic"], **options).gate
    assert "worse" in gate.failure(0.01)


def test_a_lost_score_fails_and_runs_that_cannot_be_compared_do_not_pass(store):
    first = race(store)
    gate = Difference.of(first, race(store, strategies=["zig-qest"]), "ols").gate
    assert "now there is none" in gate.failure(10)
    for other in (race(store, metric="mse"), race(store, {"other": TABLE})):
        with pytest.raises(InputError, match="Cannot tell whether"):
            Difference.of(first, other).gate.failure(10)


def test_each_way_in_which_a_column_moves_is_named(store):
    after = houses(7, rows=300).assign(town="north", floors=np.arange(300) % 3)
    after = after.assign(area=after["area"] * 10, age=after["age"].mask(after.index % 2 == 0))
    after.loc[::10, "town"] = "east"
    found = {each.column: each.how for each in difference(store, TABLE, after).columns}
    assert found.keys() == {"area", "age", "town", "floors"}
    assert found["age"] == "is empty in 50% of its rows, where it was in 0%"
    assert found["town"].startswith("is 'north' in 90% of its rows")
    assert not difference(store, TABLE, houses(8, rows=250)).columns


def test_a_shift_is_kolmogorov_and_smirnovs():
    old, new = TABLE["age"], houses(1, rows=300)["age"] + 8
    oracle = ks_2samp(old, new, method="asymp")
    assert _shift(old, new, 3 * oracle.pvalue)[1] == pytest.approx(oracle.statistic)
    assert _shift(old, new, oracle.pvalue / 3) is None


def test_a_damaged_old_manifest_stops_neither_runs_nor_prune_and_keeps_its_results(store, command):
    damaged, old, new = (race(store, {"houses": houses(n)}).manifest.id for n in range(3))
    store.write(f"runs/{damaged}/manifest.json", b'{"id": ')
    said = command("runs", "--json")
    assert [run["run"] for run in json.loads(said.out)["runs"]] == [old, new]
    assert damaged in said.err
    assert prune(store, keep=1).runs == [old]
    assert runs.ids(store) == [damaged, new]
    assert plan(store).fits_left == 0
