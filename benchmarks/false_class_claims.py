"""How often the tests claim a difference between two classifiers that have none.

Each learner gets one of two equally useful features, which may both be noise. Splits, metrics and
tests are the product's. Run as `python -m benchmarks.false_class_claims [STUDIES]`.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.stats import classes, ttests
from racecourse.stats.designs import Rows

TASK = Classification(("no", "yes"))
TESTED = [METRICS["log-loss"], METRICS["roc-auc"]]


def logistic(x, y, train):
    """Probabilities, as trials × rows, by Newton's method with a unit penalty on the slope."""
    level, slope = np.log((train @ y) / (train @ (1 - y))), np.zeros(len(train))
    for _ in range(6):
        p = expit(level[:, None] + slope[:, None] * x)
        misses, spread = train * (y - p), train * p * (1 - p)
        g0, g1 = misses.sum(axis=1), misses @ x - slope
        h0, h1, h2 = spread.sum(axis=1), spread @ x, spread @ x**2 + 1
        level = level + (h2 * g0 - h1 * g1) / (h0 * h2 - h1**2)
        slope = slope + (h0 * g1 - h1 * g0) / (h0 * h2 - h1**2)
    return expit(level[:, None] + slope[:, None] * x)


def neighbours(x, y, train, width):
    """A vote of the rows nearby. A narrow one is as unstable as an unpruned tree."""
    closeness = np.exp(-(((x[:, None] - x) / width) ** 2) / 2)
    share = (train @ y / train.sum(axis=1))[:, None]
    return ((train * y) @ closeness + share) / (train @ closeness + 1)


LEARNERS = {
    "logistic": logistic,
    "wide vote": partial(neighbours, width=0.3),
    "narrow vote": partial(neighbours, width=0.05),
}


def claims(rng, split, learner, rows, share, signal):
    """Whether one study claims a difference, under each metric."""
    y = (np.arange(rows) < share * rows).astype(float)
    features = rng.normal(size=(2, rows)) + signal * y
    dataset = Dataset("", pd.DataFrame(index=range(rows)), y, "y", np.arange(rows), task=TASK)
    train = split.roles(dataset, 0, range(split.count(dataset, 100))).T
    shares = [np.stack([1 - p, p], 2) for p in (learner(x, y, 1.0 * train) for x in features)]
    for metric in TESTED:
        gaps = [
            metric.formula(y[test], a[test], None) - metric.formula(y[test], b[test], None)
            for test, a, b in zip(train == 0, *shares, strict=True)
        ]
        ratio, tested = (train == 0).sum() / train.sum(), y[train[0] == 0]
        if len(gaps) > 1:
            design = classes.over_trials(ratio, metric, np.bincount(y.astype(int)))
            yield ttests.paired(np.array([gap.mean() for gap in gaps]), design, 0.05).p < 0.05
        else:
            design = classes.over_rows(Rows(np.arange(len(tested))), ratio, metric, tested)
            yield ttests.paired(gaps[0], design, 0.05).p < 0.05


def false_claims(split, learner, rows, share, signal, studies):
    rng = np.random.default_rng([rows, studies])
    study = Split.parse(split), LEARNERS[learner], rows, share, signal
    return np.mean([list(claims(rng, *study)) for _ in range(studies)], axis=0)


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"{studies:,} studies each; 5% would be met to ±{2 * (0.0475 / studies) ** 0.5:.1%}")
    tables = [(150, 0.5), (500, 0.05)]
    for split, (rows, share) in product(["random:0.75", "kfold:5", "holdout:0.8"], tables):
        for learner, signal in product(LEARNERS, [0, 0.8]):
            log_loss, auc = false_claims(split, learner, rows, share, signal, studies)
            print(
                f"{split:12}{rows} rows, {share:3.0%} positive, {learner:12} signal {signal:<4}"
                f"log loss {log_loss:5.1%}, AUC {auc:5.1%}",
                flush=True,
            )
