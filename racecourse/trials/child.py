"""Fit any pickled strategy in the current folder: what a budget runs when it holds no tool."""

import json
import pickle
import sys
from pathlib import Path

from racecourse.secrecy.values import safe_repr
from racecourse.strategies.automl.adapters.exchange import serve, write_answer
from racecourse.trials.fitting import fit_trial


def fit_and_predict() -> None:
    # The estimator's module may be importable only through the parent's path.
    sys.path[:] = json.loads(Path("path.json").read_bytes())
    with Path("fit.pickle").open("rb") as file:
        strategy, trial = pickle.load(file)
    fitted = fit_trial(strategy, strategy.prototype(trial.dataset), trial)
    arrays = [array for array in fitted.predict() if array is not None]
    write_answer(Path.cwd(), arrays, safe_repr(fitted.model))


if __name__ == "__main__":
    serve(fit_and_predict, knows_its_time=False)
