import tomllib
from dataclasses import replace
from importlib.resources import files

import pytest

from racecourse.errors import InputError
from racecourse.metrics.catalogue import METRICS
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.registry import resolve
from tests.racing import houses, plan


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("tpot", {"populaton_size": 5}, "Did you mean 'population_size'"),
        ("autogluon", {"time_limit": 5}, "sets 'time_limit' itself"),
        ("flaml", {"sample_weight": [1]}, "sets 'sample_weight' itself"),
        ("tpot", {"validation": "random"}, "Known: shuffled"),
        ("gplearn", {"metric": "pearson"}, "Known: mean absolute error, mse, rmse"),
        ("gplearn-models", {"metric": "spearman"}, "Known: mean absolute error"),
    ],
)
def test_a_wrong_parameter_is_refused_before_any_fit(name, params, words):
    with pytest.raises(InputError, match=words):
        resolve({"name": name, "params": params})


@pytest.mark.parametrize("file", ["parameters.toml", "metrics.toml"])
def test_every_tool_is_listed(file):
    listed = tomllib.loads((files("racecourse.strategies.automl") / file).read_text())
    assert set(listed) == set(TOOLS)


def test_a_tools_own_auc_serves_only_for_two_classes():
    assert TOOLS["flaml"].native_metric(METRICS["roc-auc"], 2) == "roc_auc"
    assert TOOLS["flaml"].native_metric(METRICS["roc-auc"], 3) is None


def test_a_tools_versions_follow_its_locks_pins_and_not_its_comments(tmp_path):
    tool = TOOLS["flaml"]
    lock = tool.environment.lock.read_text()

    def versions(text):
        (tmp_path / "flaml.txt").write_text(text)
        return replace(tool, environment=replace(tool.environment, locks=tmp_path)).versions()

    assert versions(f"# Pins.\n\n{lock.rstrip()}  # last\n    # via flaml\n") == tool.versions()
    assert versions(lock.replace("2.8.0", "2.8.1")) != tool.versions()


def test_a_tools_versions_name_the_libraries_that_it_calls():
    assert "scipy" in TOOLS["gplearn-models"].versions()


def test_the_notes_name_the_tools_that_take_no_weights(store):
    table = {"houses": houses().assign(w=range(1, 61))}
    notes = plan(store, table, strategies=list(TOOLS), weight="w", memory="1GB").manifest.notes
    named = {note.split()[0] for note in notes if "takes no weights" in note}
    assert named == {"optimal-tree", "tpot", "auto-sklearn"}


def test_under_an_own_metric_a_tool_optimises_the_default_and_its_fits_are_reused(store):
    def worst(actual, predicted):
        return abs(actual - predicted).max()

    own, default, other = (
        plan(store, strategies=["flaml"], metric=metric, memory="1GB").manifest
        for metric in (worst, "mae", "mse")
    )
    assert "flaml cannot optimise your metric. It takes mae instead." in own.notes
    assert own.cells[0].key == default.cells[0].key != other.cells[0].key
