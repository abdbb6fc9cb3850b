"""The compiled path against the plain NumPy and scikit-learn loop, on the same rows."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from benchmarks import plain
from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.data.splits import Split
from racecourse.strategies.registry import resolve
from racecourse.trials.batch import Batch
from tests.strategies.conformance import as_dataset, fitted, with_other_targets

HALF = Split.parse("random:0.5")


def first_best_tree(X, y, queries, tie=None):
    """CART by recursion, in which tied splits go by column order."""
    tie = 1e-18 * y.var() if tie is None else tie
    cues = [cue for cue in range(X.shape[1]) if np.ptp(X[:, cue])]
    if len(y) < 5 or not cues:
        return np.full(len(queries), y.mean())
    sides = [[y[X[:, cue] == side] for side in (0, 1)] for cue in cues]
    gains = np.array([sum(len(s) * (s.mean() - y.mean()) ** 2 for s in pair) for pair in sides])
    cue = cues[np.argmax(gains >= gains.max() * (1 - 1e-9) - len(y) * tie)]
    answers = np.empty(len(queries))
    for side in (0, 1):
        known, asked = X[:, cue] == side, queries[:, cue] == side
        answers[asked] = first_best_tree(X[known], y[known], queries[asked], tie)
    return answers


ORACLES = {**plain.STRATEGIES, "median": plain.median, "cart": first_best_tree}
COMPILED = [*ORACLES, "quickest"]


def environment(kind):
    if "_" in kind:
        return load(DatasetSpec(suite="environments", only=kind), features="binary")
    rng = np.random.default_rng(len(kind))
    shapes = {"11 rows": (11, 6), "70 cues": (150, 70), "wide": (30, 70), "900 cues": (16, 900)}
    X = (rng.random(shapes.get(kind, (80, 6))) < 0.4).astype(float)
    if kind == "degenerate":
        either = X[:, 0] * (1 - X[:, 1])
        X = np.column_stack(
            [0 * either, X, X[:, 2], 1 - X[:, 3], either, either + X[:, 1], 0 * either + 1]
        )
    if kind == "no cue":
        X[:] = 1
    y = X @ rng.normal(size=X.shape[1]) + rng.exponential(size=len(X))
    y = {"near 1e9": y + 1e9, "tiny": y * 1e-12, "ties": np.round(y / 2)}.get(kind, y)
    return as_dataset(X, y, features="binary")


KINDS = [
    "usual",
    "degenerate",
    "no cue",
    "11 rows",
    "70 cues",
    "wide",
    "900 cues",
    "near 1e9",
    "tiny",
    "ties",
    "islr_auto",
    "stat2data_mlb2007standings",
]


def errors(scores):
    return np.column_stack([scores["mse"], scores["mae"]]).reshape(-1, 2, 2)


def assert_scores(dataset, name, oracle, trials=range(12), split=HALF):
    """To 1e-8 of the criterion's variance, or of its SD for the MAE."""
    scores = errors(Batch(dataset, split, 0, trials).score(resolve(name)).scores)
    for actual, trial in zip(scores, trials, strict=True):
        train, test = split.rows(dataset, 0, trial)
        residuals = oracle(train, trial)
        expected = [
            [np.mean(residuals[r] ** 2), np.abs(residuals[r]).mean()] for r in (train, test)
        ]
        scale = [dataset.y.var(), dataset.y.std()]
        np.testing.assert_allclose(actual / scale, np.divide(expected, scale), rtol=0, atol=1e-8)


def residuals_of(strategy, dataset):
    # Oracles that add up the criterion lose digits near 1e9, and a shift changes no error.
    shift = 0 if strategy is plain.median else np.median(dataset.y)
    X, y = np.ascontiguousarray(dataset.X, float), dataset.y - shift
    return lambda train, trial: strategy(X[train], y[train], X) - y


def residuals_of_estimator(name, dataset):
    def residuals(train, trial):
        everything = fitted(resolve(name), dataset, train, np.arange(len(dataset.y)), number=trial)
        return everything.predict().values[len(train) :] - dataset.y

    return residuals


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ORACLES)
def test_scores_match_the_plain_loop(name, kind):
    dataset = environment(kind)
    trials = range(3 if "cues" in kind else 12)
    assert_scores(dataset, name, residuals_of(ORACLES[name], dataset), trials)


def test_ols_matches_where_rows_are_barely_as_many_as_cues():
    dataset = environment("stat2data_mlb2007standings")
    assert_scores(dataset, "ols", residuals_of(plain.ols, dataset), range(400))


@pytest.mark.parametrize("kind", ["usual", "degenerate", "70 cues", "islr_auto"])
def test_cart_fits_as_scikit_learn_does_and_predicts_so_where_no_splits_tie(kind):
    dataset = environment(kind)
    X, y = dataset.X.to_numpy(float), dataset.y
    batch = Batch(dataset, HALF, 0, range(4))
    outcome, attempts = batch.score(resolve("cart")), batch.attempts(resolve("cart"))
    predictions = [attempt.held_out.predictions.values for attempt in attempts]
    for trial, predicted in enumerate(predictions):
        train, test = HALF.rows(dataset, 0, trial)
        trees = [DecisionTreeRegressor(min_samples_split=5, random_state=s) for s in range(30)]
        answers = np.array([tree.fit(X[train], y[train]).predict(X) for tree in trees])
        fitting = ((answers - y)[:, train] ** 2).mean(axis=1)
        assert np.abs(fitting - errors(outcome.scores)[trial, 0, 0]).min() < 1e-8 * y.var()
        untied = np.ptp(answers[:, test], axis=0) < 1e-9
        assert untied.any()
        np.testing.assert_allclose(predicted[untied], answers[0, test][untied])


@pytest.mark.parametrize("kind", ["usual", "degenerate", "11 rows", "ties"])
@pytest.mark.parametrize("name", COMPILED)
def test_a_batch_scores_as_the_estimator_does(name, kind):
    dataset = environment(kind)
    assert_scores(dataset, name, residuals_of_estimator(name, dataset), range(6))


@pytest.mark.parametrize("name", plain.RAW_HEURISTICS)
def test_heuristics_on_raw_features_match_the_plain_loop(name):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=(70, 4)), rng.integers(0, 3, 70), np.ones(70)])
    dataset = as_dataset(X, X @ rng.normal(size=6))
    assert_scores(dataset, name, residuals_of(plain.RAW_HEURISTICS[name], dataset))


@pytest.mark.parametrize("levels", [3, 150])
@pytest.mark.parametrize("name", ["qest", "quickest", "zig-qest"])
def test_with_text_and_gaps_a_batch_scores_as_if_each_trial_were_encoded_alone(name, levels):
    rng = np.random.default_rng(0)
    rows = 20 + levels
    frame = pd.DataFrame(
        {
            "rare": pd.Categorical(["a", None, *rng.choice(["b", "c"], rows - 2)]),
            "gaps": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "once": [1.0] + [np.nan] * (rows - 1),
            "many": pd.Categorical(np.arange(rows) % levels),
        }
    )
    dataset = as_dataset(frame, rng.normal(size=rows) + 3 * (frame["rare"] == "b"))
    assert_scores(dataset, name, residuals_of_estimator(name, dataset), range(25))


@pytest.mark.parametrize("kind", ["degenerate", "stat2data_mlb2007standings", "islr_auto"])
@pytest.mark.parametrize("name", COMPILED)
def test_scores_are_identical_whatever_the_range_of_trials(name, kind):
    dataset, strategy = environment(kind), resolve(name)

    def scores(trials):
        table = Batch(dataset, HALF, 0, trials).score(strategy).scores
        return table.drop_columns("seconds").to_pylist()

    pieces = [range(1), range(1, 4), range(4, 203), range(203, 450)]
    assert [row for trials in pieces for row in scores(trials)] == scores(range(450))


@pytest.mark.parametrize("name", COMPILED)
def test_test_targets_change_no_prediction(name):
    dataset = environment("degenerate")
    changed = with_other_targets(dataset, HALF.rows(dataset, 0, 0)[1])
    before, after = (
        Batch(each, HALF, 0, range(1)).score(resolve(name)).predictions[0]
        for each in (dataset, changed)
    )
    np.testing.assert_array_equal(before.predictions.values, after.predictions.values)


@pytest.mark.slow
def test_grnn_with_thousands_of_profiles_is_right_and_never_holds_all_its_weights():
    rng = np.random.default_rng(0)
    X = rng.random((5000, 24)) < 0.5
    dataset = as_dataset(X, X.sum(axis=1) + rng.normal(size=5000), features="binary")
    batch, grnn = Batch(dataset, Split.parse("random:0.1"), 0, range(1)), resolve("grnn")
    tracemalloc.start()
    batch.score(grnn)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 2
    assert_scores(dataset, "grnn", residuals_of(plain.grnn, dataset), range(1), batch.split)


@pytest.mark.slow
def test_the_compiled_path_imports_neither_scikit_learn_nor_scipy_stats():
    script = f"""
import pickle, sys
from racecourse.data.splits import Split
from racecourse.strategies.registry import resolve
from racecourse.trials import batch, describe
dataset = pickle.load(sys.stdin.buffer)
for name in {COMPILED}:
    batch.Batch(dataset, Split.parse("random:0.5"), 0, range(2)).score(resolve(name))
    describe.rules(dataset, resolve(name))
print([name for name in ("sklearn", "scipy.stats") if name in sys.modules])
"""
    sent = pickle.dumps(environment("usual"))
    assert subprocess.check_output([sys.executable, "-c", script], input=sent).strip() == b"[]"
