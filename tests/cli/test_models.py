import json

import numpy as np
import pandas as pd
import pytest

import racecourse
from racecourse.errors import InputError
from tests.racing import customers, houses, race

NEW = """Houses for sale

id;Town;area;age;predicted;note
007;east;101,50;3;old;=1+1

12345678901234567891;Rome;90;;old;-2,50
"""
OWN = """
from sklearn.linear_model import Ridge

class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + {shift}
"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text(NEW)


def test_predict_adds_to_the_rows_as_they_are_written(store, command):
    race(store)
    assert json.loads(command("fit", "--json").out)["strategy"] == "ols"
    with pytest.raises(InputError, match="is there already"):
        command("fit")
    said = command(
        "predict", "new.csv", "--model", "model.joblib", "--interval", 0.8, "--out", "p.csv"
    )
    assert "'town' has a new level, such as 'Rome'" in said.err
    found = pd.read_csv("p.csv", dtype=dict.fromkeys(["id", "area"], str))
    assert found["id"].tolist() == ["007", "12345678901234567891"]
    assert found["area"].tolist() == ["101,50", "90"]
    assert found["note"].tolist() == ["'=1+1", "-2,50"]
    assert found["predicted (given)"].tolist() == ["old", "old"]
    rows = [{"town": "east", "area": 101.5, "age": 3}]
    expected = racecourse.load("model.joblib").predict_frame(rows, 0.8)
    np.testing.assert_allclose(found[["predicted", "low", "high"]][:1], expected)


def test_a_row_of_totals_is_no_new_row(store, command):
    race(store)
    rows = houses(3, rows=6).drop(columns="price")
    rows.loc[6] = [rows["area"].sum(), rows["age"].sum(), "Total"]
    rows.to_csv("new.csv", index=False)
    assert "Skipped 1 row of totals" in command("predict", "new.csv", "--out", "p.csv").err
    assert len(pd.read_csv("p.csv")) == 6


def test_dollars_beside_decimal_commas_are_not_guessed_at(store, command, tmp_path):
    table = houses().assign(land=[f"${n},400" for n in np.arange(60) * 7 % 50 + 1])
    table.to_csv("old.csv", index=False)
    race(store, "old.csv")
    table.to_csv("new.csv", index=False, sep=";", decimal=",")
    with pytest.raises(InputError, match="could have a decimal mark or a thousands separator"):
        command("predict", "new.csv")
    command("predict", "new.csv", "--decimal", ".", "--out", "p.csv")
    expected = racecourse.load().model().predict(table)
    np.testing.assert_allclose(pd.read_csv("p.csv")["predicted"], expected)


def test_predict_fits_a_runs_leader_and_gives_each_class_a_column(store, command):
    table = customers(classes=("a", "b", "c"))
    run = race(store, {"t": table}, target="churn", strategies=["logistic"], trials=2).manifest.id
    table.to_parquet("new.parquet")
    command("predict", "new.parquet", "--run", run, "--out", "p.parquet")
    found = pd.read_parquet("p.parquet")
    assert list(found) == [*table, "predicted", "p_a", "p_b", "p_c"]
    assert (found["predicted"] == table["churn"]).mean() > 0.6


def test_an_own_model_is_kept_with_its_code_and_only_if_that_raced(store, command, tmp_path):
    (tmp_path / "mine.py").write_text(OWN.format(shift=1))
    race(store, strategies=["mine:Shifted"])
    command("fit")
    (tmp_path / "mine.py").write_text(OWN.format(shift=1000))
    with pytest.raises(InputError, match="are not those of run"):
        command("fit", "--out", "other.joblib")
    (tmp_path / "mine.py").unlink()
    errors = racecourse.load("model.joblib").predict(houses()) - houses()["price"]
    assert errors.mean() == pytest.approx(1)


def test_a_study_files_own_model_is_found_beside_it(store, command, tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "mine.py").write_text(OWN.format(shift=0))
    houses().to_csv(folder / "houses.csv", index=False)
    (folder / "s.toml").write_text(
        '[[datasets]]\npath = "houses.csv"\ntarget = "price"\n'
        '[[strategies]]\nname = "own"\nestimator = "mine:Shifted"\nparams = { alpha = 2 }'
    )
    race(store, folder / "s.toml", target=None, strategies=None)
    assert json.loads(command("fit", "--json").out)["parameters"]["alpha"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit"], "has 2 datasets. Name one"),
        (["fit", "--dataset", "a", "--strategy", "osl"], "Did you mean 'ols'"),
        (["fit", "--dataset", "a", "--trial", "6"], "trials are 0 to 5"),
        (["fit", "--out", "new.csv"], "ends in .joblib"),
        (["predict", "new.csv", "--dataset", "a", "--interval", "90"], "between 0 and 1"),
        (["predict", "new.csv", "--out", "./new.csv"], "would replace the new rows"),
        (["predict", "new.csv", "--model", "new.csv"], "is no model"),
        (["predict", "new.csv", "--model", "none.joblib"], "No such file"),
        (["predict", "new.csv", "--model", "m.joblib", "--run", "2"], "already fitted"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(store, command, tmp_path, arguments, message):
    race(store, {"a": houses(1), "b": houses(2)})
    with pytest.raises(InputError, match=message):
        command(*arguments)
    assert (tmp_path / "new.csv").read_text() == NEW
