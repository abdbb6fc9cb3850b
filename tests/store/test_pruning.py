import threading
from datetime import timedelta

import pytest

from racecourse.plan import record
from racecourse.store import runs
from racecourse.store.pruning import prune
from racecourse.store.results import Results
from tests.racing import assert_same_scores, compute, houses, plan, race


def test_old_runs_go_with_the_objects_that_only_they_use(store):
    old = race(store, {"houses": houses(5)})
    shared = race(store)
    new = race(store, trials=9)
    expected = new.scores()
    assert prune(store, keep=1, dry_run=True).runs == [shared.manifest.id, old.manifest.id]
    assert len(runs.ids(store)) == 3
    prune(store, keep=1)
    assert runs.ids(store) == [new.manifest.id]
    assert new.scores().equals(expected)
    assert plan(store, {"houses": houses(5)}).fits_stored == 0
    assert len(store.names("datasets")) == 1


def test_by_default_every_run_stays_and_young_runs_do_by_age(store):
    race(store), race(store, fresh=True)
    assert prune(store).runs == prune(store).objects == []
    assert prune(store, older_than=timedelta(days=1)).runs == []


def test_each_study_keeps_its_own_newest_runs(store):
    first, _, last = race(store, name="a"), race(store, name="b"), race(store, name="b")
    prune(store, keep=1)
    assert runs.ids(store) == [first.manifest.id, last.manifest.id]


def test_an_interrupted_run_stays_until_its_work_is_done_or_an_age_is_named(store):
    with pytest.raises(KeyboardInterrupt), record.opened(plan(store), print) as broken:  # noqa: PT012
        compute(broken)
        raise KeyboardInterrupt
    race(store, strategies=["mean"]), race(store, trials=2)
    assert prune(store, keep=2).runs == []
    assert prune(store, keep=2, older_than=timedelta(), dry_run=True).runs == [broken.manifest.id]
    assert race(store).manifest.fits_computed == 0
    assert broken.manifest.id in prune(store, keep=1).runs


def test_files_that_are_not_the_stores_own_stay(store):
    race(store)
    theirs = ["results/notes.txt", "datasets/sales.parquet", "runs/mine/log.json"]
    for name in theirs:
        store.write(name, b"mine")
    prune(store, keep=0)
    assert [store.read(name) for name in theirs] == [b"mine"] * 3


def test_a_live_run_loses_nothing_that_it_reuses_or_has_computed(store):
    race(store)
    with record.opened(plan(store, trials=9), print) as live:
        receipts = compute(live)
        assert len(prune(store, keep=0).runs) == 1
        results = Results(store, record.close(live, receipts))
    assert_same_scores(results.scores(), race(store, trials=9, fresh=True).scores())


def test_what_is_pruned_between_planning_and_starting_is_computed_again(store):
    expected = race(store).scores()
    planned = plan(store)
    prune(store, keep=0)
    with record.opened(planned, print) as live:
        results = Results(store, record.close(live, compute(live)))
    assert results.manifest.fits_computed == 12
    assert_same_scores(results.scores(), expected)


def test_a_run_waits_for_a_pruning_under_way(store):
    waiting, order = threading.Event(), []

    def start():
        with record.opened(plan(store), lambda message: waiting.set()):
            order.append("run")

    with runs.beating(store, "pruning/other.json"):
        thread = threading.Thread(target=start)
        thread.start()
        assert waiting.wait(60)
        order.append("pruning")
    thread.join()
    assert order == ["pruning", "run"]


def test_a_runs_learning_curve_stays_with_it(store):
    table = {"houses": houses(rows=200)}
    assert race(store, table, curve=True).manifest.curve_fits_computed == 5
    assert prune(store).objects == []
    assert race(store, table, curve=True).manifest.curve_fits_computed == 0
