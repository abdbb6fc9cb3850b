import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

from racecourse.data import splits
from racecourse.data.splits import Split
from racecourse.plan.curve_size import curve_share
from racecourse.plan.curves import plan_curves
from racecourse.plan.planner import make_plan
from racecourse.report.run import analyse
from racecourse.store import changes
from racecourse.store.names import ObjectName
from racecourse.store.results import Results
from racecourse.study.request import make_study
from tests.racing import assert_same_scores, customers, houses, plan, predicted, race

HOUSES = houses(rows=200).drop(columns="town")
NOISE = np.random.default_rng(1).normal(size=(len(HOUSES), 12))
OPTIONS = {"strategies": ["ols", "mean"], "trials": None, "split": "kfold:3", "curve": True}


def curved(store, table=HOUSES, **options):
    return race(store, {"houses": table}, **OPTIONS | options)


def errors_by_scikit_learn(run, share, score=mean_absolute_error, weights=None):
    """Least squares on that share of each trial's training rows, and on the curve's test rows."""
    dataset, (curve,) = run.dataset("houses"), run.manifest.curves
    split = Split.from_label(curve.cell.split)
    for trial in range(curve.cell.trials):
        train = replace(split, share=share).rows(dataset, 0, trial)[0]
        test = split.rows(dataset, 0, trial)[1]
        fitted, scored = (None, None) if weights is None else (weights[train], weights[test])
        model = LinearRegression().fit(dataset.X.iloc[train], dataset.y[train], fitted)
        yield score(dataset.y[test], model.predict(dataset.X.iloc[test]), sample_weight=scored)


def test_a_curve_is_scikit_learns_changes_no_score_and_is_reused(store):
    plain, first = curved(store, curve=False), curved(store)
    (curve,) = first.manifest.curves
    for point, share in zip(curve.points, (0.25, 1), strict=True):
        assert point.errors == pytest.approx(list(errors_by_scikit_learn(first, share)))
        assert point.rows == pytest.approx(share * 400 / 3, abs=1)
    assert (curve.test_rows, plain.manifest.curves) == (200, ())
    assert (first.manifest.fits_computed, first.manifest.curve_fits_computed) == (0, 3)
    assert_same_scores(first.scores(), plain.scores())
    assert predicted(first).equals(predicted(plain))
    assert not changes.between(plain, first).changes
    second = curved(store)
    assert (second.manifest.curves, second.manifest.curve_fits_computed) == ((curve,), 0)
    assert Results.open(store).manifest.curves == (curve,)
    assert curved(store, fresh=True).manifest.curve_fits_computed == 3


def test_the_verdict_the_json_and_the_table_give_the_same_forecast(store):
    run = curved(store, HOUSES.join(pd.DataFrame(NOISE).add_prefix("noise ")))
    analysis = analyse(run)
    (verdict,) = json.loads(json.dumps(analysis.verdict_dicts()))
    few, many = (np.mean(list(errors_by_scikit_learn(run, share))) for share in (0.25, 1))
    # The logarithm of the error is a line in 1 / √rows.
    line = np.polyfit(np.array([34, 400 / 3]) ** -0.5, np.log([few, many]), 1)
    forecast, then = verdict["more_rows"], np.exp(np.polyval(line, (800 / 3) ** -0.5))
    assert (verdict["error"], forecast["error"]) == pytest.approx((many, then))
    assert forecast["error_low"] == pytest.approx(many * (1 - forecast["gain_high"]))
    said = str(analysis.verdicts[0].findings["More rows"])
    assert said.startswith("Twice the rows might cut the mean absolute error of ols by about ")
    assert f"from {many:.1f} to {then:.1f} (likely range: " in said
    assert "Twice the rows" in analysis.markdown()
    assert "Twice the rows" in analysis._repr_html_()
    assert len(analysis.leaderboards()) == 1
    (table,) = analysis._tables("learning-curve")
    assert table.frame["Training rows"].tolist() == [34, 133, 267, 267, 267]
    assert table.frame["MAE"].tolist() == pytest.approx(
        [few, many, then, forecast["error_high"], forecast["error_low"]]
    )


def test_a_weighted_table_is_scored_on_a_sample_of_its_test_rows(store, monkeypatch):
    monkeypatch.setattr(splits, "MOST_TESTED", 25)
    weights = np.random.default_rng(0).integers(1, 9, len(HOUSES))
    run = curved(store, HOUSES.assign(w=weights), weight="w", split="holdout:0.7")
    (curve,) = run.manifest.curves
    assert curve.test_rows == 25
    for point, share in zip(curve.points, (0.25, 1), strict=True):
        expected = errors_by_scikit_learn(run, share, weights=weights)
        assert point.errors == pytest.approx(list(expected))


def test_an_own_metric_of_which_more_is_better_is_forecast_to_rise(store):
    run = curved(store, metric=r2_score)
    few = 1 - np.array(list(errors_by_scikit_learn(run, 0.25, r2_score)))
    assert run.manifest.curves[0].points[0].errors == pytest.approx(few)
    analysis = analyse(run)
    (verdict,) = analysis.verdict_dicts()
    ends = (f"{verdict['more_rows'][end]:.3f}" for end in ("error_low", "error_high"))
    assert f"(likely range: {' to '.join(ends)})." in analysis.verdict[0]
    assert verdict["error"] < verdict["more_rows"]["error"] < verdict["more_rows"]["error_high"] < 1


def test_a_curve_of_classes_has_the_distance_from_a_perfect_auc(store):
    options = {"target": "churn", "strategies": ["prior", "one-rule"], "metric": "roc-auc"}
    run = curved(store, customers(), **options)
    trials = predicted(run).query("strategy == 'one-rule'").groupby("trial")
    areas = [roc_auc_score(rows["actual"] == "yes", rows["p_yes"]) for _, rows in trials]
    assert run.manifest.curves[0].points[1].errors == pytest.approx(1 - np.array(areas))


def test_a_compiled_kernel_gives_the_curve_of_its_estimator(store):
    from racecourse.strategies import ZigQEst

    options = {"split": "random:0.75", "trials": 7}
    fast, slow = (curved(store, strategies=[each], **options) for each in ("zig-qest", ZigQEst()))
    (few, _), (expected, _) = (run.manifest.curves[0].points for run in (fast, slow))
    assert len(few.errors) == 5
    assert few.errors == pytest.approx(expected.errors)


def test_a_series_that_drifts_is_not_promised_a_gain_from_older_rows(store):
    rng, days = np.random.default_rng(0), np.arange(240)
    x = rng.normal(size=240)
    table = pd.DataFrame({"day": days, "x": x, "price": x * (1 + days / 30) + rng.normal(size=240)})
    run = curved(store, table, time="day", lags=0, split="rolling:6")
    analysis = analyse(run)
    assert run.manifest.curves[0].cell.trials == 6
    assert analysis.verdict_dicts()[0]["more_rows"]["gain"] == 0
    assert "Twice as long a history might not help" in analysis.verdict[0]


def test_a_failed_fit_costs_only_the_forecast(store):
    run = curved(store, strategies=[KNeighborsRegressor(40)])
    analysis = analyse(run)
    assert (run.manifest.outcome, run.manifest.fits_failed) == ("done", 0)
    assert "n_neighbors" in run.manifest.curves[0].failure
    (verdict,) = analysis.verdict_dicts()
    assert verdict["leader"]
    assert verdict["more_rows"] is None
    assert "curve" in [section.id for section in analysis.sections]


def test_there_is_no_curve_where_nothing_beats_guessing(store):
    noise = HOUSES.assign(price=NOISE[:, 0])
    assert curved(store, noise).manifest.curves == ()


def test_there_is_no_curve_for_a_budgeted_leader_or_a_part_that_lacks_a_class(store):
    budgeted = [{"name": "ols", "budgeted": True}]
    planned = plan(store, {"houses": HOUSES}, **OPTIONS | {"strategies": budgeted})
    assert not plan_curves(planned, {"kfold:3": "ols"}).manifest.cells
    table = customers()
    options = OPTIONS | {"target": "churn", "strategies": ["logistic"], "split": "ordered:0.8"}
    for churn, cells in ((table["churn"], 1), (table["churn"].mask(table.index < 9, "maybe"), 0)):
        planned = plan(store, {"customers": table.assign(churn=churn)}, **options)
        assert len(plan_curves(planned, {"ordered:0.8": "logistic"}).manifest.cells) == cells


def test_only_a_users_lone_table_gets_a_share_and_a_long_one_a_smaller(store):
    several = plan(store, {"a": HOUSES, "b": houses(1).drop(columns="town")}, **OPTIONS)
    built_in = make_plan(make_study("heuristics", {"datasets": ["mass_cats"]}), store, "")
    assert several.manifest.curve_share is built_in.manifest.curve_share is None
    study, record = make_study(HOUSES, {"target": "price"}), several.manifest.datasets[0]
    sizes = (79, 80, 5_000, 20_000, 500_000, 10**6)
    shares = [curve_share(study, record.model_copy(update={"rows": rows})) for rows in sizes]
    assert shares == [None, 1 / 4, 1 / 4, 1 / 16, 1 / 32, 1 / 64]


def test_a_manifest_names_its_curves_objects_and_foresees_their_keys(store):
    planned, run = plan(store, {"houses": HOUSES}, **OPTIONS), curved(store)
    names = list(filter(None, map(ObjectName.parse, store.tree("results"))))
    assert run.manifest.objects == set(map(str, names))
    assert {name.key for name in names} <= planned.manifest.possible_keys
