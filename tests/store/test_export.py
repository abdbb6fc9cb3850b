from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from racecourse.errors import InputError
from racecourse.store.export import export
from racecourse.store.predictions import predictions_of
from tests.racing import PLACE, assert_same_scores, houses, race


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet"])
def test_scores_come_back_exactly(store, tmp_path, name):
    results = race(
        store, {"a": houses(1), "b, c": houses(2)}, features="binary", splits=["full", "kfold:3"]
    )
    assert export(results.exported(), tmp_path / name) == 2 * 2 * (1 + 3 * 2)
    read = pd.read_parquet if name.endswith("parquet") else pd.read_csv
    assert list(read(tmp_path / name)) == [
        *PLACE,
        "status",
        "n",
        "mse",
        "mae",
        "r2",
        "accuracy",
        "seconds",
        "rmse",
    ]
    assert_same_scores(read(tmp_path / name), results.scores())


def test_accuracy_is_the_papers(store):
    table = houses(rows=200)
    results = race(store, {"houses": table}, features="binary")
    cues = [table["area"] > table["area"].mean(), table["age"] > table["age"].mean(), table["town"]]
    floor = ((table["price"] - table.groupby(cues)["price"].transform("mean")) ** 2).mean()
    scores = results.scores()
    expected = 1 - (scores["mse"] - floor) / (table["price"].var(ddof=0) - floor)
    np.testing.assert_allclose(scores["accuracy"], expected, rtol=1e-10)


def test_names_stay_text_in_a_spreadsheet(store, tmp_path):
    export(race(store, {"=1+1": houses()}).exported(), tmp_path / "s.csv")
    assert set(pd.read_csv(tmp_path / "s.csv")["dataset"]) == {"'=1+1"}


def test_standard_output_gets_the_same_csv_and_a_full_one_a_message(store, tmp_path):
    results = race(store)
    export(results.exported(), tmp_path / "named.csv")
    with (tmp_path / "piped.csv").open("w") as piped, redirect_stdout(piped):
        export(results.exported(), None)
    assert (tmp_path / "piped.csv").read_bytes() == (tmp_path / "named.csv").read_bytes()
    refusal = pytest.raises(InputError, match="Cannot write standard output: No space left")
    with open("/dev/full", "w") as full, redirect_stdout(full), refusal:
        export(results.exported(), None)


def test_an_export_that_fails_leaves_the_old_file(store, tmp_path):
    results = race(store, {"a": houses(1), "b": houses(2)})
    store.remove([results.manifest.cells[-1].pieces[0].object])
    (tmp_path / "s.csv").write_text("old")
    with pytest.raises(InputError, match="missing or damaged"):
        export(results.exported(), tmp_path / "s.csv")
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir() if f.is_file()] == [
        ("s.csv", "old")
    ]


@pytest.mark.parametrize("task_per", ["strategy", "trial"])
def test_predictions_give_the_scores_and_name_the_tables_rows(store, task_per):
    table = houses()
    table.loc[[0, 10], "price"] = None
    strategies, splits = ["zig-qest", "cart", Ridge()], ["random:0.5", "kfold:4"]
    results = race(
        store, {"houses": table}, strategies=strategies, splits=splits, task_per=task_per
    )
    predictions = pd.concat(predictions_of(results, {0, 2, 3}))
    np.testing.assert_array_equal(predictions["actual"], table["price"][predictions["row_id"]])
    errors = (predictions["predicted"] - predictions["actual"]).abs()
    place = ["strategy", "split", "trial"]
    found = errors.groupby([predictions[column] for column in place]).mean()
    scores = results.scores().query("cohort == 'test' and trial in (0, 2, 3)")
    assert found.to_dict() == pytest.approx(scores.set_index(place)["mae"].to_dict(), rel=1e-9)


def test_predictions_that_no_longer_give_the_scores_are_refused(store):
    results = race(store, task_per="strategy")
    settings = results.manifest.settings.model_copy(update={"seed": 1})
    other = type(results)(store, results.manifest.model_copy(update={"settings": settings}))
    with pytest.raises(InputError, match="no longer gives the scores"):
        list(predictions_of(other))
