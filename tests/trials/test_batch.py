import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_validate

from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.trials import batch as batch_module
from racecourse.trials.batch import Batch
from racecourse.trials.scoring import scored
from racecourse.trials.trial import Attempt
from tests.strategies.conformance import as_dataset, awkward_table, fitted

rng = np.random.default_rng(0)
X = rng.normal(size=(41, 3))
DATASET = replace(as_dataset(X, X.sum(axis=1) + rng.normal(size=41)), row_ids=np.arange(41) * 2)


def batch(split="kfold:4", trials=range(4), dataset=DATASET):
    return Batch(dataset, Split.parse(split), 0, trials)


def timeless(outcome):
    return outcome.scores.drop_columns("seconds").to_pylist()


@pytest.mark.parametrize(
    ("split", "cv"),
    [("kfold:4", KFold(4, shuffle=True, random_state=0)), ("rolling:4", TimeSeriesSplit(4))],
)
@pytest.mark.parametrize("cohort", ["train", "test"])
def test_scores_and_null_errors_are_those_of_cross_validate(split, cv, cohort):
    scores = batch(split).score(resolve(Ridge())).scores.to_pandas().query("cohort == @cohort")
    for column, model, scoring in [
        ("mse", Ridge(), "neg_mean_squared_error"),
        ("mae", Ridge(), "neg_mean_absolute_error"),
        ("r2", Ridge(), "r2"),
        ("null_mse", DummyRegressor(), "neg_mean_squared_error"),
        ("null_mae", DummyRegressor(strategy="median"), "neg_mean_absolute_error"),
    ]:
        found = cross_validate(model, X, DATASET.y, cv=cv, scoring=scoring, return_train_score=True)
        sign = 1 if column == "r2" else -1
        np.testing.assert_allclose(scores[column], sign * found[f"{cohort}_score"])
    assert scores["n"].tolist() == [len(rows[cohort == "test"]) for rows in cv.split(X)]
    assert scores["trial"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", [name for name, each in BUILTINS.items() if each.regressor])
def test_a_batch_predicts_as_the_built_model_does(name):
    dataset, strategy, split = awkward_table()[0], resolve(name), Split.parse("random:0.75")
    (attempt,) = Batch(dataset, split, 5, range(3, 4)).attempts(strategy)
    model = fitted(strategy, dataset, *split.rows(dataset, 5, 3), seed=5, number=3)
    np.testing.assert_allclose(attempt.predictions.values, model.predict().values)


@pytest.mark.parametrize("name", ["zig-qest", "ols"])
@pytest.mark.parametrize(("split", "cohort"), [("full", "full"), ("holdout:0.8", "test")])
def test_predictions_name_their_rows_and_give_the_score(name, split, cohort):
    outcome = batch(split, range(1)).score(resolve(name))
    (held_out,), last = outcome.predictions, outcome.scores.to_pylist()[-1]
    actual = DATASET.y[held_out.row_ids // 2]
    assert (last["cohort"], last["n"]) == (cohort, len(actual))
    assert last["r2"] == pytest.approx(r2_score(actual, held_out.predictions.values))


@pytest.mark.parametrize("name", ["mean", "median", "zig-qest"])
def test_the_fused_kernels_score_as_the_metrics_do(name):
    fused, plain = batch().score(resolve(name)), scored(DATASET, batch().attempts(resolve(name)))
    assert (len(fused.predictions), len(plain.predictions)) == (4, 4)
    for column in ("mse", "mae", "r2", "null_mse", "null_mae", "n"):
        np.testing.assert_allclose(fused.scores[column], plain.scores[column], atol=1e-12)


def test_a_cohort_without_variance_has_no_r2():
    dataset = as_dataset(X[:9], [1, 2, 3, 4, 5, 6, 0.1, 0.1, 0.1])
    train, test = batch("ordered:0.7", range(1), dataset).score(resolve("ols")).scores.to_pylist()
    assert train["r2"] > 0
    assert (test["status"], test["r2"]) == ("ok", None)


def test_last_value_answers_the_lag_or_else_the_training_mean():
    frame = pd.DataFrame({"kind": pd.Categorical(list("abab")), "lag": [np.nan, np.nan, 3, np.nan]})
    dataset = as_dataset(frame, [1, 3, 7, 9], last_value="lag")
    outcome = batch("ordered:0.5", range(1), dataset).score(resolve("last-value"))
    assert outcome.predictions[0].predictions.values.tolist() == [3, 2]
    with pytest.raises(InputError, match="the period before"):
        batch().score(resolve("last-value"))


class Misbehaving(RegressorMixin, BaseEstimator):
    """Misbehaves only in the first trial of kfold:4, which alone has 30 training rows."""

    def __init__(self, how=None):
        self.how = how

    def fit(self, X, y):
        self.how_ = self.how if len(y) == 30 else None
        if self.how_ == "raise":
            raise RuntimeError("no luck \udcff")
        if self.how_ == "exit":
            sys.exit(3)
        if self.how_ == "warn":
            warnings.warn("take care", stacklevel=1)
        if self.how == "mutate":
            X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        if self.how == "mutate":
            X[:] = 0
        ones = np.ones(len(X))
        wrong = {"nan": ones * np.nan, "inf": ones * np.inf, "huge": ones * 1e200, "few": ones[1:]}
        return {**wrong, "none": None, "text": ones.astype(str)}.get(self.how_, ones)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", "RuntimeError: no luck"),
        ("exit", "SystemExit: 3"),
        ("nan", "NaN or infinite"),
        ("inf", "NaN or infinite"),
        ("huge", "too large"),
        ("few", "Expected 41 predictions"),
        ("none", "Expected 41 predictions"),
        ("text", "Expected real numbers"),
    ],
)
def test_a_fit_that_goes_wrong_fails_alone_with_its_message(how, message):
    outcome = batch().score(resolve(Misbehaving(how)))
    rows = outcome.scores.to_pylist()
    assert [row["status"] for row in rows] == ["error"] * 2 + ["ok"] * 6
    assert message in rows[1]["message"]
    assert [rows[1][key] for key in ("mse", "mae", "r2")] == [None] * 3
    assert rows[1]["null_mae"] > 0
    assert rows[2]["message"] is None
    assert {each.trial for each in outcome.predictions} == {1, 2, 3}


def test_a_warning_is_kept_and_fails_nothing():
    rows = batch().score(resolve(Misbehaving("warn"))).scores.to_pylist()
    assert {row["status"] for row in rows} == {"ok"}
    assert [row["message"] for row in rows[::2]] == ["UserWarning: take care", None, None, None]


@pytest.mark.parametrize("inputs", ["encoded", "raw"])
def test_a_strategy_that_alters_its_input_harms_no_other(inputs):
    expected = [timeless(batch().score(resolve(name))) for name in ("ols", "qest")]
    shared = batch()
    vandal = shared.score(resolve({"estimator": Misbehaving("mutate"), "inputs": inputs}))
    assert set(vandal.scores["status"].to_pylist()) == {"ok"}
    for trials in (shared, batch()):
        assert [timeless(trials.score(resolve(name))) for name in ("ols", "qest")] == expected


def test_scores_are_the_same_when_blocks_are_too_many_to_keep(monkeypatch):
    def second_strategy():
        trials = batch("random:0.5", range(500))
        trials.score(resolve("qest"))
        return timeless(trials.score(resolve("zig-qest"))), len(trials._fused._kept)

    expected, kept = second_strategy()
    monkeypatch.setattr(batch_module, "KEPT_BYTES", 10**6)
    assert kept == 3
    assert second_strategy() == (expected, 1)


def test_a_failure_elsewhere_keeps_its_status_and_the_null_errors():
    one = batch(trials=range(1))
    failed = scored(DATASET, [Attempt(*one.trials(), None, 60, "timeout", "Out of time.")]).scores
    assert failed["null_mse"] == one.score(resolve("mean")).scores["mse"]
    assert failed.select(["status", "mse", "message"]).to_pylist()[1] == {
        "status": "timeout",
        "mse": None,
        "message": "Out of time.",
    }


class Draws:
    def fit(self, X, y):
        time.sleep(0.002)
        self.level = np.random.normal()

    def predict(self, X):
        return np.full(len(X), self.level)


def test_a_model_that_draws_from_the_global_generator_scores_the_same_beside_other_threads():
    strategy, dataset = resolve(Draws()), awkward_table()[0]

    def score(_):
        return Batch(dataset, Split.parse("random:0.5"), 0, range(10)).score(strategy).scores["mae"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(score, range(3))) == [score(None)] * 3
