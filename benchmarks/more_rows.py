"""Is the forecast for twice the rows right? `python -m benchmarks.more_rows`.

Each table is cut at random into halves. The default field races on one, in five folds, and its
verdict gives the forecast. The other half, which the race never saw, is also cut into five folds.
Each of those is predicted by the leader twice: once fitted to four folds of the shown half, and
once to those and the other four unseen folds. The true gain is the share of the first error that
the second lacks.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd
from joblib import Memory

from benchmarks import tables
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS
from racecourse.report.run import analyse
from racecourse.store import Store
from racecourse.strategies.learners.goals import goal_for
from racecourse.strategies.registry import resolve
from racecourse.trials.attempts import attempts
from racecourse.trials.trial import Trial
from tests.racing import race

FOLDS = Split.parse("kfold:5")
#: The median true gain on the development tables, as a forecast that looks at no curve.
USUAL_GAIN = 0.045


def halves(dataset):
    return Split.parse("random:0.5").rows(dataset, 0, 0)


def verdict_on_half(dataset, metric, store):
    shown = dataset.take(halves(dataset)[0])
    target = np.array(shown.task.classes)[shown.y.astype(int)] if shown.task.classes else shown.y
    table = {dataset.name: shown.X.assign(**{dataset.target: target})}
    options = {"target": dataset.target, "task": dataset.task.name, "keep": list(shown.X)}
    options |= {"strategies": None, "trials": None, "split": str(FOLDS), "curve": True}
    return analyse(race(store, table, metric=metric.name, **options)).verdict_dicts()[0]


def unseen_predictions(dataset, name, leader, goal):
    """For each unseen fold, its rows and their predictions from half the rows and from all."""
    (shown, unseen), strategy, found = halves(dataset), resolve(leader), []
    for fold in range(FOLDS.folds):
        train = shown[FOLDS.rows(dataset.take(shown), 0, fold)[0]]
        more, test = (unseen[rows] for rows in FOLDS.rows(dataset.take(unseen), 0, fold))
        sizes = (train, np.union1d(train, more))
        trials = [Trial(dataset, rows, test, 0, fold, METRICS[goal]) for rows in sizes]
        found.append((test, [fit.held_out.predictions for fit in attempts(strategy, trials)]))
    return found


def true_gain(dataset, metric, folds):
    values = [[metric.value(dataset.y[test], fit, None) for fit in fits] for test, fits in folds]
    before, after = np.nanmean(values, axis=0) - metric.best
    return 1 - after / before


def forecasts(datasets, metrics, folder):
    store = Store.open(f"{folder}/store")
    predict = Memory(folder, verbose=0).cache(unseen_predictions, ignore=["dataset"])
    for dataset in datasets:
        for metric in (METRICS[name] for name in metrics):
            if metric.task != dataset.task.name:
                continue
            verdict = verdict_on_half(dataset, metric, store)
            row = {"metric": metric.name, "table": dataset.name, "leader": verdict["leader"]}
            if forecast := verdict["more_rows"]:
                name = f"{dataset.name}, {len(dataset.y)} rows"
                folds = predict(dataset, name, verdict["leader"], goal_for(metric).name)
                row |= {key: forecast[key] for key in ("gain_low", "gain", "gain_high")}
                row["truth"] = true_gain(dataset, metric, folds)
            print(*(f"{v:.3f}" if isinstance(v, float) else v for v in row.values()), flush=True)
            yield row


def summary(rows):
    made = rows.dropna(subset="truth")
    miss, truth = (made["gain"] - made["truth"]).abs(), made["truth"]
    return pd.Series(
        {
            "tables": len(rows),
            "forecasts": len(made),
            "closer than no change": (miss < truth.abs()).sum(),
            "range holds": truth.between(made["gain_low"], made["gain_high"]).sum(),
            "median width": (made["gain_high"] - made["gain_low"]).median(),
            "mean miss": miss.mean(),
            "that of no change": truth.abs().mean(),
            "that of the usual gain": (truth - USUAL_GAIN).abs().mean(),
            "median true gain": truth.median(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--use", choices=["development", "report"], default="report")
    parser.add_argument("--metrics", nargs="+", default=["mae", "log-loss"], choices=METRICS)
    parser.add_argument("--long", action="store_true", help="whole tables of over 10,000 rows")
    parser.add_argument("--cache", help="a folder that keeps the fits for the next time")
    options = parser.parse_args()
    if options.long:
        tables.MOST_ROWS = 100_000
    chosen = (d for d in tables.tables(options.use) if len(d.y) > 10_000 or not options.long)
    with tempfile.TemporaryDirectory() as scratch:
        found = pd.DataFrame(forecasts(chosen, options.metrics, options.cache or scratch))
    print(found.groupby("metric", sort=False).apply(summary).T.round(3).to_string())
