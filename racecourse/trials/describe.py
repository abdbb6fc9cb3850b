"""What the report says about a dataset beside its scores. This imports no scikit-learn."""

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.encoding import Encoding
from racecourse.strategies.kernels.profiles import distinct
from racecourse.strategies.strategy import Strategy

_MOST_LINES = 40


def tree_floor(dataset: Dataset) -> float:
    """Et: the estimation tree's MSE when fitted to all rows of a dataset with binary features."""
    _, index = distinct(dataset.X.to_numpy())
    centred = dataset.y - np.median(dataset.y)
    means = np.bincount(index, weights=centred) / np.bincount(index)
    return float(np.mean((centred - means[index]) ** 2))


def rules(dataset: Dataset, strategy: Strategy) -> str | None:
    """A heuristic fitted to all rows, as a rule list. Other strategies have none."""
    options = strategy.definition and strategy.definition.rules
    if not options or strategy.skip_reason(dataset):
        return None
    from racecourse.strategies.rules import RuleList

    arrays = dataset.arrays
    encoding = Encoding.learn(arrays, impute=strategy.inputs == "encoded")
    fitted = RuleList.fit(encoding.apply(arrays), dataset.y, **options)
    return fitted.text(encoding.names, limit=_MOST_LINES)
