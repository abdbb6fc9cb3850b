"""Sets of columns that say much the same, so that a model can use one in place of another."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from racecourse.analysis.grouping import group_numbers
from racecourse.stats.arrays import Floats

#: From this correlation on, one column holds about two thirds of another's variance.
STRONG = 0.8
#: A column is described by one term for so many rows at most. With more, two columns could be
#: made to agree by chance.
_ROWS_FOR_A_TERM = 20
#: A level is a term only with this share of the rows, since a few rare rows may coincide.
_LEAST_SHARE = 0.02
_MOST_LEVELS = 12
#: A direction with less than this share of the largest one's length repeats the others.
_REDUNDANT = 1e-6


def related_sets(
    X: pd.DataFrame, features: Mapping[str, Sequence[str]], among: Sequence[str]
) -> list[list[str]]:
    """Join each column of `among` with every column that it is strongly related to.

    The measure is the first canonical correlation of the columns' ranks or levels. Of two numbers
    it is Spearman's correlation, and of a number and a category the correlation ratio.
    """
    bases = {column: _basis([X[name] for name in names]) for column, names in features.items()}
    columns = [column for column, basis in bases.items() if basis.shape[1]]
    if not columns:
        return []
    every = np.hstack([bases[column] for column in columns])
    ends = np.cumsum([0, *(bases[column].shape[1] for column in columns)])
    links = np.zeros((len(columns), len(columns)), bool)
    for i in (columns.index(column) for column in among if bases[column].shape[1]):
        cosines = bases[columns[i]].T @ every
        # The sum of all squared canonical correlations is quick to get, and rules most pairs out.
        for j in np.flatnonzero(np.add.reduceat((cosines**2).sum(axis=0), ends[:-1]) >= STRONG**2):
            links[i, j] = np.linalg.norm(cosines[:, ends[j] : ends[j + 1]], 2) >= STRONG
    sets: dict[int, list[str]] = {}
    for column, label in zip(columns, connected_components(links, directed=False)[1], strict=True):
        sets.setdefault(int(label), []).append(column)
    return [members for members in sets.values() if len(members) > 1]


def _basis(features: Sequence[pd.Series]) -> Floats:
    """Orthonormal columns that span the features' centred terms."""
    most = max(len(features[0]) // _ROWS_FOR_A_TERM, 1)
    terms = np.hstack([_terms(feature) for feature in features])[:, :most]
    directions, lengths, _ = np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)
    return np.asarray(directions[:, lengths > _REDUNDANT * lengths.max(initial=0)])


def _terms(feature: pd.Series) -> Floats:
    if isinstance(feature.dtype, pd.CategoricalDtype):
        dummies = group_numbers(feature, _MOST_LEVELS)[:, None] == np.arange(_MOST_LEVELS)
        return np.asarray(dummies[:, dummies.mean(axis=0) >= _LEAST_SHARE], np.float64)
    ranks = np.asarray(feature.rank(), np.float64)
    middle = (np.count_nonzero(~np.isnan(ranks)) + 1) / 2
    return np.nan_to_num(ranks - middle)[:, None] / len(ranks)
