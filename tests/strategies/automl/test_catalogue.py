import tomllib
from dataclasses import replace
from importlib.resources import files

import pytest

from racecourse.errors import InputError
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.registry import resolve


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("tpot", {"populaton_size": 5}, "Did you mean 'population_size'"),
        ("autogluon", {"time_limit": 5}, "sets 'time_limit' itself"),
        ("gplearn", {"metric": "pearson"}, "Known: mean absolute error, mse, rmse"),
        ("gplearn-models", {"metric": "spearman"}, "Known: mean absolute error"),
    ],
)
def test_a_wrong_parameter_is_refused_before_any_fit(name, params, words):
    with pytest.raises(InputError, match=words):
        resolve({"name": name, "params": params})


def test_every_tool_lists_its_parameters():
    listed = tomllib.loads((files("racecourse.strategies.automl") / "parameters.toml").read_text())
    assert set(listed) == set(TOOLS)


def test_a_tools_fingerprint_follows_its_lock(tmp_path, monkeypatch):
    tool = TOOLS["flaml"]
    before = tool.fingerprint()
    (tmp_path / "flaml.txt").write_text(tool.environment.lock.read_text().replace("2.8.0", "2.8.1"))
    monkeypatch.setattr("racecourse.strategies.automl.catalogue._LOCKS", tmp_path)
    assert tool.fingerprint()["libraries"] != before["libraries"]


def test_a_tools_fingerprint_follows_its_inputs_and_the_libraries_that_it_calls():
    assert replace(TOOLS["flaml"], encoded=True).fingerprint() != TOOLS["flaml"].fingerprint()
    assert "scipy" in TOOLS["gplearn-models"].fingerprint()["libraries"]
