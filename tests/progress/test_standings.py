from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from racecourse.analysis.tally import tally_scores
from racecourse.metrics.catalogue import METRICS
from racecourse.plan import record
from racecourse.plan.summary import SUMMARISED_TRIALS, with_summaries
from racecourse.plan.units import Receipt, Summary, Unit
from racecourse.progress.lines import as_sentences
from racecourse.progress.standings import Standings
from racecourse.progress.tracker import Tracker
from racecourse.store.manifest import Cell
from racecourse.store.results import Results
from tests.racing import compute, customers, houses, plan, race


class Moody(Ridge):
    def fit(self, X, y):
        if int(y.sum()) % 2:
            raise ValueError("odd")
        return super().fit(X, y)


def worst(y, said):
    return np.abs(y - said).max()


def boards_of(planned, receipts):
    standings = Standings(planned.manifest.cells, planned.metric)
    for receipt in with_summaries(planned.store, receipts, planned.metric):
        standings.add(receipt)
    return standings.boards()


def raced(store, source=None, **options):
    with record.opened(plan(store, source, **options), print) as planned:
        receipts = compute(planned)
        results = Results(store, record.close(planned, receipts))
    return planned, receipts, results


def values(board):
    return {place.strategy: place.value for place in board.places}


CLASSES = {"source": {"c": customers()}, "target": "churn", "strategies": ["prior", "logistic"]}


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "mae", "strategies": ["mean", "ols", "zig-qest", Moody()]},
        {"metric": "rmse", "strategies": ["mean", "ols"]},
        {"metric": "mape", "strategies": ["lad", "ols"]},
        {"metric": "roc-auc", **CLASSES},
        {"metric": "balanced-accuracy", **CLASSES},
    ],
    ids=lambda options: options["metric"],
)
def test_the_last_standings_are_the_reports_means_whether_computed_or_stored(store, options):
    planned, receipts, results = raced(store, splits=["random:0.5", "kfold:3"], **options)
    tally, metric = tally_scores(results), METRICS[options["metric"]]
    boards = boards_of(planned, receipts)
    assert boards == boards_of(planned, [replace(r, summary=None) for r in receipts])
    assert [board.split for board in boards] == ["random:0.5", "kfold:3"]
    for board in boards:
        (means,) = tally.means[board.split, "test"].values()
        expected = dict(zip(tally.strategies, means.values(metric), strict=True))
        assert values(board) == pytest.approx(expected, rel=1e-9)
        assert list(values(board)) == sorted(expected, key=lambda s: metric.sign * expected[s])
    failed = sum(place.failed for board in boards for place in board.places)
    assert failed == results.manifest.fits_failed
    assert bool(failed) == (metric.name == "mae")


@pytest.mark.parametrize(("metric", "title"), [(worst, "worst"), ("mape", "percentage error")])
def test_a_metric_that_comes_only_at_the_end_gives_way_to_the_usual_one(store, metric, title):
    planned, receipts, _ = raced(store, metric=metric)
    (said,) = as_sentences(boards_of(planned, receipts))
    assert said.startswith("Provisional MAE ")
    assert said.endswith(f"{title}, worked out at the end.")


def test_stored_trials_count_in_the_standings_and_not_in_the_progress(store):
    options = {"source": {"houses": houses()}, "splits": ["random:0.5"]}
    race(store, trials=4, **options)
    tracker = Tracker(plan(store, trials=6, **options))
    while not (progress := tracker.progress(None)).standings:
        pass
    tracker.close()
    assert (progress.fits, progress.standings[0].trials) == ((0, 4), (4, 6))


def test_only_the_first_trials_are_summarised(store):
    trials = SUMMARISED_TRIALS + 5
    options = {"strategies": ["mean", "qest"], "splits": ["random:0.5"], "trials": trials}
    with record.opened(plan(store, **options), print) as planned:
        (board,) = boards_of(planned, compute(planned))
    assert board.trials == (SUMMARISED_TRIALS, trials)


def board_of(scores, metric="mae", trials=4):
    """`scores` has each dataset and strategy's trials: None if unfinished, "x" if failed."""
    cells = [Cell(dataset=d, strategy=s, split="p", key="k", trials=trials) for d, s in scores]
    standings = Standings(cells, METRICS[metric])
    for (dataset, strategy), found in scores.items():
        for at, value in enumerate(found):
            if value is not None:
                unit = Unit(dataset, dataset, "p", "k", range(at, at + 1), 0.0, strategy)
                failed = np.array([value == "x"])
                summary = Summary({metric: np.array([10.0 if value == "x" else value])}, failed)
                standings.add(Receipt(unit, "", summary=summary))
    return next(iter(standings.boards()), None)


def test_a_strategy_that_has_had_only_easy_trials_does_not_lead():
    board = board_of({("d", "a"): [1, 9, 9], ("d", "b"): [2], ("d", "c"): [None, None, None, 0]})
    assert (values(board), board.waiting, board.trials) == ({"a": 1, "b": 2}, ("c",), (1, 4))


def test_a_failure_scores_the_worse_of_the_guess_and_the_worst_finisher():
    board = board_of({("d", "a"): ["x", "x"], ("d", "b"): ["x", 0], ("d", "c"): [30, 2]})
    assert list(values(board).items()) == [("b", 15), ("c", 16), ("a", np.inf)]
    assert as_sentences((board,))[0].endswith(": b 15.00 † 1 failed, c 16.00, a – † 2 failed.")


def test_a_trial_on_which_the_metric_is_undefined_is_left_out():
    board = board_of({("d", "a"): [np.nan, 0.6], ("d", "b"): [np.nan, 0.9]}, "roc-auc")
    assert (list(values(board)), board.trials) == (["b", "a"], (1, 4))
    assert board_of({("d", "a"): [np.nan]}, "roc-auc") is None


def test_several_datasets_go_by_rank_so_that_no_scale_decides():
    errors = {"big": (900, 800), "small": (1, 2), "tiny": (0.1, 0.2), "tie": (3, 3 + 1e-14)}
    scores = {(d, s): [e] for d, pair in errors.items() for s, e in zip("ab", pair, strict=True)}
    board = board_of(scores | {("later", "a"): [5], ("later", "b"): [], ("big", "c"): [0]})
    assert values(board) == {"a": 1.375, "b": 1.625}
    assert (board.datasets, board.skipping) == ((4, 5), ("c",))
