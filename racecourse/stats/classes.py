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
    is_loss = metric.needs == "probabilities" and not metric.by_class and metric.own_code is None
    if is_loss:
        uncommon = int(class_sizes.sum() - class_sizes.max())
        return Trials(_WIDER_FOR_LOSSES * test_to_train, max(uncommon - 1, 1))
    # A class of one row is never both learned and tested, and so sets no strategy apart.
    return Trials(_WIDER_FOR_RANKS * test_to_train, balanced_df(class_sizes[class_sizes > 1]) or 1)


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
