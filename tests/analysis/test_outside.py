import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from racecourse.cli.compare import compare as command
from racecourse.cli.options import with_groups
from racecourse.errors import InputError
from racecourse.report import compare
from racecourse.report.gaps import Gap
from tests.stats.known import REACTION_TIMES, SLEEP

WIDE = pd.DataFrame(REACTION_TIMES, columns=list("abcdef")).rename_axis("subject").reset_index()
LONG = WIDE.melt("subject", var_name="condition", value_name="ms")
COLUMNS = {"dataset": "subject", "strategy": "condition", "score": "ms"}


def folds():
    """Errors of three models in four folds of six tasks, each task in a unit of its own."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"task": f"t{t}", "model": model, "fold": fold, "rmse": 10.0**t * rng.normal(size, 0.05)}
        for t in range(6)
        for model, size in [("good", 1), ("fair", 1.3), ("poor", 2)]
        for fold in range(4)
    )


FOLDS = {"dataset": "task", "strategy": "model", "score": "rmse", "lower_is_better": True}


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (LONG, COLUMNS),
        (LONG.sample(frac=1, random_state=0), COLUMNS),
        (pl.from_pandas(LONG), COLUMNS),
        (LONG.set_axis(["Dataset", "Strategy", "Score"], axis=1), {}),
        (WIDE, {"dataset": "subject"}),
        (WIDE.set_index("subject"), {"dataset": "subject"}),
        (WIDE.set_index("s" + WIDE["subject"].astype(str)).drop(columns="subject"), {}),
    ],
)
def test_long_and_wide_tables_give_the_published_anova(table, columns):
    anova = compare(table, **columns).anova
    assert (anova.f, anova.epsilon) == pytest.approx((38.028, 0.4855), abs=5e-4)


def test_the_command_prints_one_json_object_and_writes_the_report(tmp_path):
    table = pd.DataFrame(SLEEP, columns=["1", "2"]).reset_index().melt("index", var_name="drug")
    table.to_csv(tmp_path / "sleep.csv", index=False)
    app = typer.Typer()
    app.command()(with_groups(command))
    arguments = [str(tmp_path / "sleep.csv"), "--out", str(tmp_path / "out")]
    arguments += ["--dataset", "index", "--strategy", "drug", "--score", "value"]
    printed = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    (pair,) = printed["pairs"]
    assert (pair["a"], pair["b"], pair["better"]) == ("1", "2", "2")
    assert (pair["t"], pair["p_adjusted"]) == pytest.approx((-4.0621, 0.002833), rel=2e-4)
    assert printed["anova"].keys() >= {"f", "df1", "df2", "epsilon", "p"}
    assert (tmp_path / "out" / "report.html").read_text("utf-8").startswith("<!DOCTYPE html>")
    assert "2 leads, and is shown to beat 1" in CliRunner().invoke(app, arguments).stdout


def test_raw_errors_are_made_comparable_and_the_verdict_says_how():
    compared = compare(folds(), **FOLDS)
    means = folds().groupby(["task", "model"])["rmse"].mean().unstack()
    expected = means.rdiv(means.min(axis=1), axis=0).mean()
    assert dict(compared.summary[["strategy", "score"]].values) == pytest.approx(dict(expected))
    assert "ratio to the best on its dataset" in compared.verdict[0]
    assert "--scale relative" in compare(folds(), **FOLDS, scale="none").verdict[0]


def test_scores_named_as_an_error_count_downwards_and_a_doubtful_name_is_asked_about():
    unsaid = FOLDS | {"lower_is_better": None}
    assert compare(folds(), **unsaid).verdict == compare(folds(), **FOLDS).verdict
    doubtful = folds().rename(columns={"rmse": "rmse_gain"})
    with pytest.raises(InputError, match="--lower-is-better or --higher-is-better"):
        compare(doubtful, **unsaid | {"score": "rmse_gain"})
    said = FOLDS | {"score": "rmse_gain", "lower_is_better": False}
    assert "Higher rmse_gain counts as better" in compare(doubtful, **said).verdict[0]


def test_on_ranks_a_difference_must_pass_the_rank_test_too():
    table = pd.DataFrame({"task": list("abcdefg"), "x": [1] * 6 + [0], "y": 0.5})
    (pair,) = compare(table, scale="rank").pairs
    assert pair.p < 0.05 < pair.p_wilcoxon
    assert pair.better is None


@pytest.mark.parametrize("trial", ["fold", None])
def test_missing_and_partly_missing_cells_are_named_and_filled_with_the_worst(trial):
    table = folds().query("not (task == 't1' and model == 'good')").drop(index=4)
    compared = compare(table, **FOLDS, trial=trial, scale="none")
    assert compared.missing == [Gap("t1", "good", 0, 4)]
    assert compared.partly_missing == [Gap("t0", "fair", 3, 4)]
    assert "t1 has no score for good" in compared.verdict[0]
    assert "t0 has only 3 of 4 scores for fair" in compared.verdict[0]
    scores = compared.comparison.scores
    assert scores.column("good")[1] == scores.column("poor")[1]


def test_a_dataset_with_no_scores_is_left_out_and_named():
    table = folds()
    table.loc[table["task"] == "t2", "rmse"] = np.nan
    compared = compare(table, **FOLDS)
    assert vars(compared.anova) == pytest.approx(vars(compare(table.dropna(), **FOLDS).anova))
    assert "no strategy has a score there: t2" in compared.verdict[0]


def test_one_dataset_is_tested_over_its_trials_only_with_the_test_fraction():
    table = folds().query("task == 't0'")
    untested = compare(table, **FOLDS, trial="fold")
    assert not untested.pairs
    assert "--test-fraction" in untested.verdict[0]
    errors = table.pivot(index="fold", columns="model", values="rmse")
    gaps = errors["good"] - errors["fair"]
    pair = compare(table, **FOLDS, trial="fold", test_fraction=0.25).pairs[0]
    assert pair.t == pytest.approx(gaps.mean() / np.sqrt((1 / 4 + 1 / 3) * gaps.var()))


def test_an_infinite_statistic_is_null_in_json():
    compared = compare(pd.DataFrame({"task": list("abc"), "x": [1, 2, 3], "y": [2, 3, 4]}))
    assert json.loads(json.dumps(compared.to_dict(), allow_nan=False))["anova"]["f"] is None


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LONG, COLUMNS | {"score": "mss"}, "Did you mean 'ms'"),
        (LONG, COLUMNS | {"reference": "g"}, "Unknown reference 'g'"),
        (LONG, COLUMNS | {"score": None}, "--score"),
        (LONG, COLUMNS | {"dataset": None}, "--dataset"),
        (LONG, COLUMNS | {"score": "subject"}, "different columns"),
        (LONG, COLUMNS | {"test_fraction": 25}, "less than 1"),
        (LONG, COLUMNS | {"scale": "log"}, "scale"),
        (LONG.assign(ms="slow"), COLUMNS, "must hold numbers"),
        (LONG.query("condition == 'a'"), COLUMNS, "2 to 100 strategies"),
        (
            pd.concat([LONG.assign(cohort=c) for c in ("train", "test")]),
            COLUMNS,
            "Keep the rows of one",
        ),
        (pd.concat([folds()] * 2), FOLDS | {"trial": "fold"}, "two scores"),
        (WIDE, {}, "Nothing says what the rows are"),
        (WIDE.assign(b=["crash", *"123456789"]), {"dataset": "subject"}, "crash"),
    ],
)
def test_a_table_that_cannot_be_used_gets_the_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        compare(table, **options)


SCORES = pd.DataFrame({"x": [0.5, 0.6, 0.7, 0.8], "y": [0.3, 0.5, 0.4, 0.6]}, index=list("abcd"))


def test_an_unnamed_index_of_words_names_the_datasets():
    assert compare(SCORES).comparison.scores.rows == list("abcd")


def test_a_wide_tables_row_numbers_and_folds_are_no_strategies(tmp_path):
    table = SCORES.reset_index(names="task").assign(fold=[2, 0, 1, 0])
    table.to_csv(tmp_path / "wide.csv")
    compared = compare(tmp_path / "wide.csv", dataset="task")
    assert compared.comparison.scores.strategies == ["x", "y"]
    assert "labels of the rows: column 1 and fold" in compared.verdict[0]


def test_a_summary_row_never_counts_as_a_dataset():
    table = SCORES.copy()
    table.loc["Average"] = SCORES.mean()
    printed = compare(table).to_dict()
    assert printed["datasets"] == 4
    assert "Skipped 1 row of totals" in printed["notes"][0]
    table.loc["Avg. rank"] = [1, 2]
    with pytest.raises(InputError, match=r"Average and Avg\. rank"):
        compare(table)


def test_several_metrics_are_never_averaged_but_datasets_may_differ_in_theirs():
    with pytest.raises(InputError, match="'Metric' holds rmse and r2"):
        compare(pd.concat([folds().assign(Metric="rmse"), folds().assign(Metric="r2")]), **FOLDS)
    assert compare(folds().assign(metric=lambda table: table["task"]), **FOLDS).anova


def wide_folds():
    return folds().pivot(index=["fold", "task"], columns="model", values="rmse")


@pytest.mark.parametrize(
    "table",
    [
        *(
            folds().rename(columns={"rmse": name}).rename(columns={"model": "strategy"})
            for name in (
                "RMSLE",
                "sMAPE",
                "testRMSE",
                "MeanAbsoluteError",
                "brier_score",
                "runtime",
            )
        ),
        folds().rename(columns={"rmse": "value", "model": "strategy"}).assign(Metric="RMSE"),
        folds()
        .rename(columns={"model": "strategy"})
        .assign(rmse=-folds()["rmse"])
        .rename(columns={"rmse": "test_neg_rmse"}),
        folds()
        .assign(rmse=1 / folds()["rmse"])
        .rename(columns={"rmse": "survival_time", "model": "strategy"}),
    ],
)
def test_the_direction_follows_what_the_table_calls_its_scores(table):
    compared = compare(table, dataset="task", score=table.columns[3])
    assert compared.summary["strategy"].tolist() == ["good", "fair", "poor"]


def test_a_wide_table_finds_its_datasets_beside_folds_and_its_metric_in_its_names():
    compared = compare(wide_folds().add_suffix("_rmse"))
    assert compared.summary["strategy"].tolist() == ["good_rmse", "fair_rmse", "poor_rmse"]
    assert compared.anova.f == pytest.approx(compare(folds(), **FOLDS).anova.f)


def test_a_word_in_every_strategys_name_says_no_direction():
    assert compare(SCORES.set_axis(["LexRank", "TextRank"], axis=1)).pairs[0].wins == 4
    with pytest.raises(InputError, match="Is a lower"):
        compare(SCORES.set_axis(["squared_error", "absolute_error"], axis=1))


def test_columns_that_only_describe_datasets_or_strategies_stop_nothing():
    table = folds().assign(subset=folds()["task"], metric=["cosine"] * 4 * 18)
    table.loc[table["model"] == "good", "metric"] = "euclidean"
    compared = compare(table.rename(columns={"rmse": "score"}), **FOLDS | {"score": "score"})
    assert compared.pairs == compare(folds(), **FOLDS).pairs


def test_folds_never_count_as_datasets():
    assert "--test-fraction" in compare(wide_folds().xs("t0", level="task")).verdict[0]
    table = wide_folds().xs("t0", level="task").reset_index()
    table.insert(0, "started", list("abcd"))
    assert "Nadeau–Bengio" in compare(table, trial="fold", test_fraction=0.25).verdict[-1]


def test_a_column_of_row_means_is_no_strategy_but_the_mean_strategy_is():
    table = wide_folds().groupby("task").mean()
    assert len(compare(table.assign(Average=table.mean(axis=1).round(2))).summary) == 3
    assert len(compare(table.assign(mean=2 * table["poor"])).summary) == 4


VALUES = {"dataset": "task", "strategy": "model", "score": "value"}
valued = folds().rename(columns={"rmse": "value"})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (folds().assign(rmse=[-1, *folds()["rmse"][1:]]), VALUES | {"score": "rmse"}, "Is a lower"),
        (valued.assign(metric=["auc"] * 36 + ["rmse"] * 36), VALUES, "count the same way"),
        (valued.assign(metric=(["mae"] * 4 + ["rmse"] * 8) * 6), VALUES, "holds mae and rmse"),
        (valued.assign(Split=["train", "test"] * 36), VALUES, "holds train and test"),
        (wide_folds().assign(split=["train"] * 12 + ["test"] * 12), {}, "holds train and test"),
        (wide_folds().assign(metric=["rmse"] * 12 + ["r2"] * 12), {}, "holds rmse and r2"),
        (SCORES.rename(index={"d": "Mean RMSE"}), {}, "summary of other rows"),
        (SCORES.rename(index={"d": "# wins"}), {}, "summary of other rows"),
    ],
)
def test_scores_that_do_not_belong_together_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        compare(table, **options)


@pytest.mark.parametrize("column", ["task", "model"])
@pytest.mark.parametrize("typed", ["É A", "é  a", "é\xa0a", "e\u0301 a", "é \uff41", "é a."])
def test_labels_that_are_only_typed_otherwise_give_the_clean_tables_result(column, typed):
    clean, sloppy = folds(), folds()
    clean[column] += "é a"
    sloppy[column] += np.where(sloppy.index.isin(range(4, 8)), typed, "é a")
    compared = compare(sloppy, **FOLDS)
    assert compared.pairs == compare(clean, **FOLDS).pairs
    assert "differs only in how it is typed" in compared.notes[0]


def test_two_spellings_with_scores_side_by_side_are_asked_about():
    table = folds().replace({"fair": "GOOD"})
    with pytest.raises(InputError, match=r"'good' and 'GOOD'.*--categorical 'model'"):
        compare(table, **FOLDS)
    compared = compare(table, **FOLDS, categorical="model")
    assert compared.comparison.scores.strategies == ["good", "GOOD", "poor"]
