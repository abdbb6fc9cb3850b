import json
import shutil
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from racecourse.errors import InputError
from racecourse.report.publish import publish
from racecourse.store import Store
from racecourse.store.changes import between
from racecourse.store.results import Results
from racecourse.strategies.registry import resolve
from racecourse.strategies.spec import StrategySpec
from racecourse.study.request import describe_call, describe_command
from tests import racing
from tests.racing import plan, race
from tests.secrecy.searching import files_with

SECRET = "swordfish"


class Remote(RegressorMixin, BaseEstimator):
    """Predicts the length of its key, and so shows which one it was given."""

    def __init__(self, api_key=None):
        self.api_key = api_key

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), len(self.api_key))


def test_a_changed_secret_is_fitted_again_and_an_unchanged_one_is_not(store):
    runs = [race(store, strategies=[Remote(key)]) for key in (SECRET, SECRET, SECRET * 2)]
    assert [run.manifest.fits_reused for run in runs] == [0, 6, 0]
    predicted = [set(racing.predicted(run)["predicted"]) for run in runs]
    assert predicted == [{9}, {9}, {18}]
    (change,) = between(*runs[1:]).changes
    assert change.causes == ("parameter",)
    assert "a secret of Remote" in change.detail
    assert files_with(SECRET, Path(store.url)) == []


@pytest.mark.parametrize(
    "source",
    [
        f"def __init__(self, password='{SECRET}'): self.password = password",
        f"API_KEY = '{SECRET}'",
        f"def url(self): return 'postgres://ann:{SECRET}@db'",
    ],
)
def test_no_stored_digest_can_be_made_again_without_the_users_key(tmp_path, monkeypatch, source):
    (tmp_path / "keyed.py").write_text(f"class Model:\n    fit = predict = len\n    {source}")
    mine = resolve("keyed:Model", tmp_path).fingerprint
    assert resolve("keyed:Model", tmp_path).fingerprint == mine
    monkeypatch.setenv("RACECOURSE_HOME", str(tmp_path / "other"))
    theirs = resolve("keyed:Model", tmp_path).fingerprint
    assert mine["code"] != theirs["code"]
    assert mine["params"] != theirs["params"]
    assert (tmp_path / "other" / "seal.key").stat().st_mode & 0o077 == 0


def test_a_refusal_does_not_quote_a_secret():
    url = f"https://ann:{SECRET}@example.org"
    for wrong in ({"estimator": Ridge(solver=url)}, {"name": "ols", "params": url}):
        with pytest.raises(InputError, match=r"ann:\*\*\*@") as caught:
            resolve(wrong)
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_the_recorded_command_has_no_secret():
    strategies = [Remote(SECRET), StrategySpec(name=f"by {SECRET}", estimator=Remote(SECRET))]
    assert SECRET not in describe_call("houses.csv", {"strategies": strategies})
    assert "[Remote(api_key='***'), " in describe_call("houses.csv", {"strategies": strategies})
    assert SECRET not in describe_command(["run", f"--name=token={SECRET}"])


def test_the_recorded_study_keeps_the_shape_of_its_parameters():
    spec = StrategySpec(name="a:B", params={"options": {"token": SECRET, "waits": [1, 2.5]}})
    recorded = spec.model_dump(mode="json")["params"]
    assert recorded == {"options": {"token": "***", "waits": [1, 2.5]}}


def test_nested_parameters_show_in_the_report_and_in_a_diff(store):
    before, after = (
        race(store, strategies=[GridSearchCV(Ridge(), {"alpha": grid}, cv=2)], trials=2)
        for grid in ([1, 2], [1, 30])
    )
    (change,) = between(before, after).changes
    assert change.detail.endswith("changed: param_grid {'alpha': [1, 2]} → {'alpha': [1, 30]}")
    tables = Path(publish(after).report).with_name("tables")
    assert "param_grid {'alpha': [1, 30]}" in (tables / "strategies.csv").read_text()


def test_a_report_of_an_old_store_hides_what_its_manifest_holds(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "store" / "format-1", tmp_path / "store")
    (path,) = folder.glob("runs/*/manifest.json")
    manifest = json.loads(path.read_text().replace('"cart"', f'"cart-{SECRET}"'))
    # The budgeted fit's stored model quotes "Encoded", which stands for a secret here.
    params = {"api_key": SECRET, "token": "Encoded", "grid": "fcce5025" * 4, "depth": 3}
    manifest["strategies"][1]["fingerprint"]["params"] = params
    manifest["command"] = "racecourse.run(table, strategies=[M(s=[N(auth=('ann', 'marlin'))])])"
    path.write_text(json.dumps(manifest))

    results = Results.open(Store.open(folder))
    publish(results, tmp_path / "out")
    pd.concat(results.fits()).to_csv(tmp_path / "out" / "fits.csv")
    assert files_with("Encoded", folder)
    for secret in (SECRET, "marlin", "Encoded", "fcce5025"):
        assert files_with(secret, tmp_path / "out") == []
    assert files_with("depth 3", tmp_path / "out")


def test_a_plan_keeps_no_secret_in_its_repr(store):
    assert SECRET not in repr(plan(store, strategies=[Remote(SECRET)]))
