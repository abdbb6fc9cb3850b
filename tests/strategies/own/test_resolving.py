import json
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from racecourse.data.splits import Split
from racecourse.errors import InputError
from racecourse.strategies import OLS
from racecourse.strategies.own.sources import source_digest
from racecourse.strategies.registry import BUILTINS, resolve
from racecourse.trials.batch import Batch
from tests.strategies.conformance import as_dataset, awkward_table, fitted

FILES = {
    "models.py": """
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial
import logging
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
import pandas as pd
import re
import helpers
from kit.parts import Base

LOG = logging.getLogger(__name__)
WEIGHTS = np.array([1.0])
TAGS = [{"a", "b", "c", "d"}, re.compile("a"), pd.DataFrame({"a": ["b"], "c": [2.0]})]

class Mode(Enum):
    ONE = 1

@dataclass
class Settings:
    extra: float = 1.0

@lru_cache
def cached():
    return 1  # cached

def adder(amount):
    return lambda value: value + amount

add = adder(1)
times = partial(np.multiply, 1)

class Model(Base, RegressorMixin, BaseEstimator):
    def __init__(self, shift=1):
        self.shift = shift

    @property
    def bonus(self):
        return 1  # property

    def fit(self, X, y):
        from late import offset
        LOG.debug("%s", "a" in {"a", "b", "c"} and TAGS)
        parts = [self.shift, helpers.one(), cached(), WEIGHTS[0], self.bonus, offset()]
        self.level_ = times(add(sum(parts) + Mode.ONE.value + Settings().extra))
        return self
""",
    "helpers.py": "def one():\n    return inner()\n\ndef inner():\n    return 1\n",
    "late.py": "def offset():\n    return 1\n",
    "kit/__init__.py": "",
    "kit/parts.py": """
class Base:
    def predict(self, X):
        return [self.level_ * 1] * len(X)
""",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "study" / "kit").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "study" / name).write_text(text)
    return tmp_path / "study"


def python(script, cwd, stdin=b"", **env):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=cwd, input=stdin, env=os.environ | env)


def answer(strategy):
    dataset = as_dataset([[0.0], [1.0]], [0, 1])
    return fitted(strategy, dataset).predict().values[0]


@pytest.fixture(autouse=True)
def _forget_shipped_modules():
    yield
    sys.modules.pop("late", None)


@pytest.mark.parametrize(
    ("file", "old"),
    [
        ("models.py", "shift=1"),
        ("models.py", "1  # cached"),
        ("models.py", "1  # property"),
        ("models.py", "[1.0]"),
        ("models.py", "adder(1)"),
        ("models.py", "multiply, 1"),
        ("models.py", "ONE = 1"),
        ("models.py", "float = 1.0"),
        ("helpers.py", "return 1"),
        ("late.py", "return 1"),
        ("kit/parts.py", "* 1"),
    ],
)
def test_any_edit_that_changes_an_answer_changes_the_fingerprint(folder, file, old):
    before = resolve("models:Model", folder)
    assert answer(before) == 9
    (folder / file).write_text(FILES[file].replace(old, old.replace("1", "2")))
    after = resolve("models:Model", folder)
    assert after.fingerprint != before.fingerprint
    assert answer(after) != 9
    assert answer(before) == 9


def test_comments_and_unused_code_leave_the_fingerprint(folder):
    before = resolve("models:Model", folder).fingerprint
    (folder / "models.py").write_text(f"# A note.\n{FILES['models.py']}\ndef unused(): pass\n")
    assert resolve("models:Model", folder).fingerprint == before


def test_a_file_in_the_working_directory_is_found(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert answer(resolve({"name": "models:Model", "params": {"shift": 11}})) == 19
    assert "models" not in sys.modules


SCRIPT = """
import json, pickle, sys
from pathlib import Path
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from scipy.stats import uniform
from racecourse.strategies.registry import resolve

def double(values):
    return 2 * values

class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return double(X)

last = TransformedTargetRegressor(
    DummyRegressor(), func=lambda y: double(y), inverse_func=lambda y: y, check_inverse=False
)
model = make_pipeline(Doubler(), last)
strategies = [resolve("models:Model", Path("study")), resolve(model)]
assert resolve(model).fingerprint == strategies[1].fingerprint
def double(values):
    return 3 * values
strategies.append(resolve(model))
search = RandomizedSearchCV(DummyRegressor(), {"quantile": uniform()})
strategies.append(resolve(search))
sys.stdout.buffer.write(pickle.dumps(strategies))
"""


@pytest.mark.slow
def test_models_of_files_and_scripts_keep_their_fingerprints_and_run_without_their_source(folder):
    sent = python(SCRIPT, folder.parent, PYTHONHASHSEED="1")
    first = [strategy.fingerprint for strategy in pickle.loads(sent)]
    again = pickle.loads(python(SCRIPT, folder.parent, PYTHONHASHSEED="2"))
    assert [strategy.fingerprint for strategy in again] == first
    assert resolve("models:Model", folder).fingerprint == first[0]
    assert first[1] != first[2]

    folder.rename(folder.with_name("gone"))
    worker = """
import pickle, sys, numpy as np
X, y = np.eye(2), np.array([0.0, 1.0])
print([float(s.prototype(None).fit(X, y).predict(X)[0]) for s in pickle.load(sys.stdin.buffer)[:3]])
"""
    assert json.loads(python(worker, folder.parent, sent)) == [9, 1, 1.5]


def test_nested_parameters_and_long_arrays_change_the_fingerprint():
    weights = np.ones(5000)
    models = [make_pipeline(StandardScaler(), Ridge(alpha=alpha)) for alpha in (1, 2, weights)]
    models.append(make_pipeline(StandardScaler(), Ridge(alpha=weights + (np.arange(5000) == 2500))))
    assert len({json.dumps(resolve(model).fingerprint) for model in models}) == 4


def test_having_been_fitted_leaves_the_fingerprint():
    assert resolve(Ridge().fit([[0], [1]], [0, 1])).fingerprint == resolve(Ridge()).fingerprint


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "failed with ZeroDivisionError"),
        ("import sys; sys.exit(3)", "failed with SystemExit"),
        ("import not_installed", "failed with ModuleNotFoundError"),
        ("class Modle:\n    def fit(self): ...", "Did you mean 'Modle'"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, source, message):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(InputError, match=message):
        resolve("broken:Model", tmp_path)


def test_a_model_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to workers"):
        resolve(make_pipeline(FunctionTransformer(lambda X: lock and X), Ridge()))


class OneColumn(RegressorMixin, BaseEstimator):
    def __init__(self, column="distance, km"):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return 3 * X[self.column].fillna(50)


class Bare:
    """Neither inherits from scikit-learn nor returns itself."""

    def fit(self, X, y):
        self.level = np.random.normal(y.mean(), size=1)[0]

    def predict(self, X):
        return np.full((len(X), 1), self.level + 0 * X[0, 0])


def with_ridge(*steps):
    return make_pipeline(*steps, Ridge())


one_hot = OneHotEncoder(handle_unknown="ignore")
by_name = make_column_transformer((SimpleImputer(), ["distance, km"]), (one_hot, ["colour [main]"]))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (with_ridge(by_name), "raw"),
        (with_ridge(FunctionTransformer(lambda X: X[["distance, km"]].fillna(0))), "raw"),
        (with_ridge(FunctionTransformer(lambda X: pd.get_dummies(X).fillna(0))), "raw"),
        (OneColumn(), "raw"),
        (with_ridge(SimpleImputer(strategy="median")), "unimputed"),
        (with_ridge(FunctionTransformer(np.abs)), "encoded"),
        (Pipeline([("name", StandardScaler()), ("constant", Ridge())]), "encoded"),
        (HistGradientBoostingRegressor(max_iter=2), "encoded"),
        (Bare(), "encoded"),
    ],
)
def test_a_model_gets_the_columns_in_the_form_that_it_expects(model, inputs):
    dataset = awkward_table()[0]
    strategy = resolve(model)
    assert fitted(strategy, dataset).inputs == inputs
    first, second = (
        Batch(dataset, Split.parse("random:0.75"), 0, trials).score(strategy).scores
        for trials in (range(2), range(1, 2))
    )
    assert first["status"].to_pylist() == ["ok"] * 4, first["message"]
    assert first["mse"][2:] == second["mse"]


def test_the_form_of_the_columns_can_be_stated():
    stated = resolve({"estimator": OneColumn(), "inputs": "encoded"})
    assert fitted(stated, awkward_table()[0]).inputs == "encoded"
    assert stated.fingerprint != resolve(OneColumn()).fingerprint


SCALED = """
from functools import partial, update_wrapper
import numpy as np

def scale(value, by=1):
    return value * by

{definition}

class Model:
    def fit(self, X, y):
        self.level = level()

    def predict(self, X):
        return np.full(len(X), self.level)
"""


@pytest.mark.parametrize(
    "definition",
    [
        "level = update_wrapper(partial(scale, 5), scale)",
        "WEIGHTS = {'a': 5}.values()\ndef level(): return sum(WEIGHTS)",
        "def level(): return level.size\nlevel.size = 5",
    ],
)
def test_values_that_hide_in_wrappers_and_views_change_the_fingerprint(tmp_path, definition):
    strategies = []
    for text in (definition, definition.replace("5", "6")):
        (tmp_path / "scaled.py").write_text(SCALED.format(definition=text))
        strategies.append(resolve("scaled:Model", tmp_path))
    before, after = strategies
    assert answer(before) != answer(after)
    assert before.fingerprint != after.fingerprint


def test_a_late_import_of_a_submodule_fingerprints_its_package(folder):
    definition = "def level():\n    import kit.parts\n    return kit.SIZE"
    (folder / "scaled.py").write_text(SCALED.format(definition=definition))
    fingerprints = []
    for size in (5, 6):
        (folder / "kit" / "__init__.py").write_text(f"SIZE = {size}")
        fingerprints.append(resolve("scaled:Model", folder).fingerprint)
    assert fingerprints[0] != fingerprints[1]


TYPED = """
from typing import Generic, TypeVar
from pydantic import BaseModel, field_validator

T = TypeVar("T")

class Box(Generic[T]): ...

class Settings(BaseModel):
    size: float = 5

    @field_validator("size")
    @classmethod
    def positive(cls, size):
        return abs(size)

def level():
    return Box() and Settings().size
"""


def test_type_variables_and_pydantic_models_keep_the_fingerprint_until_edited(tmp_path):
    strategies = []
    for text in (TYPED, TYPED, TYPED.replace("5", "6")):
        (tmp_path / "scaled.py").write_text(SCALED.format(definition=text))
        strategies.append(resolve("scaled:Model", tmp_path))
    first, again, edited = strategies
    assert first.fingerprint == again.fingerprint != edited.fingerprint
    assert (answer(first), answer(edited)) == (5, 6)


DOCUMENTED = """
import logging
import numpy as np
import {helpers} as helpers
from racecourse.strategies import OLS

LOG = logging.getLogger(__name__)

class Model:
    {note}
    def fit(self, X, y):
        {note}
        class Inner:
            {note}
            size = 2
        for _ in range(Inner.size):
            try:
                # {note}
                self.level = helpers.level() + OLS().fit(X, y).predict(X)[0]
            except KeyError:
                LOG.debug("%s", __name__)

    def predict(self, X):
        return np.full(len(X), self.level)
"""


def documented(folder, name="models", helpers="helpers", note="", edit=("", "")):
    folder.mkdir(exist_ok=True)
    (folder / f"{helpers}.py").write_text(f"{note}\ndef level():\n    {note}\n    return 1")
    text = DOCUMENTED.format(helpers=helpers, note=note)
    (folder / f"{name}.py").write_text(text.replace(*edit))
    return resolve(f"{name}:Model", folder).fingerprint


def test_docstrings_and_the_names_of_files_leave_the_fingerprint(tmp_path):
    before = documented(tmp_path / "a")
    assert documented(tmp_path / "b", "renamed", "tools", '"""A note."""') == before


@pytest.mark.parametrize(
    "edit",
    [
        ("size = 2", "size = 2.0"),
        (") + OLS", ") - OLS"),
        ("KeyError", "ValueError"),
        ("import OLS", "import LAD as OLS"),
        ("X, y):", "y, X):"),
        ("                LOG.debug", "                pass\n            LOG.debug"),
    ],
)
def test_any_edit_of_instructions_changes_the_fingerprint(tmp_path, edit):
    assert documented(tmp_path, edit=edit) != documented(tmp_path)


@pytest.mark.parametrize(("builtin", "changes"), [("ols", True), ("lad", False)])
def test_the_versions_of_the_built_in_strategies_in_use_count(
    tmp_path, monkeypatch, builtin, changes
):
    before = documented(tmp_path)
    monkeypatch.setitem(BUILTINS, builtin, replace(BUILTINS[builtin], version=99))
    assert (documented(tmp_path) != before) == changes


def test_where_our_classes_live_and_unused_libraries_leave_the_fingerprint(monkeypatch):
    before = resolve(make_pipeline(StandardScaler(), OLS())).fingerprint
    assert "pandas" not in before["libraries"]
    monkeypatch.setattr(OLS, "__module__", "racecourse.strategies")
    assert resolve(make_pipeline(StandardScaler(), OLS())).fingerprint == before


def test_an_installed_package_counts_by_its_code_alone(tmp_path, monkeypatch):
    (package := tmp_path / "site-packages" / "acme_models").mkdir(parents=True)
    monkeypatch.syspath_prepend(package.parent)
    (package / "__init__.py").write_text("")
    (file := package / "level.py").write_text("def level():\n    return 1")
    before = source_digest("acme_models")
    file.write_text('"""Levels."""\ndef level():\n    "One."\n    return 1  # one')
    file = file.rename(package / "moved.py")
    assert source_digest("acme_models") == before
    file.write_text("def level():\n    return 2")
    assert source_digest("acme_models") != before
