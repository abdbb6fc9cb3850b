"""ROC curves, calibration and confusion against scikit-learn's, on exported predictions."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from racecourse.analysis import pooling
from racecourse.analysis.classes import Pooled, pool
from racecourse.report import analyse, render
from tests.racing import customers, predicted, race
from tests.report.runs import HOSTILE, table_of

FIELD = {"target": "churn", "strategies": ["prior", "logistic"]}


def pooled_of(run):
    (cell,) = (cell for cell in run.manifest.cells if cell.strategy == "logistic")
    return pool(run, cell, run.dataset(cell.dataset))


@pytest.mark.parametrize("labels", [("no", "yes"), ("a", "b", "c")])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_tables_are_scikit_learns_with_each_row_counted_once(store, labels, weight):
    table = customers(classes=labels).assign(w=np.arange(200) % 3 + 1.0)
    run = race(store, table, weight=weight, **FIELD)
    rows = predicted(run).query("strategy == 'logistic'")
    weights = (table["w"].to_numpy()[rows["row_id"]] if weight else 1) / rows.groupby("row_id")[
        "trial"
    ].transform("size")
    weights *= rows["row_id"].nunique() / weights.sum()
    given = {"y_true": rows["actual"], "y_pred": rows["predicted"], "sample_weight": weights}
    analysis = analyse(run)
    confusion = table_of(analysis, "confusion").frame.set_index("Actual class")
    assert tuple(confusion.index) == labels
    assert confusion.to_numpy(float) == pytest.approx(metrics.confusion_matrix(**given))
    precision, recall, _, sizes = metrics.precision_recall_fscore_support(
        **given, average=None, zero_division=np.nan
    )
    areas = [
        metrics.roc_auc_score(rows["actual"] == label, rows[f"p_{label}"], sample_weight=weights)
        for label in labels
    ]
    found = table_of(analysis, "by-class").frame.set_index("Class").to_numpy(float)
    assert found == pytest.approx(np.c_[sizes, recall, precision, areas], nan_ok=True)


def made_up(rows, decimals, n=2):
    rng = np.random.default_rng(rows)
    shares = rng.dirichlet(np.ones(n), rows).round(decimals)
    actual = (shares + rng.random((rows, n))).argmax(axis=1)
    return Pooled(1, actual, shares.argmax(axis=1), shares, np.ones(rows))


@pytest.mark.parametrize(("rows", "decimals"), [(30, 9), (20_000, 9), (20_000, 1), (500, 0)])
def test_a_drawn_roc_curve_is_a_few_of_the_whole_curves_corners(rows, decimals):
    pooled = made_up(rows, decimals)
    x, y, _ = metrics.roc_curve(pooled.actual, pooled.probabilities[:, 1], drop_intermediate=False)
    drawn = np.array(pooled.roc(1).points)
    assert len(drawn) <= 202
    assert drawn[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert np.interp(drawn.sum(axis=1), x + y, y) == pytest.approx(drawn[:, 1])
    assert np.trapezoid(drawn[:, 1], drawn[:, 0]) == pytest.approx(metrics.auc(x, y), abs=1e-3)


@pytest.mark.parametrize(("n", "decimals"), [(2, 9), (2, 1), (4, 9)])
def test_calibration_is_scikit_learns(n, decimals):
    pooled = made_up(1001, decimals, n)
    happened, given = pooled.actual == 1, pooled.probabilities[:, 1]
    if n > 2:
        happened, given = pooled.actual == pooled.predicted, pooled.probabilities.max(axis=1)
    true, mean = calibration_curve(happened, given, n_bins=10, strategy="quantile")
    assert np.array(pooled.calibration()) == pytest.approx(np.c_[mean, true])


def test_calibration_counts_a_weight_as_so_many_rows():
    one, times = made_up(300, 9), np.arange(300) % 4 + 1
    columns = one.actual, one.predicted, one.probabilities
    copies = Pooled(1, *(c.repeat(times, axis=0) for c in columns), np.ones(times.sum()))
    weighted = Pooled(1, *columns, times.astype(float))
    assert np.array(weighted.calibration()) == pytest.approx(np.array(copies.calibration()))


def test_only_the_first_trials_are_pooled_however_they_were_packed(tmp_path, store, monkeypatch):
    monkeypatch.setattr(pooling, "MOST_NUMBERS", 250)
    run = race(store, customers(), **FIELD)
    apart = race(store.open(tmp_path / "apart"), customers(), task_per="trial", **FIELD)
    assert pooled_of(run).trials == 3
    assert pooled_of(run).confusion() == pytest.approx(pooled_of(apart).confusion())
    assert b"that 3 trials of 6 held out" in render(analyse(run))["report.html"]


def test_labels_stay_text_and_each_of_a_few_tables_has_its_figures(store):
    tables = {"odd": customers(classes=HOSTILE), "plain": customers(1)}
    analysis = analyse(race(store, tables, **FIELD))
    files = render(analysis)
    assert b"<script>alert" not in files["report.html"] + files["figures/roc-odd-random-0.75.svg"]
    assert b"\n'=1+1," in files["tables/confusion-odd-random-0.75.csv"]
    assert "figures/calibration-plain-random-0.75.svg" in files
    assert not {"room", "bounds", "rules"} & {section.id for section in analysis.sections}
    positive = table_of(analysis, "classes").frame.query("Role == 'positive'")
    assert positive[["Dataset", "Class", "Rows"]].to_numpy().tolist() == [["plain", "yes", 59]]


def test_a_class_that_no_test_row_has_gets_no_curve(store):
    table = customers(classes=("a", "b", "c"))
    table.loc[150:, "churn"] = table.loc[150:, "churn"].replace("c", "b")
    analysis = analyse(race(store, table, split="ordered:0.75", **FIELD))
    last = table_of(analysis, "by-class").texts[-1]
    assert (last[:3], last[4]) == (["c", "0", "–"], "–")
