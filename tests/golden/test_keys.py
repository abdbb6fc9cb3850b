"""A key changes with the results, and with nothing else about the code."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import racecourse
from racecourse.metrics.catalogue import METRICS
from racecourse.strategies import linear
from racecourse.support import fingerprint
from tests.golden.__main__ import rerecorded
from tests.golden.parts import agree, parts, recorded
from tests.racing import houses, plan

PARTS = parts()


@pytest.mark.parametrize("name", PARTS)
def test_results_are_those_recorded_under_these_versions(name):
    (versions, where, results), expected = PARTS[name], recorded().get(name)
    assert expected and expected["versions"] == versions, "Run python -m tests.golden."  # noqa: PT018
    assert agree(results(), expected["results"]), f"Raise {where}, and run python -m tests.golden."


def change_a_metric(patch):
    mae = METRICS["mae"]
    patch.setitem(METRICS, "mae", replace(mae, formula=lambda *rows: 1.0001 * mae.formula(*rows)))


def change_a_strategy(patch):
    exact = linear.least_deviations
    patch.setattr(linear, "least_deviations", lambda X, y, w: exact(X[1:], y[1:]))


@pytest.mark.parametrize(
    ("change", "name"), [(change_a_metric, "metric mae"), (change_a_strategy, "strategy lad")]
)
def test_a_changed_formula_fails_and_is_recorded_only_under_a_new_version(
    change, name, monkeypatch
):
    versions, where, results = PARTS[name]
    change(monkeypatch)
    assert not agree(results(), recorded()[name]["results"])
    with pytest.raises(SystemExit, match=f"{name} changed. Raise"):
        rerecorded(recorded(), {name: PARTS[name]})
    raised = rerecorded(recorded(), {name: ([0, *versions], where, results)})
    assert agree(results(), raised[name]["results"])


KEYS = """
import racecourse
from sklearn.pipeline import make_pipeline
from racecourse.plan.planner import make_plan
from racecourse.store import Store
from racecourse.strategies import CART
from racecourse.strategies.catalogue import BUILTINS
from racecourse.study.request import make_study

strategies = [*BUILTINS, "sklearn.linear_model:Ridge", make_pipeline(CART())]
options = {"target": "price", "strategies": strategies, "splits": ["kfold:3"], "memory": "1GB"}
manifest = make_plan(make_study("../houses.csv", options), Store.open("store"), "").manifest
print(racecourse.__file__, *(each.key for each in (*manifest.cells, *manifest.bounds)))
"""


@pytest.mark.slow
def test_comments_and_a_moved_file_change_no_key(tmp_path):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("before", "after"):
        shutil.copytree(
            Path(racecourse.__file__).parent, tmp_path / name / "racecourse", ignore=ignored
        )
    package = tmp_path / "after/racecourse"
    moves = {"strategies/trees": "strategies/woods", "data/encoding": "data/matrices"}
    for old, new in moves.items():
        (package / f"{old}.py").rename(package / f"{new}.py")
    for file in (*package.rglob("*.py"), *package.rglob("*.pyi"), *package.rglob("locks/*.txt")):
        text = file.read_text(encoding="utf-8").replace("data.encoding", "data.matrices")
        text = (
            text.replace(".trees import", ".woods import") if "bounds" not in file.parts else text
        )
        file.write_text(f"# A comment.\n{text}", encoding="utf-8")

    def keys(name):
        command = [sys.executable, "-B", "-c", KEYS]
        location, *found = subprocess.check_output(command, cwd=tmp_path / name, text=True).split()
        assert Path(location).is_relative_to(tmp_path / name)
        return found

    before = keys("before")
    assert len(set(before)) > 20
    assert keys("after") == before


def test_a_new_pandas_or_numpy_changes_no_built_in_strategys_key(store, monkeypatch):
    def keys():
        return [cell.key for cell in plan(store, strategies=None).manifest.cells]

    before, real = keys(), fingerprint._version
    learning = ("scikit-learn", "lightgbm")
    monkeypatch.setattr(fingerprint, "_version", lambda n: real(n) if n in learning else "99")
    assert keys() == before
