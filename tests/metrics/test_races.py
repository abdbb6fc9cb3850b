"""Metrics through whole races: stored, exported and changed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    cohen_kappa_score,
    f1_score,
    log_loss,
    make_scorer,
    median_absolute_error,
    recall_score,
)
from sklearn.model_selection import GridSearchCV

from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.report import analyse
from racecourse.store import Store
from racecourse.store.changes import between
from racecourse.store.export import export
from racecourse.store.predictions import predictions_of
from racecourse.store.results import Results
from tests.metrics.oracles import ORACLES
from tests.racing import customers, houses, plan, predicted, race

NUMBERS = {"target": "price", "strategies": ["median", "zig-qest", "ols", "cart"], "trials": 3}
CLASSES = {"target": "churn", "strategies": ["prior", "logistic", "cart"], "trials": 3}
TABLES = {
    "numbers": (houses(), NUMBERS),
    "two classes": (customers(), CLASSES),
    "three classes": (customers(classes=("stay", "pause, then stay", "=leave")), CLASSES),
}


def held_out_scores(results, column):
    return results.scores().query("cohort == 'test'").set_index(["strategy", "trial"])[column]


def assert_agree(results, column, oracle, weights=None):
    scores = held_out_scores(results, column)
    fits = predicted(results).groupby(["strategy", "trial"])
    assert len(fits) == len(scores)
    for fit, rows in fits:
        expected = oracle(rows, None if weights is None else weights[rows["row_id"]])
        assert scores[fit] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", TABLES)
def test_each_metric_is_scikit_learns_on_the_exported_predictions_and_needs_no_fit(
    store, kind, weighted
):
    table, options = TABLES[kind]
    weights = np.random.default_rng(1).lognormal(size=len(table)) if weighted else None
    if weighted:
        table, options = table.assign(exposure=weights), options | {"weight": "exposure"}
    task = race(store, {"table": table}, **options).manifest.task.name
    for name in (name for name in ORACLES if METRICS[name].task == task):
        results = race(store, {"table": table}, metric=name, **options)
        assert results.manifest.fits_computed == 0
        assert_agree(results, METRICS[name].column, ORACLES[name], weights)
        assert results.scores()[METRICS[name].column].notna().all()
        assert analyse(results).summary["measure"][0] == name


def test_an_own_function_needs_no_fit_and_its_run_opens_without_its_file(
    store, tmp_path, monkeypatch
):
    source = tmp_path / "costs.py"
    source.write_text("def worst(actual, predicted):\n    return abs(actual - predicted).max()\n")
    monkeypatch.chdir(tmp_path)
    race(store, **NUMBERS)
    assert race(store, metric="costs:worst", **NUMBERS).manifest.fits_computed == 0
    source.unlink()
    results = Results.open(Store.open(store.url))
    assert_agree(results, "worst", lambda rows, _: (rows["actual"] - rows["predicted"]).abs().max())
    means = held_out_scores(results, "worst").groupby("strategy", observed=True).mean()
    assert analyse(results).summary["strategy"].tolist() == means.sort_values().index.tolist()


def profit(actual, predicted):
    return 100 * (actual * predicted).sum() - 30 * predicted.sum()


@pytest.mark.parametrize(
    ("metric", "column", "oracle"),
    [
        ("sklearn.metrics:f1_score", "f1_score", lambda y, said, p: f1_score(y, said)),
        (profit, "profit", lambda y, said, p: profit(y, said)),
        (
            average_precision_score,
            "average_precision_score",
            lambda y, said, p: average_precision_score(y, p),
        ),
        (
            make_scorer(f1_score, average="macro"),
            "f1_score",
            lambda y, said, p: f1_score(y, said, average="macro"),
        ),
    ],
)
def test_an_own_function_of_classes_gets_what_it_asks_for_and_higher_is_found_better(
    store, metric, column, oracle
):
    results = race(store, {"table": customers()}, metric=metric, **CLASSES)

    def of_rows(rows, _):
        return oracle(rows["actual"] == "yes", rows["predicted"] == "yes", rows["p_yes"])

    assert_agree(results, column, of_rows)
    means = held_out_scores(results, column).groupby("strategy", observed=True).mean()
    assert analyse(results).summary["strategy"][0] == means.idxmax()


def test_an_own_function_named_as_a_built_in_one_leaves_that_as_it_is(store):
    def mae(actual, predicted):
        return median_absolute_error(actual, predicted)

    results = race(store, metric=mae, **NUMBERS)
    assert_agree(results, "mae", ORACLES["mae"])
    assert_agree(results, "own_mae", lambda rows, _: mae(rows["actual"], rows["predicted"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "rsme"}, "Did you mean 'rmse'"),
        ({"metric": "mape", "target": "age"}, "0 in some rows"),
        ({"metric": "rmsle", "target": "gain"}, "below 0"),
        ({"metric": "roc-auc", "task": "regression"}, "Use one of mae"),
        ({"metric": lambda actual, predicted: 1.0}, "cannot rank"),
        ({"metric": lambda a, b: np.corrcoef(a, b)[0, 1]}, "0 for a constant"),
        ({"metric": lambda actual: 1.0}, "function of the actual and the predicted"),
        ({"metric": lambda actual, predicted: 1 / 0}, "ZeroDivisionError"),
        ({"metric": profit, "weight": "area"}, "needs a parameter sample_weight"),
    ],
)
def test_a_metric_that_cannot_judge_the_table_is_refused_before_any_fit(store, options, message):
    table = houses().assign(gain=np.sin(np.arange(60)))
    table.loc[0, "age"] = 0
    with pytest.raises(InputError, match=message):
        plan(store, {"houses": table}, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": make_scorer(f1_score, pos_label="no")}, "Pass --positive no"),
        ({"metric": recall_score, "positive": "no"}, "no better on it than guessing"),
        ({"metric": lambda y, p: ((y == 1) & (p == 1)).sum()}, "Call that parameter y_pred"),
    ],
)
def test_a_function_of_classes_that_would_mislead_is_refused(store, options, message):
    with pytest.raises(InputError, match=message):
        plan(store, {"table": customers()}, **CLASSES | options)


@pytest.mark.parametrize("labels", [("no", "yes"), (1, 0), (2, 1)])
def test_a_scorers_pos_label_is_the_users_label_in_a_metric_and_in_a_model(store, labels):
    table, scorer = customers(classes=labels), make_scorer(f1_score, pos_label=labels[1])
    search = GridSearchCV(LogisticRegression(), {"alpha": [1e9, 1]}, scoring=scorer, cv=3)
    models = [search, DummyClassifier(strategy="constant", constant=labels[1])]
    options = CLASSES | {"strategies": models, "positive": labels[1]}
    results = race(store, {"table": table}, metric=scorer, **options)

    def oracle(rows, _):
        return f1_score(rows["actual"], rows["predicted"], pos_label=labels[1])

    assert_agree(results, "f1_score", oracle)
    said = predicted(results).groupby("strategy")["predicted"].agg(set)
    assert said.to_dict() == {"GridSearchCV": set(labels), "DummyClassifier": {labels[1]}}


def test_an_own_functions_columns_are_in_scikit_learns_order_and_its_weights_by_name(store):
    table = customers(classes=("5%", "10%", "20%")).assign(size=np.arange(200) % 3 + 1.0)
    options = CLASSES | {"task": "classification", "weight": "size"}
    scores = race(store, {"table": table}, metric=log_loss, **options).scores().dropna()
    np.testing.assert_allclose(scores["own_log_loss"], scores["log_loss"])
    assert plan(
        store, {"table": table}, metric=cohen_kappa_score, **options
    ).metric.higher_is_better


def test_a_verdict_that_cannot_be_about_the_metric_says_so_first(store):
    table = customers(rows=240)
    table["site"] = np.arange(240) % 2 + 2 * (table["churn"] == "yes")
    results = race(store, {"table": table}, metric="roc-auc", split="column:site", **CLASSES)
    assert "not about the area under the ROC curve" in analyse(results).verdict[0]


def test_a_function_that_is_undefined_for_one_strategy_stops_the_run_and_keeps_the_fits(store):
    def picky(actual, predicted):
        is_tree = 1 < len(set(predicted)) < len(predicted) < 20
        return np.nan if is_tree else abs(actual - predicted).mean()

    with pytest.raises(InputError, match="gave nan for cart"):
        race(store, metric=picky, strategies=["ols", "cart"])
    assert plan(store, strategies=["ols", "cart"]).fits_left == 0


def test_a_metric_of_numbers_makes_a_0_1_target_a_number(store):
    table = {"table": customers(classes=(0, 1))}
    assert plan(store, table, target="churn", strategies=None).manifest.task.classes == ("0", "1")
    assert plan(store, table, target="churn", metric="mse").manifest.task.name == "regression"
    with pytest.raises(InputError, match="--task regression"):
        plan(store, table, target="churn", strategies=["ols"])


def test_a_table_of_another_task_fails_alone(store):
    tables = {"a": customers(), "b": houses().rename(columns={"price": "churn"})}
    (omission,) = plan(store, tables, **CLASSES).manifest.omissions
    assert (omission.dataset, omission.failed) == ("b", True)


def test_a_trial_on_whose_rows_auc_is_undefined_is_left_out_for_all(store):
    table = customers(rows=240).assign(site=np.arange(240) % 4)
    table = table[(table["site"] != 0) | (table["churn"] == "no")]
    results = race(store, {"table": table}, metric="roc-auc", split="column:site", **CLASSES)
    scores, summary = held_out_scores(results, "roc_auc"), analyse(results).summary
    assert scores.isna().groupby("trial").sum().tolist() == [3, 0, 0, 0]
    expected = 2 * scores["logistic"].mean() - 1
    assert summary.set_index("strategy")["score"]["logistic"] == pytest.approx(expected)


def test_labels_survive_export_and_tables_with_other_classes_share_one_file(store, tmp_path):
    tables = {"a": TABLES["three classes"][0], "b": customers(classes=(-1, 1))}
    results = race(store, tables, **CLASSES)
    export(predictions_of(results), tmp_path / "all.parquet")
    export(predictions_of(results.only(["b"])), tmp_path / "b.csv")
    export(predictions_of(results.only(["a"])), tmp_path / "a.csv")
    rows = pd.read_parquet(tmp_path / "all.parquet")
    for name, table in tables.items():
        own = rows[rows["dataset"] == name]
        assert own["actual"].tolist() == table["churn"].astype(str)[own["row_id"]].tolist()
        np.testing.assert_allclose(own.filter(like="p_").sum(axis=1), 1)
    assert set(pd.read_csv(tmp_path / "b.csv")["actual"]) == {-1, 1}
    assert "p_pause, then stay" in pd.read_csv(tmp_path / "a.csv")


def test_diff_gives_the_later_runs_metric_for_both(store):
    before = race(store, {"table": customers()}, **CLASSES)
    after = race(store, {"table": customers(seed=1)}, metric="brier", **CLASSES)
    change = next(each for each in between(before, after).changes if each.strategy == "logistic")
    fits = predicted(before).query("strategy == 'logistic'").groupby("trial")
    assert change.before == pytest.approx(np.mean([ORACLES["brier"](fit, None) for _, fit in fits]))
    assert change.after == pytest.approx(held_out_scores(after, "brier")["logistic"].mean())
