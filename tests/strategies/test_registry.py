import json
import pickle

import numpy as np
import pytest
from sklearn.ensemble import BaggingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

from racecourse.errors import InputError
from racecourse.strategies.catalogue import GRNN_MAX_ROWS
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.strategies.seeding import seeded
from racecourse.strategies.spec import StrategySpec
from tests.strategies.conformance import as_dataset, awkward_table

RIDGE = "sklearn.linear_model:Ridge"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("zigqest", "Did you mean 'zig-qest'"),
        ("sklearn.linear_model.Ridge", f"with a colon: '{RIDGE}'"),
        ("sklearn.linear_model:Rigde", "Did you mean 'Ridge'"),
        ("sklearn.linear_models:Ridge", "Did you mean 'sklearn.linear_model'"),
        ("skleanr.svm:SVR", "Did you mean 'sklearn'"),
        ("some/folder.py:Model", "Write package.module:Class"),
        ("sklearn.cluster:KMeans", "it is a clusterer"),
        ("sklearn.preprocessing:StandardScaler", "no predict method"),
        ("sklearn.ensemble:VotingRegressor", "missing 1 required"),
        (make_pipeline(StandardScaler(), Ridge(alpha=-1)), "'alpha' parameter"),
        ({"name": RIDGE, "params": {"alfa": 1}}, "Did you mean 'alpha'"),
        ({"name": RIDGE, "params": {"alpha": "big"}}, "'alpha' parameter"),
        ({"estimator": make_pipeline(Ridge()), "params": {"ridge__alfa": 1}}, "'ridge__alpha'"),
        ({"name": "grnn", "params": {"sprad": 1}}, "Did you mean 'spread'"),
        ({"name": "grnn", "params": {"spread": 0}}, "'spread' parameter"),
        ({"name": "qest", "params": {"depth": 1}}, "Unknown parameter 'depth'"),
        ({"name": "random-forest", "params": {"n_estimators": 0}}, "'n_estimators' parameter"),
        ({"name": "cart", "parms": {}}, "Did you mean 'params'"),
        ({"name": "tpot", "budgeted": False}, "only under a budget"),
    ],
)
def test_what_no_fit_could_use_is_refused_at_once(spec, message):
    with pytest.raises(InputError, match=message):
        resolve(spec)


@pytest.mark.parametrize("name", [*BUILTINS, RIDGE])
def test_a_strategy_survives_pickling_and_has_a_json_fingerprint(name):
    strategy = resolve(name)
    assert pickle.loads(pickle.dumps(strategy)) == strategy
    assert json.loads(json.dumps(strategy.fingerprint)).keys() == {"code", "params", "libraries"}
    assert strategy.budgeted == (strategy.tool is not None)
    assert strategy.cost(awkward_table()[0]) > 0


def test_built_ins_have_different_fingerprints():
    assert len({json.dumps(resolve(name).fingerprint) for name in BUILTINS}) == len(BUILTINS)


def test_parameters_change_the_fingerprint_and_labels_do_not():
    shallow = resolve({"name": "shallow", "estimator": "cart", "params": {"max_depth": 2}})
    assert shallow.fingerprint != resolve("cart").fingerprint
    assert shallow.prototype(awkward_table()[0]).max_depth == 2
    relabelled = resolve({"name": "tree", "estimator": "cart", "group": "trees"})
    assert relabelled.fingerprint == resolve("cart").fingerprint


def test_an_estimator_object_is_named_for_its_steps_and_dumps_as_text():
    spec = StrategySpec.parse(make_pipeline(StandardScaler(), Ridge(alpha=2)))
    assert spec.name == "StandardScaler+Ridge"
    assert "Ridge(alpha=2)" in json.loads(spec.model_dump_json())["estimator"]


def test_last_value_is_skipped_without_a_lagged_criterion():
    assert "the period before" in resolve("last-value").skip_reason(as_dataset([[1.0]], [1]))
    assert resolve("last-value").skip_reason(awkward_table()[0]) is None


def test_grnn_is_skipped_past_its_limit_unless_profiles_are_few():
    ones = np.ones((GRNN_MAX_ROWS + 1, 1))
    assert "at most 20,000 rows" in resolve("grnn").skip_reason(as_dataset(ones, ones[:, 0]))
    assert resolve("grnn").skip_reason(as_dataset(ones, ones[:, 0], features="binary")) is None


def test_each_unset_random_state_derives_from_the_seed_and_the_trial():
    members = [("a", ExtraTreeRegressor()), ("b", BaggingRegressor(ExtraTreeRegressor()))]
    members.append(("set", ExtraTreeRegressor(random_state=5)))
    model = GridSearchCV(VotingRegressor(members), {}, cv=KFold(shuffle=True))

    def states(seed, trial):
        built = seeded(model, seed, trial)
        found = [v for key, v in built.get_params().items() if key.endswith("random_state")]
        return [*found, built.cv.random_state]

    assert states(0, 1) == states(0, 1)
    assert len(set(states(0, 1)) - {None}) == 5
    assert set(states(0, 1)) & set(states(0, 2)) == set(states(0, 1)) & set(states(1, 1)) == {5}
    assert model.cv.random_state is None
