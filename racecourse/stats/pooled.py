"""The uncertainty of a mean over trials on one table, from the rows that the trials tested.

A row moves the mean twice: as a test row, and as a training row of the fits that predict others.
The spread of the rows' losses holds both. It misses their covariance, which arises where two rows
each sway the other's loss, as neighbours do. That covariance is at most the part of the spread
that comes from training rows, and a row that is tested in several trials shows this part: its loss
changes as other rows are left out.

`benchmarks/false_claims.py` measures the level and the power.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from racecourse.stats.arrays import Counts, Floats
from racecourse.stats.designs import Outlook, Trials, Uncertainty, limited

#: Pairs of rows can at most double the variance, and do so for a metric of hits or ranks, to which
#: the faintest pattern counts in full. To a loss, a single nearest neighbour added about this share
#: in simulations.
MOST_ADDED_TO_LOSSES, MOST_ADDED_TO_RANKS = 0.8, 1.0
#: With fewer repeated tests of rows than this, the most is added.
_FEWEST_REPEATS = 20
#: The share of the variance that an outlook puts down to the choice of folds, where no repeats
#: show it. It is about that of three nearest neighbours.
_USUAL_NOISE = 1 / 3
#: The constant guess's name among the strategies, which all have a name of their own.
GUESS = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledRows(Trials):
    """Trials whose test rows' scores are known. A strategy without `terms` is tested as `Trials`.

    An *entry* is a cluster (a row, or a unit's rows) in one trial that tested it.
    """

    #: For each strategy, how far each entry moves its mean score.
    terms: Mapping[str, Floats]
    #: Each entry's cluster, numbered from 0, and the number of clusters in the table.
    clusters: Counts
    all_clusters: int
    #: A trial's training rows over its test rows.
    train_to_test: float
    most_added: float
    #: Whether a cluster's trials differ in their training rows, as all but leave-one-out's do.
    is_reshuffled: bool = True
    #: Makes up for terms that are measured from their own trial's mean.
    inflation: float = 1.0
    test: ClassVar[str] = "pooled-row t-test"

    def of(self, a: str, b: str | None = None) -> Uncertainty:
        if a not in self.terms or (b is not None and b not in self.terms):
            return self.without_rows()
        return _Contrast(self, self.terms[a] if b is None else self.terms[a] - self.terms[b])

    def without_rows(self) -> Trials:
        return Trials(self.overlap, self.most_df)

    @cached_property
    def tests(self) -> Counts:
        """How often each cluster was tested."""
        return np.bincount(self.clusters)

    @property
    def df(self) -> int:
        return limited(0, len(self.tests) - 1, self.most_df)[1]


@dataclass(frozen=True, eq=False)
class _Contrast:
    """One strategy's score, or the difference of two."""

    design: PooledRows
    terms: Floats

    def error(self, values: Floats) -> tuple[float, int]:
        variance, df = self._with_covariance(self._of_rows), len(self.design.tests) - 1
        # What moves all rows of a fit together, such as its seed, shows only between trials.
        excess = float(values.var(ddof=1)) / len(values) - variance
        if excess > 0:
            share = excess / (variance + excess)
            df = min(df, int(1 / ((1 - share) ** 2 / df + share**2 / (len(values) - 1))))
            variance += excess
        return limited(math.sqrt(variance), df, self.design.most_df)

    def outlook(self, values: Floats) -> Outlook:
        design, tests, now = self.design, self.design.tests, self._of_rows
        evenness = float(tests.sum()) ** 2 / float(tests @ tests) / design.all_clusters
        if self._within is None:
            # The learners may prove stable, so that nothing is added.
            lasting, variance = (1 - _USUAL_NOISE) * now * evenness, now * evenness
        else:
            lasting = max(now - self._within * float(tests.sum()), 0) * evenness
            variance = self._with_covariance(lasting)
        drift = max(now, float(values.var(ddof=1)) / len(values)) - lasting
        error, df = limited(math.sqrt(variance), design.all_clusters - 1, design.most_df)
        return Outlook(error, df, math.sqrt(max(drift, 0)))

    def _with_covariance(self, variance: float) -> float:
        design, added = self.design, self.design.most_added * variance
        if self._within is not None:
            of_training = self._within * float(design.tests @ design.tests)
            # A learner as unstable as an unpruned tree adds more: about what its rows change by.
            added = min(max(added, of_training), design.train_to_test * of_training)
        return variance + added

    @cached_property
    def _sums(self) -> Floats:
        return np.asarray(np.bincount(self.design.clusters, self.terms), dtype=np.float64)

    @cached_property
    def _of_rows(self) -> float:
        """The variance of the mean, were the clusters independent."""
        return self.design.inflation * len(self._sums) * float(self._sums.var(ddof=1))

    @cached_property
    def _within(self) -> float | None:
        """The variance of a cluster's term from trial to trial, if enough were tested again."""
        design = self.design
        repeats = len(design.clusters) - len(design.tests)
        if repeats < _FEWEST_REPEATS or not design.is_reshuffled:
            return None
        changes = self.terms - (self._sums / design.tests)[design.clusters]
        return design.inflation * float(changes @ changes) / repeats
