"""The default field's errors, `blend` among them, which try to beat the bound in a race."""

from dataclasses import replace

import numpy as np
from joblib import Memory
from sklearn.model_selection import KFold

from racecourse.metrics.catalogue import METRICS
from racecourse.strategies.field import default_field
from racecourse.strategies.registry import resolve
from racecourse.support.home import cache_dir
from racecourse.trials.attempts import attempts
from racecourse.trials.trial import Trial

_memory = Memory(cache_dir() / "bound-judges", verbose=0)


def field_errors(data, loss):
    """Each strategy's error over five random folds, as in a default race."""
    splits = list(KFold(5, shuffle=True, random_state=20_240).split(data.y))
    # The bound knows nothing of time or units, so neither do the inner folds.
    plain = replace(data, ordering="cross_section", periods=None, units=None, last_value=None)
    return _errors(data.name, plain, splits, loss)


@_memory.cache(ignore=["data"])
def _errors(name, data, splits, loss):
    metric, sums = METRICS[loss], {}
    tested = sum(len(test) for _, test in splits)
    for number, (train, test) in enumerate(splits):
        trial = Trial(data, train, test, 0, number, metric)
        for strategy in map(resolve, default_field(metric)):
            if strategy.skip_reason(data):
                continue
            (attempt,) = attempts(strategy, [trial])
            error = trial.scores(metric, attempt.predictions)[-1] if attempt.predictions else np.inf
            sums[strategy.name] = sums.get(strategy.name, 0) + error * len(test) / tested
    return sums
