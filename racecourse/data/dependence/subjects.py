"""The column that names a table's subjects, each of which has several rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from racecourse.data.dependence.ids import Naming, is_a_being, is_code, naming
from racecourse.data.dependence.likeness import Floats, Likeness, Numbers, group_means

#: With fewer subjects, a split by subject has too little to train and test on.
_FEWEST_STUDIED, _FEWEST = 4, 10
#: An experiment may have this many treatments, each with as many rows, stored together.
_MOST_TREATMENTS = 14
#: Blocks of more rows than this may be those of a category that the file is sorted by.
_LONGEST_BLOCK = 10
#: A split by subject changes little unless this share of the rows has a subject that recurs.
_LEAST_REPEATED = 0.1
#: The correlation among a subject's rows, and its p, that is enough with and without an id's name.
_NAMED_EVIDENCE, _UNNAMED_EVIDENCE = (0.02, 0.05), (0.2, 0.001)
#: What never changes within a subject is looked for in this many pairs of rows, and features.
_MOST_COMPARED, _MOST_TRAITS = 2000, 100


@dataclass(frozen=True, eq=False)
class Labels:
    """A column whose values recur, and so may name subjects."""

    name: str
    #: Each row's value, numbered in ascending order. A row that has none is a group of its own.
    groups: Numbers
    values: pd.Index

    @staticmethod
    def of(name: str, column: pd.Series) -> Labels | None:
        if column.dtype.kind == "M" or (column.dtype == np.float64 and has_fractions(column)):
            return None
        labels = Labels(name, *Labels.number(column))
        return labels if len(labels.values) > 1 and labels.repeated >= _LEAST_REPEATED else None

    @staticmethod
    def number(column: pd.Series) -> tuple[Numbers, pd.Index]:
        groups, values = pd.factorize(column, sort=True)
        missing = groups < 0
        groups[missing] = len(values) + np.arange(missing.sum())
        return groups, pd.Index(values)

    @cached_property
    def sizes(self) -> Numbers:
        return np.bincount(self.groups)[: len(self.values)]

    @property
    def repeated(self) -> float:
        """The share of rows whose value another row has too."""
        return float(self.sizes[self.sizes > 1].sum() / len(self.groups))

    @property
    def mostly_recur(self) -> bool:
        """If not, the rows that share a value may be mere namesakes."""
        return self.repeated >= 0.5

    @property
    def naming(self) -> Naming:
        are_few_words = len(self.values) < _FEWEST and not (self.are_numbers or self.are_codes)
        is_taught = are_few_words and self.name.lower() == "subject"
        return Naming.KIND if is_taught else naming(self.name)

    @property
    def are_numbers(self) -> bool:
        return bool(self.values.dtype == np.float64)

    @property
    def are_codes(self) -> bool:
        return all(map(is_code, self.values[:: 1 + len(self.values) // 100]))

    @property
    def are_in_blocks(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.groups)) < len(self.sizes))

    @property
    def are_even(self) -> bool:
        """Subjects have like numbers of rows, where a few levels of a category hold most."""
        return bool(self.sizes.std() <= self.sizes.mean())

    @property
    def is_studied(self) -> bool:
        """Whether these are a study's subjects. A `child` may be a count, an `animal` a species."""
        are_numbered = self.are_codes or (self.are_numbers and self.are_in_blocks)
        return self.naming == Naming.SUBJECT or (is_a_being(self.name) and are_numbered)

    def is_arbitrary(self, *measures: Floats) -> bool:
        """Tell labels from amounts, whose neighbouring values are alike in some measure."""
        if not self.are_numbers:
            return True
        means = (group_means(each, self.groups)[: len(self.values)] for each in measures)
        ranks = (pd.Series(each).rank() for each in means)
        return all(r.nunique() > 1 and (r.diff() ** 2).mean() > 1.2 * r.var() for r in ranks)


def has_fractions(column: pd.Series) -> bool:
    first = column.to_numpy()[:1000]
    return bool((first > np.floor(first)).any())


def find_subjects(
    candidates: list[Labels],
    panel_units: Collection[Labels],
    features: Mapping[str, pd.Series],
    likeness: Likeness,
) -> tuple[Labels, float] | None:
    """Return the subjects whose rows are most alike, and that correlation. Named ones go first."""
    found = []
    for labels in candidates:
        studied, is_unit = labels.is_studied, labels in panel_units
        if len(labels.values) < (_FEWEST_STUDIED if studied else _FEWEST):
            continue
        if 2 * labels.sizes.max() > len(labels.groups):
            continue
        if not is_unit and labels.naming == Naming.KIND:
            continue
        is_unit = is_unit and labels.is_arbitrary(*likeness.targets)
        named = studied or is_unit or labels.naming == Naming.ID
        if labels.naming == Naming.NOUN and not named:
            # As a number, "school" may count years, and a few brands are a "company" too.
            is_many = labels.are_numbers or labels.are_codes or len(labels.values) > 2 * _FEWEST
            named = is_many and labels.mostly_recur and labels.is_arbitrary(*likeness.targets)
        least, level = _NAMED_EVIDENCE if named else _UNNAMED_EVIDENCE
        correlations = [likeness.within(labels.groups, unexplained=True)]
        # A straight line in the subjects' traits, such as age, may have taken up their effect.
        if named and _has_traits(labels, features):
            correlations.append(likeness.within(labels.groups, unexplained=False))
        size = max((each.size for each in correlations if each.p < level), default=0)
        if (size >= least or studied) and (
            named or (labels.is_arbitrary(*likeness.targets) and _is_a_register(labels, features))
        ):
            found.append((named, size, labels))
    if not found:
        return None
    _, size, labels = max(found, key=lambda item: (item[0], round(item[1], 2)))
    return labels, size


def _is_a_register(labels: Labels, features: Mapping[str, pd.Series]) -> bool:
    """Tell whether the groups were entered one by one: in blocks, under codes, or with traits."""
    sizes = labels.sizes
    if not labels.mostly_recur:
        return False
    are_balanced = (sizes == np.median(sizes)).mean() >= 0.8
    are_blocks = labels.are_in_blocks and (labels.are_numbers or sizes.mean() <= _LONGEST_BLOCK)
    is_a_list = len(sizes) > _MOST_TREATMENTS and bool(are_balanced or are_blocks)
    signs = [is_a_list, labels.are_codes, _has_traits(labels, features)]
    return sum(signs) >= (1 if labels.are_even else 2)


def _has_traits(labels: Labels, features: Mapping[str, pd.Series]) -> bool:
    """Tell whether a number, such as age, differs between the groups and never within one."""
    order = np.argsort(labels.groups, kind="stable")
    at = np.flatnonzero(np.diff(labels.groups[order]) == 0)
    at = at[:: 1 + len(at) // _MOST_COMPARED]
    for name, column in islice(features.items(), _MOST_TRAITS):
        if name != labels.name and column.dtype == np.float64:
            values = np.nan_to_num(column.to_numpy()[order[np.append(at, at + 1)]])
            before, after = np.split(values, 2)
            is_trait = (before == after).all() and len(np.unique(before)) > _FEWEST_STUDIED
            if is_trait and labels.is_arbitrary(np.nan_to_num(column.to_numpy())):
                return True
    return False
