"""A kept model continues a series or a panel from the store's copy of its history."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import racecourse
from racecourse import ForecastWarning, InputError
from racecourse.errors import RunStopped
from racecourse.store import Store
from racecourse.store.pruning import prune
from tests.data.houses import load_frame
from tests.data.test_preparer import assert_same
from tests.racing import predicted, race

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::racecourse.OutsideTrainingWarning", "ignore::racecourse.ForecastWarning"
    ),
]


def sales(days=130, seed=0, step="D"):
    """`offer` is known in advance, and `mood` only afterwards."""
    random = np.random.default_rng(seed)
    offer, mood, y = random.normal(size=(3, days))
    mood = mood.cumsum() / 3
    for day in range(2, days):
        y[day] += 0.6 * y[day - 1] + 0.2 * y[day - 2] + offer[day] + 0.3 * mood[day - 1]
    dates = pd.date_range("2024-01-01", periods=days, freq=step)
    return pd.DataFrame({"date": dates, "offer": offer, "mood": mood, "y": y})


def shops(days=40):
    return pd.concat(
        [sales(days, k).assign(shop=s) for k, s in enumerate("abc")], ignore_index=True
    )


def kept(folder, table, strategy="ols", **options):
    store = Store.open(folder)
    options = {"target": "y", "strategies": [strategy], "trials": None} | options
    run = race(store, {"table": table}, **options).manifest.id
    return racecourse.load(run, store=store.url).model(strategy)


SALES, SHOPS = sales(), shops()
PAST, COMING = SALES[:120], SALES[120:][["date", "offer"]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    options = {"time": "date", "lags": [1, 2, 7], "known": "offer", "drop": "date"}
    return pickle.loads(pickle.dumps(kept(tmp_path_factory.mktemp("store"), PAST, **options)))


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    past = SHOPS[SHOPS["date"] < "2024-02-05"].drop(columns=["mood", "offer"])
    folder = tmp_path_factory.mktemp("store")
    return kept(folder, past, time="date", unit="shop", lags=2, drop=["date", "shop"])


def by_hand(table):
    """Predict the rows after the first 120 by least squares, one after the other."""

    def features(t):
        lags = [t[name].shift(lag) for name in ("offer", "mood", "y") for lag in (1, 2, 7)]
        return np.column_stack([*lags, t["offer"]])

    line = LinearRegression().fit(features(PAST)[7:], PAST["y"][7:])
    table, predictions = table.assign(mood=table["mood"].ffill()), []
    for row in range(120, len(table)):
        predictions.append(line.predict(features(table)[[row]])[0])
        table.loc[row, "y"] = np.nan_to_num(table["y"][row], nan=predictions[-1])
    return np.array(predictions)


@pytest.mark.parametrize("seed", range(4))
def test_forecasts_are_recursive_and_use_the_actual_values_that_are_given(model, seed):
    random, table = np.random.default_rng(seed), SALES.copy()
    table.loc[120 + np.flatnonzero(random.random(10) < 0.7), ["y", "mood"]] = np.nan
    overlap = [0, 3, 30, 120][seed]
    given = table[120 - overlap :].sample(frac=1, random_state=seed)
    forecasts = pd.Series(model.predict(given), given.index).sort_index()
    np.testing.assert_allclose(forecasts.loc[120:], by_hand(table))


def test_coming_rows_need_only_their_time_and_known_columns(model, tmp_path):
    COMING.to_csv(path := tmp_path / "coming.csv", index=False)
    with pytest.warns(ForecastWarning) as told:
        forecasts = model.predict(path)
    np.testing.assert_allclose(forecasts, by_hand(pd.concat([PAST, COMING])))
    said = " ".join(str(each.message) for each in told)
    assert "For 9 rows, up to 10 steps ahead" in said
    assert "stand in for 'mood'" in said
    with warnings.catch_warnings(action="error", category=ForecastWarning):
        assert model.predict(COMING[:1]) == pytest.approx(forecasts[0])
    with pytest.raises(InputError, match="lacks 1 needed column: 'offer'"):
        model.predict(COMING[["date"]])


def test_later_rows_may_bring_their_own_history(model):
    later = SALES[113:121].assign(date=lambda t: t["date"] + pd.Timedelta(days=365))
    later.loc[120, "y"] = np.nan
    with pytest.warns(ForecastWarning, match="For 7 rows, from row 1, some earlier targets"):
        intervals = model.predict_frame(later, 0.9)
    assert intervals["predicted"][120] == pytest.approx(model.predict(COMING[:1])[0])
    widths = intervals["high"] - intervals["low"]
    assert widths[:-1].mean() > 1.2 * widths[120]
    with pytest.raises(InputError, match="row 3: there is a gap of 363 periods before 2025-04-28"):
        model.predict(later[-3:])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (COMING[2:], "row 1: there is a gap of 2 periods before 2024-05-02.* ends at 2024-04-29"),
        (COMING.drop(124), "row 5: there is a gap of 1 period before 2024-05-05"),
        (COMING.iloc[[0, 1, 0]], "row 1 and row 3, have the same 'date'"),
        (COMING.assign(date=None), "No row of the frame has 'date'"),
    ],
)
def test_rows_that_do_not_follow_on_are_refused(model, rows, words):
    with pytest.raises(InputError, match=words):
        model.predict(rows)


def test_a_panels_units_are_continued_each_from_its_own_history(panel):
    coming = SHOPS[SHOPS["date"] >= "2024-02-05"][["shop", "date"]].sample(frac=1, random_state=0)
    forecasts = coming.assign(y=panel.predict(coming)).sort_values("date")
    line = panel.predictor_.estimator
    for shop, own in forecasts.groupby("shop"):
        y = SHOPS["y"][SHOPS["shop"] == shop][:35].tolist()
        for _ in range(5):
            y.append(line.predict([[y[-1], y[-2]]])[0])
        np.testing.assert_allclose(own["y"], y[35:])
        np.testing.assert_allclose(panel.predict(own[["shop", "date"]]), y[35:])
    with pytest.raises(InputError, match="a gap of 1 period of 'b' before 2024-02-06"):
        panel.predict(coming.drop(75))


def test_a_unit_whose_rows_end_early_is_continued_from_there(tmp_path):
    is_past = SHOPS["date"] < np.where(SHOPS["shop"] == "b", "2024-02-01", "2024-02-05").astype(
        "M8[D]"
    )
    past = SHOPS[is_past].drop(columns=["mood", "offer"])
    model = kept(tmp_path, past, "last-value", time="date", unit="shop", lags=2)
    coming = SHOPS[~is_past & (SHOPS["shop"] == "b")][["shop", "date"]]
    np.testing.assert_allclose(model.predict(coming), past["y"][past["shop"] == "b"].iloc[-1])
    with pytest.raises(InputError, match=r"gap of 4 periods of 'b'.* ends for it at 2024-01-31"):
        model.predict(coming[4:])


def test_a_new_unit_needs_a_history_of_its_own(panel):
    rows = SHOPS[33:36].assign(y=lambda t: t["y"].where(t.index < 35))
    assert panel.predict(rows.assign(shop="new"))[-1] == pytest.approx(panel.predict(rows)[-1])
    with pytest.raises(InputError, match="'shop' is 'new', which the training table lacks"):
        panel.predict(rows[-1:].assign(shop="new"))


@pytest.mark.parametrize("seed", range(6))
def test_any_rows_of_the_training_table_get_the_features_that_they_raced_with(seed):
    random = np.random.default_rng(seed)
    table = SHOPS.sample(frac=0.85, random_state=seed).reset_index(drop=True)
    table = table[table["date"] != "2024-01-20"].reset_index(drop=True)
    table.loc[random.choice(len(table), 8), "y"] = np.nan
    if seed % 2:  # Visits, on which the units share no day.
        table["date"] += pd.to_timedelta(table["shop"].map(ord), "h")
    dataset = load_frame(table, "y", time="date", unit="shop", lags=[1, 3], known="offer")
    for size in (1, 4, len(dataset.y)):
        chosen = random.permutation(len(dataset.y))[:size]
        rows = table.iloc[dataset.row_ids[chosen]][["date", "shop", "offer"]]
        assert_same(dataset.preparer.transform(rows), dataset.X.iloc[chosen])


def lag_1(table, *times):
    preparer = load_frame(table[["date", "y"]], "y", time="date", lags=1).preparer
    return preparer.transform(pd.DataFrame({"date": times}))["y (lag 1)"].tolist()


@pytest.mark.parametrize("step", ["h", "D", "B", "W", "2W", "MS", "ME", "QS", "YS"])
def test_the_next_period_is_the_one_that_the_spacing_has_next(step):
    table = sales(42, step=step)
    assert lag_1(table[:40], table["date"][40]) == [table["y"][39]]
    assert np.isnan(lag_1(table[:40], table["date"][41]))


def test_one_odd_time_in_the_history_hides_no_gap():
    table = sales(42, step="10D")
    table.loc[7, "date"] += pd.Timedelta(days=4)
    assert lag_1(table[:40], table["date"][40]) == [table["y"][39]]
    assert np.isnan(lag_1(table[:40], table["date"][41]))


def test_a_row_with_no_time_is_told_of_and_disturbs_no_other(model):
    rows = pd.concat([pd.DataFrame({"offer": [1.0]}), COMING])
    with pytest.warns(ForecastWarning, match="With no 'date', there is no past for 1 row"):
        np.testing.assert_allclose(model.predict(rows)[1:], model.predict(COMING))


def test_a_time_that_is_off_the_spacing_is_refused():
    with pytest.raises(InputError, match="2024-02-24 does not keep to the spacing"):
        lag_1(sales(40, step="B"), "2024-02-24")
    with pytest.raises(InputError, match="has a time zone in only one"):
        lag_1(sales(40, step="h"), "2024-01-02T16:00+01:00")


def test_a_gap_like_those_of_the_training_table_is_crossed_as_in_the_race(tmp_path):
    table = sales(60, step="B").drop([9, 25, 44])[["date", "y"]]
    model = kept(tmp_path, table[:-2], "last-value", time="date")
    with pytest.warns(ForecastWarning, match="Time has 1 gap, the first after 2024-03-20"):
        assert model.predict(table[["date"]][-1:]) == table["y"][57]


def test_the_empty_end_of_the_training_table_is_forecast(tmp_path):
    table = SALES[["date", "y"]].assign(y=SALES["y"].where(SALES.index < 120))
    model = kept(tmp_path, table, "seasonal-naive", time="date")
    np.testing.assert_array_equal(model.predict(table[-3:]), SALES["y"][113:116])


def test_with_no_time_rows_follow_the_table_unless_they_bring_targets(tmp_path):
    model = kept(tmp_path, PAST[["offer", "y"]], "last-value", lags=1, known="offer")
    with pytest.warns(ForecastWarning, match="taken to follow"):
        assert model.predict(COMING[:1]) == PAST["y"][119]
    np.testing.assert_array_equal(model.predict(SALES[50:55])[1:], SALES["y"][50:54])


def test_a_seasonal_column_stands_in_with_its_value_of_a_season_before(tmp_path):
    table = SALES[["date"]].assign(open=SALES["date"].dt.day_of_week % 3)
    table["y"] = 2.0 * table["open"].shift(1)
    model = kept(tmp_path, table[:120], time="date", lags=1, drop="date")
    np.testing.assert_allclose(model.predict(table[["date"]][120:]), table["y"][120:], atol=1e-8)


def test_a_trials_model_gives_its_stored_predictions(store):
    options = {"target": "y", "time": "date", "known": "offer", "trials": None}
    results = race(store, {"table": PAST}, strategies=["ols"], **options)
    stored = predicted(results).query("strategy == 'ols' and trial == 2")
    model = racecourse.load(results.manifest.id, store=store.url).model("ols", trial=2)
    np.testing.assert_allclose(model.predict(PAST)[stored["row_id"]], stored["predicted"])


def test_a_random_walks_intervals_grow_with_the_root_of_the_distance(tmp_path):
    walk = pd.DataFrame(
        {"t": range(1800), "y": np.random.default_rng(1).normal(size=1800).cumsum()}
    )
    model = kept(tmp_path, walk, "last-value", time="t", lags=1)
    bounds = model.predict_interval(pd.DataFrame({"t": range(1800, 1900)}))
    widths = (bounds["high"] - bounds["low"]).to_numpy()
    np.testing.assert_allclose(widths, 2 * 1.645 * np.sqrt(np.arange(1, 101)), rtol=0.3)


def test_the_probabilities_of_classes_further_ahead_follow_the_markov_chain(tmp_path):
    flips = np.random.default_rng(0).random(400) < 0.15
    table = pd.DataFrame({"t": range(400), "y": np.array(["wet", "dry"])[flips.cumsum() % 2]})
    model = kept(tmp_path, table, "logistic", time="t", lags=1)
    after = [pd.DataFrame({"t": [400, 401], "y": [label, None]}) for label in model.classes_]
    transitions = np.array([model.predict_proba(rows)[1] for rows in after])
    last = list(model.classes_).index(table["y"][399])
    expected = [np.linalg.matrix_power(transitions, ahead)[last] for ahead in range(1, 9)]
    coming = pd.DataFrame({"t": range(400, 408)})
    np.testing.assert_allclose(model.predict_proba(coming), expected, atol=0.05)
    assert model.predict(coming)[1] == table["y"][399]


def test_a_history_is_pruned_with_its_last_run_and_is_missed_if_it_is_gone(store):
    options = {"target": "y", "time": "date", "strategies": ["ols"], "trials": None}
    runs = [race(store, {"table": t}, **options).manifest.id for t in (PAST, SALES)]
    assert len(store.names("histories")) == 2
    assert prune(store, keep=1).runs == runs[:1]
    (history,) = store.names("histories")
    assert racecourse.load(runs[1], store=store.url).model("ols").predict(SALES).shape == (130,)
    store.remove([history])
    with pytest.raises(RunStopped, match="The history of table is not at"):
        racecourse.load(runs[1], store=store.url).model("ols")
