"""What holds for every learner, in a trial."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from racecourse import strategies
from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies.learners.goals import GOALS, goal_for
from racecourse.strategies.learners.problem import Problem, held_out, random_folds
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.trials.fitting import learner_folds
from tests.strategies.conformance import as_dataset, fitted, trial_of

LEARNERS = [name for name, each in BUILTINS.items() if each.is_learner]
OF_NUMBERS = [name for name in LEARNERS if BUILTINS[name].regressor]
BOOSTERS = ["lightgbm", "xgboost", "catboost"]
TRAIN, TEST = np.arange(200), np.arange(200, 300)


def error(name, dataset, truth, **options):
    """The mean distance from the truth on the test rows."""
    predicted = fitted(resolve(name), dataset, TRAIN, TEST, **options).predict().values
    return np.abs(predicted - truth)[TEST].mean()


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_learns_from_levels_and_from_gaps(name):
    rng = np.random.default_rng(0)
    levels, gaps = rng.integers(12, size=300), rng.random(300) < 0.3
    truth = rng.permutation(12)[levels] + 8.0 * gaps
    shop = pd.Categorical([f"shop {level}" for level in levels])
    X = pd.DataFrame({"a, b": shop, "{size}": np.where(gaps, np.nan, rng.normal(size=300))})
    assert error(name, as_dataset(X, truth + rng.normal(0, 0.3, 300)), truth) < 0.7


@pytest.mark.parametrize("name", BOOSTERS)
def test_boosting_stops_early_on_noise(name):
    rng = np.random.default_rng(0)
    assert error(name, as_dataset(rng.normal(size=(300, 4)), rng.normal(size=300)), 0) < 0.2


@pytest.mark.parametrize("name", ["ridge", "additive", "kernel", "lightgbm"])
@pytest.mark.parametrize("metric", ["mae", "mse", "mape", "rmsle"])
def test_with_no_signal_it_nears_the_constant_that_suits_the_metric(name, metric):
    rng = np.random.default_rng(0)
    dataset = as_dataset(rng.integers(2, size=(600, 1)), 20 * rng.lognormal(size=600))
    fit = fitted(resolve(name), dataset, metric=METRICS[metric])
    (ours,), (best,) = (
        fit.trial.scores(METRICS[metric], fit.predict()),
        fit.trial.null_scores(METRICS[metric]),
    )
    assert ours < 1.02 * best


def test_a_target_is_transformed_only_where_the_folds_favour_it():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(300, 2)), rng.normal(0, 0.1, 300)
    assert strategies.Ridge().fit(X, np.exp(X @ [1, 0.5] + noise)).scale_.power == 0
    assert strategies.Ridge().fit(np.exp(X), 5 + np.exp(X) @ [1, 0.5] + noise).scale_.power == 1
    assert strategies.Ridge().fit(X, np.maximum(X[:, 0] + 1, 0) ** 2).scale_.power == 0.5


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_weights_decide_between_rows_that_disagree(name):
    X, side = np.arange(300)[:, None] // 2 % 2, np.arange(300) % 2
    dataset = as_dataset(X, 10.0 * side + X[:, 0], weights=np.where(side, 1.0, 0.01))
    assert error(name, dataset, 10 + X[:, 0], metric=METRICS["mse"]) < 0.7


def test_inner_folds_keep_units_together_so_a_blend_does_not_trust_memory():
    """The features give a unit away and say nothing else, so a new unit is best met by a guess."""
    rng, units = np.random.default_rng(0), np.arange(300) // 2
    X, y = rng.normal(size=(150, 2))[units], rng.normal(size=150)[units]
    knowing, unknowing = as_dataset(X, y, units=units), as_dataset(X, y)
    for inside, held in learner_folds(trial_of(knowing, TRAIN, TEST)):
        assert not set(units[inside]) & set(units[held])
    assert error("blend", knowing, 0) < error("blend", unknowing, 0) / 2


@pytest.mark.parametrize("name", ["additive", "kernel"])
def test_features_that_stand_out_by_chance_do_not_flatter_the_inner_folds(name):
    ratios = []
    for rng in map(np.random.default_rng, range(4)):
        fit = fitted(resolve(name), as_dataset(rng.normal(size=(100, 120)), rng.normal(size=100)))
        y = fit.trial.y[held_out(learner_folds(fit.trial))]
        ratios.append(np.abs(fit.model.out_of_fold_ - y).mean() / np.abs(y - np.median(y)).mean())
    assert np.mean(ratios) > 0.985


@pytest.mark.parametrize("name", ["extra-trees", *BOOSTERS])
def test_in_a_series_the_folds_look_forward_and_the_latest_rows_still_train(name):
    time = np.arange(300)
    is_late, flag = time >= 170, time % 2
    truth = 5.0 * flag + 10.0 * is_late
    X = np.column_stack([flag, is_late])
    series = as_dataset(X * 1.0, truth, ordering="time_series", periods=time)
    folds = learner_folds(trial_of(series, TRAIN, TEST))
    assert all(inside.max() < held.min() for inside, held in folds)
    # No fold trains on a late row, so they cannot say how closely to follow those.
    assert error(name, series, truth, metric=METRICS["mse"]) < 5


@pytest.mark.parametrize(
    "seed", [0, 6, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3, 4, 5, 7))]
)
def test_any_tiny_table_gets_an_answer(seed):
    rng = np.random.default_rng(seed)
    rows = (2, 3, 6, 11)[seed % 4] + 2
    columns = {
        "constant": np.ones(rows),
        "empty": np.full(rows, np.nan),
        "names": pd.Categorical(map(str, range(rows))),
        "far": 1e12 + rng.integers(3, size=rows),
        "wild": np.where(rng.random(rows) < 0.3, np.nan, rng.lognormal(0, 8, rows)),
    }
    X = pd.DataFrame({name: columns[name] for name in rng.choice(list(columns), 2, False)})
    y = [np.full(rows, 3.0), np.arange(rows) == 0, rng.lognormal(0, 5, rows)][seed % 3]
    numbers = as_dataset(X, y, units=np.arange(rows) // 6 if seed > 4 else None)
    classes = replace(numbers, y=np.arange(rows) % 3.0, task=Classification(tuple("abc")))
    for strategy in (resolve(name) for name in LEARNERS if not BUILTINS[name].lack()):
        for dataset in (each for each in (numbers, classes) if each.task.name in strategy.tasks):
            fit = fitted(strategy, dataset, np.arange(rows - 2), [rows - 2, rows - 1])
            assert np.isfinite(fit.predict().values).all()


@pytest.mark.parametrize("rows", [25_000, 120_000])
def test_a_long_table_is_thinned_around_the_rows_that_are_held_out(rows):
    y = np.arange(rows, dtype=float)
    whole = Problem(pd.DataFrame({"x": y}), y, np.ones(rows), random_folds(rows, 0), 0, True, 0)
    thin = whole.thinned(15_000)
    assert len(thin.y) == 15_000
    np.testing.assert_array_equal(thin.X["x"], thin.y)
    np.testing.assert_array_equal(thin.y[thin.held], held_out(whole.folds))
    for inside, held in thin.folds:
        assert sorted([*inside, *held]) == list(range(15_000))


def test_one_rule_gives_the_shares_within_each_level_of_the_best_feature():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.normal(size=400), "plan": rng.choice(list("abc"), 400)})
    y = rng.random(400) < X["plan"].map({"a": 0.1, "b": 0.5, "c": 0.9})
    groups = y.groupby(X["plan"])
    expected = (groups.transform("sum") + 3 * y.mean()) / (groups.transform("size") + 3)
    rule = strategies.OneRule(random_state=0).fit(X, y)
    np.testing.assert_allclose(rule.predict_proba(X)[:, 1], expected)
    assert rule.predict_proba(X[:1].assign(plan="new"))[0, 1] == pytest.approx(y.mean())


@pytest.mark.parametrize("name", ["ridge", "additive", "kernel", "lightgbm"])
@pytest.mark.parametrize("wild", [1234, -1e7])
def test_one_wild_target_spoils_no_absolute_error(name, wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.r_[wild, X[1:, 0] + rng.normal(0, 0.3, 299)]
    assert error(name, as_dataset(X, y), X[:, 0]) < 0.2


@pytest.mark.parametrize("name", ["ridge", "blend"])
def test_a_trend_is_followed_past_its_latest_step(name):
    time = np.arange(300)
    series = as_dataset(time[:, None] * 1.0, time // 8, ordering="time_series", periods=time)
    assert error(name, series, series.y) < 1


def test_an_own_metric_gets_the_goal_whose_constant_it_likes_best():
    def goal(formula, **fields):
        own = replace(METRICS["mae"], name="own", own_code="digest", formula=formula, **fields)
        return goal_for(own).name

    for name in GOALS:
        assert goal(METRICS[name].formula) == name
    assert goal(lambda y, said, _: r2_score(y, said), higher_is_better=True) == "mse"
    assert goal(lambda y, said, _: np.corrcoef(y, 0 * said)[0, 1]) == "mae"


def test_lightgbm_takes_an_options_alias_and_refuses_what_it_would_ignore():
    def strategy(**options):
        return resolve({"name": "lightgbm", "params": {"options": options}})

    X = np.random.default_rng(0).normal(size=(300, 1))
    fits = [
        fitted(strategy(**options), as_dataset(X, X[:, 0])).predict().values.tolist()
        for options in ({}, {"min_child_samples": 60}, {"min_data_in_leaf": 60})
    ]
    assert fits[0] != fits[1] == fits[2]
    for name in ("nm_leaves", "n_estimators"):
        with pytest.raises(InputError, match=f"no option '{name}'"):
            strategy(**{name: 2})
