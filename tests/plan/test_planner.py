import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge

from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.support import fingerprint
from tests.racing import assert_same_scores, houses, plan, race


class Moody(DummyRegressor):
    """Fails in some trials, and only while a file exists."""

    def __init__(self, flag=""):
        super().__init__()
        self.flag = flag

    def fit(self, X, y):
        import os

        if os.path.exists(self.flag) and int(100 * y.sum()) % 2:
            raise RuntimeError("not today")
        return super().fit(X, y)


def counts(results):
    return results.manifest.fits_computed, results.manifest.fits_reused


def test_stored_scores_are_those_of_a_plain_fit_on_the_same_rows(store):
    table = houses().drop(columns="town")
    results = race(store, {"houses": table}, strategies=["ols"], seed=3)
    scores = results.scores().query("cohort == 'test'")
    X, y = table[["area", "age"]].to_numpy(), table["price"].to_numpy()
    for trial, mae in zip(scores["trial"], scores["mae"], strict=True):
        train, test = Split.parse("random:0.75").rows(results.dataset("houses"), 3, trial)
        predicted = LinearRegression().fit(X[train], y[train]).predict(X[test])
        assert mae == pytest.approx(np.abs(predicted - y[test]).mean(), rel=1e-9)


@pytest.mark.parametrize("features", ["raw", "binary"])
@pytest.mark.slow
def test_scores_do_not_depend_on_packing_or_workers(store, features):
    options = {
        "source": {"a": houses(1), "b": houses(2)},
        "strategies": ["ols", "cart", "zig-qest", "grnn"],
        "splits": ["random:0.5", "kfold:3"],
        "features": features,
        "fresh": True,
    }
    expected = race(store, **options).scores()
    for task_per, workers in [
        ("auto", 1),
        ("auto", 16),
        ("dataset", 2),
        ("strategy", 2),
        ("trial", 2),
    ]:
        results = race(store, task_per=task_per, workers=workers, **options)
        assert results.manifest.fits_reused == 0
        assert_same_scores(results.scores(), expected)


def test_only_what_is_missing_is_computed(store):
    first = race(store)
    assert counts(first) == (12, 0)
    assert counts(race(store)) == (0, 12)
    assert counts(race(store, strategies=["cart", "zig-qest", "ols"])) == (6, 12)
    more = race(store, trials=10)
    assert counts(more) == (8, 12)
    assert_same_scores(more.scores(), race(store, trials=10, fresh=True).scores())
    fewer = race(store, trials=4)
    assert counts(fewer) == (0, 8)
    assert_same_scores(fewer.scores(), first.scores().query("trial < 4"))


def test_a_lone_trial_has_its_predictions_whatever_ran_before(store):
    race(store, task_per="strategy")
    run = race(store, trials=1)
    assert [len(run.held_out(cell)[0].row_ids) for cell in run.manifest.cells] == [15, 15]
    assert counts(race(store, trials=1)) == (0, 2)


def test_names_are_no_part_of_a_key(store):
    race(store)
    renamed = race(store, {"homes": houses()}, strategies=[{"name": "line", "estimator": "ols"}])
    assert counts(renamed) == (0, 6)
    assert set(renamed.scores()["strategy"]) == {"line"}


def edited(column, value):
    table = houses()
    table.loc[7, column] = value
    return {"houses": table}


@pytest.mark.parametrize(
    "change",
    [
        {"source": edited("area", houses()["area"][7] + 1e-9)},
        {"source": edited("price", 1.0)},
        {"source": edited("town", "west")},
        {"seed": 1},
        {"features": "binary"},
        {"splits": ["random:0.7"]},
        {"drop": ["age"]},
        {"strategies": [Ridge(alpha=2)]},
    ],
)
def test_a_change_is_never_answered_from_the_store(store, change):
    same = {"strategies": [Ridge(alpha=1)]}
    race(store, **same)
    assert plan(store, **same).fits_left == 0
    assert plan(store, **same | change).fits_stored == 0


def test_other_code_or_libraries_are_never_answered_from_the_store(store, monkeypatch):
    race(store, strategies=["cart"])
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_version", lambda name: "99")
        assert plan(store, strategies=["cart"]).fits_stored == 0
    with monkeypatch.context() as patch:
        patch.setattr("racecourse.plan.entries.SCORING_VERSION", 0)
        assert plan(store, strategies=["cart"]).fits_stored == 0


def test_a_budget_is_part_of_the_key(store):
    def key(**budget):
        return (
            plan(store, strategies=[{"name": "ols", "budgeted": True}], **budget)
            .manifest.cells[0]
            .key
        )

    keys = [
        key(budget="60s", memory="1GB"),
        key(budget="61s", memory="1GB"),
        key(budget="60s", memory="2GB"),
    ]
    assert len(set(keys)) == 3
    assert key(budget="1m", memory="1000MB") == keys[0]


def test_an_earlier_run_never_changes(store):
    first = race(store)
    before = first.scores()
    race(store, fresh=True)
    race(store, edited("price", 1.0), trials=9)
    assert type(first).open(store, first.manifest.id).scores().equals(before)


def test_crashed_fits_alone_are_tried_again(store, tmp_path):
    flag = tmp_path / "flag"
    flag.touch()
    options = {"strategies": [{"estimator": Moody(str(flag)), "reads": []}, "ols"], "trials": 20}
    first = race(store, **options)
    failed = first.manifest.fits_failed
    assert 0 < failed < 20
    assert first.manifest.outcome == "partial"
    flag.unlink()
    second = race(store, **options)
    assert counts(second) == (failed, 40 - failed)
    assert second.manifest.outcome == "done"
    assert_same_scores(second.scores(), race(store, fresh=True, **options).scores())
    assert (first.scores()["status"] == "error").sum() == 2 * failed


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:99] + b"?" + b[100:]]
)
def test_a_damaged_object_counts_as_missing(store, damage):
    first = race(store, task_per="strategy")
    expected, name = first.scores(), first.manifest.cells[0].pieces[0].object
    store.write(name, damage(store.read(name)))
    with pytest.raises(InputError, match="missing or damaged"):
        first.scores()
    second = race(store)
    assert counts(second) == (6, 6)
    assert_same_scores(second.scores(), expected)


def test_a_damaged_dataset_is_stored_again(store):
    first = race(store)
    store.write(f"datasets/{first.manifest.datasets[0].digest}.parquet", b"PAR1")
    assert counts(race(store, trials=7)) == (2, 12)


def test_a_plan_of_too_many_tasks_is_refused(store):
    with pytest.raises(InputError, match="120,000 tasks"):
        plan(store, trials=60_000, task_per="trial")
    assert plan(store, trials=60_000).fits_left == 120_000


def test_planning_writes_nothing(store, tmp_path):
    plan(store)
    assert list(tmp_path.iterdir()) == []


def test_one_bad_dataset_fails_alone(store):
    tables = {
        "good": houses(),
        "flat": houses().assign(price=1.0),
        "other": houses().drop(columns="price"),
    }
    manifest = race(store, tables).manifest
    assert {cell.dataset for cell in manifest.cells} == {"good"}
    assert {o.dataset for o in manifest.omissions if o.failed} == {"flat", "other"}
    assert manifest.failures == "2 datasets failed."


def test_a_target_that_no_table_has_is_a_mistake_in_the_request(store):
    with pytest.raises(InputError, match="Did you mean 'price'"):
        plan(store, {"a": houses(1), "b": houses(2)}, target="prize")


def test_a_series_gets_rolling_splits_last_value_and_a_bound_on_its_test_rows(store):
    series = houses(rows=90).assign(year=range(1900, 1990))
    manifest = race(store, {"series": series}, time="year", lags=1, bound=True).manifest
    assert {(cell.split, cell.trials) for cell in manifest.cells} == {("rolling:5", 5)}
    assert "last-value" in {cell.strategy for cell in manifest.cells}
    assert {entry.split: entry.record.rows for entry in manifest.bounds} == {
        None: 89,
        "rolling:5": 70,
    }
    assert not plan(store, {"series": series}, time="year", lags=1, bound=True).stored.missing


def test_own_folds_on_a_series_are_said_to_be_no_forecasts(store):
    table = houses().assign(month=range(60), block=np.arange(60) // 20)
    options = {"splits": ["column:block"], "drop": ["town"]}
    (question,) = plan(store, table, time="month", **options).manifest.questions
    assert "are no later in 'month' than a training row" in question.leak
    assert not plan(store, table, **options).manifest.questions[0].leak


def test_an_automl_tool_changes_the_default_split_and_states_machine_hours(store, monkeypatch):
    planned = plan(store, strategies=["ols", "flaml", "tpot"], memory="1GB")
    assert {cell.split for cell in planned.manifest.cells} == {"holdout:0.8"}
    assert "an AutoML tool races" in planned.manifest.notes[0]
    assert planned.machine_hours == 1.0
    assert "at worst 1 machine-hours" in planned.outline()[-1]


def test_a_budget_too_short_for_a_tool_is_refused(store):
    with pytest.raises(InputError, match="auto-sklearn needs a budget of at least"):
        plan(store, strategies=["auto-sklearn"], budget="20s")


def test_strategies_need_names_of_their_own(store):
    with pytest.raises(InputError, match="Two strategies are named 'Ridge'"):
        plan(store, strategies=[Ridge(alpha=1), Ridge(alpha=2)])
