import importlib.util
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import softmax

from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.report.publish import publish
from racecourse.strategies import libraries
from racecourse.strategies.learners.mixing import Mix
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.trials import sharing
from tests.golden.parts import batch, tables
from tests.racing import assert_same_scores, customers, houses, plan, race
from tests.strategies.conformance import fitted

MEMBERS = list(BUILTINS["blend"].members)


def test_weights_of_numbers_come_near_the_linear_programs():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    answers = y + rng.normal(size=(3, 300)) * [[0.5], [1], [5]]
    equations = np.block([[answers.T, np.eye(300), -np.eye(300)], [np.ones(3), np.zeros(600)]])
    best = linprog(np.r_[np.zeros(3), np.ones(600)], A_eq=equations, b_eq=np.r_[y, 1])
    mix = Mix.learn(answers, y, None, METRICS["mae"])
    assert np.abs(mix(answers) - y).sum() < 1.01 * best.fun


def test_weights_of_classes_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 5000, 3))
    truth = softmax(first + second / 2, axis=1)
    y = (rng.random((5000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    answers = softmax([first, second, noise], axis=2)
    mix = Mix.learn(answers, y, None, METRICS["log-loss"])
    np.testing.assert_allclose(mix.weights, [1, 0.5, 0], atol=0.06)


@pytest.mark.parametrize("table", ["weighted", "panel", "three classes"])
def test_a_race_that_shares_fits_predicts_as_the_estimator_does(table):
    dataset, blend = tables()[table], resolve("blend")
    (shared,) = batch(dataset).attempts(blend)
    alone = fitted(blend, dataset, shared.trial.train, shared.trial.test, seed=7, number=1)
    for found, expected in zip(shared.predictions, alone.predict(), strict=True):
        assert found is expected is None or np.allclose(found, expected, rtol=1e-9, atol=0)


@pytest.mark.slow
def test_members_that_also_race_are_fitted_once_and_count_in_the_blends_time(store, monkeypatch):
    fits, fit_trial = Counter(), sharing.fit_trial

    def counted(strategy, *rest):
        fits[strategy.name] += 1
        return fit_trial(strategy, *rest)

    monkeypatch.setattr(sharing, "fit_trial", counted)
    together = race(store, strategies=["blend", *MEMBERS], trials=3).scores()
    assert fits == dict.fromkeys(MEMBERS, 3)
    seconds = together.groupby("strategy", observed=True)["seconds"].sum()
    assert seconds["blend"] > 0.9 * seconds[MEMBERS].sum()
    alone = race(store, strategies=["blend"], trials=3, fresh=True).scores()
    assert_same_scores(alone, together[together["strategy"] == "blend"])


@pytest.mark.slow
def test_a_member_with_parameters_of_its_own_is_not_the_blends(store):
    small = {"name": "small", "estimator": "lightgbm", "params": {"max_rounds": 1}}
    together = race(store, strategies=[small, "blend"], trials=1).scores()
    alone = race(store, strategies=["blend"], trials=1, fresh=True).scores()
    assert_same_scores(alone, together[together["strategy"] == "blend"])


def test_members_can_be_named_and_are_in_the_key():
    named = resolve({"name": "blend", "params": {"members": ["ridge", "xgboost"]}})
    assert len(fitted(named, tables()["two classes"]).model.members_) == 1
    assert named.fingerprint["code"] == "blend 1, ridge 1, xgboost 1"
    assert libraries.XGBOOST.installed() in named.fingerprint["libraries"]
    assert len(fitted(named, tables()["raw"]).model.mix_.weights) == 2
    for members, fault in [(["cart"], "member 'cart'"), ([], "at least one")]:
        with pytest.raises(InputError, match=fault):
            resolve({"name": "blend", "params": {"members": members}})


@pytest.mark.slow
def test_on_a_shuffled_target_it_is_not_shown_to_beat_the_guess(store):
    table = houses(rows=150)
    table["price"] = np.random.default_rng(0).permutation(np.exp(table["price"] / 100))
    results = race(store, table, strategies=["median", "blend"], trials=None)
    tests = publish(results).analysis.tests.query("decides")
    assert len(tests) == 1
    assert "blend" not in set(tests["better"])


def field(store, *source, **options):
    return list(plan(store, *source, strategies=None, **options).strategies)


def test_the_default_field_has_the_guess_that_suits_the_metric_and_the_reference(store):
    assert field(store) == ["median", "zig-qest", *MEMBERS, "blend"]
    assert field(store, metric="rmse")[0] == "mean"
    assert "ols" in field(store, reference="ols")
    of_classes = field(store, customers(), target="churn")
    assert of_classes == ["prior", "one-rule", "logistic", *MEMBERS[1:], "blend"]


def test_only_another_goal_fits_a_learner_again(store):
    def keys(table, target, metric):
        planned = plan(store, table, target=target, strategies=["blend"], metric=metric)
        return planned.manifest.cells[0].key

    mae, mse, rmse = (keys(houses(), "price", name) for name in ("mae", "mse", "rmse"))
    assert mae != mse == rmse
    assert keys(customers(), "churn", "log-loss") == keys(customers(), "churn", "roc-auc")


def test_a_missing_library_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"catboost is not installed.*pip install catboost"):
        resolve("catboost")


def test_without_openmp_the_default_race_goes_on_and_says_so(store, monkeypatch, tmp_path):
    usual = resolve("blend").fingerprint
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "lib_lightgbm.so").write_text("This cannot be loaded.")
    broken = importlib.util.spec_from_file_location("lightgbm", tmp_path / "__init__.py")
    monkeypatch.setattr(libraries, "find_spec", lambda _: broken)
    with pytest.raises(InputError, match="needs the system's OpenMP library"):
        resolve("lightgbm")
    manifest = race(store, strategies=None, trials=2).manifest
    assert manifest.outcome != "partial"
    assert "lightgbm" not in [strategy.name for strategy in manifest.strategies]
    assert any("goes without lightgbm" in note for note in manifest.notes)
    assert resolve("blend").fingerprint != usual
