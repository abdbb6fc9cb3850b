"""A run's figures against the same figures worked out from its exported scores."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.data.simulations import SIMULATIONS
from racecourse.report import analyse, render
from racecourse.stats.designs import Periods, Rows
from racecourse.store.manifest import BoundEntry, Omission
from tests.racing import predicted, race
from tests.report.runs import FIELD, crash, least_squares, linear, make_run, several, table_of


def fits_of(run, cohort="test"):
    blocks = [block.scores.assign(dataset=block.dataset.name) for block in run.blocks()]
    return pd.concat(blocks).astype({"strategy": str}).query("cohort == @cohort")


def means_of(run, cohort="test"):
    return fits_of(run, cohort).groupby(["dataset", "strategy"]).mean(numeric_only=True)


def sometimes(X, y, new):
    return (crash if y[0] > 0 else FIELD["all"])(X, y, new)


@pytest.mark.parametrize("metric", ["mae", "mse"])
def test_trials_are_averaged_before_dividing_by_the_null_error(tmp_path, metric):
    run = make_run(tmp_path, several(6), metric=metric)
    means = means_of(run)
    skill = (1 - means[metric] / means[f"null_{metric}"]).unstack()
    analysis = analyse(run)
    assert dict(analysis.summary[["strategy", "score"]].values) == pytest.approx(dict(skill.mean()))
    test = analysis.tests.query("decides and a == 'all' and b == 'first'").squeeze()
    assert test.p == pytest.approx(scipy.stats.ttest_rel(skill["all"], skill["first"]).pvalue)


def test_binary_features_are_judged_on_accuracy_where_it_is_defined(tmp_path):
    data = several(5)
    floors = {each.name: each.y.var() / 4 for each in data} | {"d0": data[0].y.var()}
    run = make_run(tmp_path, data, floors=floors)
    analysis = analyse(run)
    expected = means_of(run)["accuracy"].unstack().drop("d0").mean()
    assert dict(analysis.summary[["strategy", "score"]].values) == pytest.approx(dict(expected))
    assert set(analysis.summary["datasets"]) == {4}
    assert b"Em = Et). That leaves out <b>d0</b>" in render(analysis)["report.html"]


@pytest.mark.parametrize("split", ["random:0.75", "holdout:0.8"])
def test_r2_is_the_fits_own_for_one_trial_and_pooled_for_many(tmp_path, split):
    data = several(3)
    run = make_run(tmp_path, data, splits=[split])
    means = means_of(run).xs("all", level="strategy")
    pooled = 1 - means["mse"] / [each.y.var() for each in data]
    found = analyse(run).standings.query("measure == 'r2' and cohort == 'test'").iloc[0]
    assert found["mean"] == pytest.approx((pooled if "random" in split else means["r2"]).mean())


def test_a_failed_fit_takes_the_worse_of_the_null_model_and_its_trials_worst_finisher(tmp_path):
    field = {"noise": least_squares(3), "all": FIELD["all"], "sometimes": sometimes}
    data = [linear(f"d{i}", i, weights=(1, 1, 1, 0)) for i in range(4)]
    run = make_run(tmp_path, data, field, trials=10)
    fits = fits_of(run).reset_index()
    worst = fits.groupby(["dataset", "trial"])["mae"].transform("max")
    assert 0 < (worst > fits["null_mae"]).mean() < 1
    fits["mae"] = fits["mae"].fillna(np.maximum(worst, fits["null_mae"]))
    means = fits.query("strategy == 'sometimes'").groupby("dataset").mean(numeric_only=True)
    analysis = analyse(run)
    line = analysis.summary.set_index("strategy").loc["sometimes"]
    failed = (fits["status"] != "ok").sum()
    assert line.score == pytest.approx((1 - means["mae"] / means["null_mae"]).mean())
    assert line.fits_failed == failed
    assert f"{failed} of 120 fits failed, in sometimes" in analysis.verdict[0]
    assert "sometimes †" in analysis.markdown()
    assert table_of(analysis, "failures").frame["fits"].sum() == failed


def test_a_warning_is_listed_and_is_no_failure(tmp_path):
    def grumble(X, y, new):
        warnings.warn("did not converge", stacklevel=1)
        return FIELD["all"](X, y, new)

    analysis = analyse(make_run(tmp_path, several(3), FIELD | {"grumble": grumble}))
    assert table_of(analysis, "warnings").caption == "15 fits finished with a warning"
    assert not analysis.summary["fits_failed"].any()


def test_a_skipped_cell_is_no_failure_and_moves_no_other_strategy(tmp_path):
    field = FIELD | {"some": least_squares(0, 1)}
    skipped = analyse(make_run(tmp_path / "a", several(6), field, skip=[("d0", "some")]))
    plain = analyse(make_run(tmp_path / "b", several(6)))
    columns = ["place", "strategy", "score", "low", "mean_rank", "fits_failed"]
    pd.testing.assert_frame_equal(skipped.summary[columns][:3], plain.summary[columns])
    assert "some applies to only 5 of 6 datasets" in skipped.verdict[0]
    assert "failures" not in [section.id for section in skipped.sections]


def test_a_dataset_that_could_not_be_read_is_named_before_the_verdict(tmp_path):
    lost = Omission(dataset="broken", reason="It is empty.", failed=True)
    analysis = analyse(make_run(tmp_path, several(3), omissions=[lost]))
    assert "broken" in analysis.verdict[0]
    assert set(analysis.summary["datasets"]) == {3}


def test_trials_on_one_dataset_get_the_nadeau_bengio_test(tmp_path):
    run = make_run(tmp_path, [linear("d", 0, rows=80)], trials=20)
    errors = fits_of(run).pivot(index="trial", columns="strategy", values="mae")
    gaps = errors["first"] - errors["all"]
    analysis = analyse(run)
    assert analysis.tests.t[0] == pytest.approx(
        gaps.mean() / np.sqrt((1 / 20 + 1 / 3) * gaps.var())
    )
    assert "Nadeau–Bengio" in analysis.verdict[0]


@pytest.mark.parametrize(
    ("split", "fields", "design", "words"),
    [
        ("holdout:0.8", {}, Rows(np.arange(24)), "paired t-tests over 24 test rows"),
        ("holdout:0.8", {"units": np.arange(120) // 4}, Rows(np.arange(24) // 4), "paired"),
        (
            "rolling:5",
            {"ordering": "time_series", "periods": np.arange(120)},
            Periods(np.arange(100)),
            "Diebold–Mariano",
        ),
    ],
)
def test_one_split_is_tested_on_its_rows_losses(tmp_path, split, fields, design, words):
    run = make_run(tmp_path, [linear("d", 0, rows=120, **fields)], FIELD | {"x": crash}, [split])
    rows = predicted(run, split).eval("loss = abs(actual - predicted)")
    losses = rows.pivot(index="row_id", columns="strategy", values="loss")
    gaps = (losses["first"] - losses["all"]).to_numpy()
    analysis = analyse(run)
    tests = analysis.tests.query("decides")
    assert tests.t[0] == pytest.approx(gaps.mean() / design.error(gaps)[0])
    assert tests.query("b == 'x'").p.isna().all()
    assert words in analysis.verdict[0]
    assert "for these fits only" in analysis.verdict[0]


def test_a_fit_to_all_rows_is_judged_only_for_want_of_a_test(tmp_path):
    both = analyse(make_run(tmp_path / "a", several(3), splits=["full", "holdout:0.8"]))
    assert [verdict.split for verdict in both.verdicts] == ["holdout:0.8"]
    alone = analyse(make_run(tmp_path / "b", several(3), splits=["full"]))
    assert "not how well they predict" in alone.verdict[0]


def test_table_one_and_win_shares_leave_the_baselines_out_of_the_divisor(tmp_path):
    field = {name: least_squares(*map(int, name)) for name in ("0", "2", "01", "012", "1")}
    groups = {"0": "traditional", "2": "traditional", "01": "biologically inspired"}
    groups |= {"012": "other AutoML", "1": "other AutoML", "median": "baseline"}
    splits = ["full", "holdout:0.8"]
    run = make_run(tmp_path, several(8), field | {"median": FIELD["median"]}, splits, groups=groups)
    errors = means_of(run)["mae"].unstack()
    relative = 1 - errors[list(field)].div(errors[list(field)].max(axis=1), axis=0)
    best = relative[["012", "1"]].max(axis=1)
    analysis = analyse(run)
    table = table_of(analysis, "table-1").frame.set_index(["cohort", "measure", "group"])
    assert len(table) == 27
    found = table.loc[("test", "r_mae", "other AutoML"), ["mean", "sd"]]
    assert found.tolist() == pytest.approx([best.mean(), best.std()])
    wins = errors[["01", "012", "1"]].lt(errors[["0", "2"]].min(axis=1), axis=0)
    share = table_of(analysis, "win-shares").frame.iloc[0]
    assert (share.at_least_one, share.every) == (wins.any(axis=1).sum(), wins.all(axis=1).sum())
    assert len(analysis.overall_tests.query("between == 'table 1'")) == 9


def test_table_one_names_a_dataset_that_dominates_a_mean_and_gives_the_medians(tmp_path):
    def wild(X, y, new):
        return FIELD["all"](X, y, new) + 100 * (len(new) == 50)

    field = {"a": FIELD["all"], "b": FIELD["first"], "c": wild}
    groups = {"a": "traditional", "b": "biologically inspired", "c": "other AutoML"}
    run = make_run(tmp_path, several(8), field, ["holdout:0.8"], groups=groups)
    said = table_of(analyse(run), "table-1").note.partition("Testing R² hangs on d0")[2]
    assert f"other AutoML {means_of(run)['r2'].unstack()['c'].median():.2f}" in said


def bound(dataset, value, split=None, spec=BoundSpec(), phi0=0.2):  # noqa: B008
    record = BoundRecord(bound=value, null=2, phi=1 - value / 2, phi0=phi0, signal=True, delta=1)
    return BoundEntry(dataset=dataset, split=split, spec=spec, key="k", record=record)


def test_the_verdict_gives_the_leaders_predictive_score(tmp_path):
    run = make_run(tmp_path, several(1), bounds=[bound("d0", 0.1)])
    score = (2 - means_of(run).loc[("d0", "all"), "mae"]) / 1.9
    analysis = analyse(run)
    assert f"all has a predictive score of {score:.2f}" in analysis.verdict[0]
    assert analysis.summary["predictive_score"][0] == pytest.approx(score)


def test_a_beaten_bound_is_named_and_an_uninformative_one_gives_no_score(tmp_path):
    bounds = [bound("d0", 0.1), bound("d1", 1.9), bound("d2", 0.1, phi0=0.8)]
    analysis = analyse(make_run(tmp_path, several(3), bounds=bounds))
    assert "A strategy beat the bound on d1" in analysis.verdict[0]
    assert table_of(analysis, "predictive-scores").frame["Dataset"].tolist() == ["d0", "d1"]


def test_a_held_out_cohort_meets_only_the_bound_on_its_own_rows(tmp_path):
    splits = ["holdout:0.8", "ordered:0.5"]
    bounds = [bound("d0", 0.1), bound("d0", 0.2, split="holdout:0.8")]
    analysis = analyse(make_run(tmp_path, several(1), splits=splits, bounds=bounds))
    assert table_of(analysis, "bounds").frame["Bound"].tolist() == [0.2]
    assert ["The bound on the MAE" in said for said in analysis.verdict] == [True, False]


def test_a_study_of_bounds_alone_reports_their_looseness(tmp_path):
    names = [name for name, simulation in SIMULATIONS.items() if simulation.family == "jumps"][:4]
    data = [replace(linear(name, 0), true_mae=1.0) for name in names]
    bounds = [bound(name, value) for name, value in zip(names, [0.2, 0.4, 0.6, 1.2], strict=True)]
    analysis = analyse(make_run(tmp_path, data, {}, bounds=bounds))
    assert "in 3 of 4 simulations, with a median looseness of 0.25" in analysis.verdict[0]
    assert "figures/jumps-adaptive.svg" in render(analysis)
    assert analysis.summary.empty


@pytest.mark.parametrize(
    ("datasets", "field", "headline"),
    [
        (4, {"all": FIELD["all"]}, "all ran alone"),
        (1, {"all": FIELD["all"]}, "all ran alone"),
        (2, FIELD, "all leads, but that is not tested"),
        (6, {"x": crash, "y": crash}, "No strategy finished"),
        (1, {"x": crash, "y": crash}, "No strategy finished"),
        (0, FIELD, "There is nothing to compare"),
    ],
)
def test_a_run_with_little_to_say_says_so(tmp_path, datasets, field, headline):
    run = make_run(tmp_path, several(datasets), field, ["random:0.5", "holdout:0.8", "full"])
    analysis = analyse(run)
    assert str(analysis.verdicts[0].headline) == headline
    page = render(analysis)["report.html"].decode()
    assert 'id="differences"' not in page
    assert "nan" not in page.split("<main>")[1].split("</main>")[0].replace("rovenance", "")


def test_one_random_trial_does_not_meet_the_bound_on_all_rows(tmp_path):
    analysis = analyse(make_run(tmp_path, several(1), trials=1, bounds=[bound("d0", 1.9)]))
    assert "Room left" not in analysis.verdicts[0].findings
    assert analysis.summary["predictive_score"].isna().all()


def test_the_room_left_is_that_of_the_dataset_that_was_scored(tmp_path):
    data = several(2)
    floors = {"d0": data[0].y.var(), "d1": 0.1}
    run = make_run(tmp_path, data, floors=floors, bounds=[bound("d0", 1.9), bound("d1", 0.1)])
    assert "all has a predictive score" in analyse(run).verdict[0]


def test_datasets_on_their_own_splits_with_a_strategy_that_one_never_met(tmp_path):
    series = linear("s", 9, rows=120, ordering="time_series", periods=np.arange(120))
    field = FIELD | {"last": least_squares(1)}
    run = make_run(tmp_path, [*several(3), series], field, ["random:0.75", "rolling:5"])
    cells = [
        cell
        for cell in run.manifest.cells
        if (cell.split == "rolling:5") == (cell.dataset == "s")
        and (cell.strategy != "last" or cell.dataset == "s")
    ]
    analysis = analyse(replace(run, manifest=run.manifest.model_copy(update={"cells": cells})))
    assert analysis.summary.groupby("split").size().to_dict() == {"random:0.75": 3, "rolling:5": 4}
    assert ["Diebold–Mariano" in verdict for verdict in analysis.verdict] == [False, True]
    assert "report.html" in render(analysis)


def test_unequal_folds_meet_the_bound_row_for_row(store):
    rng = np.random.default_rng(0)
    site = np.r_[np.zeros(200), np.arange(100) // 10 + 1]
    x = rng.normal(size=300)
    table = pd.DataFrame({"site": site, "x": x, "price": x + rng.normal(0, 0.1 + 2 * (site == 0))})
    run = race(store, table, strategies=["ols"], split="column:site", bound=True)
    misses = predicted(run, "column:site").eval("abs(actual - predicted)")
    analysis = analyse(run)
    assert table_of(analysis, "bounds").frame["Best strategy"][0] == pytest.approx(misses.mean())
    assert "beats the bound" not in analysis.verdict[0]


def test_every_bound_that_was_asked_for_is_shown(tmp_path):
    bounds = [bound("d0", 0.1), bound("d0", 0.3, spec=BoundSpec(link="paper"))]
    shown = table_of(analyse(make_run(tmp_path, several(3), bounds=bounds)), "all-bounds").frame
    assert dict(shown[["Link", "Bound"]].values) == {"adaptive": 0.1, "paper": 0.3}


def test_mae_decides_on_binary_features_where_it_is_asked_for(store):
    analysis = analyse(race(store, features="binary", metric="mae"))
    assert set(analysis.tests.query("decides")["measure"]) == {"mae"}
