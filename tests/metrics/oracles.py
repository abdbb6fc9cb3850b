"""scikit-learn's value of each metric, from a frame of exported predictions."""

import numpy as np
from sklearn import metrics


def _labels(rows):
    return [name.removeprefix("p_") for name in rows if name.startswith("p_")]


def _with_probabilities(function, **options):
    def score(rows, weights):
        labels = sorted(_labels(rows))
        shares = rows[[f"p_{label}" for label in labels]].to_numpy()
        shares = shares[:, 1] if len(labels) == 2 else shares
        actual = np.searchsorted(labels, rows["actual"].astype(str))
        return function(actual, shares, sample_weight=weights, labels=range(len(labels)), **options)

    return score


def _with_values(function):
    return lambda rows, weights: function(rows["actual"], rows["predicted"], sample_weight=weights)


ORACLES = {
    "mae": _with_values(metrics.mean_absolute_error),
    "mse": _with_values(metrics.mean_squared_error),
    "rmse": _with_values(metrics.root_mean_squared_error),
    "mape": _with_values(metrics.mean_absolute_percentage_error),
    "rmsle": _with_values(metrics.root_mean_squared_log_error),
    "log-loss": _with_probabilities(metrics.log_loss),
    "roc-auc": _with_probabilities(metrics.roc_auc_score, multi_class="ovr"),
    "accuracy": _with_values(metrics.accuracy_score),
    "balanced-accuracy": _with_values(metrics.balanced_accuracy_score),
    "brier": _with_probabilities(metrics.brier_score_loss),
}
