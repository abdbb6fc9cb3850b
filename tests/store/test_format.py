"""`format-1/` is a store as release 0.1.0 wrote it. Never write it again: it must always open."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from racecourse.report.publish import publish
from racecourse.store import Store
from racecourse.store.changes import between
from racecourse.store.objects import FORMAT
from racecourse.store.predictions import predictions_of
from racecourse.store.pruning import prune
from racecourse.store.results import Results
from tests.racing import assert_same_scores, predicted, race

HERE = Path(__file__).parent


@pytest.fixture
def results(tmp_path):
    return Results.open(Store.open(shutil.copytree(HERE / "format-1", tmp_path / "store")))


def test_its_scores_are_those_that_it_exported(results):
    assert_same_scores(results.scores().drop(columns="rmse"), pd.read_csv(HERE / "format-1.csv"))


def test_its_datasets_predictions_bounds_and_fit_details_open(results):
    assert results.dataset("houses").X.shape == (60, 3)
    assert len(pd.concat(predictions_of(results))) == 2 * 12
    assert [entry.record.rows for entry in results.manifest.bounds] == [60, 12]
    assert [cell.strategy for cell, _, _ in results.details()] == ["cart"]


def test_its_report_builds_and_pruning_finds_nothing_unused(results):
    assert "zig-qest" in Path(publish(results).report).read_text()
    assert prune(results.store).objects == []


def test_it_is_tested_as_it_was(results):
    settings = results.manifest.settings
    assert (settings.correction, settings.variance) == ("bonferroni", "trials")


def test_a_new_run_joins_it_and_gives_the_same_scores(results):
    store, marker = results.store, "racecourse.json"
    assert json.loads(store.read(marker)) == {"format": 1}
    new = race(store, strategies=["zig-qest", "cart"], split="holdout:0.8", bound=True)
    assert json.loads(store.read(marker)) == {"format": FORMAT}
    old = Results.open(store, results.manifest.id)
    changes = between(old, new).changes
    assert ["version" in change.causes for change in changes] == [True] * 4
    assert {change.strategy for change in changes if change.moved} == {"bound (adaptive)"}
    pd.testing.assert_frame_equal(predicted(old), predicted(new))
