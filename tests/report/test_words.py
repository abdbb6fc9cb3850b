"""What a verdict and a leaderboard say, against figures worked out from the exported scores."""

import io
import re

import numpy as np
import pytest
from rich.console import Console
from sklearn.metrics import r2_score

from racecourse.api import Result
from racecourse.report import analyse, notebook_html, render
from racecourse.report.publish import Published
from racecourse.report.terminal import show
from racecourse.stats.designs import Trials
from racecourse.stats.ttests import interval
from racecourse.support.wording import Notation
from tests.racing import customers, houses, predicted, race
from tests.report.runs import table_of

NUMBERS, CLASSES = ["mean", "ols", "qest"], ["prior", "logistic"]


def trials_of(run, column):
    scores = next(run.blocks()).scores.query("cohort == 'test'")
    return scores.pivot(index="trial", columns="strategy", values=column)


def printed(analysis):
    console = Console(file=io.StringIO(), width=80)
    show(analysis, console)
    return console.file.getvalue()


def findings(analysis):
    return {topic: str(text) for topic, text in analysis.verdicts[0].findings.items()}


@pytest.mark.parametrize("features", ["raw", "binary"])
def test_one_table_is_told_in_the_targets_unit(store, features):
    metric = {"raw": "mae", "binary": "mse"}[features]
    options = {"features": features, "metric": metric, "variance": "trials"}
    run = race(store, houses(rows=200), strategies=NUMBERS, **options)
    errors, analysis = trials_of(run, metric), analyse(run)
    mean, said = errors.mean(), findings(analysis)
    write = Notation(mean["ols"]).text
    low, high = interval(errors["ols"].to_numpy(), Trials(1 / 3), 0.05)
    less = 1 - mean["ols"] / trials_of(run, f"null_{metric}")["ols"].mean()
    assert f" {write(mean['ols'])}" in said["Leader"]
    assert f"{less:.0%} less than guessing the me" in said["Leader"]
    assert f"interval is {write(low)} to {write(high)}." in said["Leader"]
    assert f"qest (by {write(mean['qest'] - mean['ols'])})" in said["Shown"]
    span = (mean["mean"] - mean["ols"]) / np.ptp(
        analysis.summary.query("strategy != 'qest'")["score"]
    )
    assert f"within {Notation(mean['ols']).gap(0.02 * span)} of ols" in said["Cheapest"]
    assert not re.search("skill|α|φ|t-test", " ".join(said.values()))
    first = table_of(analysis, "leaderboard").texts[0]
    assert first[1:4] == [
        "ols (Linear regression by least squares)",
        write(mean["ols"]),
        f"{write(low)} to {write(high)}",
    ]
    assert dict(analysis.summary[["strategy", "error"]].values) == pytest.approx(dict(mean))
    assert list(analysis.summary.columns[-3:]) == ["predictive_score", "error", "metric"]
    assert set(analysis.summary["metric"]) == {metric}


@pytest.mark.parametrize("split", ["kfold:7", "holdout:0.6"])
def test_r2_is_that_of_all_test_rows_together(store, split):
    run = race(store, {"houses": houses(rows=15)}, strategies=NUMBERS, split=split)
    board = table_of(analyse(run), "leaderboard")
    shown = {row[1].text: row[board.headers.index("R²")].value for row in board.rows}
    fits = predicted(run).groupby("strategy")
    assert shown == pytest.approx({name: r2_score(f["actual"], f["predicted"]) for name, f in fits})
    assert shown["mean"] < 0


def test_classes_get_log_loss_with_auc_and_the_share_that_is_right(store):
    run = race(store, customers(), target="churn", strategies=CLASSES)
    loss, auc, right = (trials_of(run, c).mean() for c in ("log_loss", "roc_auc", "accuracy"))
    said = findings(analyse(run))["Leader"]
    assert f"logistic has a log loss of {loss['logistic']:.3f}" in said
    assert f"(AUC) of {auc['logistic']:.3f}" in said
    assert f"{right['logistic']:.1%} of rows, against 70.0% for guessing the commonest" in said


def test_a_metric_of_which_more_is_better_keeps_its_interval_in_order(store):
    run = race(store, customers(), target="churn", strategies=CLASSES, metric="roc-auc")
    (verdict,) = (analysis := analyse(run)).verdict_dicts()
    low, high = re.search(r"is ([\d.]+) to ([\d.]+)\.", findings(analysis)["Leader"]).groups()
    assert verdict["error"] == pytest.approx(trials_of(run, "roc_auc")["logistic"].mean())
    assert float(low) < verdict["error"] < float(high) <= 1
    assert (verdict["metric"], verdict["beats"]) == ("roc-auc", ["prior"])


@pytest.mark.parametrize("factor", [1e-9, 1e-3, 1e3, 1e5, 1e11])
@pytest.mark.parametrize("metric", ["mae", "mse"])
def test_a_verdict_has_one_notation_and_its_table_fits_a_terminal(store, factor, metric):
    table = houses(rows=120).eval("price = price * @factor")
    analysis = analyse(race(store, table, strategies=NUMBERS, metric=metric))
    said = " ".join(findings(analysis).values())
    assert not (re.search(r"\de[+−]", said) and re.search(r"\d,\d{3}|0\.00", said))
    assert max(map(len, printed(analysis).splitlines())) <= 80


def test_every_medium_describes_the_strategies_and_sets_the_method_apart(store):
    analysis = analyse(race(store, strategies=NUMBERS))
    page = render(analysis)["report.html"].decode()
    for text in (page, notebook_html(analysis), analysis.markdown(), printed(analysis)):
        assert "Linear regression by least squares" in text
        assert 0 < text.index("How this was tested") < text.index("pooled-row")


def test_the_room_left_under_rmse_is_an_rmse(store):
    run = race(store, houses(rows=200), strategies=NUMBERS, metric="rmse", bound=True)
    least = run.manifest.bounds[0].record.bound ** 0.5
    own = trials_of(run, "mse")["ols"].mean() ** 0.5
    said = findings(analyse(run))["Room left"]
    assert f"the root mean squared error by anything from nothing to {1 - least / own:.0%}" in said
    assert f"ols is at {own:.1f}" in said
    assert said.endswith(f"an estimate, at {least:.1f}.")


def test_accuracy_on_a_rare_class_has_no_leader_and_advises_a_metric_that_finds_one(store):
    table = customers(rows=600)
    chance = np.where(table["contract"] == "monthly", 0.25, 0.02)
    table["churn"] = np.random.default_rng(0).random(600) < chance
    results = []
    for metric in ("accuracy", "roc-auc"):
        run = race(store, table, target="churn", strategies=CLASSES, metric=metric)
        results.append(Result(run, Published(run.manifest, analyse(run), "")))
    assert [result.leader for result in results] == [None, "logistic"]
    assert "pass --metric roc-auc" in results[0].verdict
    (verdict,) = results[0].published.analysis.verdict_dicts()
    assert (verdict["leader"], verdict["error"], verdict["beats"]) == (None, None, ())


def test_weights_and_trials_without_the_metric_are_caveats(store):
    table = customers().assign(w=np.arange(200) % 3 + 1, site=np.arange(200) % 5)
    table.loc[table["site"] == 0, "churn"] = "no"
    options = {"weight": "w", "split": "column:site", "metric": "roc-auc"}
    run = race(store, table, target="churn", strategies=CLASSES, **options)
    caveats = " ".join(analyse(run).verdict_dicts()[0]["caveats"])
    assert "each row by its weight" in caveats
    assert "leaves out 1 of 5 trials" in caveats


def test_raw_features_are_never_called_cues(store):
    run = race(store, {f"t{i}": houses(i) for i in range(6)}, strategies=["mean", "ols"])
    files = render(analyse(run))
    assert not re.search(r"(?i)\b(cues?|criterion)\b", files["report.html"].decode())
    assert b"Criterion skew" in files["tables/ecology-random-0.75.csv"]
