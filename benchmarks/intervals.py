"""How often a kept model's 90% intervals hold new rows, and how true its probabilities are.

Each table is cut in two at random. A race on one half keeps its leader, which predicts the other,
and then the halves change places. The plain interval is the same conformal rule with one width.

    python -m benchmarks.intervals [development|report] [regression|classification] [STRATEGY...]
"""

import sys
import tempfile
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import racecourse
from benchmarks.tables import frames
from racecourse.store import Store
from tests.racing import predicted, race

LEVEL = 0.9


def halves(entry, table, strategies):
    """Yield a race's result, its leader's model, and the rows that it has not seen."""
    for half in (0, 1):
        seen, new = table[table.index % 2 == half], table[table.index % 2 != half]
        with tempfile.TemporaryDirectory() as folder:
            options = {"target": entry.target, "task": entry.task, "strategies": strategies}
            race(Store.open(folder), {entry.item: seen}, trials=None, **options)
            result = racecourse.load(store=folder)
            yield result, result.model(result.summary["strategy"].iloc[0]), new


def interval_score(low, high, actual):
    """Winkler's: the width, and a price for each miss. Less is better."""
    missed = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return np.mean(high - low + 2 / (1 - LEVEL) * missed)


def of_numbers(result, model, new, actual):
    rows = model.predict_frame(new, LEVEL)
    held = predicted(result.results.only(strategies=[model.card_.strategy]))
    plain = np.quantile(np.abs(held["actual"] - held["predicted"]), LEVEL)
    inside, width = actual.between(rows["low"], rows["high"]), rows["high"] - rows["low"]
    inside_plain, wide = (actual - rows["predicted"]).abs() <= plain, width >= width.quantile(2 / 3)
    return {
        "coverage": inside.mean(),
        "widest third": inside[wide].mean(),
        "plain there": inside_plain[wide].mean(),
        "score / plain": interval_score(rows["low"], rows["high"], actual)
        / interval_score(rows["predicted"] - plain, rows["predicted"] + plain, actual),
    }


def of_classes(result, model, new, actual):
    known = actual.astype(str).isin(model.classes_.astype(str))
    new, actual, labels = new[known], actual[known].astype(str), model.classes_.astype(str)

    def loss():
        return log_loss(actual, model.predict_proba(new)[:, labels.argsort()], labels=labels)

    kept, was_recalibrated = loss(), model.card_.is_recalibrated
    model.recalibration_ = None
    return {"recalibrated": float(was_recalibrated), "log loss / as raced": kept / loss()}


def main(use="report", task="regression", *strategies):
    warnings.simplefilter("ignore", racecourse.OutsideTrainingWarning)
    measure, found = of_numbers if task == "regression" else of_classes, {}
    for entry, table in frames(use, task):
        try:
            each = [
                measure(result, model, new, new[entry.target])
                for result, model, new in halves(entry, table, list(strategies) or None)
            ]
        except racecourse.InputError as error:
            print(f"{entry.item}: {error}")
            continue
        found[entry.item] = {"rows": len(table), **pd.DataFrame(each).mean()}
    found = pd.DataFrame(found).T
    print(found.round(3).to_string(), found.describe().round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
