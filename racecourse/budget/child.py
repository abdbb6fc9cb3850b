"""Fit any pickled estimator in the current folder: what a budget runs when it holds no tool."""

import json
import pickle
import sys
from pathlib import Path

from racecourse.strategies.automl.adapters.exchange import serve, write_answer


def fit_and_predict() -> None:
    folder = Path.cwd()
    # The estimator's module may be importable only through the parent's path.
    sys.path[:] = json.loads(Path("path.json").read_bytes())
    with Path("fit.pickle").open("rb") as file:
        estimator, X_train, y_train, X_test = pickle.load(file)
    estimator.fit(X_train, y_train)
    train = estimator.predict(X_train)
    test = estimator.predict(X_test) if len(X_test) else []
    write_answer(folder, train, test, str(estimator))


if __name__ == "__main__":
    serve(fit_and_predict, knows_its_time=False)
