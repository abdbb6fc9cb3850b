"""The column that names a table's subjects, each of which has several rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from racecourse.data.dependence.likeness import Floats, Likeness, Numbers, group_means
from racecourse.data.names import words

#: Those that a study samples, so that its question is about others of their kind.
_STUDIED = (
    "subject|subj|patient|participant|person|individual|respondent|volunteer|donor|child|infant"
    "|pupil|student|speaker|animal|rat|mouse|chick|dog|cow|pig|bird|specimen|proband|paciente"
)
_OTHERS = (
    "customer|client|user|member|employee|worker|player|athlete|driver|teacher|prof|professor"
    "|rater|household|family|litter|school|hospital|clinic|site|plot|tree|plant|batch|device"
    "|machine|engine|sensor|vehicle|session|account|unit|cluster|firm|company|store|shop|station"
)
_NUMBER = "id|uuid|guid|key|no|nr|num|number|code|name|#"
_NAMED_STUDIED = re.compile(rf"({_STUDIED})|(.* )?({_STUDIED}) ?({_NUMBER})|u?subjid|mrn")
_NAMED_OTHER = re.compile(rf"(\w+ )?({_STUDIED}|{_OTHERS})")
_NAMED_AS_ID = re.compile(rf"(.* )?(({_OTHERS}) ?({_NUMBER})|\w*id)|id .*|nr|name")
_NO_ID = re.compile(
    r"(paid|acid|solid|valid|grid|humid|lipid|fluid|liquid|oid|brid|covid|\b[abkm]id)$"
)
#: Under such a name, a column sorts rows into kinds or places that new rows will share.
_KIND = re.compile(
    r"\b(type|kind|cat|category|subcategory|status|level|grade|treatment|trt|variety|species|breed"
    r"|model|make|manufacturer|brand|color|colour|size|region|zone|area|zip|zipcode|postcode|postal"
    r"|neighbou?rhood|district|city|town|industry|sector|occupation|job|department|channel|segment"
    r"|age|year|month|week|day|hour|date|time)s?\b"
)
_CODE = re.compile(rf"(\D{{0,5}}|({_STUDIED}|{_OTHERS})\D?)\d+|[0-9a-f-]{{8,}}", re.IGNORECASE)
#: With fewer subjects, a split by subject has too little to train and test on.
_FEWEST_STUDIED, _FEWEST = 5, 10
#: An experiment may have this many treatments, each with as many rows, stored together.
_MOST_TREATMENTS = 14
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
    def of(name: str, column: pd.Series) -> "Labels | None":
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
    def are_codes(self) -> bool:
        """Whether the values are text such as "P017"."""
        some = self.values[:: 1 + len(self.values) // 100]
        return some.dtype != np.float64 and all(_CODE.fullmatch(str(each)) for each in some)

    @property
    def is_studied(self) -> bool:
        name = words(self.name)
        is_taught = name == "subject" and not any(map(str.isdigit, str(self.values[0])))
        return _NAMED_STUDIED.fullmatch(name) is not None and not is_taught

    @property
    def is_named(self) -> bool:
        return self.is_studied or _is_named(self.name)

    def is_arbitrary(self, measure: Floats) -> bool:
        """Tell labels from amounts, whose neighbouring values go with a like `measure`."""
        if self.values.dtype != np.float64:
            return True
        means = pd.Series(group_means(measure, self.groups)[: len(self.values)]).rank()
        return bool(means.nunique() > 1 and (means.diff() ** 2).mean() > 1.2 * means.var())


def has_fractions(column: pd.Series) -> bool:
    first = column.to_numpy()[:1000]
    return bool((first > np.floor(first)).any())


def may_name_subjects(name: str) -> bool:
    return _is_named(name) or any(p.fullmatch(words(name)) for p in (_NAMED_STUDIED, _NAMED_OTHER))


def _is_named(name: str) -> bool:
    """Tell whether a column is named as the id of something that is no mere kind."""
    name = words(name)
    return bool(_NAMED_AS_ID.fullmatch(name) and not (_KIND.search(name) or _NO_ID.search(name)))


def find_subjects(
    candidates: list[Labels], features: Mapping[str, pd.Series], likeness: Likeness
) -> tuple[Labels, float] | None:
    """Return the subjects whose rows are most alike, and that correlation. Named ones go first."""
    found = []
    for labels in candidates:
        fewest = _FEWEST_STUDIED if labels.is_studied else _FEWEST
        if len(labels.values) < fewest or 3 * labels.sizes.max() > len(labels.groups):
            continue
        # As a number, "school" may name a school or count years of it.
        is_noun = _NAMED_OTHER.fullmatch(words(labels.name))
        named = labels.is_named or bool(is_noun and labels.is_arbitrary(likeness.target))
        if not (named or _is_evenly_spread(labels)):
            continue
        least, level = _NAMED_EVIDENCE if named else _UNNAMED_EVIDENCE
        # A straight line in the subjects' traits, such as age, may have taken up their effect.
        in_target, unexplained = likeness.within(labels.groups)
        correlations = [unexplained, *([in_target] * (named and _has_traits(labels, features)))]
        size = max((each.size for each in correlations if each.p < level), default=0)
        if (size >= least or labels.is_studied) and (
            named or (labels.is_arbitrary(likeness.target) and _is_a_register(labels, features))
        ):
            found.append((named, size, labels))
    if not found:
        return None
    _, size, labels = max(found, key=lambda item: (item[0], round(item[1], 2)))
    return labels, size


def _is_evenly_spread(labels: Labels) -> bool:
    """Subjects have like numbers of rows, where a few levels of a category hold most of them."""
    is_even = labels.sizes.std() <= labels.sizes.mean() and labels.repeated >= 0.5
    return bool(is_even and not _KIND.search(words(labels.name)))


def _is_a_register(labels: Labels, features: Mapping[str, pd.Series]) -> bool:
    """Tell whether the groups were entered one by one: in blocks, under codes, or with traits."""
    sizes = labels.sizes
    are_balanced = (sizes == np.median(sizes)).mean() >= 0.8
    are_in_blocks = np.count_nonzero(np.diff(labels.groups)) < len(sizes)
    is_a_list = len(sizes) > _MOST_TREATMENTS and bool(are_balanced or are_in_blocks)
    return is_a_list or labels.are_codes or _has_traits(labels, features)


def _has_traits(labels: Labels, features: Mapping[str, pd.Series]) -> bool:
    """Tell whether a number, such as age, differs between the groups and never within one."""
    order = np.argsort(labels.groups, kind="stable")
    at = np.flatnonzero(np.diff(labels.groups[order]) == 0)
    at = at[:: 1 + len(at) // _MOST_COMPARED]
    for name, column in islice(features.items(), _MOST_TRAITS):
        if name != labels.name and column.dtype == np.float64:
            values = np.nan_to_num(column.to_numpy()[order[np.append(at, at + 1)]])
            before, after = np.split(values, 2)
            is_trait = (before == after).all() and len(np.unique(before)) >= _FEWEST_STUDIED
            if is_trait and labels.is_arbitrary(np.nan_to_num(column.to_numpy())):
                return True
    return False


def plural_of(name: str) -> str:
    """Say what a column's values are, as "patients" for `patient_id`."""
    nouns = f"{_STUDIED}|{_OTHERS}|country|state|county|city|product|item"
    if not (named := re.fullmatch(rf"(.* )?({nouns}) ?({_NUMBER})?", words(name))):
        return f"values of {name!r}"
    irregular = {"person": "people", "child": "children", "mouse": "mice", "subj": "subjects"}
    return irregular.get(named[2]) or re.sub(r"ys$", "ies", f"{named[2]}s").replace("chs", "ches")
