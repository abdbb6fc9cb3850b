"""Models whose imports are lazy, or whose annotations name what only a type checker imports."""

import subprocess
import sys

import numpy as np
import pytest

from racecourse.strategies.registry import resolve
from tests.strategies.conformance import as_dataset, fitted

FILES = {
    "models.py": """
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator, RegressorMixin

lazy import helper
lazy import kit.parts
lazy import os
lazy import pandas as pd
lazy import xml.dom.minidom
lazy from settings import LEVEL

if TYPE_CHECKING:
    from numpy import ndarray

UNUSED = "not for the workers"

@dataclass
class Fit[T]:
    level: T
    rows: ndarray | None = None

class Model(RegressorMixin, BaseEstimator):
    frame: pd.DataFrame

    def __init__(self, shift: ndarray | float = 0):
        self.shift = shift

    def fit(self, X: ndarray, y: ndarray, sample_weight: ndarray | None = None):
        self.fit_ = Fit(self.level() + self.shift + sample_weight.mean())
        return self

    def level(self):
        return helper.one() + kit.parts.one() + LEVEL

    def predict(self, X: ndarray) -> ndarray:
        return [self.fit_.level] * len(X)

class Reader(Model):
    def level(self):
        return len(xml.dom.minidom.parseString(os.environ["PAGE"]).childNodes)
""",
    "helper.py": "def one():\n    return 1\n",
    "settings.py": "LEVEL = 1\n",
    "kit/__init__.py": "",
    "kit/parts.py": "def one():\n    return 1\n",
}
SPEC = {"name": "model", "estimator": "models:Model", "params": {"shift": 10}}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "kit").mkdir()
    for name, text in FILES.items():
        has_lazy = sys.version_info >= (3, 15)
        (tmp_path / name).write_text(text if has_lazy else text.replace("lazy ", ""))
    return tmp_path


def answer(strategy):
    dataset = as_dataset([[0.0], [1.0]], [0, 1], weights=np.array([1.0, 3.0]))
    return fitted(strategy, dataset).predict().values[0]


@pytest.mark.parametrize("file", ["helper.py", "settings.py", "kit/parts.py"])
def test_an_edit_behind_a_lazy_import_changes_the_answer_and_the_fingerprint(folder, file):
    before = resolve(SPEC, folder)
    assert resolve(SPEC, folder).fingerprint == before.fingerprint
    (folder / file).write_text(FILES[file].replace("1", "2"))
    after = resolve(SPEC, folder)
    assert after.fingerprint != before.fingerprint
    assert (answer(before), answer(after)) == (14, 15)


def test_an_annotation_takes_no_unused_global_along(folder):
    assert b"not for the workers" not in resolve(SPEC, folder).pickled


def test_a_lazy_library_counts_as_a_reader_and_is_imported_where_the_model_runs(folder):
    strategy = resolve("models:Reader", folder)
    assert strategy.refit_reason == "uses environ"
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[0].level())"
    command = [sys.executable, "-I", "-c", script]
    assert subprocess.check_output(command, input=strategy.pickled, env={"PAGE": "<a/>"}) == b"1\n"
