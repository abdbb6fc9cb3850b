"""What a target of classes changes in the tests of one dataset.

`benchmarks/false_class_claims.py` measures the level that these keep.
"""

from dataclasses import replace

import numpy as np

from racecourse.metrics.metric import Metric
from racecourse.stats.arrays import Counts, Floats
from racecourse.stats.designs import Periods, Rows, Trials

#: Every row trains as well as tests, so a classifier can learn a pattern that is only this sample's
#: chance, and find it again in the test rows. Nadeau and Bengio's variance leaves that out. Their
#: overlap is widened a little for a loss, and more for a metric of ranks or hits, to which the
#: faintest pattern counts in full.
_WIDER_FOR_LOSSES, _WIDER_FOR_RANKS = 1.5, 2.25


def over_trials(test_to_train: float, metric: Metric, class_sizes: Counts) -> Trials:
    """The design of overlapping trials on a dataset with classes of these sizes."""
    counts_rows_alike = not metric.by_class and metric.own_code is None
    is_loss = counts_rows_alike and metric.needs == "probabilities"
    if counts_rows_alike:
        most_df = int(class_sizes.sum() - class_sizes.max()) - 1
    else:
        # A class of one row is never both learned and tested, and so sets no strategy apart.
        most_df = balanced_df(class_sizes[class_sizes > 1])
    return Trials(widening(is_loss) * test_to_train, max(most_df, 1))


def widening(is_loss: bool) -> float:
    return _WIDER_FOR_LOSSES if is_loss else _WIDER_FOR_RANKS


def over_rows(
    design: Rows | Periods, test_to_train: float, metric: Metric, y: Floats
) -> Rows | Periods:
    """Widen a test of the rows whose classes are `y`, as Nadeau and Bengio would one trial."""
    most_df = balanced_df(class_sizes(y, design.clusters)) if metric.by_class else None
    return replace(design, overlap=test_to_train, most_df=most_df)


def balanced_df(class_sizes: Counts) -> int:
    """The degrees of freedom of a mean over classes (Welch and Satterthwaite); 0 if it has none."""
    if len(class_sizes) == 0 or class_sizes.min() < 2:
        return 0
    return int((1 / class_sizes).sum() ** 2 / (1 / class_sizes**2 / (class_sizes - 1)).sum() + 1e-9)


def class_sizes(y: Floats, clusters: Counts) -> Counts:
    """How many independent rows each class that occurs has: a unit's or a period's count as one."""
    pairs = np.unique(y.astype(np.int64) * (clusters.max() + 1) + clusters)
    return np.unique(pairs // (clusters.max() + 1), return_counts=True)[1]
