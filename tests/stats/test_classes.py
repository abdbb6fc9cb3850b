import numpy as np
import pytest
import scipy.stats

from racecourse.metrics.catalogue import METRICS
from racecourse.report import analyse, compare
from racecourse.stats import classes
from tests.racing import customers, predicted, race

PAIR = {"target": "churn", "strategies": ["logistic", "cart"]}


def test_the_degrees_of_freedom_are_welchs_for_equal_spreads():
    few, many = (scipy.stats.zscore(np.arange(n), ddof=1) for n in (6, 100))
    welch = scipy.stats.ttest_ind(few, many, equal_var=False).df
    assert classes.balanced_df(np.array([6, 100])) == int(welch)
    assert classes.balanced_df(np.array([1, 100])) == 0


def test_rows_of_one_unit_count_once_in_their_class():
    sizes = classes.class_sizes(np.array([0.0, 0, 0, 2, 2, 2]), np.array([0, 1, 2, 2, 3, 3]))
    assert sizes.tolist() == [3, 2]


def test_one_trials_auc_is_tested_with_delongs_variance_widened_for_the_training_rows(store):
    results = race(store, {"t": customers(rows=600)}, metric="roc-auc", split="holdout:0.5", **PAIR)
    placements = []
    for name in PAIR["strategies"]:
        rows = predicted(results).query(f"strategy == {name!r}")
        yes, no = (rows.query("actual == @label")["p_yes"].to_numpy() for label in ("yes", "no"))
        wins = (yes[:, None] > no) + (yes[:, None] == no) / 2
        placements.append((wins.mean(axis=1), wins.mean(axis=0)))
    gaps = [first - second for first, second in zip(*placements, strict=True)]
    z = gaps[0].mean() / np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
    (test,) = analyse(results).tests.query("decides").itertuples()
    assert test.t == pytest.approx(z / np.sqrt(1 + 300 / 300), rel=0.005)


def test_one_test_row_of_a_class_is_no_ground_for_a_test_of_auc(store):
    table = customers().assign(churn=["yes"] * 5 + ["no"] * 195).sample(frac=1, random_state=0)
    analysis = analyse(race(store, {"t": table}, metric="roc-auc", split="holdout:0.8", **PAIR))
    assert analysis.tests.query("decides")["p"].isna().all()
    assert "at least 2 independent test rows of each class" in analysis.verdict[0]


def test_many_trials_do_not_make_up_for_few_positives(store):
    table = customers().assign(churn=["yes"] * 8 + ["no"] * 192).sample(frac=1, random_state=0)
    tests = analyse(race(store, {"t": table}, trials=20, **PAIR)).tests.query("cohort == 'test'")
    assert tests["df"].tolist() == [7, 7, 7]


def test_two_stray_rows_limit_a_mean_over_classes_and_are_named_but_do_not_limit_accuracy(store):
    table = customers(rows=600)
    table.loc[[0, 1], "churn"] = "typo"
    accuracy, auc = (
        analyse(race(store, {"t": table}, metric=name, **PAIR)) for name in ("accuracy", "roc-auc")
    )
    assert accuracy.tests.query("decides")["df"].item() > 100
    assert auc.tests.query("decides")["df"].item() == 1
    assert "The class typo has only 2 rows" in auc.verdict[0]
    assert "only 2 rows" not in accuracy.verdict[0]


@pytest.mark.parametrize("name", ["roc-auc", "log-loss"])
def test_compare_tests_a_runs_exported_scores_as_a_run_tests_trials(store, name):
    results = race(store, {"t": customers()}, metric=name, variance="trials", **PAIR)
    column = METRICS[name].column
    table = results.scores().query("cohort == 'test'")[["dataset", "strategy", "trial", column]]
    (pair,) = compare(table, score=column, test_fraction=0.25).pairs
    assert pair.p == pytest.approx(analyse(results).tests.query("decides")["p"].item())
