"""A kept model's time on a million rows, beside that of the estimator inside it.

The bare estimator gets its features ready-made. "Read" is the model on a table that has been read,
and "frame" includes reading a pandas frame. Times are by the clock, the least of three.

    python -m benchmarks.predicting [STRATEGY...]
"""

import sys
import tempfile
import time
import warnings

import numpy as np

import racecourse
from benchmarks.commands import friedman
from racecourse.store import Store
from racecourse.tables.rereading import reread_table
from tests.racing import race

STRATEGIES = ["ols", "ridge", "additive", "kernel", "extra-trees", "lightgbm", "blend"]
STRATEGIES += ["sklearn.ensemble:HistGradientBoostingRegressor"]


def table(rows, seed):
    """18 columns of numbers, and two of text."""
    numbers, rng = friedman(rows, 18, seed), np.random.default_rng(seed + 100)
    town, kind = rng.integers(20, size=rows), rng.choice(["new", "used", "rented"], rows)
    return numbers.assign(
        town=np.char.add("t", town.astype(str)), kind=kind, y=numbers.y + town / 5
    )


def seconds(work, *arguments):
    def once():
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start

    return first if (first := once()) > 5 else min(first, once(), once())


def main(*strategies):
    warnings.simplefilter("ignore", racecourse.OutsideTrainingWarning)
    new, strategies = table(1_000_000, 1), list(strategies or STRATEGIES)
    with tempfile.TemporaryDirectory() as folder:
        options = {"target": "y", "trials": None, "split": "holdout:0.8"}
        race(Store.open(folder), {"t": table(2000, 0)}, strategies=strategies, **options)
        for strategy in strategies:
            model = racecourse.load(store=folder).model(strategy)
            preparer, inner = model.recipe.preparer, model.predictor_
            read = reread_table(new, preparer.notation)
            X = preparer.features_of(read)
            bare = seconds(
                inner.estimator.predict, inner.encoding.apply(X) if inner.encoding else X
            )
            kept, whole = seconds(model.predict, read), seconds(model.predict, new)
            print(
                f"{strategy}: bare {bare:.2f} s, read {kept:.2f} s ({kept / bare:.2f}×), "
                f"frame {whole:.2f} s ({whole / bare:.2f}×)",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
