"""Fitting and scoring, per core, beside a plain loop: `python -m benchmarks.trials`.

Both sides draw splits and compute MSE, MAE and null errors on both cohorts. Times are CPU seconds
with code already loaded. The plain loop's cost is the same in every trial, so by default it runs
fewer and its time is scaled; `--plain-trials 1000` runs them all.
"""

import argparse
import resource
from time import process_time

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from benchmarks import plain
from racecourse.data.dataset import Dataset
from racecourse.data.sources import expand, load
from racecourse.data.spec import DatasetSpec
from racecourse.data.splits import Split
from racecourse.metrics.catalogue import METRICS
from racecourse.strategies.field import default_field
from racecourse.strategies.registry import resolve
from racecourse.trials.batch import Batch

SPLITS = [Split.parse("random:0.5"), Split.parse("random:0.75")]


def timed(work, *arguments):
    start = process_time()
    work(*arguments)
    return process_time() - start


def ours(datasets, strategies, trials):
    for dataset in datasets:
        for split in SPLITS:
            batch = Batch(dataset, split, 0, range(trials))
            for strategy in strategies:
                assert batch.score(strategy).scores["mse"].null_count == 0


def theirs(datasets, strategies, trials):
    for dataset in datasets:
        plain.race(dataset.X, dataset.y, trials=trials, strategies=strategies)


def compare(title, datasets, specs, baseline, trials, plain_trials):
    strategies = [resolve(spec) for spec in specs]
    ours(datasets[:1], strategies, 2)
    theirs(datasets[:1], baseline, 2)
    fast = slow = 0.0
    # Taking turns exposes both sides to the same noise.
    for dataset in datasets:
        fast += timed(ours, [dataset], strategies, trials)
        slow += timed(theirs, [dataset], baseline, plain_trials) * trials / plain_trials
    fits = len(datasets) * len(SPLITS) * len(strategies) * trials
    print(f"{title}: {fits:,} fits in {fast:.2f} s; plain loop {slow:.2f} s; {slow / fast:.2f}×")


def bare(model):
    return lambda X, y, queries: clone(model).fit(X, y).predict(queries)


def million_rows():
    """The default strategies on 1,000,000 × 20, with gaps and a text column of 100,000 levels."""
    rng, rows = np.random.default_rng(0), 1_000_000
    frame = pd.DataFrame({f"x{n}": rng.normal(size=rows) for n in range(18)})
    y = (frame["x0"] * frame["x1"] + frame["x2"] + rng.normal(size=rows)).to_numpy()
    frame.loc[::50, "x3"] = np.nan
    for name, levels in (("region", 8), ("customer", 100_000)):
        frame[name] = pd.Categorical(rng.zipf(1.2, rows) % levels)
    batch = Batch(Dataset("million", frame, y, "y", np.arange(rows)), SPLITS[1], 0, range(1))
    for name in default_field(METRICS["mae"]):
        start = process_time()
        test = batch.score(resolve(name)).scores.to_pylist()[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{name}: {test['status']}, {process_time() - start:.1f} s, peak so far {peak:.2f} GB",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain-trials", type=int, default=30)
    parser.add_argument("--million", action="store_true", help=million_rows.__doc__)
    options = parser.parse_args()
    if options.million:
        million_rows()
        return

    specs = expand(DatasetSpec(suite="environments"))
    binary = [load(spec, features="binary") for spec in specs]
    seven, heuristics = plain.STRATEGIES, plain.RAW_HEURISTICS
    compare("Study heuristics", binary, seven, seven, 1000, options.plain_trials)

    # The plain loop has no encoder, so these race on the datasets that need none.
    raw = [load(spec, features="raw") for spec in specs]
    raw = [dataset for dataset in raw if dataset.X.select_dtypes("category").columns.empty]
    print(f"On the raw features of {len(raw)} all-numeric datasets:")
    compare("  qest and zig-qest", raw, heuristics, heuristics, 1000, options.plain_trials)
    compare("  scikit-learn's Ridge", raw, [Ridge()], {"ridge": bare(Ridge())}, 50, 50)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
