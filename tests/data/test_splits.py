import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.model_selection import KFold, TimeSeriesSplit

from racecourse.data.draws import draw
from racecourse.data.splits import MAX_TRIALS, MOST_TESTED, Split, derive_seed
from racecourse.errors import InputError
from racecourse.metrics.task import Classification
from tests.strategies.conformance import as_dataset


def table(rows, **fields):
    return as_dataset(np.zeros((rows, 1)), np.arange(rows), **fields)


def series(rows):
    return table(rows, ordering="time_series", periods=np.arange(rows))


def trials(text, dataset, seed=0, count=20):
    split = Split.parse(text)
    split.check(dataset)
    found = (split.rows(dataset, seed, trial) for trial in range(split.count(dataset, count)))
    return [(train.tolist(), test.tolist()) for train, test in found]


def listed(splitter, rows):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(np.zeros(rows))]


def test_the_generator_is_pinned():
    """Stored scores and published numbers rest on these rows."""
    split = Split.parse("random:0.5")
    assert split.rows(table(12), 0, 0)[0].tolist() == [2, 4, 5, 7, 8, 10]
    assert split.rows(table(12), 7, 999)[0].tolist() == [0, 1, 2, 4, 6, 10]
    assert Split.parse("kfold:3x2").rows(table(12), 7, 4)[1].tolist() == [2, 3, 8, 9]
    assert derive_seed(7, 999) == 1969861962


def test_draws_match_algorithm_s_over_splitmix64_in_plain_python():
    def splitmix(state, count):
        z = (state + count * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    assert splitmix(1234567, 1) == 6457827717110365317  # The reference implementation's.
    drawn = draw(1234567, np.arange(40), 30, 11)
    for trial in range(40):
        wanted = 11
        for item in range(30):
            number = splitmix(splitmix(1234567, trial + 1), item + 1) >> 32
            take = (number * (30 - item)) >> 32 < wanted
            wanted -= take
            assert drawn[item, trial] == take


def test_every_subset_is_equally_likely():
    roles = Split.parse("random:0.5").roles(table(6), 0, range(40_000))
    counts = Counter(map(bytes, roles.T))
    assert len(counts) == 20
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("text", ["random:0.75", "kfold:4x5", "rolling:20"])
def test_a_trial_has_the_same_rows_in_any_range(text):
    split, dataset = Split.parse(text), table(50)
    whole = split.roles(dataset, 3, range(20))
    np.testing.assert_array_equal(split.roles(dataset, 3, range(7, 18)), whole[:, 7:18])


@pytest.mark.parametrize("text", ["random:0.5", "holdout:0.5", "kfold:2x2"])
@pytest.mark.parametrize("seed", [1, -1, 2**70])
def test_another_seed_gives_other_rows(text, seed):
    first, second = trials(text, table(60)), trials(text, table(60), seed)
    assert not any(rows in first for rows in second)


@pytest.mark.parametrize("kind", ["random", "ordered", "holdout"])
@pytest.mark.parametrize(
    ("share", "rows", "size"), [(0.5, 11, 6), (0.5, 13, 7), (0.75, 30, 23), (0.35, 90, 32)]
)
def test_training_size_rounds_halves_up(kind, share, rows, size):
    for train, test in trials(f"{kind}:{share}", table(rows)):
        assert len(train) == size
        assert sorted(train + test) == list(range(rows))


def test_holdout_shuffles_a_table_but_keeps_a_series_in_order():
    assert trials("holdout:0.8", series(50)) == [(list(range(40)), list(range(40, 50)))]
    assert trials("ordered:0.8", table(50)) == trials("holdout:0.8", series(50))
    assert trials("holdout:0.8", table(50)) == trials("random:0.8", table(50), count=1)


@pytest.mark.parametrize("rows", [12, 23, 100])
def test_folds_are_those_of_scikit_learn(rows):
    assert trials("kfold:5", table(rows), 42) == listed(
        KFold(5, shuffle=True, random_state=42), rows
    )
    assert trials("rolling:5", series(rows)) == listed(TimeSeriesSplit(5), rows)


def test_each_repeat_of_kfold_tests_every_row_once():
    tests = [test for _, test in trials("kfold:3x2", table(20))]
    assert tests[:3] != tests[3:]
    for repeat in (tests[:3], tests[3:]):
        assert sorted(np.concatenate(repeat)) == list(range(20))


def test_full_trains_on_every_row_and_tests_none():
    assert trials("full", series(4)) == [([0, 1, 2, 3], [])]


def test_a_fold_column_tests_each_of_its_values_once():
    dataset = table(5, folds={"Fold": np.array([2, 0, 2, 5, 0])})
    assert [test for _, test in trials("column:Fold", dataset)] == [[1, 4], [0, 2], [3]]


@pytest.mark.parametrize("text", ["ordered:0.7", "holdout:0.7", "rolling:3"])
def test_a_panel_is_cut_between_periods(text):
    periods = np.repeat(np.arange(9), [3, 1, 4, 4, 2, 5, 3, 3, 4])
    for train, test in trials(text, table(len(periods), ordering="panel", periods=periods)):
        assert periods[train].max() + 1 == periods[test].min()
        assert train + test == list(np.flatnonzero(periods <= periods[test].max()))


@pytest.mark.parametrize(
    "text", ["random:0.5", "holdout:0.7", "kfold:3x2", "ordered:0.6", "rolling:2"]
)
def test_a_unit_stays_on_one_side(text):
    units = np.random.default_rng(0).integers(0, 12, 80)
    for train, test in trials(text, table(80, units=units)):
        assert test
        assert set(units[train]).isdisjoint(units[test])


@pytest.mark.parametrize(
    ("text", "canonical"),
    [(" Random: .50", "random:0.5"), ("kfold:5x1", "kfold:5"), ("column:a:B", "column:a:B")],
)
def test_spellings_have_one_canonical_form(text, canonical):
    assert str(Split.parse(text)) == canonical
    assert Split.parse(canonical) == Split.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "random",
        "random:75",
        "random:0.0",
        "ordered:nan",
        "kfold:1",
        "kfold:2x0",
        "rolling:3x2",
        "full:1",
        "column:",
    ],
)
def test_a_malformed_split_is_refused_with_an_example(text):
    with pytest.raises(InputError, match=f"Write it like {text.partition(':')[0]}"):
        Split.parse(text)


@pytest.mark.parametrize(
    ("text", "dataset", "message"),
    [
        ("randm:0.5", table(9), "Did you mean 'random'"),
        ("random:0.5", series(9), "train on the future"),
        ("kfold:3", series(9), "train on the future"),
        ("random:0.95", table(9), "too few rows"),
        ("ordered:0.1", table(9), "too few rows"),
        ("kfold:10", table(9), "too few rows"),
        ("rolling:9", series(9), "too few rows"),
        ("full", table(1), "too few rows"),
        ("random:0.5", table(9, units=np.zeros(9, int)), "9 rows in 1 unit"),
        ("kfold:1000x1000", table(9), "100,000 trials"),
        ("column:fld", table(4, folds={"fold": np.arange(4)}), "Did you mean 'fold'"),
        ("column:f", table(4, folds={"f": np.zeros(4, int)}), "at least two folds"),
        ("column:f", table(4, folds={"f": np.arange(4)}, units=np.arange(4) // 2), "one unit"),
    ],
)
def test_an_unusable_split_is_refused_with_its_cause(text, dataset, message):
    with pytest.raises(InputError, match=message):
        Split.parse(text).check(dataset)


@pytest.mark.parametrize("count", [0, MAX_TRIALS + 1])
def test_trials_past_the_limit_are_refused(count):
    with pytest.raises(InputError, match="100,000 trials"):
        Split.parse("random:0.5").count(table(9), count)


def test_a_trial_that_the_split_lacks_is_refused():
    with pytest.raises(InputError, match="no trial 3"):
        Split.parse("kfold:3").rows(table(9), 0, 3)


def test_planning_loads_neither_numba_nor_scikit_learn():
    script = """
import pickle, sys
from racecourse.data.splits import Split
from racecourse.strategies.registry import BUILTINS, resolve
import racecourse.plan.planner
dataset = pickle.load(sys.stdin.buffer)
Split.parse("random:0.5").check(dataset)
for name in BUILTINS:
    resolve(name).cost(dataset), resolve(name).skip_reason(dataset)
print([name for name in ("numba", "sklearn", "scipy") if name in sys.modules])
"""
    sent = pickle.dumps(table(9))
    assert subprocess.check_output([sys.executable, "-c", script], input=sent).strip() == b"[]"


def part(text, share, dataset, trial=0, seed=0):
    return replace(Split.parse(text), share=share).rows(dataset, seed, trial)


@pytest.mark.parametrize("text", ["random:0.7", "kfold:3x2", "holdout:0.8", "column:fold"])
@pytest.mark.parametrize("seed", range(3))
def test_shares_are_nested_whole_units_beside_the_same_test_rows(text, seed):
    units = np.random.default_rng(seed).integers(0, 60, 300)
    dataset = table(300, units=units, folds={"fold": units % 3})
    whole, test = part(text, 1, dataset, seed=seed)
    larger = whole
    for share in (0.5, 0.25, 0.1):
        train, tested = part(text, share, dataset, seed=seed)
        assert tested.tolist() == test.tolist()
        assert set(train) < set(larger)
        assert train.tolist() == whole[np.isin(units[whole], units[train])].tolist()
        assert len(set(units[train])) == np.ceil(round(share * len(set(units[whole])), 9))
        larger = train


def test_a_share_keeps_every_class_in_proportion():
    y = np.random.default_rng(0).permutation(np.repeat([0.0, 1, 2], [400, 95, 5]))
    dataset = replace(table(500), y=y, task=Classification(("a", "b", "c")))
    for trial in range(5):
        train, _ = part("kfold:5", 0.25, dataset, trial)
        assert Counter(y[train]) == {0: 80, 1: 19, 2: 1}


def test_a_share_of_a_panel_is_its_latest_whole_periods():
    panel = table(90, ordering="panel", periods=np.arange(90) // 3, units=np.arange(90) % 3)
    train, test = part("rolling:2", 0.25, panel, 1)
    assert (train.tolist(), test.tolist()) == (list(range(45, 60)), list(range(60, 90)))


def test_a_share_is_pinned_and_does_not_depend_on_the_other_trials():
    split = replace(Split.parse("kfold:3"), share=0.25)
    together = split.roles(table(24), 7, range(3))
    assert together[:, 2].tolist() == split.roles(table(24), 7, range(2, 3))[:, 0].tolist()
    assert split.rows(table(24), 7, 2)[0].tolist() == [10, 12, 13, 20]


def test_the_shares_of_a_long_table_test_one_sample_of_its_test_rows():
    dataset = table(3 * MOST_TESTED)
    whole, half, tenth = (part("kfold:2", share, dataset)[1] for share in (1, 0.5, 0.1))
    assert len(half) == MOST_TESTED < len(whole)
    assert set(half) == set(tenth) < set(whole)


def test_a_share_has_a_label_that_users_cannot_name():
    split = Split("column", column="0.5 of a", share=1 / 32)
    assert Split.from_label(str(split)) == split
    assert Split.from_label("column:0.5 of a") == replace(split, share=1)
    with pytest.raises(InputError):
        Split.parse("0.25 of kfold:5")
