"""The design of trials on one table, given their metric and, if known, their rows' scores."""

from collections.abc import Mapping, Sequence

import numpy as np

from racecourse.data.dataset import Dataset
from racecourse.data.splits import Split
from racecourse.metrics.metric import Metric
from racecourse.stats import classes
from racecourse.stats.arrays import Counts, Floats
from racecourse.stats.designs import Trials
from racecourse.stats.pooled import MOST_ADDED_TO_LOSSES, MOST_ADDED_TO_RANKS, PooledRows

#: Every row trains as well as tests, so a learner can pick up a pattern that is only this sample's
#: chance, and find it again in the test rows. Nadeau and Bengio's variance leaves that out. Their
#: overlap is widened a little for a loss, and more for a metric of ranks or hits, to which the
#: faintest pattern counts in full.
_WIDER_FOR_LOSSES, _WIDER_FOR_RANKS = 1.5, 2.25
#: Terms that are measured from the mean of fewer rows than this have lost too much of their spread.
_FEWEST_CENTRED = 3


def widening(is_loss: bool) -> float:
    return _WIDER_FOR_LOSSES if is_loss else _WIDER_FOR_RANKS


def of_trials(dataset: Dataset, metric: Metric, test_to_train: float) -> Trials:
    """The design of trials of which only the scores are known."""
    most_df = None
    if dataset.task.classes:
        most_df = classes.most_df(metric, classes.class_sizes(dataset.y, clusters_of(dataset)))
    return Trials(widening(_is_loss(metric)) * test_to_train, most_df)


def of_rows(
    dataset: Dataset,
    metric: Metric,
    split: Split,
    tested: Sequence[Counts],
    scores: Mapping[str, Sequence[Floats]],
) -> Trials:
    """The design of trials with these test rows, on each of which some strategies have a score."""
    sizes = np.array([len(rows) for rows in tested])
    test_to_train = float(sizes.mean() / (len(dataset.y) - sizes.mean()))
    trials, centred = of_trials(dataset, metric, test_to_train), _centred(dataset, metric, tested)
    every = clusters_of(dataset)
    clusters = np.unique(every[np.concatenate(tested)], return_inverse=True)[1]
    if centred < _FEWEST_CENTRED or clusters.max() < 2:
        return trials
    places = np.repeat(np.arange(len(sizes)), sizes)
    entries, entry = np.unique(clusters * len(sizes) + places, return_inverse=True)
    shares = 1 / (len(sizes) * sizes[places])

    def terms(by_trial: Sequence[Floats]) -> Floats:
        values = np.concatenate(by_trial)
        return np.asarray(np.bincount(entry, shares * (values - shares @ values)), np.float64)

    all_clusters = len(np.unique(every))
    return PooledRows(
        trials.overlap,
        trials.most_df,
        terms={name: terms(by_trial) for name, by_trial in scores.items()},
        clusters=entries // len(sizes),
        all_clusters=all_clusters,
        train_to_test=1 / test_to_train,
        most_added=MOST_ADDED_TO_LOSSES if _is_loss(metric) else MOST_ADDED_TO_RANKS,
        is_reshuffled=len(entries) > len(sizes) and split.folds < all_clusters,
        inflation=1 / (1 - 1 / centred),
    )


def clusters_of(dataset: Dataset) -> Counts:
    """Each row's period, unit or own number."""
    candidates = [dataset.periods, dataset.units, np.arange(len(dataset.y))]
    return next(each for each in candidates if each is not None)


def _is_loss(metric: Metric) -> bool:
    if metric.task == "regression":
        return True
    return metric.needs == "probabilities" and not metric.by_class and metric.own_code is None


def _centred(dataset: Dataset, metric: Metric, tested: Sequence[Counts]) -> float:
    """In effect, how many rows of a trial give the mean from which its terms are measured.

    That is a class's mean if the metric is by class, or else a weighted one. A plain loss has none.
    """
    if not metric.by_class and dataset.weights is None:
        return np.inf
    kinds = dataset.y.astype(np.int64) if metric.by_class else np.zeros(len(dataset.y), np.int64)
    clusters, counts = clusters_of(dataset), np.zeros((len(tested), kinds.max() + 1))
    for count, rows in zip(counts, tested, strict=True):
        keys, key = np.unique(clusters[rows] * len(count) + kinds[rows], return_inverse=True)
        weights = np.bincount(key, dataset.weights_of(rows))
        weights = weights / weights.max()
        sums, squares = (
            np.bincount(keys % len(count), w, len(count)) for w in (weights, weights**2)
        )
        np.divide(sums**2, squares, out=count, where=squares > 0)
    return float(counts.mean(axis=0)[counts.any(axis=0)].min())
