"""Simulated races on one table, split and tested by the product's own code."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.quick_learners import LEARNERS
from racecourse.data.dataset import Dataset
from racecourse.data.default_splits import default_split
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification, Regression
from racecourse.stats import overlap
from racecourse.stats.comparison import compare_scores
from racecourse.stats.designs import Rows, Trials
from racecourse.stats.pairs import Criteria
from racecourse.stats.scores import Scores

FEATURES, UNIT_ROWS = 3, 4
#: The noise in a strategy's features, beside a signal of 1.
BLUR = 0.8


def table(rng, rows, problem, blurs):
    """A dataset, and each strategy's own noisy readings of the causes of its target."""
    causes, noise, options = rng.normal(size=(rows, FEATURES)), rng.normal(size=rows), {}
    readings = rng.normal(size=(len(blurs), rows, FEATURES))
    if problem == "units":
        units = np.arange(rows) // UNIT_ROWS
        causes, noise, options = causes[units], (noise + noise[units]) / 2, {"units": units}
        readings = 0.8 * readings[:, units] + 0.6 * rng.normal(size=readings.shape)
    signal = causes[:, 0] + np.sin(2 * causes[:, 1]) + np.abs(causes[:, 2])
    y = signal + 0.5 * noise
    if problem == "noise":
        y = noise
    elif problem == "skewed":
        y = np.exp(y / 3)
    elif problem == "weights":
        options = {"weights": rng.lognormal(size=rows)}
    elif problem in ("classes", "rare class"):
        y = 1.0 * (y + noise > np.quantile(y + noise, 0.5 if problem == "classes" else 0.9))
    task = Classification(("no", "yes")) if "class" in problem else Regression()
    dataset = Dataset(
        "", pd.DataFrame(index=range(rows)), y, "y", np.arange(rows), task=task, **options
    )
    return dataset, causes + np.array(blurs)[:, None, None] * readings


@dataclass
class Race:
    """Strategies of one kind of learner, fitted in every trial of a split."""

    dataset: Dataset
    split: Split
    tested: list
    #: As strategies × trials × rows.
    predicted: np.ndarray

    @classmethod
    def run(cls, dataset, features, learner, split=None, trials=100):
        split = Split.parse(split) if split else default_split(dataset, True, True)
        train = split.roles(dataset, 0, range(split.count(dataset, trials))).T
        train, fit = np.ascontiguousarray(train, float), LEARNERS.get(learner, learner)
        predicted = np.array([fit(X, dataset.y, train) for X in features])
        return cls(dataset, split, [np.flatnonzero(each == 0) for each in train], predicted)

    def compare(self, metric="mae", test="rows", among=slice(None)):
        """`test` is "rows", "trials" as for a metric with no row losses, or "0.1.0"."""
        metric, dataset = METRICS[metric], self.dataset
        tested, by_row = self._row_scores(metric, self.predicted[among])
        names = [str(at) for at in range(len(by_row[0]))]
        values = np.array([scores.mean(axis=1) for scores in by_row])
        test_to_train = 1 / (len(dataset.y) / np.mean([len(rows) for rows in tested]) - 1)
        if len(tested) == 1:
            values, size = by_row[0].T, len(tested[0])
            design = Rows(np.arange(size), test_to_train, tested=size / len(dataset.y))
        elif test == "rows":
            scores = dict(zip(names, zip(*by_row, strict=True), strict=True))
            design = overlap.of_rows(dataset, metric, self.split, tested, scores)
        elif test == "trials":
            design = overlap.of_trials(dataset, metric, test_to_train)
        else:
            design = Trials(test_to_train)
        scores = Scores([""] * len(values), names, values, np.zeros_like(values))
        settings = Criteria(correction="bonferroni" if test == "0.1.0" else "step-down")
        return compare_scores(scores, design, settings)

    def _row_scores(self, metric, predicted):
        """The trials on which the metric is defined: their rows, and strategies × rows."""
        y, weights_of = self.dataset.y, self.dataset.weights_of
        if metric.needs == "probabilities":
            predicted = 0.02 + 0.96 * predicted.clip(0, 1)
            predicted = np.stack([1 - predicted, predicted], axis=-1)
        elif metric.task == "classification":
            predicted = 1.0 * (predicted > 0.5)
        found = []
        for trial, rows in enumerate(self.tested):
            actual, weights, own = y[rows], weights_of(rows), predicted[:, trial, rows]
            terms = np.array([metric.formula(actual, each, weights) for each in own])
            if not np.isnan(terms).any():
                found.append((rows, -metric.sign * terms))
        return zip(*found, strict=True)
