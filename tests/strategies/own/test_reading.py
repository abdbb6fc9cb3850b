import sys
from datetime import timedelta
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import all_estimators

from racecourse.errors import InputError
from racecourse.plan import record
from racecourse.store import runs
from racecourse.store.changes import between
from racecourse.store.predictions import predictions_of
from racecourse.store.pruning import prune
from racecourse.strategies import ZigQEst
from racecourse.strategies.registry import resolve
from tests.racing import compute, plan, race
from tests.secrecy.searching import files_with
from tests.strategies.own.test_resolving import FILES, TYPED

MODEL = """
import functools, glob, os, pathlib, sqlite3, subprocess
import numpy as np, pandas as pd, pyarrow.parquet as pq
from sklearn.base import BaseEstimator, RegressorMixin
{top}

class Model(RegressorMixin, BaseEstimator):
    def __init__(self):
        self.level = {init}

    def fit(self, X, y):
        self.level_ = {fit}
        return self

    def predict(self, X):
        return np.full(len(X), float({predict}))
"""
VARIABLE = "os.environ['LEVEL']"
FILE = "pathlib.Path('level.txt').read_text()"


@pytest.fixture(autouse=True)
def set_level(tmp_path, monkeypatch):
    """Set a number in every place that a model could read it from."""
    monkeypatch.chdir(tmp_path)

    def write(level):
        monkeypatch.setenv("LEVEL", str(level))
        Path("level.txt").write_text(str(level))
        pd.DataFrame({"level": [level]}).to_parquet("level.parquet")
        for count in range(level if level < 10 else 0):
            Path(f"mark{count}").touch()

    write(3)
    return write


def model(top="", init="0", fit="self.level", predict="self.level_", **settings):
    Path("reader.py").write_text(MODEL.format(top=top, init=init, fit=fit, predict=predict))
    return {"strategies": [{"name": "reader:Model", **settings}], "trials": 2}


def predicted(results):
    return set(pd.concat(predictions_of(results))["predicted"])


@pytest.mark.parametrize(
    "parts",
    [
        {"fit": FILE},
        {"fit": "np.loadtxt('level' + '.t' + str('xt'))"},
        {"fit": "pq.read_table('level.parquet')[0][0].as_py()"},
        {"fit": "len(glob.glob('mark*'))"},
        {"fit": "3 + 2 * os.path.exists('mark4')"},
        {"fit": "subprocess.check_output('echo $LEVEL', shell=True)"},
        {"fit": VARIABLE},
        {"fit": VARIABLE, "budgeted": True},
        {"predict": "os.getenv('LEVEL')"},
        {"init": VARIABLE},
        {"top": f"LEVEL = {FILE}", "fit": "LEVEL"},
        {"top": f"LEVEL = {VARIABLE}", "fit": "LEVEL"},
        {"top": f"level = functools.cache(lambda: {FILE})", "fit": "level()"},
        {
            "top": "def level():\n    from os import getenv as g\n    return g('LEVEL')",
            "fit": "level()",
        },
    ],
    ids=str,
)
@pytest.mark.slow
def test_what_a_model_reads_is_never_stale(store, set_level, parts):
    options = model(**parts) | {"trials": 1}
    before = race(store, **options)
    set_level(5)
    after = race(store, **options)
    assert (predicted(before), predicted(after)) == ({3}, {5})


def test_an_installed_model_of_an_unknown_library_is_not_trusted(tmp_path, monkeypatch):
    model(fit=VARIABLE)
    (tmp_path / "site-packages").mkdir()
    Path("reader.py").rename("site-packages/inhouse.py")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    assert resolve("inhouse:Model").refit_reason == "uses inhouse"
    del sys.modules["inhouse"]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (FunctionTransformer(np.fromfile), "uses fromfile"),
        (FunctionTransformer(lambda X: X + pd.Timestamp.now().year), "uses now"),
        (FunctionTransformer(lambda X, how="loadtxt": getattr(np, how)(X)), "uses loadtxt"),
        (FunctionTransformer(lambda X: open(X)), "uses open"),  # noqa: SIM115
        (FunctionTransformer(kw_args={"splits": "mark0"}), "names a file or a URL"),
        (FunctionTransformer(kw_args={"splits": "/on/workers"}), "names a file or a URL"),
        (FunctionTransformer(kw_args={"splits": "s3://bucket/a"}), "names a file or a URL"),
        (FunctionTransformer(kw_args={"splits": Path("absent")}), "uses pathlib"),
    ],
)
def test_a_step_that_could_read_is_named(step, reason):
    assert resolve(make_pipeline(step, Ridge())).refit_reason == reason


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_models_that_only_compute_are_trusted(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    model(top=TYPED, fit="level()")
    columns = make_column_transformer((OneHotEncoder(), ["load", "open", "km/h", "sepal.length"]))
    models = [
        *("models:Model", "reader:Model", "gplearn.genetic:SymbolicRegressor", ZigQEst()),
        make_pipeline(columns, FunctionTransformer(lambda X: X.open - X["load"]), Ridge()),
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
        RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 9)}),
        *(kind() for _, kind in all_estimators("regressor") if not needs_arguments(kind)),
    ]
    assert {str(m): why for m in models if (why := resolve(m).refit_reason)} == {}


def needs_arguments(kind):
    return any(p.default is p.empty for p in signature(kind).parameters.values())


@pytest.mark.parametrize("parts", [{"fit": "y.mean()"}, {"top": f"LEVEL = {FILE}", "fit": "LEVEL"}])
def test_an_unchanged_plain_model_is_reused(store, parts):
    race(store, **model(**parts))
    again = plan(store, **model(**parts))
    assert (again.fits_stored, again.fits_left) == (2, 0)
    assert "again" not in " ".join(again.outline())


def test_the_plan_and_the_diff_say_why_a_model_is_fitted_again(store, set_level):
    options = model(init=VARIABLE, fit=FILE)
    set_level(7654321)
    before = race(store, **options)
    planned = plan(store, **options)
    assert planned.outline()[-1].startswith("reader:Model is fitted again in every run: it uses ")
    assert "fits reader:Model from the start" in planned.how_to_resume
    Path("level.txt").write_text("5")
    (change,) = between(before, race(store, **options)).changes
    assert (change.causes, change.moved) == (("recomputed",), True)
    assert "what it reads may have changed" in change.detail
    assert files_with('"7654321', Path(store.url)) == []


def test_pruning_keeps_the_results_of_the_run_that_stays(store, set_level):
    options = model(fit=FILE)
    with pytest.raises(KeyboardInterrupt), record.opened(plan(store, **options), print) as planned:  # noqa: PT012
        compute(planned)
        raise KeyboardInterrupt
    race(store, **options)
    set_level(5)
    last = race(store, **options)
    assert prune(store, keep=1, older_than=timedelta()).objects
    assert (runs.ids(store), predicted(last)) == ([last.manifest.id], {5})


@pytest.mark.parametrize(("source", "read"), [("level.txt", FILE), ("$LEVEL", VARIABLE)])
def test_a_model_that_lists_its_reads_is_reused_until_one_changes(store, set_level, source, read):
    options = model(fit=read, reads=[source])
    before = race(store, **options)
    assert plan(store, **options).fits_left == 0
    set_level(5)
    after = race(store, **options)
    assert predicted(after) == {5}
    (change,) = between(before, after).changes
    assert change.detail == f"{source}, which reader:Model reads, changed"


def test_a_listed_folder_covers_all_in_it(tmp_path):
    (tmp_path / "weights" / "inner").mkdir(parents=True)
    spec = {"estimator": Ridge(), "reads": ["weights"]}
    before = resolve(spec).fingerprint
    (tmp_path / "weights" / "inner" / "a").touch()
    assert resolve(spec).fingerprint != before
    with pytest.raises(InputError, match="Ridge reads 'wieghts': No such file"):
        resolve(spec | {"reads": ["wieghts"]})


def test_a_class_lists_its_reads_for_itself_alone():
    class Logging(Ridge):
        racecourse_reads = ()

        def fit(self, X, y):
            Path("log").touch()

    class Other(Logging): ...

    assert resolve(Logging()).refit_reason is None
    assert resolve(Other()).refit_reason
