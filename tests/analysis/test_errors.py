"""Where the leader errs, against pandas and SciPy on the exported predictions."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal, rankdata

from racecourse.analysis import errors
from racecourse.analysis.columns import UserColumns
from racecourse.analysis.grouping import group_label, group_numbers
from racecourse.report import analyse, render
from racecourse.store import Store
from racecourse.store.results import Results
from tests.racing import customers, houses, predicted, race
from tests.report.runs import HOSTILE, table_of


def uneven(rows=300):
    """Noise is five times as large in one town, and row 17 is far out."""
    rng = np.random.default_rng(1)
    table = houses(rows=rows).assign(town=rng.choice(HOSTILE, rows), w=np.arange(rows) % 3 + 1.0)
    noise = rng.normal(size=rows) * np.where(table["town"] == "=1+1", 5, 1)
    table["price"] = 3 * table["area"] + noise + 40 * (table.index == 17)
    table.loc[3, "price"] = np.nan
    return table.rename(columns={"age": "error"})


@pytest.mark.parametrize(("metric", "weight"), [("mae", None), ("rmse", "w")])
def test_groups_and_worst_rows_are_those_of_the_exported_predictions(store, metric, weight):
    table = uneven()
    run = race(store, table, strategies=["ols"], trials=16, metric=metric, weight=weight)
    rows = predicted(run).join(table, on="row_id")
    power = {"mae": 1, "rmse": 2}[metric]
    rows["loss"] = (rows["predicted"] - rows["actual"]).abs() ** power
    each = rows.groupby("row_id").agg({"loss": "mean", "predicted": "mean", "town": "first"})
    each["w"] = table["w"] if weight else 1.0
    sums = each.assign(loss=each["loss"] * each["w"]).groupby("town")[["loss", "w"]].sum()
    analysis = analyse(run)
    found = table_of(analysis, "error-by-town").frame.set_index("group").sort_index()
    assert found[metric].tolist() == pytest.approx((sums["loss"] / sums["w"]) ** (1 / power))
    assert found["rows"].to_dict() == each["town"].value_counts().to_dict()

    worst, expected = table_of(analysis, "worst-rows").frame, each.nlargest(10, "loss")
    assert worst["row_id"].tolist() == expected.index.tolist()
    assert worst["row_id"][0] == 17
    assert worst["predicted"].tolist() == pytest.approx(expected["predicted"])
    own = table.loc[expected.index, ["price", "error", "town"]]
    assert worst[["actual", "error (feature)", "town"]].values.tolist() == own.values.tolist()

    files = render(analysis)
    assert [name for name in files if "error-by" in name and "town" not in name] == []
    assert b"<script>alert" not in files["report.html"]
    assert b"\n'=1+1," in files["tables/error-by-town-random-0.75.csv"]
    written = pd.read_csv(io.BytesIO(files["tables/worst-rows-random-0.75.csv"]))
    assert "'=1+1" in set(written["town"])


def test_the_worst_rows_of_classes_are_the_surest_mistakes_whatever_the_metric(store):
    options = {"strategies": ["logistic"], "split": "kfold:3", "metric": "roc-auc"}
    run = race(store, customers(), target="churn", **options)
    rows = predicted(run).set_index("row_id")
    given = rows["p_yes"].where(rows["actual"] == "yes", rows["p_no"]).nsmallest(10)
    analysis = analyse(run)
    worst = table_of(analysis, "worst-rows").frame.set_index("row_id")
    assert worst["probability_of_actual"].to_dict() == pytest.approx(given.to_dict())
    assert worst["predicted"].tolist() == rows["predicted"][given.index].tolist()
    assert not any("predicted-against" in name for name in render(analysis))


@pytest.mark.slow
def test_a_shuffled_series_names_rows_and_dates_as_the_table_has_them(store):
    rng = np.random.default_rng(0)
    days = pd.date_range("2019-03-01 06:30", periods=90)
    table = pd.DataFrame({"day": days, "x": rng.normal(size=90), "price": rng.normal(size=90)})
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    run = race(store, table, strategies=["ols"], time="day", lags=0, split="rolling:2")
    worst = table_of(analyse(run), "worst-rows").frame
    own = table.loc[worst["row_id"], ["day", "price"]]
    assert worst[["day", "actual"]].values.tolist() == own.values.tolist()


@pytest.mark.slow
def test_a_perfect_fit_has_no_worst_rows(store):
    table = houses().assign(price=lambda t: 2 * t["area"] + t["age"])
    files = render(analyse(race(store, table, strategies=["ols"], keep=["area", "age"])))
    assert b"predicted exactly" in files["report.html"]
    assert not any("worst" in name for name in files)


def test_a_run_of_the_first_release_has_the_section_and_knows_its_columns(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "store/format-1", tmp_path / "store")
    run = Results.open(Store.open(folder))
    assert len(table_of(analyse(run), "worst-rows").rows) == 10
    dataset, (record,) = run.dataset("houses"), run.manifest.datasets
    dataset.X.columns = ["area (lag 1)", "area > 80", "town"]
    features = UserColumns(dataset, record).features
    assert features == {"area": ["area (lag 1)", "area > 80"], "town": ["town"]}


@pytest.mark.parametrize("seed", range(12))
def test_groups_are_few_ordered_and_tested_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=200).round(seed % 3).clip(max=rng.normal())
    column = pd.Series(np.where(rng.random(200) < 0.1, np.nan, values))
    groups = group_numbers(column, 8)
    assert ((groups < 0) == column.isna()).all()
    ends = column.groupby(groups).agg(["min", "max"]).dropna().to_numpy()
    assert len(ends) <= 8
    assert (ends[1:, 0] > ends[:-1, 1]).all()
    losses = rng.exponential(size=200).round(1)
    expected = kruskal(*(losses[groups == each] for each in set(groups))).pvalue
    assert errors._kruskal_wallis(rankdata(losses), groups + 1) == pytest.approx(expected)


def test_rare_levels_share_a_group():
    column = pd.Series(["b", "a", "b", None, "c", "d", "b", "a"], dtype="category")
    labels = column.groupby(group_numbers(column, 2)).apply(group_label)
    assert labels.tolist() == ["(missing)", "b", "a", "(others)"]
