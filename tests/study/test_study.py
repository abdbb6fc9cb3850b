import subprocess
import sys

import pytest

from racecourse import Study
from racecourse.errors import InputError
from racecourse.study.builtin import BUILT_IN
from racecourse.study.request import make_study

FILE = """
splits = ["Random:.5", "kfold:5"]
[budget]
time = "5m"
[[datasets]]
path = "houses.csv"
target = "price"
[[strategies]]
name = "ridge"
estimator = "sklearn.linear_model:Ridge"
params = { alpha = 10 }
"""


def saved(tmp_path, text=FILE, encoding="utf-8"):
    (tmp_path / "prices.toml").write_text(text, encoding=encoding)
    return tmp_path / "prices.toml"


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_studies_load_and_say_what_they_are(name):
    study = Study.load(name)
    assert study.name == name
    assert study.description


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_study_file_gives_its_name_and_its_folder(tmp_path, encoding):
    study = Study.load(saved(tmp_path, encoding=encoding))
    assert (study.name, study.base) == ("prices", str(tmp_path))
    assert study.splits == ("random:0.5", "kfold:5")


def test_options_change_only_what_they_name(tmp_path):
    study = make_study(saved(tmp_path), {"strategies": ["ols", "ridge"], "cores": 1, "seed": None})
    assert [(spec.name, spec.params) for spec in study.strategies] == [
        ("ols", {}),
        ("ridge", {"alpha": 10}),
    ]
    assert (study.budget.time, study.budget.cores, study.base) == ("5m", 1, str(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("splits", "split", "Unknown key 'split'. Did you mean 'splits'?"),
        ("target", "taget", "datasets.1: Unknown key 'taget'. Did you mean 'target'?"),
        ("kfold:5", "kfolds:5", "Did you mean 'kfold'?"),
        ('"5m"', '"soon"', "not a length of time"),
        ("[budget]", "[budget", "not valid TOML"),
        ("[budget]", "trials = 0\n[budget]", "trials: Input should be greater than or equal to 1"),
    ],
)
def test_a_mistake_in_a_study_file_gets_one_line(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        Study.load(saved(tmp_path, FILE.replace(old, new)))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("heuristic", {}, "Did you mean 'heuristics'"),
        ("heuristics", {"trails": 3}, "Did you mean 'trials'"),
        ("heuristics", {"target": "y"}, "names its own targets"),
        ("heuristics", {"drop": ["a"]}, "goes with tables"),
        ("sales.csv", {}, "--target"),
    ],
)
def test_a_mistaken_request_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        make_study(source, options)


def test_a_study_url_that_fails_does_not_show_its_password():
    with pytest.raises(InputError, match="Cannot read") as error:
        Study.load("nosuch://me:hunter2@host/prices.toml")
    assert "hunter2" not in str(error.value)


def test_importing_the_package_loads_neither_prefect_nor_numba():
    code = "import sys, racecourse.cli; print({'prefect', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
