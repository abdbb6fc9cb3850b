"""Which rows of a dataset train a strategy, and which test it, in each trial."""

import hashlib
import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from racecourse.data.strata import members, quotas
from racecourse.errors import InputError, unknown
from racecourse.support.plurals import count

if TYPE_CHECKING:
    from racecourse.data.dataset import Dataset

MAX_TRIALS = 100_000
#: A row's role in a trial. Unused are those after a rolling test window, and those past a `share`.
TEST, TRAIN, UNUSED = 0, 1, 2
#: The classes of each side are checked in about this many trials.
_CHECKED_TRIALS = 20
#: No strategy can predict a class that its training rows lack, so with over this share of such
#: test rows, the scores would be mostly about them.
_MOST_UNSEEN = 0.25
#: Predicting more test rows than these can cost more than a fit to a share of the training rows.
MOST_TESTED = 10_000
#: The splits that take a table's order for time, if it has no other.
_IN_ORDER = ("ordered", "rolling")

_FORMS = {
    "random": "random:0.75, with a training share between 0 and 1",
    "ordered": "ordered:0.8, with a training share between 0 and 1",
    "holdout": "holdout:0.8, with a training share between 0 and 1",
    "kfold": "kfold:5 or, repeated, kfold:5x10, with at least 2 folds",
    "rolling": "rolling:5, with at least 2 folds",
    "column": "column:NAME, with the column that holds each row's fold",
    "full": "full, with nothing after it",
}

Indices = NDArray[np.int64]
Roles = NDArray[np.uint8]
#: The groups of each stratum, if the task has strata.
Strata = list[Indices] | None


def derive_seed(*numbers: int) -> int:
    """Hash whole numbers, such as a seed and a trial, to a seed that any library accepts."""
    return _hash(*numbers) >> 32


def _hash(*numbers: int) -> int:
    text = ",".join(str(int(number)) for number in numbers)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 1


@dataclass(frozen=True)
class Split:
    """A way to divide rows. Those of one period, or else of one unit, stay together.

    The splits that shuffle give each side its share of the task's strata.

    >>> split = Split.parse("kfold:5x2")
    >>> split.kind, split.folds, split.repeats
    ('kfold', 5, 2)
    >>> str(replace(split, share=0.25))
    '0.25 of kfold:5x2'
    """

    kind: str
    fraction: float = 1.0
    folds: int = 1
    repeats: int = 1
    column: str | None = None
    #: The part of each trial's training rows that it keeps; a larger share keeps those and more.
    #: All shares under 1 have the same test rows: the trial's, or `MOST_TESTED` of them.
    share: float = 1.0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a split as a user names it, which is with all its training rows."""
        kind, _, argument = (part.strip() for part in text.partition(":"))
        kind = kind.casefold()
        if kind not in _FORMS:
            raise unknown("split", kind, _FORMS)
        if kind == "full" and not argument:
            return cls(kind)
        if kind == "column" and argument:
            return cls(kind, column=argument)
        share = re.fullmatch(r"0?\.\d+|\d(\.\d+)?e-\d+", argument)
        if kind in ("random", "ordered", "holdout") and share and 0 < float(argument) < 1:
            return cls(kind, fraction=float(argument))
        if counts := re.fullmatch(r"(\d{1,12})(?:[xX×](\d{1,12}))?", argument):
            folds, repeats = int(counts[1]), int(counts[2] or 1)
            allowed = (kind == "kfold" and repeats >= 1) or (kind == "rolling" and not counts[2])
            if allowed and folds >= 2:
                _check_trials(folds * repeats)
                return cls(kind, folds=folds, repeats=repeats)
        raise InputError(f"Cannot read the split {text!r}. Write it like {_FORMS[kind]}.")

    @classmethod
    def from_label(cls, label: str) -> Self:
        """Read what `str` gives."""
        if part := re.match(r"([\d.e-]+) of ", label):
            return replace(cls.parse(label[part.end() :]), share=float(part[1]))
        return cls.parse(label)

    def __str__(self) -> str:
        if self.share < 1:
            return f"{self.share} of {replace(self, share=1.0)}"
        if self.kind == "full":
            return self.kind
        if self.kind in ("kfold", "rolling"):
            return f"{self.kind}:{self.folds}" + (f"x{self.repeats}" if self.repeats > 1 else "")
        return f"{self.kind}:{self.column or self.fraction}"

    def count(self, dataset: Dataset, trials: int) -> int:
        """How many trials this split has, in a study that asks for `trials` random ones."""
        if self.kind == "random":
            return _check_trials(trials)
        if self.kind == "column":
            return _check_trials(len(np.unique(self._own_folds(dataset))))
        return self.folds * self.repeats

    @property
    def is_shuffled(self) -> bool:
        """Whether it has any number of trials, each of which tests a fair sample of the rows."""
        return self.kind in ("random", "kfold")

    def keeps_predictions(self, trials: range) -> bool:
        """Whether even a compiled kernel stores these trials' predictions, to be tested by row."""
        return self.kind in ("rolling", "kfold") or trials == range(1)

    def check(self, dataset: Dataset) -> None:
        """Refuse a dataset that this split would leak the future of, or could not score."""
        if self.is_shuffled and dataset.is_timed:
            raise InputError(
                f"{dataset.name} is in time order, so the split {self} would train on the future. "
                "Use rolling:5 or holdout:0.8."
            )
        sizes = np.bincount(_groups(dataset))
        if self.kind == "column":
            self._check_own_folds(dataset)
        elif self._fewest_training_rows(dataset, sizes) < 2:
            size = count(len(dataset.y), "row")
            if len(sizes) < len(dataset.y):
                size += f" in {count(len(sizes), 'period' if dataset.is_timed else 'unit')}"
            remedy = "fewer folds" if self.folds > 1 else "another training share"
            raise InputError(
                f"{dataset.name} has too few rows for the split {self}: {size}. Each trial needs "
                f"2 rows to train on and 1 to test. Use {remedy}, or more rows."
            )
        if (strata := dataset.task.strata(dataset.y)) is not None:
            replace(self, share=1.0)._check_classes(dataset, strata)

    def rows(self, dataset: Dataset, seed: int, trial: int) -> tuple[Indices, Indices]:
        """The positions of one trial's training rows and test rows, ascending."""
        roles = self.roles(dataset, seed, range(trial, trial + 1))[:, 0]
        return np.flatnonzero(roles == TRAIN), np.flatnonzero(roles == TEST)

    def roles(self, dataset: Dataset, seed: int, trials: range) -> Roles:
        """Each row's role in each trial, with shape (rows, trials)."""
        numbers = np.arange(trials.start, trials.stop, trials.step, dtype=np.int64)
        if ((numbers < 0) | (numbers >= self.count(dataset, MAX_TRIALS))).any():
            raise InputError(f"The split {self} of {dataset.name} has no trial {trials[-1]}.")
        roles = self._whole_roles(dataset, seed, numbers)
        if self.share < 1:
            self._thin(roles, dataset, seed, numbers)
        return roles

    def _thin(self, roles: Roles, dataset: Dataset, seed: int, trials: Indices) -> None:
        """Leave only the `share` in training, rounded up to whole groups.

        Where order matters those are the last. Else they are drawn from each stratum.
        """
        groups = _groups(dataset)
        size, is_ordered = int(groups.max()) + 1, dataset.is_timed or self.kind in _IN_ORDER
        strata = (None if is_ordered else _strata(dataset, groups)) or [np.arange(size)]
        for column, trial in zip(roles.T, trials, strict=True):
            trains = np.bincount(groups[column == TRAIN], minlength=size) > 0
            shuffled = np.random.RandomState(derive_seed(seed, trial, size)).permutation
            column[shuffled(np.flatnonzero(column == TEST))[MOST_TESTED:]] = UNUSED
            is_dropped = np.zeros(size, bool)
            for stratum in strata:
                line = stratum[trains[stratum]]
                line = line[::-1] if is_ordered else shuffled(line)
                is_dropped[line[math.ceil(Fraction(str(self.share)) * len(line)) :]] = True
            column[is_dropped[groups] & (column == TRAIN)] = UNUSED

    def _whole_roles(self, dataset: Dataset, seed: int, numbers: Indices) -> Roles:
        if self.kind == "column":
            folds = self._own_folds(dataset)
            return np.array(folds[:, None] != np.unique(folds)[numbers], np.uint8)
        groups = _groups(dataset)
        sizes = np.bincount(groups)
        if self._drawn(dataset):
            roles = self._random(len(sizes), _strata(dataset, groups), seed, numbers)
        elif self.kind == "kfold":
            roles = self._kfold(len(sizes), _strata(dataset, groups), seed, numbers)
        else:
            start, stop = self._window(sizes, numbers)
            place = np.arange(len(sizes))[:, None]
            roles = np.select([place < start, place < stop], [TRAIN, TEST], UNUSED)
        return np.ascontiguousarray(roles if len(sizes) == len(groups) else roles[groups], np.uint8)

    def _drawn(self, dataset: Dataset) -> bool:
        return self.kind == "random" or (self.kind == "holdout" and not dataset.is_timed)

    def _drawn_size(self, size: int) -> int:
        """round(F·size), halves up, in exact arithmetic: 0.35 × 90 is 31.4999… in floats."""
        return int(Fraction(str(self.fraction)) * size + Fraction(1, 2))

    def _window(self, sizes: Indices, trials: Indices) -> tuple[Indices, Indices]:
        """The groups at which each trial's test rows start and stop, when order decides."""
        if self.kind == "rolling":
            width = len(sizes) // (self.folds + 1)
            start = len(sizes) - (self.folds - trials) * width
            return start, start + width
        # Cut at the boundary between groups that is nearest to the share of rows.
        gaps = np.abs(np.cumulative_sum(sizes, include_initial=True) - self.fraction * sizes.sum())
        cut = np.flatnonzero(gaps <= gaps.min() + 1e-7)[-1]
        return np.full(len(trials), cut), np.full(len(trials), len(sizes))

    def _random(self, groups: int, strata: Strata, seed: int, trials: Indices) -> Roles:
        from racecourse.data.draws import draw

        size = self._drawn_size(groups)
        if strata is None:
            return draw(_hash(seed, groups, size), trials, groups, size)
        roles = np.empty((groups, len(trials)), np.uint8)
        shares = quotas(tuple(map(len, strata)), size)
        for place, (stratum, share) in enumerate(zip(strata, shares, strict=True)):
            roles[stratum] = draw(_hash(seed, groups, size, place), trials, len(stratum), share)
        return roles

    def _kfold(self, groups: int, strata: Strata, seed: int, trials: Indices) -> Roles:
        """With no strata, the first repeat is scikit-learn's shuffled `KFold` with this seed.

        Strata are shuffled one by one, and dealt to the folds like cards.
        """
        roles = np.empty((groups, len(trials)), np.uint8)
        repeats, tested = np.divmod(trials, self.folds)
        for repeat in np.unique(repeats):
            state = seed if repeat == 0 and 0 <= seed < 2**32 else derive_seed(seed, repeat)
            shuffled, folds = np.random.RandomState(state).permutation, np.empty(groups, np.int64)
            if strata is None:
                sizes = groups // self.folds + (np.arange(self.folds) < groups % self.folds)
                folds[shuffled(groups)] = np.repeat(np.arange(self.folds), sizes)
            else:
                deck = np.concatenate([shuffled(stratum) for stratum in strata])
                folds[deck] = np.arange(groups) % self.folds
            roles[:, repeats == repeat] = folds[:, None] != tested[repeats == repeat]
        return roles

    def _fewest_training_rows(self, dataset: Dataset, sizes: Indices) -> int:
        """The fewest training rows that any trial can have, or 0 if one has no test row."""
        if self.kind == "kfold":
            kept = len(sizes) - -(-len(sizes) // self.folds)
            return int(np.sort(sizes)[:kept].sum()) if len(sizes) >= self.folds else 0
        if self._drawn(dataset):
            kept = self._drawn_size(len(sizes))
            return int(np.sort(sizes)[:kept].sum()) if kept < len(sizes) else 0
        start, stop = self._window(sizes, np.zeros(1, np.int64))
        return int(sizes[: start[0]].sum()) if start[0] < stop[0] or self.kind == "full" else 0

    def _typical_roles(self, dataset: Dataset, strata: Indices) -> Roles:
        """Some trials' roles. Any draw has the same quotas, so planning need not load numba."""
        if not self._drawn(dataset):
            trials = self.count(dataset, 1)
            return self.roles(dataset, 0, range(0, trials, 1 + trials // _CHECKED_TRIALS))
        groups = _groups(dataset)
        parts = members(strata, groups)
        shares = quotas(tuple(map(len, parts)), self._drawn_size(int(groups.max()) + 1))
        trained = np.concatenate([part[:share] for part, share in zip(parts, shares, strict=True)])
        return np.isin(groups, trained).astype(np.uint8)[:, None]

    def _check_classes(self, dataset: Dataset, strata: Indices) -> None:
        names, roles = dataset.task.classes, self._typical_roles(dataset, strata)
        trained, tested = (
            np.array(
                [np.bincount(strata[trial == side], minlength=len(names)) for trial in roles.T]
            )
            for side in (TRAIN, TEST)
        )
        unseen = (tested * (trained == 0)).sum(axis=0)
        poorest = trained[np.count_nonzero(trained, axis=1).argmin()]
        tests_every_row = self.kind in ("kfold", "column")
        if np.count_nonzero(poorest) < 2:
            fault = f"would train only on the class {names[poorest.argmax()]!r}"
        elif unseen.sum() > _MOST_UNSEEN * tested.sum():
            fault = (
                f"would have {unseen.sum() / tested.sum():.0%} of its test rows in classes that "
                f"the training rows lack, such as {names[unseen.argmax()]!r}"
            )
        elif np.count_nonzero(tested.sum(axis=0)) == 1 and not tests_every_row:
            fault = f"would test only on the class {names[tested.sum(axis=0).argmax()]!r}"
        else:
            return
        if dataset.is_timed:
            remedy = "Cut the time elsewhere, as --split rolling:2 or --split holdout:0.7 does."
        elif self.kind in ("ordered", "rolling", "column"):
            remedy = "If the rows are sorted by class, use random:0.75 or kfold:5, which mix them."
        elif dataset.units is not None:
            remedy = "Each class needs rows of several units, since a unit stays on one side."
        else:
            remedy = "Use a training share nearer to a half, or more rows."
        raise InputError(f"The split {self} of {dataset.name} {fault}. {remedy}")

    def _own_folds(self, dataset: Dataset) -> Indices:
        if self.column is None or self.column not in dataset.folds:
            raise unknown("fold column", str(self.column), dataset.folds, dataset.name)
        return dataset.folds[self.column]

    def _check_own_folds(self, dataset: Dataset) -> None:
        folds = self._own_folds(dataset)
        if len(folds) - np.unique(folds, return_counts=True)[1].max(initial=0) < 2:
            raise InputError(
                f"{dataset.name} has too few rows for the split {self}: outside its largest fold, "
                "there must be 2 rows to train on. Give the column at least two folds."
            )
        if dataset.units is not None and not dataset.is_timed:
            pairs = np.unique(np.column_stack([dataset.units, folds]), axis=0)
            if len(pairs) > len(np.unique(dataset.units)):
                raise InputError(
                    f"The split {self} puts rows of one unit of {dataset.name} in different folds. "
                    "Give each unit one fold, or name no unit column."
                )


def inner_folds(
    training: Dataset, folds: int, seed: int, last: int = MAX_TRIALS
) -> list[tuple[Indices, Indices]]:
    """Folds of a trial's training rows to choose a model on, which respect units, time and classes.

    There are fewer if the rows allow no more, and none if they cannot be divided at all. Only
    the `last` ones are made.
    """
    timed = training.is_timed
    folds = min(folds, int(_groups(training).max()) + 1 - timed)
    split = Split("rolling" if timed else "kfold", folds=folds)
    return [split.rows(training, seed, fold) for fold in range(folds)[-last:]] if folds > 1 else []


def _check_trials(trials: int) -> int:
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"A split can have from 1 to {MAX_TRIALS:,} trials, not {trials:,}.")
    return trials


def _groups(dataset: Dataset) -> Indices:
    """Number the sets of rows that stay together, in order of first appearance."""
    labels = dataset.periods if dataset.is_timed else dataset.units
    if labels is None:
        return np.arange(len(dataset.y))
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups]


def _strata(dataset: Dataset, groups: Indices) -> Strata:
    strata = dataset.task.strata(dataset.y)
    return None if strata is None else members(strata, groups)
