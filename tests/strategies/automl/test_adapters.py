"""Real fits of every tool. The first run builds their environments."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO
from ipaddress import ip_address

import numpy as np
import pytest

from racecourse.budget.booking import book
from racecourse.budget.environments import ensure
from racecourse.budget.limits import GB, Limits, allowed_cpus
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.models.tools import KeptTool
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.registry import resolve
from racecourse.strategies.spec import StrategySpec
from tests.budget.misbehaving import fit_under
from tests.strategies.automl.watched import can_watch, watched_fit
from tests.strategies.conformance import (
    as_dataset,
    awkward_table,
    check_blind_to_test_targets,
    check_conformance,
    trial_of,
)

pytestmark = pytest.mark.timeout(900)

MEMORY = 3 * GB
WATCHING = can_watch()
TWO_RUNS = {
    "smac_scenario_args": {"runcount_limit": 2},
    "initial_configurations_via_metalearning": 0,
    "include": {"regressor": ["decision_tree"], "feature_preprocessor": ["no_preprocessing"]},
    "resampling_strategy": "holdout",
}
#: Words from the description of each tool's chosen model.
MODELS = {
    "auto-sklearn": "Ensemble of",
    "tpot": "Pipeline(steps=",
    "autogluon": "_BAG_L1",
    "flaml": "n_estimators",
    "gplearn": "generations",
    "gplearn-models": "generations",
    "optimal-tree": "if distance, km >",
}


def beyond_loopback(addresses):
    """A resolver on loopback counts too, since it passes the question on."""
    return [(host, port) for host, port in addresses if not host.is_loopback or port == 53]


def fit(name, dataset, train, test, *, params=None, seconds=120, metric=None):
    strategy = resolve(StrategySpec(name=name, params=params or {}))
    limits = Limits(seconds=seconds, memory=MEMORY, cores=1)
    return fit_under(
        limits, allowed_cpus(), strategy, trial_of(dataset, train, test, metric=metric)
    )


def cohorts(result):
    return np.split(result.predictions.values, [len(result.trial.train)])


def classes_trial(metric, classes, *, rare=0, copies=1, heavy=1, **fields):
    """400 training rows and 400 test rows, whose class follows the first feature, with noise.

    A further class has `rare` training rows, a unit is `copies` equal rows, and the rows of the
    last class weigh `heavy`.
    """
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800 // copies, 3))
    signal = X[:, 0] + 0.9 * rng.normal(size=len(X))
    y = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    X, y = X.repeat(copies, axis=0), y.repeat(copies) + bool(rare)
    y[300 : 300 + rare] = 0
    if copies > 1:
        fields["units"] = np.arange(800) // copies
    if heavy > 1:
        fields["weights"] = np.where(y == y.max(), heavy, 1.0)
    dataset = as_dataset(X, y, task=Classification(tuple("abcd"[: y.max() + 1])), **fields)
    return trial_of(dataset, np.arange(400), np.arange(400, 800), metric=METRICS[metric])


CLASSIFYING = {
    "auto-sklearn": classes_trial("balanced-accuracy", 3, rare=1),
    "tpot": classes_trial("brier", 2, rare=5, copies=5),
    "autogluon": classes_trial("brier", 3, rare=1, heavy=9, periods=np.arange(800) // 4),
    "flaml": classes_trial("roc-auc", 2, copies=5, heavy=9),
}


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    """Each tool's fit for each task at its least budget, and its sockets' addresses."""
    trials = {(name, "regression"): trial_of(*awkward_table()) for name in MODELS}
    trials |= {(name, "classification"): trial for name, trial in CLASSIFYING.items()}
    cases = sorted(trials, key=lambda case: -TOOLS[case[0]].min_seconds)
    folders = {case: tmp_path_factory.mktemp(case[0]) for case in cases}

    def run(case):
        limits = Limits(seconds=TOOLS[case[0]].min_seconds, memory=MEMORY, cores=1)
        with book(1, MEMORY) as cpus:
            arguments = limits, cpus, resolve(case[0]), trials[case], BytesIO()
            if WATCHING:
                return watched_fit(folders[case], *arguments)
            return fit_under(*arguments), None

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setenv("RACECOURSE_HOME", str(tmp_path_factory.mktemp("home")))
        # A build would take CPU time from a fit beside it.
        list(pool.map(ensure, (tool.environment for tool in TOOLS.values())))
        return dict(zip(cases, pool.map(run, cases), strict=True))


def succeeded(fits, name, task):
    result, _ = fits[name, task]
    assert result.status == "ok", f"{result.message}\n{result.details.log}"
    assert result.details.seconds <= TOOLS[name].min_seconds
    return result


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_conforms_within_its_least_budget(fits, name):
    result = succeeded(fits, name, "regression")
    check_conformance(lambda *_: cohorts(result))
    assert MODELS[name] in result.details.model
    assert {"python", TOOLS[name].libraries[0]} <= set(result.details.versions)


def test_each_tools_kept_model_predicts_as_its_fit_did(fits):
    def check(case):
        result, name = succeeded(fits, *case), case[0]
        trial = result.trial
        kept = KeptTool.of(resolve(name), trial, result.archive.getvalue())
        again = kept.predict(trial.dataset.X.iloc[trial.test[::-1]])
        before = result.predictions.take(slice(None, len(trial.train) - 1, -1))
        np.testing.assert_allclose(again.values, before.values, rtol=1e-5, err_msg=name)
        if trial.dataset.task.classes:
            np.testing.assert_allclose(again.probabilities, before.probabilities, atol=1e-5)

    with ThreadPoolExecutor(2) as pool:
        assert len(list(pool.map(check, fits))) == len(MODELS) + len(CLASSIFYING)


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("auto-sklearn", "on balanced_accuracy"),
        ("tpot", "on neg_brier"),
        ("autogluon", "on brier"),
        ("flaml", "on roc_auc"),
    ],
)
def test_a_classifier_optimises_the_metric_and_beats_the_prior(fits, name, goal):
    result, trial = succeeded(fits, name, "classification"), CLASSIFYING[name]
    score, prior = trial.scores(trial.metric, result.predictions), trial.null_scores(trial.metric)
    assert trial.metric.sign * (prior[1] - score[1]) > 0.02
    assert goal in result.details.model
    assert result.predictions.probabilities.max(axis=0).all()  # no class was dropped


@pytest.mark.parametrize("name", ["autogluon", "flaml"])
def test_a_heavy_class_gets_more_than_its_share_of_rows(fits, name):
    result, y = succeeded(fits, name, "classification"), CLASSIFYING[name].y
    assert result.predictions.probabilities[:, -1].mean() > np.mean(y == y.max()) + 0.1


@pytest.mark.parametrize("name", ["tpot", "flaml"])
def test_copies_in_a_unit_do_not_make_validation_look_perfect(fits, name):
    model = succeeded(fits, name, "classification").details.model
    assert float(re.search(r"([\d.e-]+) on ", model)[1].lstrip("-")) > 0.02


def test_a_model_that_was_chosen_on_the_latest_rows_is_refitted_to_them(fits):
    assert "Refitted" in succeeded(fits, "autogluon", "classification").details.model


@pytest.mark.skipif(not WATCHING, reason="needs strace and user namespaces")
@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_stays_on_loopback_and_looks_up_no_name(fits, name):
    for task in TOOLS[name].tasks:
        _, addresses = fits[name, task]
        assert (ip_address("127.0.0.9"), 4999) in addresses
        assert beyond_loopback(addresses) == []


def test_autogluons_dummy_model_is_an_error():
    result = fit("autogluon", *awkward_table(), params={"hyperparameters": {"DUMMY": {}}})
    assert (result.status, result.predictions) == ("error", None)
    assert result.message.startswith("DummyModel: ")


def test_auto_sklearns_silent_dummy_model_is_an_error_that_gives_the_cause():
    dataset, rows = as_dataset(np.ones((60, 2)), np.sqrt(np.arange(60))), np.arange(60)
    result = fit("auto-sklearn", dataset, rows[:50], rows[50:], params=TWO_RUNS)
    assert (result.status, result.predictions) == ("error", None)
    assert result.message.startswith("DummyModel: ")
    assert "variance threshold" in result.message


@pytest.mark.skipif(not WATCHING or len(allowed_cpus()) < 2, reason="needs strace and two cores")
def test_auto_sklearn_on_several_cores_opens_no_port(tmp_path):
    strategy = resolve(StrategySpec(name="auto-sklearn", params=TWO_RUNS))
    limits, cpus = Limits(seconds=120, memory=MEMORY, cores=2), allowed_cpus()[:2]
    ensure(TOOLS["auto-sklearn"].environment)
    result, addresses = watched_fit(tmp_path, limits, cpus, strategy, trial_of(*awkward_table()))
    assert result.status == "ok", f"{result.message}\n{result.details.log}"
    assert addresses == {(ip_address("127.0.0.9"), 4999)}  # the watcher's own


def test_changing_test_targets_changes_no_prediction():
    def predict(dataset, train, test):
        result = fit("gplearn-models", dataset, train, test, params={"generations": 2})
        assert result.details.model.startswith("Best of 2 generations")
        return cohorts(result)

    check_blind_to_test_targets(predict)


@pytest.mark.budgeted
def test_a_tool_that_overruns_answers_with_its_best_so_far(monkeypatch):
    write_order = inputs.write_order

    def promise_an_hour(*arguments):
        *others, limits, keeps = arguments
        write_order(*others, limits.model_copy(update={"seconds": 3600}), keeps)

    monkeypatch.setattr(inputs, "write_order", promise_an_hour)
    result = fit("gplearn", *awkward_table(), params={"population_size": 50}, seconds=10)
    assert (result.status, result.predictions.values.shape) == ("ok", (160,))
    assert "Stopped at the time limit" in result.details.log


@pytest.mark.parametrize(
    ("metric", "heavy", "best"), [("mae", 1, 10), ("mape", 1, 1), ("mae", 9, 20)]
)
def test_gplearn_finds_the_constant_that_suits_the_metric_and_weights(metric, heavy, best):
    y = np.tile([1.0, 10, 20], 10)
    dataset = as_dataset(np.arange(30.0)[:, None] // 3, y)
    dataset = replace(dataset, weights=np.where(y == 20, heavy, 1.0))
    params = {"generations": 5, "population_size": 150, "const_range": [-2, 2]}
    result = fit("gplearn", dataset, np.arange(30), [], params=params, metric=METRICS[metric])
    assert np.median(result.predictions.values) == pytest.approx(best, abs=2)
