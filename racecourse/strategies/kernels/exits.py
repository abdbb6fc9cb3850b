"""QEst and Zig-QEst: lists of cues, each with an exit that answers a mean.

Cues may be raw numbers here. One is 1 above its training mean, and 0 otherwise or when missing.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from racecourse.strategies.kernels import TIE, Floats, Ints

_ROUND_NUMBERS = np.array([1, 1.5, 2, 3, 5, 7, 10])


@dataclass(frozen=True, eq=False)
class Cues:
    """Each cue's threshold, and the count and sum of the training cases above it, per trial."""

    thresholds: Floats
    counts: Floats
    sums: Floats

    @classmethod
    def learn(cls, profiles: Floats, counts: Floats, sums: Floats) -> Cues:
        thresholds = mean_thresholds(profiles, counts)
        return cls(thresholds, *_above(profiles, thresholds, counts, sums))


@dataclass(frozen=True, eq=False)
class Exits:
    """One fitted list for each trial, which is the last axis."""

    thresholds: Floats
    #: Each cue's place in the list. An unused cue has the last place, the number of cues.
    places: Ints
    #: The value of each cue, 0 or 1, at which a case leaves the list.
    sides: Ints
    #: The answer at each place. The last is for cases that pass every exit.
    answers: Floats

    def taken(self, profiles: Floats) -> Ints:
        """The place at which each profile leaves each trial's list."""
        return _first_exit(profiles, self.thresholds, self.places, self.sides)


def fit_exits(
    profiles: Floats, counts: Floats, sums: Floats, cues: Cues, sd: Floats, *, zigzag: bool
) -> tuple[Exits, Ints]:
    """Fit each trial's list, given its criterion's `sd`. Also give the exit each profile takes."""
    totals = _totals(counts, sums)
    exits = Exits(cues.thresholds, *_order(cues.counts, cues.sums, *totals, TIE * sd, zigzag))
    taken = exits.taken(profiles)
    _answer_the_rest(exits.answers, taken, counts, sums)
    return exits, taken


def round_numbers(values: Floats) -> Floats:
    """The nearest of {1, 1.5, 2, 3, 5, 7} × 10^i, keeping the sign. Halfway goes away from 0.

    >>> round_numbers(np.array([-118.0, 0.0, 4.0, 8.6]))
    array([-100.,    0.,    5.,   10.])
    """
    size = np.maximum(np.abs(values), 1e-300)
    decade = 10.0 ** np.floor(np.log10(size))
    halfway = (_ROUND_NUMBERS[1:] + _ROUND_NUMBERS[:-1]) / 2 * (1 - 1e-12)
    rounded: Floats = _ROUND_NUMBERS[np.searchsorted(halfway, size / decade)] * decade
    rounded *= np.sign(values)
    return rounded


@njit(cache=True, nogil=True, error_model="numpy")
def mean_thresholds(profiles: Floats, counts: Floats) -> Floats:
    """Each cue's training mean, raised by a hair so that a value equal to it is never above."""
    cues, n_trials = profiles.shape[1], counts.shape[1]
    means = np.zeros((cues, n_trials))
    missing = np.zeros((cues, n_trials))
    cases = np.zeros(n_trials)
    for p in range(len(profiles)):
        for t in range(n_trials):
            cases[t] += counts[p, t]
        for j in range(cues):
            value = profiles[p, j]
            if np.isnan(value):
                for t in range(n_trials):
                    missing[j, t] += counts[p, t]
            elif value != 0:
                for t in range(n_trials):
                    means[j, t] += value * counts[p, t]
    for j in range(cues):
        for t in range(n_trials):
            mean = means[j, t] / (cases[t] - missing[j, t])
            means[j, t] = mean + 1e-13 * abs(mean)
    return means


@njit(cache=True, nogil=True)
def _above(
    profiles: Floats, thresholds: Floats, counts: Floats, sums: Floats
) -> tuple[Floats, Floats]:
    cues, n_trials = thresholds.shape
    counts_above = np.zeros((cues, n_trials))
    sums_above = np.zeros((cues, n_trials))
    for p in range(len(profiles)):
        for j in range(cues):
            value = profiles[p, j]
            for t in range(n_trials):
                above = np.float64(value > thresholds[j, t])
                counts_above[j, t] += above * counts[p, t]
                sums_above[j, t] += above * sums[p, t]
    return counts_above, sums_above


def _totals(counts: Floats, sums: Floats) -> tuple[Floats, Floats]:
    cases, total = _above(np.ones((len(counts), 1)), np.zeros((1, counts.shape[1])), counts, sums)
    return cases[0], total[0]


@njit(cache=True, nogil=True, error_model="numpy")
def _order(
    counts_above: Floats,
    sums_above: Floats,
    cases: Floats,
    total: Floats,
    tie: Floats,
    zigzag: bool,
) -> tuple[Ints, Ints, Floats]:
    """Place the cues. The greatest s⁺ is the least −s⁺, so one search serves both ends.

    Keeping the least key of each run of 64 cues spares a full search for each of thousands.
    """
    cues, n_trials = counts_above.shape
    places = np.full((cues, n_trials), cues)
    sides = np.zeros((cues, n_trials), np.int64)
    answers = np.zeros((cues + 1, n_trials))
    keys = np.empty((2, cues))  # s⁻ and −s⁺; infinite once used, or if constant
    positive = np.empty(cues, np.int64)
    runs = (cues + 63) // 64
    least_keys = np.empty((2, runs))
    for t in range(n_trials):
        mean = total[t] / cases[t]
        usable, least, greatest = 0, np.inf, -np.inf
        for j in range(cues):
            keys[0, j] = keys[1, j] = np.inf
            if 0 < counts_above[j, t] < cases[t]:
                one = sums_above[j, t] / counts_above[j, t]
                zero = (total[t] - sums_above[j, t]) / (cases[t] - counts_above[j, t])
                positive[j] = one >= zero - tie[t]
                low, high = (zero, one) if positive[j] else (one, zero)
                keys[0, j], keys[1, j] = low, -high
                usable, least, greatest = usable + 1, min(least, low), max(greatest, high)
        end = np.int64(zigzag and greatest - mean > mean - least + tie[t])
        answers[cues, t] = mean
        stale = range(runs)
        for place in range(usable):
            for run in stale:
                first = second = np.inf
                for j in range(64 * run, min(64 * run + 64, cues)):
                    first, second = min(first, keys[0, j]), min(second, keys[1, j])
                least_keys[0, run], least_keys[1, run] = first, second
            best = np.inf
            for run in range(runs):
                best = min(best, least_keys[end, run])
            run = 0
            while run < runs - 1 and least_keys[end, run] > best + tie[t]:
                run += 1
            cue, stale = 64 * run, range(run, run + 1)
            while cue < cues - 1 and keys[end, cue] > best + tie[t]:
                cue += 1
            low, high = keys[0, cue], -keys[1, cue]
            places[cue, t] = place
            sides[cue, t] = positive[cue] == end
            answers[place, t], answers[cues, t] = (high, low) if end else (low, high)
            keys[0, cue] = keys[1, cue] = np.inf
            end ^= zigzag
    return places, sides, answers


@njit(cache=True, nogil=True)
def _first_exit(profiles: Floats, thresholds: Floats, places: Ints, sides: Ints) -> Ints:
    """The first exit taken is the least place among the cues that are on their exit's side."""
    cues, n_trials = thresholds.shape
    taken = np.full((len(profiles), n_trials), cues)
    for p in range(len(profiles)):
        for j in range(cues):
            value = profiles[p, j]
            for t in range(n_trials):
                stays = np.int64(value > thresholds[j, t]) ^ sides[j, t]
                taken[p, t] = min(taken[p, t], places[j, t] + (stays << 32))
    return taken


@njit(cache=True, nogil=True, error_model="numpy")
def _answer_the_rest(answers: Floats, taken: Ints, counts: Floats, sums: Floats) -> None:
    """Past the last exit, answer the mean of the training cases that get there, if any do."""
    last, n_trials = len(answers) - 1, answers.shape[1]
    cases, total = np.zeros(n_trials), np.zeros(n_trials)
    for p in range(len(taken)):
        for t in range(n_trials):
            passes = np.float64(taken[p, t] == last)
            cases[t] += passes * counts[p, t]
            total[t] += passes * sums[p, t]
    for t in range(n_trials):
        if cases[t] > 0:
            answers[last, t] = total[t] / cases[t]


@njit(cache=True, nogil=True)
def look_up(answers: Floats, taken: Ints) -> Floats:
    predictions = np.empty(taken.shape)
    for p in range(taken.shape[0]):
        for t in range(taken.shape[1]):
            predictions[p, t] = answers[np.uint64(taken[p, t]), t]
    return predictions
