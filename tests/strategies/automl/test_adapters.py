"""Real fits of every tool. The first run builds their environments."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import numpy as np
import pytest

from racecourse.budget.booking import book
from racecourse.budget.environments import ensure
from racecourse.budget.limits import GB, Limits, allowed_cpus
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.registry import resolve
from racecourse.strategies.spec import StrategySpec
from racecourse.trials.budgeted import budgeted_fit
from tests.strategies.automl.watched import can_watch, watched_fit
from tests.strategies.conformance import (
    as_dataset,
    awkward_table,
    check_blind_to_test_targets,
    check_conformance,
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


def fit(name, dataset, train, test, *, params=None, seconds=120):
    strategy = resolve(StrategySpec(name=name, params=params or {}))
    limits = Limits(seconds=seconds, memory=MEMORY, cores=1)
    return budgeted_fit(strategy, dataset, train, test, 0, 0, limits, allowed_cpus())


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    """Each tool's fit to the awkward table at its least budget, and its sockets' addresses."""
    folders = {name: tmp_path_factory.mktemp(name) for name in MODELS}

    def run(name):
        limits = Limits(seconds=TOOLS[name].min_seconds, memory=MEMORY, cores=1)
        with book(1, MEMORY) as cpus:
            arguments = resolve(name), *awkward_table(), 0, 0, limits, cpus
            if WATCHING:
                return watched_fit(folders[name], *arguments)
            return budgeted_fit(*arguments), None

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setenv("RACECOURSE_HOME", str(tmp_path_factory.mktemp("home")))
        list(pool.map(ensure, MODELS))  # A build would take CPU time from a fit beside it.
        return dict(zip(MODELS, pool.map(run, MODELS), strict=True))


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_conforms_within_its_least_budget(fits, name):
    result, _ = fits[name]
    assert result.status == "ok", f"{result.message}\n{result.details.log}"
    check_conformance(lambda *_: (result.train_predictions, result.test_predictions))
    assert result.details.seconds <= TOOLS[name].min_seconds
    assert MODELS[name] in result.details.model
    assert {"python", TOOLS[name].libraries[0]} <= set(result.details.versions)


@pytest.mark.skipif(not WATCHING, reason="needs strace and user namespaces")
@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_stays_on_loopback_and_looks_up_no_name(fits, name):
    _, addresses = fits[name]
    assert (ip_address("127.0.0.9"), 4999) in addresses
    assert beyond_loopback(addresses) == []


def test_autogluons_dummy_model_is_an_error():
    result = fit("autogluon", *awkward_table(), params={"hyperparameters": {"DUMMY": {}}})
    assert (result.status, result.test_predictions) == ("error", None)
    assert result.message.startswith("DummyModel: ")


def test_auto_sklearns_silent_dummy_model_is_an_error_that_gives_the_cause():
    dataset, rows = as_dataset(np.ones((60, 2)), np.sqrt(np.arange(60))), np.arange(60)
    result = fit("auto-sklearn", dataset, rows[:50], rows[50:], params=TWO_RUNS)
    assert (result.status, result.test_predictions) == ("error", None)
    assert result.message.startswith("DummyModel: ")
    assert "variance threshold" in result.message


@pytest.mark.skipif(not WATCHING or len(allowed_cpus()) < 2, reason="needs strace and two cores")
def test_auto_sklearn_on_several_cores_opens_no_port(tmp_path):
    strategy = resolve(StrategySpec(name="auto-sklearn", params=TWO_RUNS))
    limits, cpus = Limits(seconds=120, memory=MEMORY, cores=2), allowed_cpus()[:2]
    ensure(TOOLS["auto-sklearn"].environment)
    result, addresses = watched_fit(tmp_path, strategy, *awkward_table(), 0, 0, limits, cpus)
    assert result.status == "ok", f"{result.message}\n{result.details.log}"
    assert addresses == {(ip_address("127.0.0.9"), 4999)}  # the watcher's own


def test_changing_test_targets_changes_no_prediction():
    def predict(dataset, train, test):
        result = fit("gplearn-models", dataset, train, test, params={"generations": 2})
        assert result.details.model.startswith("Best of 2 generations")
        return result.train_predictions, result.test_predictions

    check_blind_to_test_targets(predict)


def test_a_tool_that_overruns_answers_with_its_best_so_far(monkeypatch):
    write_order = inputs.write_order

    def promise_an_hour(folder, limits, *rest):
        write_order(folder, limits.model_copy(update={"seconds": 3600}), *rest)

    monkeypatch.setattr(inputs, "write_order", promise_an_hour)
    result = fit("gplearn", *awkward_table(), params={"population_size": 50}, seconds=10)
    assert (result.status, result.test_predictions.shape) == ("ok", (40,))
    assert result.message.startswith("Stopped at the time limit")
