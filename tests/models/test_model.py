import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import racecourse
from racecourse import InputError, OutsideTrainingWarning
from racecourse.models import card
from racecourse.store import Store
from tests.racing import customers, houses, predicted, race

pytestmark = pytest.mark.filterwarnings("ignore::racecourse.OutsideTrainingWarning")

HOUSES = houses(rows=120).assign(age=lambda table: table["age"].mask(table.index % 9 == 0))
CUSTOMERS = customers(rows=120)
OF_NUMBERS = ["ols", "zig-qest", "ridge", "lightgbm", "sklearn.neighbors:KNeighborsRegressor"]
OF_CLASSES = ["prior", "logistic", "sklearn.svm:LinearSVC"]


def loaded(folder, table, **options):
    store = Store.open(folder)
    run = race(store, {"table": table}, **{"trials": None, "split": "kfold:3"} | options)
    return racecourse.load(run.manifest.id, store=store.url)


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("store"), HOUSES, strategies=OF_NUMBERS)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    options = {"target": "churn", "positive": "no", "strategies": OF_CLASSES}
    return loaded(tmp_path_factory.mktemp("store"), CUSTOMERS, **options)


@pytest.fixture(scope="module")
def model(numbers):
    return numbers.model("ols")


def stored(result, strategy, trial):
    rows = predicted(result.results)
    return rows[(rows["strategy"] == strategy) & (rows["trial"] == trial)].set_index("row_id")


@pytest.mark.parametrize("strategy", OF_NUMBERS)
def test_a_model_of_a_trials_rows_gives_its_stored_predictions(numbers, strategy):
    expected, kept = stored(numbers, strategy, 1), numbers.model(strategy, trial=1)
    training = HOUSES.drop(expected.index)
    for each in (pickle.loads(pickle.dumps(kept)), clone(kept).fit(training, training["price"])):
        found = each.predict(HOUSES.loc[expected.index])
        np.testing.assert_allclose(found, expected["predicted"], rtol=1e-9)


@pytest.mark.parametrize("strategy", OF_CLASSES)
def test_a_classifier_of_a_trials_rows_gives_its_stored_probabilities(classes, strategy):
    expected, kept = stored(classes, strategy, 2), classes.model(strategy, trial=2)
    training, rows = CUSTOMERS.drop(expected.index), CUSTOMERS.loc[expected.index]
    for each in (kept, clone(kept).fit(training, training["churn"])):
        assert each.classes_.tolist() == ["no", "yes"]
        assert each.predict(rows).tolist() == expected["predicted"].tolist()
        np.testing.assert_allclose(each.predict_proba(rows), expected[["p_no", "p_yes"]])


def test_the_default_is_the_leader_on_all_rows_with_the_leaderboards_error(numbers):
    about = numbers.model().card_
    scores = numbers.scores.query("cohort == 'test' and strategy == @numbers.leader")
    assert (about.strategy, about.rows, about.run) == (numbers.leader, 120, numbers.run)
    assert about.error == pytest.approx(scores["mae"].mean())
    assert f"racecourse fit {numbers.run}" in str(about)


def test_rows_come_in_any_form(model, tmp_path):
    rows = HOUSES.head(8)
    expected = model.predict(rows)
    rows.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    other = rows[["town", "age", "area"]].assign(note="x", town=rows["town"].str.upper())
    forms = [other.rename(columns=str.title), pl.from_pandas(rows), tmp_path / "new.csv"]
    for form in [*forms, rows.to_dict("records"), rows.to_dict("list")]:
        np.testing.assert_allclose(model.predict(form), expected)
    for row in (0, 1):  # the first has a gap
        for form in (rows.iloc[row], rows.iloc[row].to_dict(), rows.iloc[[row]]):
            assert model.predict(form) == pytest.approx([expected[row]])


def test_many_rows_are_predicted_as_few_are(model, classes):
    many = np.arange(25_000) % 120
    np.testing.assert_allclose(model.predict(HOUSES.iloc[many]), model.predict(HOUSES)[many])
    shares = classes.model("logistic").predict_proba
    np.testing.assert_allclose(shares(CUSTOMERS.iloc[many]), shares(CUSTOMERS)[many])


def test_a_missing_column_is_named(model):
    with pytest.raises(InputError, match="lacks 1 needed column: 'area'"):
        model.predict(HOUSES.drop(columns="area"))


def test_a_gap_where_training_had_none_takes_the_mean(tmp_path):
    table = houses()
    kept = loaded(tmp_path, table).model("ols")
    rows = [table.iloc[0].to_dict() | {"area": area} for area in (None, table["area"].mean())]
    empty, average = kept.predict(rows)
    assert empty == pytest.approx(average)


def test_rows_outside_the_training_data_are_told_of(model, recwarn):
    model.predict(HOUSES)
    assert not recwarn
    rows = HOUSES.iloc[1:5].assign(
        area=[900, 100, None, 100], town=["east", "Rome", "east", "east"]
    )
    said = "3 of 4 rows.*'area' is as far as 900.*'area' is empty.*new level, such as 'Rome'"
    with pytest.warns(OutsideTrainingWarning, match=said):
        assert np.isfinite(model.predict(rows)).all()
    assert model.outside(rows).any(axis=1).to_dict() == {1: True, 2: True, 3: True, 4: False}


def test_it_is_an_estimator_to_scikit_learn(model, classes):
    assert is_regressor(model)
    assert cross_val_score(model, HOUSES, HOUSES["price"], cv=2).min() > 0.7
    kept = classes.model("logistic")
    assert is_classifier(kept)
    assert log_loss(CUSTOMERS["churn"], kept.predict_proba(CUSTOMERS)) < 0.55
    with pytest.raises(InputError, match="Unknown class 'maybe'"):
        clone(kept).fit(CUSTOMERS, ["maybe"] * 120)


def test_scikit_learn_may_number_the_classes_itself(classes):
    kept, y = classes.model("logistic"), CUSTOMERS["churn"]
    shares = cross_val_predict(kept, CUSTOMERS, y, cv=2, method="predict_proba")
    assert log_loss(y, shares) < 0.6
    vote = VotingClassifier([("kept", kept)]).fit(CUSTOMERS, y)
    assert vote.predict(CUSTOMERS).tolist() == kept.predict(CUSTOMERS).tolist()


def test_yes_is_true_in_any_spelling_and_another_time_zone_is_refused(tmp_path):
    sold = pd.date_range("2024-06-01", periods=120, freq="7h", tz="Europe/Berlin")
    table = HOUSES.assign(sold=sold, pool=np.where(HOUSES["area"] > 100, "yes", "no"))
    kept, rows = loaded(tmp_path, table).model("ols"), table[:9]
    for pool in (rows["pool"] == "yes", (rows["pool"] == "yes") * 1, rows["pool"].str[0]):
        np.testing.assert_allclose(kept.predict(rows.assign(pool=pool)), kept.predict(rows))
    with pytest.raises(InputError, match=r"in UTC\+0, and the training table was in UTC\+2"):
        kept.predict(rows.assign(sold=rows["sold"].dt.tz_convert("UTC")))
    with pytest.warns(UserWarning, match="summer time"):
        kept.predict(rows.assign(sold=rows["sold"] + pd.Timedelta(days=180)))


def test_true_and_false_come_back_as_such(tmp_path):
    table = CUSTOMERS.assign(churn=CUSTOMERS["churn"] == "yes")
    kept = loaded(tmp_path, table, target="churn", strategies=["logistic"]).model()
    assert kept.score(table, table["churn"]) > 0.7


def test_units_and_weights_refit_as_they_raced(tmp_path):
    table = HOUSES.assign(street=np.arange(120) // 4, count=1 + np.arange(120) % 3)
    result = loaded(tmp_path, table, unit="street", weight="count", strategies=["ridge"])
    expected = stored(result, "ridge", 0)
    rows = table.drop(expected.index)
    kept = clone(result.model()).fit(rows, rows["price"], rows["count"], rows["street"])
    np.testing.assert_allclose(kept.predict(table.loc[expected.index]), expected["predicted"])
    with pytest.raises(InputError, match="this model has none"):
        kept.predict_interval(table)


def test_a_file_opens_with_joblib_too(model, tmp_path):
    path = model.save(tmp_path / "model.joblib")
    for each in (racecourse.load(path), joblib.load(path)):
        pd.testing.assert_frame_equal(each.predict_interval(HOUSES), model.predict_interval(HOUSES))
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="is damaged"):
        racecourse.load(path)


def test_under_other_versions_it_checks_itself_and_says_how_to_make_it_again(model, monkeypatch):
    content, real = pickle.dumps(model), card.library_versions
    monkeypatch.setattr(card, "library_versions", lambda n: real(n) | {"numpy": "9.0"})
    with pytest.warns(UserWarning, match=r"numpy \S+ \(here 9.0\).*as before.*racecourse fit"):
        pickle.loads(content)
    monkeypatch.setattr(type(model.predictor_.estimator), "predict", lambda _, X: X[:, 0])
    with pytest.raises(InputError, match=r"predicts otherwise here.*racecourse fit"):
        pickle.loads(content)
    monkeypatch.setattr(card.platform, "python_version", lambda: "4.0.0")
    with pytest.raises(InputError, match=r"cannot run here.*racecourse fit"):
        pickle.loads(content)


def test_an_object_that_raced_is_given_again_and_must_be_the_same(tmp_path):
    result = loaded(tmp_path, HOUSES, strategies=[Ridge(alpha=3)])
    with pytest.raises(InputError, match="a store keeps no code"):
        result.model()
    with pytest.raises(InputError, match="Race it first"):
        result.model(Ridge(alpha=4))
    assert result.model(Ridge(alpha=3)).predictor_.estimator.alpha == 3


def test_an_own_pipeline_takes_raw_rows_and_its_fault_is_named(tmp_path):
    def pipeline():
        return make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())

    result, drawn = loaded(tmp_path, HOUSES, strategies=[pipeline()]), np.random.get_state()[1]
    kept = result.model(pipeline())
    assert (np.random.get_state()[1] == drawn).all()
    expected = pipeline().fit(HOUSES, HOUSES["price"]).predict(HOUSES[:1])
    assert kept.predict(HOUSES[:1]) == pytest.approx(expected)
    with pytest.raises(InputError, match=r"could not predict these rows.*unknown.*Rome"):
        kept.predict(HOUSES.assign(town="Rome"))


def test_binary_features_are_kept_with_their_cuts(tmp_path):
    result = loaded(tmp_path, HOUSES, features="binary", strategies=["zig-qest"])
    expected, kept = stored(result, "zig-qest", 0), result.model(trial=0)
    np.testing.assert_allclose(kept.predict(HOUSES.loc[expected.index]), expected["predicted"])
    assert result.model().predict_interval(HOUSES[:3]).notna().all(axis=None)


def test_a_stored_run_cannot_have_an_installed_function_called(numbers, tmp_path):
    name, witness = OF_NUMBERS[-1], tmp_path / "made"
    study = {"strategies": [{"name": name, "estimator": "os:mkdir", "params": {"path": witness}}]}
    manifest = numbers.manifest.model_copy(update={"study": study})
    forged = racecourse.Result(
        type(numbers.results)(numbers.results.store, manifest), numbers.published
    )
    with pytest.raises(InputError, match="cannot have the function os:mkdir called"):
        forged.model(name)
    assert not witness.exists()


def test_there_is_no_model_by_default_where_nothing_beats_guessing(tmp_path):
    noise = HOUSES.assign(price=np.random.default_rng(5).normal(size=120))
    with pytest.raises(InputError, match="has no leader"):
        loaded(tmp_path, noise).model()
