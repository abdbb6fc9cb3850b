"""The entries that docs/extending.md shows are all that a strategy or a metric needs."""

import re
from pathlib import Path

import pytest
from sklearn.metrics import mean_pinball_loss

from racecourse.metrics import catalogue as metrics
from racecourse.report import analyse, render
from racecourse.strategies import catalogue as strategies
from tests.racing import customers, predicted, race

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")


def entry(kind, module):
    (source,) = re.findall(rf"```python\n({kind}\(.*?)```", PAGE, re.DOTALL)
    return eval(source, vars(module))


def test_a_strategy_is_one_entry(store, monkeypatch):
    new = entry("Definition", strategies)
    monkeypatch.setitem(strategies.BUILTINS, new.name, new)
    numbers = race(store, strategies=["mean", new.name])
    classes = race(store, {"t": customers()}, target="churn", strategies=["prior", new.name])
    for results in (numbers, classes):
        assert results.manifest.fits_failed == 0
        assert new.summary in render(analyse(results))["report.html"].decode()


def test_a_metric_is_one_entry_and_judges_fits_that_are_already_stored(store, monkeypatch):
    race(store)
    new = entry("Metric", metrics)
    monkeypatch.setitem(metrics.METRICS, new.name, new)
    results = race(store, metric=new.name)
    assert results.manifest.fits_computed == 0
    scores = results.scores().query("cohort == 'test'").set_index(["strategy", "trial"])
    for fit, rows in predicted(results).groupby(["strategy", "trial"]):
        expected = mean_pinball_loss(rows["actual"], rows["predicted"], alpha=0.9)
        assert scores[new.column][fit] == pytest.approx(expected)
    assert "pinball loss" in analyse(results).verdict[0]
