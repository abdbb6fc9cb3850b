"""Fit any pickled strategy in the current folder: what a budget runs when it holds no tool."""

import json
import pickle
import sys
from pathlib import Path

from racecourse.secrecy.values import safe_repr
from racecourse.strategies.automl.adapters.exchange import serve, write_answer
from racecourse.strategies.strategy import seed_globals


def fit_and_predict() -> None:
    folder = Path.cwd()
    # The estimator's module may be importable only through the parent's path.
    sys.path[:] = json.loads(Path("path.json").read_bytes())
    with Path("fit.pickle").open("rb") as file:
        strategy, training, X_test, seed, trial = pickle.load(file)
    # Built here, since building an own model also installs the modules that it imports as it runs.
    estimator = strategy.build(training, seed, trial)
    seed_globals(seed, trial)
    estimator.fit(strategy.frame(training, training.X), training.y)
    train = estimator.predict(strategy.frame(training, training.X))
    test = estimator.predict(strategy.frame(training, X_test)) if len(X_test) else []
    write_answer(folder, train, test, safe_repr(estimator))


if __name__ == "__main__":
    serve(fit_and_predict, knows_its_time=False)
