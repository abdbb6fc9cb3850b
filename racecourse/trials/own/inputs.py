"""Finding out, by what a model does, whether it needs the frame rather than the matrix.

A string in a model proves nothing: "distance" may be a column's name, or a way to weigh neighbours.
"""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import FitFailedWarning

from racecourse.metrics.metric import Floats
from racecourse.metrics.task import PredictionError
from racecourse.strategies.strategy import Strategy
from racecourse.trials.fitted import Fit, Fitted
from racecourse.trials.trial import Trial

#: Enough training rows to show whether names matter to a model, and few enough to be quick.
_PROBED_ROWS = 300
#: What an array raises when it is used as a frame.
_FRAME_ERRORS = (AttributeError, IndexError, KeyError)


def on_matrix_or_frame(fit: Fit, strategy: Strategy, trial: Trial) -> Fitted:
    """Fit to the matrix, unless the model fails on that or is seen to heed a column's name."""
    try:
        with warnings.catch_warnings(record=True) as warned:
            fitted = fit(trial, strategy.inputs)
            fitted.predict()
    except PredictionError, MemoryError:
        raise
    except Exception as error:
        return _on_frame(fit, trial, error)
    if _heeds_names(fit, trial, strategy.texts.intersection(trial.dataset.X.columns)):
        return fit(trial, "raw")
    for each in warned:
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return fitted


def _on_frame(fit: Fit, trial: Trial, matrix_error: Exception) -> Fitted:
    try:
        fitted = fit(trial, "raw")
        fitted.predict()
    except Exception as error:
        if isinstance(matrix_error, _FRAME_ERRORS) and repr(error) != repr(matrix_error):
            both = f"Given a matrix, {matrix_error!r}. Given a DataFrame, {error!r}."
            raise RuntimeError(both) from error
        raise matrix_error from None
    return fitted


def _heeds_names(fit: Fit, trial: Trial, names: frozenset[str]) -> bool:
    """Whether the model, fitted to a frame, does anything else once these columns are renamed."""
    if not names:
        return False
    # Each class keeps a row.
    firsts = np.unique(trial.y, return_index=True)[1][: len(trial.dataset.task.classes)]
    spread = np.linspace(0, len(trial.train) - 1, _PROBED_ROWS).astype(np.int64)
    dataset = trial.dataset.take(trial.train[np.union1d(firsts, spread)])
    rows = np.arange(len(dataset.y))
    sample = replace(trial, dataset=dataset, train=rows, test=rows[:0])
    if (named := _outcome(fit, sample)) is None:
        return False
    others = {name: f"{name[::-1]} renamed" for name in names}
    dtypes = {others.get(name, name): dtype for name, dtype in dataset.dtypes.items()}
    dataset = replace(dataset, X=dataset.X.rename(columns=others), dtypes=dtypes)
    renamed = _outcome(fit, replace(sample, dataset=dataset))
    # Threads may add numbers up in any order.
    return renamed is None or not np.allclose(named, renamed, rtol=1e-9, atol=0)


def _outcome(fit: Fit, trial: Trial) -> Floats | None:
    """The predictions, and how many searches had candidates that failed."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            predictions = fit(trial, "raw").predict()
        except Exception:
            return None
    arrays = [array.ravel() for array in predictions if array is not None]
    return np.concatenate([*arrays, [sum(each.category is FitFailedWarning for each in warned)]])
