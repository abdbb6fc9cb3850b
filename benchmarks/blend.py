"""`blend` against AutoGluon and CatBoost, on the same folds: `python -m benchmarks.blend`.

Error is MAE or log loss. Time is CPU seconds on one core to fit and to predict the test rows,
imports aside. AutoGluon runs without its neural networks, which need PyTorch.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.tables import tables
from racecourse.budget.environments import ensure
from racecourse.data.splits import Split
from racecourse.strategies.automl.catalogue import TOOLS
from racecourse.strategies.registry import resolve
from racecourse.trials.batch import Batch

REFERENCE = "autogluon default"
PRESETS = {
    REFERENCE: {"presets": "medium_quality"},
    "autogluon best": {"presets": "best_quality", "time_limit": 60, "dynamic_stacking": False},
}


@contextmanager
def autogluon():
    """Yield a function that fits a preset in a trial, and gives its answer and CPU seconds."""
    command = [ensure(TOOLS["autogluon"].environment), "-I"]
    command.append(Path(__file__).with_name("autogluon_fits.py"))
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=one_thread, **pipes) as process,
    ):

        def fit(name, trial):
            dataset, job = trial.dataset, {"table": "table.parquet", "answer": "answer.npz"}
            tested = np.isin(dataset.row_ids, trial.test)
            table = dataset.X.assign(y=dataset.task.coded(dataset.y), tested=tested)
            table.to_parquet(Path(folder, job["table"]))
            job |= {"classes": len(dataset.task.classes), "options": PRESETS[name]}
            print(json.dumps(job), file=process.stdin, flush=True)
            assert "done\n" in iter(process.stdout.readline, "")
            with np.load(Path(folder, job["answer"])) as saved:
                return saved["answer"], float(saved["seconds"])

        yield fit


def catboost_defaults(trial):
    import catboost

    dataset, start = trial.dataset, time.process_time()
    texts = list(dataset.X.select_dtypes("category"))
    X = dataset.X.astype(dict.fromkeys(texts, "str")).fillna(dict.fromkeys(texts, ""))
    kind = catboost.CatBoostClassifier if dataset.task.classes else catboost.CatBoostRegressor
    model = kind(cat_features=texts, thread_count=1, verbose=0, allow_writing_files=False)
    model.fit(X.take(trial.train), trial.y)
    predict = model.predict_proba if dataset.task.classes else model.predict
    return predict(X.take(trial.test)), time.process_time() - start


def built_in(name, trial):
    from racecourse.trials.fitting import fit_trial

    strategy, start = resolve(name), time.process_time()
    fitted = fit_trial(strategy, strategy.prototype(trial.dataset), trial)
    predict = fitted.model.predict_proba if trial.dataset.task.classes else fitted.model.predict
    return predict(fitted.features(trial.test)), time.process_time() - start


def measure(names, datasets, folds):
    """A row for each contender, table and fold. The contenders take turns, fold by fold."""
    with autogluon() as fit_autogluon, threadpool_limits(1):

        def fit(name, trial):
            if name in PRESETS:
                return fit_autogluon(name, trial)
            return catboost_defaults(trial) if name == "CatBoost" else built_in(name, trial)

        for place, dataset in enumerate(datasets):
            for trial in Batch(dataset, Split.parse("kfold:3"), 0, range(folds)).trials():
                if place == trial.number == 0:
                    for name in set(names) - {"autogluon best"}:
                        fit(name, trial)  # Imports its libraries.
                for name in names:
                    answer, seconds = fit(name, trial)
                    predictions = dataset.task.checked(answer, len(trial.test), trial.y)
                    error = trial.metric.value(dataset.y[trial.test], predictions, None)
                    yield dataset.task.noun, dataset.name, name, error, seconds


def summarise(rows):
    means = pd.DataFrame(rows, columns=["task", "table", "name", "error", "seconds"]).pivot_table(
        index=["task", "table"], columns="name"
    )
    print(means.round(4).to_string())
    for task, part in means.groupby("task"):
        errors, times = (part[n].div(part[n, REFERENCE], axis=0) for n in ("error", "seconds"))
        summary = {
            "error, geometric mean": np.exp(np.log(errors).mean()),
            "tables won": (errors < 1).sum(),
            "CPU time, geometric mean": np.exp(np.log(times).mean()),
            "CPU time, in all": part["seconds"].sum() / part["seconds", REFERENCE].sum(),
        }
        print(f"\n{len(part)} tables of {task}, against {REFERENCE}:")
        print(pd.DataFrame(summary).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--use", choices=["report", "development"], default="report")
    parser.add_argument("--task", choices=["regression", "classification"])
    parser.add_argument("--against", nargs="*", default=["blend", "CatBoost"])
    parser.add_argument("--every", type=int, default=1, help="take every nth table")
    parser.add_argument("--folds", type=int, choices=[1, 2, 3], default=3, help="of the 3")
    options = parser.parse_args()
    chosen = list(tables(options.use, options.task))[:: options.every]
    summarise(list(measure([REFERENCE, *options.against], chosen, options.folds)))
