"""The degrees of freedom that a rare class leaves to the tests of one dataset."""

import numpy as np

from racecourse.metrics.metric import Metric
from racecourse.stats.arrays import Counts, Floats


def most_df(metric: Metric, class_sizes: Counts) -> int:
    """For trials on a dataset with classes of these sizes, however many trials there are."""
    if metric.by_class or metric.own_code is not None:
        # A class of one row is never both learned and tested, and so sets no strategy apart.
        return max(balanced_df(class_sizes[class_sizes > 1]), 1)
    return max(int(class_sizes.sum() - class_sizes.max()) - 1, 1)


def balanced_df(class_sizes: Counts) -> int:
    """The degrees of freedom of a mean over classes (Welch and Satterthwaite); 0 if it has none."""
    if len(class_sizes) == 0 or class_sizes.min() < 2:
        return 0
    return int((1 / class_sizes).sum() ** 2 / (1 / class_sizes**2 / (class_sizes - 1)).sum() + 1e-9)


def class_sizes(y: Floats, clusters: Counts) -> Counts:
    """How many independent rows each class that occurs has: a unit's or a period's count as one."""
    pairs = np.unique(y.astype(np.int64) * (clusters.max() + 1) + clusters)
    return np.unique(pairs // (clusters.max() + 1), return_counts=True)[1]
