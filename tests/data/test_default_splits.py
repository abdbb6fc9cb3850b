import numpy as np
import pandas as pd
import pytest

from racecourse.data.dataset import Dataset
from racecourse.data.default_splits import default_split
from racecourse.report import analyse
from racecourse.study.spec import Study
from tests.racing import houses, plan, race


def dataset(rows, **fields):
    return Dataset(
        "", pd.DataFrame(index=range(rows)), np.zeros(rows), "y", np.arange(rows), **fields
    )


def cells(planned):
    return {(cell.split, cell.trials) for cell in planned.manifest.cells}


@pytest.mark.parametrize(
    ("rows", "split"),
    [
        (4, "kfold:4"),
        (999, "kfold:5x3"),
        (1_000, "kfold:5x2"),
        (5_000, "kfold:5"),
        (150_000, "holdout:0.8"),
    ],
)
def test_a_larger_table_gets_fewer_trials(rows, split):
    assert str(default_split(dataset(rows), True, True)) == split


def test_a_large_table_keeps_its_folds_where_one_trial_could_not_be_tested():
    few_units = dataset(200_000, units=np.arange(200_000) % 10)
    assert str(default_split(few_units, True, True)) == "kfold:5"
    assert str(default_split(dataset(200_000), True, has_row_losses=False)) == "kfold:5"


@pytest.mark.parametrize(("rows", "split"), [(100, "rolling:5"), (200_000, "rolling:2")])
def test_a_series_keeps_rolling(rows, split):
    series = dataset(rows, ordering="time_series", periods=np.arange(rows))
    assert str(default_split(series, True, True)) == split


def test_named_splits_and_trials_are_obeyed(store):
    assert cells(plan(store, trials=None)) == {("kfold:5x3", 15)}
    assert cells(plan(store, trials=100)) == {("random:0.75", 100)}
    assert cells(plan(store, trials=None, split="random:0.5")) == {("random:0.5", 100)}


def test_tables_of_any_sizes_are_compared_on_one_split(store):
    tables = {f"t{rows}": houses(rows, rows) for rows in (40, 60, 1200)}
    results = race(store, tables, trials=None)
    assert cells(results) == {("kfold:5", 5)}
    assert analyse(results).tests.query("decides")["n"].item() == 3


@pytest.mark.parametrize("name", ["heuristics", "automl"])
def test_the_papers_keep_their_tests(name):
    study = Study.load(name)
    assert (study.correction, study.variance) == ("bonferroni", "trials")
