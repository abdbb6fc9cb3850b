"""How uncertain a mean is, which depends on what its observations are.

Each design's `error` takes the observations and gives the standard error of their mean with its
degrees of freedom.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from racecourse.stats.arrays import Counts, Floats

#: Degrees of freedom at which a t distribution is normal.
_ENDLESS = 10**6


class Outlook(NamedTuple):
    """What endless trials on the same table would make of a mean."""

    error: float
    df: float
    #: The standard deviation of how far the mean would move.
    drift: float


class Uncertainty(Protocol):
    def error(self, values: Floats) -> tuple[float, int]: ...

    def outlook(self, values: Floats) -> Outlook: ...


class _ForAll(Uncertainty):
    def of(self, a: str, b: str | None = None) -> Uncertainty:
        """That of strategy `a`'s mean, or of its difference from `b`'s."""
        return self


@dataclass(frozen=True)
class Datasets(_ForAll):
    """Each observation is a dataset."""

    unit: ClassVar[str] = "dataset"
    test: ClassVar[str] = "paired t-test"

    def error(self, values: Floats) -> tuple[float, int]:
        return float(values.std(ddof=1)) / math.sqrt(len(values)), len(values) - 1

    def outlook(self, values: Floats) -> Outlook:
        return Outlook(*self.error(values), drift=0.0)


@dataclass(frozen=True, eq=False)
class Trials(_ForAll):
    """Each observation is a trial on one dataset, so they overlap (Nadeau and Bengio)."""

    #: The variance that no number of trials averages away, as a share of one trial's. Theirs is
    #: the test rows over the training rows.
    overlap: float
    #: The degrees of freedom that a rare class leaves, however many trials there are.
    most_df: int | None = None
    unit: ClassVar[str] = "trial"
    test: ClassVar[str] = "Nadeau–Bengio t-test"

    def error(self, values: Floats) -> tuple[float, int]:
        variance = (1 / len(values) + self.overlap) * values.var(ddof=1)
        return limited(math.sqrt(variance), len(values) - 1, self.most_df)

    def outlook(self, values: Floats) -> Outlook:
        spread = float(values.std(ddof=1))
        error, df = limited(spread * math.sqrt(self.overlap), _ENDLESS, self.most_df)
        return Outlook(error, df, spread / math.sqrt(len(values)))


@dataclass(frozen=True, eq=False)
class Rows(_ForAll):
    """Each observation is a test row. Rows of one cluster (a unit) may depend on each other."""

    clusters: Counts
    #: As in `Trials`. At 0, a test holds for the given fits only.
    overlap: float = 0.0
    most_df: int | None = None
    #: The share of the dataset's rows that these are.
    tested: float = 1.0
    unit: ClassVar[str] = "test row"
    test: ClassVar[str] = "paired t-test"

    def error(self, values: Floats) -> tuple[float, int]:
        sums = _cluster_sums(values, self.clusters)
        error = math.sqrt((1 + self.overlap) * len(sums) * sums.var(ddof=1)) / len(values)
        return limited(error, len(sums) - 1, self.most_df)

    def outlook(self, values: Floats) -> Outlook:
        return _with_all_rows(*self.error(values), self.tested)


@dataclass(frozen=True, eq=False)
class Periods(_ForAll):
    """Each observation is a test row of a series or a panel (Diebold and Mariano).

    The long-run variance is the mean square of the slowest 0.6·√T cosine components of the T
    periods, and has that many degrees of freedom. More components would give more power, but
    let the test pass its level on persistent series.
    """

    clusters: Counts
    overlap: float = 0.0
    most_df: int | None = None
    tested: float = 1.0
    unit: ClassVar[str] = "test row"
    test: ClassVar[str] = "Diebold–Mariano test"

    def error(self, values: Floats) -> tuple[float, int]:
        from scipy.fft import dct

        sums = _cluster_sums(values, self.clusters)
        df = max(1, int(0.6 * math.sqrt(len(sums))))
        slowest = dct(sums, norm="ortho")[1 : df + 1]
        error = math.sqrt((1 + self.overlap) * len(sums) * np.mean(slowest**2)) / len(values)
        return limited(error, df, self.most_df)

    def outlook(self, values: Floats) -> Outlook:
        return _with_all_rows(*self.error(values), self.tested)


Design = Datasets | Trials | Rows | Periods


def limited(error: float, df: int, most_df: int | None) -> tuple[float, int]:
    """Where a few rows carry the variance, correct it as that of a sample of just those."""
    if most_df is None or most_df >= df:
        return error, df
    return error * math.sqrt(1 + 1 / most_df), most_df


def _with_all_rows(error: float, df: int, tested: float) -> Outlook:
    return Outlook(error * math.sqrt(tested), df / tested, error * math.sqrt(1 - tested))


def _cluster_sums(values: Floats, clusters: Counts) -> Floats:
    """Sum the deviations from the mean in each cluster. Clusters are numbered from 0."""
    return np.asarray(np.bincount(clusters, values - values.mean()), dtype=np.float64)
