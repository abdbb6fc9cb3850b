"""`explain`, against scikit-learn's inspection functions and against effects that are known."""

import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import racecourse
from racecourse.analysis.related import related_sets
from racecourse.cli import app
from racecourse.data.dataset import Dataset
from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.metric import Predictions
from racecourse.metrics.own import own_metric
from racecourse.metrics.task import Classification
from racecourse.models import importance
from racecourse.models.effects import effects_of
from racecourse.models.entrant import Entrant
from racecourse.models.explain_refits import Refit, Swap
from racecourse.models.importance import Shuffling
from racecourse.report import render
from racecourse.report.explanation import explain
from racecourse.store import Store
from racecourse.store.results import Results
from tests.racing import customers, houses, race
from tests.report.runs import HOSTILE


class Formula:
    """A predictor that is known exactly."""

    def __init__(self, function):
        self.function, self.calls = function, 0

    def predict(self, X):
        self.calls += 1
        answer = np.asarray(self.function(X), float)
        return Predictions(answer) if answer.ndim == 1 else Predictions(answer.argmax(1), answer)


def refit(X, y, function, **fields):
    rows = np.arange(len(X))
    dataset = Dataset("d", X, np.asarray(y, float), "y", rows, **fields)
    return Refit(dataset, Formula(function), None, rows)


def normal(seed, rows, names="abc"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


def measured(fit, metric, names="abc"):
    return Shuffling([fit], metric, len(names), 0).measure([[name] for name in names], 0.05)


def explained(store, table, strategy="ols", by=(), **options):
    options = {"strategies": [strategy], "split": "kfold:3"} | options
    return explain(Entrant.of(race(store, table, **options), strategy), by)


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("mae", "neg_mean_absolute_error"),
        ("rmse", "neg_root_mean_squared_error"),
        ("log-loss", "neg_log_loss"),
        ("roc-auc", "roc_auc"),
    ],
)
def test_importance_is_scikit_learns(metric, scoring):
    (X, rng), metric = normal(0, 1_500), METRICS[metric]
    y, weights = 2 * X.a + X.b + rng.normal(size=len(X)), 1 + 4.0 * (X.b > 1).to_numpy()
    if metric.task == "regression":
        model = LinearRegression().fit(X.to_numpy(), y)
        fit = refit(X, y, lambda X: model.predict(X.to_numpy()), weights=weights)
    else:
        y, task = y > 0, Classification(("no", "yes"))
        model = LogisticRegression().fit(X.to_numpy(), y)
        fit = refit(X, y, lambda X: model.predict_proba(X.to_numpy()), weights=weights, task=task)
    options = {"scoring": scoring, "sample_weight": weights, "n_repeats": 8, "random_state": 0}
    expected = permutation_importance(model, X.to_numpy(), y, **options).importances_mean
    found = measured(fit, metric)
    assert [each.value for each in found] == pytest.approx(expected, rel=0.08, abs=0.002)
    assert [each.matters for each in found] == [True, True, False]


def test_intervals_cover_the_true_importance():
    """Shuffling a standard normal column with slope 1 adds 2 to the MSE."""
    covered = 0
    for seed in range(100):
        X, rng = normal(seed, 150, "a")
        fit = refit(X, X.a + rng.normal(size=150) / 2, lambda X: X.a)
        (found,) = measured(fit, METRICS["mse"], "a")
        covered += found.low < 2 < found.high
    assert covered >= 90


def test_a_metric_with_no_terms_gets_a_like_interval():
    X, rng = normal(1, 400)
    fit = refit(X, X.a + rng.normal(size=400), lambda X: X.a + X.b / 100)
    own = own_metric("own", "regression", "values", lambda y, guess, _: np.abs(y - guess).mean())
    found, expected = measured(fit, own), measured(fit, METRICS["mae"])
    assert [each.value for each in found] == pytest.approx([each.value for each in expected])
    assert [each.matters for each in found] == [True, False, False]
    assert found[0].high - found[0].low == pytest.approx(
        expected[0].high - expected[0].low, rel=0.4
    )


def test_rows_of_one_unit_count_as_one():
    X, rng = normal(2, 30)
    y, units = X.a + rng.normal(size=30), np.arange(30).repeat(20)
    copies = X.take(units).reset_index(drop=True), y.take(units), lambda X: X.a
    alone, together = (measured(refit(*copies, units=u), METRICS["mae"])[0] for u in (None, units))
    assert together.high - together.low > 3 * (alone.high - alone.low)


def test_a_short_panels_units_are_evidence_only_for_columns_that_differ_between_them():
    (X, rng), (periods, units) = normal(2, 300), np.divmod(np.arange(300), 50)
    X["b"] = rng.normal(size=6)[periods]
    panel = {"ordering": "panel", "periods": periods, "units": units}
    fit = refit(X, X.a + X.b + rng.normal(size=300), lambda X: X.a + X.b, **panel)
    assert [each.matters for each in measured(fit, METRICS["mae"])] == [True, False, False]


def test_shapes_are_partial_dependence_where_effects_add_up():
    X, rng = normal(3, 600)
    X["c"] = rng.integers(4, size=600).astype(float)
    tree = DecisionTreeRegressor(max_depth=4).fit(X[["a"]].to_numpy(), np.sin(2 * X.a))

    class Sum(LinearRegression):
        def predict(self, X):
            X = np.asarray(X, float)
            return tree.predict(X[:, :1]) + X[:, 1] ** 2 - X[:, 2] ** 3

    model = Sum().fit(X, X.a)
    fit = refit(X.astype({"c": "category"}), X.a, model.predict)
    for place, effect in enumerate(effects_of([fit], list("abc"))):
        grid = {place: effect.values.to_numpy(float)}
        (curve,) = partial_dependence(model, X.to_numpy(), [place], custom_values=grid)["average"]
        offsets = curve - model.predict(X).mean() - effect.changes[:, 0]
        assert np.ptp(offsets) < 1e-9
        assert abs(offsets[0]) < 0.1


def test_a_shape_asks_only_about_rows_like_the_real_ones_and_shows_gaps():
    X, _ = normal(4, 500)
    X["b"] = X.a.clip(-2, 2)
    X["a"] = X.b.mask(X.c > 1)
    fit = refit(X, X.c, lambda X: (X.a + 99 * ((X.a - X.b).abs() > 1)).fillna(7))
    (effect,) = effects_of([fit], ["a"])
    expected = effect.values.fillna(7) - X.a.mean()
    assert effect.changes[:, 0] == pytest.approx(expected)


def test_a_missing_date_lacks_all_of_its_parts():
    X, _ = normal(4, 100)
    X.loc[:9, ["a", "b"]] = np.nan
    fit = refit(X, X.c, lambda X: X.a.isna() + 2.0 * X.b.isna())
    assert [each.changes[-1, 0] for each in effects_of([fit], "ab", ["ab"])] == [3, 3]


@pytest.mark.parametrize(("rows", "calls"), [(1_000, 1), (45, 3), (1, 5)])
def test_swaps_are_predicted_alike_however_they_are_batched(rows, calls):
    X, rng = normal(5, 20)
    fit = replace(refit(X, X.a, lambda X: X.a + 10 * X.b + 100 * X.c), rows_in_a_call=rows)
    swaps = [Swap(list(names), rng.permutation(20)) for names in ("a", "bc", "a", "c", "ab")]
    for (names, donors), found in zip(swaps, list(fit.predict(swaps)), strict=True):
        altered = X.assign(**{name: X[name].to_numpy()[donors] for name in names})
        assert found.values == pytest.approx(fit.predictor.function(altered))
    assert fit.predictor.calls == calls


@pytest.mark.parametrize("seed", range(3))
def test_related_columns_are_found_among_numbers_and_categories(seed):
    X, rng = normal(seed, 200, "abcde")
    X["twin"], X["band"] = np.exp(X.a + X.e / 4), pd.qcut(X.b, 5)
    for name in ("ids", "more ids"):
        X[name] = pd.Categorical(rng.integers(150, size=200))
    sets = related_sets(X.assign(empty=np.nan), {n: [n] for n in [*X, "empty"]}, list("abcd"))
    assert sets == [["a", "twin"], ["b", "band"]]


@pytest.mark.slow
def test_known_effects_are_ranked_noise_gets_nothing_and_text_stays_text(store):
    X, rng = normal(6, 300, ["a", HOSTILE[0], "noise"])
    X[HOSTILE[1]] = rng.choice(HOSTILE, 300)
    X["twin"] = X.a + rng.normal(size=300) / 1000
    signal = 3 * X.a + X[HOSTILE[0]] + 1.5 * (X[HOSTILE[1]] == HOSTILE[1])
    table = X.assign(price=signal + rng.normal(size=300))
    found = explained(store, table.drop(columns="twin"), by=[HOSTILE[1]])
    ranks = found.importance.set_index("column")
    assert ranks["rank"].dropna().to_dict() == {"a": 1, HOSTILE[0]: 2, HOSTILE[1]: 3}
    assert np.isnan(ranks.loc["noise", "importance"])
    assert "noise is not shown to matter" in repr(found)
    assert "does not give the race's predictions" not in repr(found)
    slope = np.polyfit(
        *found.effects.query("column == 'a'")[["value", "effect"]].T.to_numpy(float), 1
    )
    assert slope[0] == pytest.approx(3, abs=0.2)

    files = render(found.analysis)
    assert b"<script>alert" not in b"".join([files["report.html"], found._repr_html_().encode()])
    assert not re.search(rb"\b(nan|None)\b", files["report.html"].partition(b"</main>")[0])
    assert "'=1+1" in set(pd.read_csv(io.BytesIO(files["tables/importance.csv"]))["column"])
    assert ElementTree.fromstring(files["figures/importance.svg"]).get("width") == "760"
    assert "a and twin are strongly related" in repr(explained(store, table))


@pytest.mark.slow
def test_a_dates_parts_and_a_columns_lags_move_together(store):
    table, _ = normal(7, 150, ["heat", "noise", "price"])
    table["day"] = pd.date_range("2020-01-01", periods=150)
    table["price"] += 3 * table["heat"].shift(2).fillna(0)
    lagged = explained(store, table, time="day", lags=2, split="rolling:2")
    assert lagged.importance["column"][0] == "heat"
    assert not lagged.importance["column"].str.contains("lag").any()
    assert lagged.effects["feature"][0] == "heat (lag 2)"
    dated = explained(store, table, time="day", lags=0, split="rolling:2")
    assert set(dated.importance["column"]) == {"heat", "noise", "day"}
    assert dated.error_by("day")["group"][0] == "2020-02-20 to 2020-03-10"


@pytest.mark.slow
def test_of_many_columns_those_that_move_the_predictions_are_measured(store, monkeypatch):
    monkeypatch.setattr(importance, "MOST_COLUMNS", 2)
    table, _ = normal(8, 120, [*"abcde", "price"])
    found = explained(store, table.assign(price=table.price + 2 * table.d + 4 * table.e))
    assert found.importance.dropna(subset="low")["column"].tolist() == ["e", "d"]
    assert len(found.importance) == 5


@pytest.mark.slow
def test_a_column_that_no_trials_rows_differ_in_is_not_called_unimportant(store):
    table = houses().assign(fold=np.arange(60) % 3, floor=np.arange(60) % 3 * 2.5)
    assert "floor cannot be measured" in repr(explained(store, table, split="column:fold"))


@pytest.mark.parametrize(
    ("split", "message"), [("full", "held no rows out"), ("kfold:12", "one test row")]
)
def test_a_run_with_too_few_test_rows_is_refused(store, split, message):
    with pytest.raises(InputError, match=message):
        explained(store, houses(rows=12), split=split)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [("no", "yes"), ("a", "b", "c")])
def test_classes_get_the_change_in_each_probability(store, classes):
    table = customers(rows=400, classes=classes)
    race(store, table, target="churn", strategies=["logistic"], metric="roc-auc", split="kfold:3")
    found = racecourse.load(store=store.url).explain(by="churn")
    assert set(found.importance.dropna(subset="rank")["column"]) == {"months", "contract"}
    assert "lowers the area under the ROC curve" in repr(found)
    changes = found.effects.query("value == 'monthly'").set_index("of")["effect"]
    assert changes[classes[-1]] > 0.05
    assert len(classes) == 2 or changes.sum() == pytest.approx(0)
    assert found.error_by("churn").set_index("group")["rows"].equals(table["churn"].value_counts())
    assert b"Effect of contract" in Path(found.save()).read_bytes()


@pytest.mark.slow
def test_a_budgeted_strategy_of_the_first_release_is_fitted_once_after_a_warning(tmp_path, capsys):
    folder = shutil.copytree(Path(__file__).parents[1] / "store/format-1", tmp_path / "store")
    with pytest.warns(UserWarning, match="have changed since run"):
        found = explain(Entrant.of(Results.open(Store.open(folder)), "cart"))
    assert "cart again for one trial, with its budget" in capsys.readouterr().err
    assert found.findings.trials == 1
    assert set(found.importance["column"]) == {"area", "age", "town"}


@pytest.mark.slow
def test_the_command_breaks_the_error_down_by_a_column_that_the_store_lacks(
    store, tmp_path, capsys
):
    path, table = tmp_path / "houses.csv", houses().assign(agent=["x", "y", "y"] * 20)
    table.loc[0, "price"] = np.nan
    table.to_csv(path, index=False)
    found = explained(store, str(path), drop=["agent"])
    rows = found.predictions.join(table["agent"], on="row_id")
    expected = (rows["actual"] - rows["predicted"]).abs().groupby(rows["agent"]).mean().to_dict()

    def command(*options):
        app(["explain", "--store", store.url, *options], standalone_mode=False)
        return capsys.readouterr().out

    printed = json.loads(command("--by", "Agent", "--json"))
    for groups in (printed["error_by"]["agent"], found.error_by(table["agent"]).to_dict("records")):
        assert {each["group"]: each["mae"] for each in groups} == pytest.approx(expected)
    assert printed["importance"][0]["column"] == "area"
    assert (Path(printed["report"]).parent / "tables/error-by-agent.csv").exists()
    assert "MAE by town" in command("--by", "town", "--out", str(tmp_path / "page.html"))
    with pytest.raises(InputError, match="Did you mean 'agent'"):
        command("--by", "agnt")
    with pytest.raises(InputError, match="a value for each row"):
        found.error_by([1, 2])
    table[::-1].to_csv(path, index=False)
    with pytest.raises(InputError, match="has changed since the run"):
        found.error_by("agent")
