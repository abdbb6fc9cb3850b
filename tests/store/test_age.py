"""What a run asks of its store, counted in requests and in listed names."""

from collections import Counter

import numpy as np
import pytest
from aiobotocore.client import AioBaseClient

from racecourse.plan import record
from racecourse.plan.survey import survey
from racecourse.report.run import analyse
from racecourse.store import Store, datasets, index, objects, runs
from racecourse.store.pruning import prune
from racecourse.store.recent import Recent
from racecourse.store.results import Results
from tests.racing import assert_same_scores, compute, houses, plan, race
from tests.store.aging import history

QUICK = {"strategies": ["mean", "ols"], "task_per": "strategy", "trials": 2}


@pytest.fixture
def asked(monkeypatch):
    """Counts each kind of request to S3, each file read from a folder, and the names listed."""
    counts, call, names, read = Counter(), AioBaseClient._make_api_call, Store.names, Store._read

    async def counting(self, operation, parameters):
        counts[operation] += 1
        counts["datasets"] += operation == "GetObject" and "/datasets/" in parameters["Key"]
        answer = await call(self, operation, parameters)
        counts["names"] += len(answer.get("Contents", ())) + len(answer.get("CommonPrefixes", ()))
        return answer

    def listing(self, *arguments):
        found = names(self, *arguments)
        counts["names"] += len(found) * ("://" not in self.url)
        return found

    def reading(self, names):
        counts["read"] += len(names)
        return read(self, names)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", counting)
    monkeypatch.setattr(Store, "names", listing)
    monkeypatch.setattr(Store, "_read", reading)
    return counts


def as_a_new_process():
    objects.FETCHED.clear()
    datasets.LOADED.clear()


def interrupted(store, **options):
    with pytest.raises(KeyboardInterrupt), record.opened(plan(store, **options), print) as broken:  # noqa: PT012
        receipts = compute(broken)
        raise KeyboardInterrupt
    return broken, {receipt.object for receipt in receipts}


def nights(store, asked):
    """What each kind of run asks of the store."""
    kinds = {
        "stored": {},
        "fresh": {"fresh": True},
        "more trials": {"trials": 3},
        "other keys": {"seed": 1},
        "another study": {"name": "new"},
    }
    costs = {}
    for kind, options in kinds.items():
        as_a_new_process()
        asked.clear()
        run = Results.open(store, race(store, **QUICK | options).manifest.id)
        earlier = runs.previous(store, run.manifest)
        assert (earlier is None) == (kind == "another study")
        costs[kind] = +asked, run.manifest.fits_computed
    return costs


def assert_age_costs_nothing(young, old, asked):
    race(young, **QUICK)
    first = race(old, **QUICK).manifest
    old.each(lambda pair: old.write(pair[0], old.read(pair[1])), history(first, 30, 30))
    assert nights(old, asked) == nights(young, asked)


def test_a_run_asks_no_more_of_an_old_folder(tmp_path, asked):
    assert_age_costs_nothing(*(Store.open(tmp_path / n) for n in "ab"), asked)


def test_a_run_asks_no_more_of_an_old_store_on_s3(on_s3, asked):
    young, old = on_s3(), on_s3()
    assert_age_costs_nothing(young, old, asked)
    # Nor does the search for what a lost worker had stored, or the run after one that is cut short.
    broken, stored = interrupted(old, fresh=True, **QUICK)
    asked.clear()
    found = survey(old, broken.stored.missing, run=broken.manifest.id).found
    assert {receipt.object for receipt in found} == stored
    assert (asked["ListObjectsV2"], asked["names"]) == (2, 2)
    assert {receipt.object for receipt in plan(old, **QUICK).stored.found} == stored
    assert (asked["ListObjectsV2"], asked["names"]) == (4, 4)


def test_a_stored_run_makes_one_request_an_object_and_trusts_no_damaged_one(on_s3, asked):
    store, requests = on_s3(), {}
    for trials in (2, 12):
        options = QUICK | {"trials": trials, "task_per": "trial"}
        first = race(store, **options)
        as_a_new_process()
        asked.clear()
        analyse(race(store, **options))
        assert asked["datasets"] == 0
        requests[len(first.manifest.objects)] = sum(n for k, n in asked.items() if k[0].isupper())
    assert requests[24] - requests[4] == 20
    assert requests[4] <= 20

    expected, name = first.scores(), min(first.manifest.objects)
    dataset = datasets.object_name(first.manifest.datasets[0].digest)
    whole = store.read(dataset)
    store.write(name, b"?" + store.read(name)[1:])
    store.write(dataset, b"?" + whole[1:])
    again = race(store, **options)
    assert (again.manifest.fits_computed, store.read(dataset)) == (1, whole)
    assert_same_scores(again.scores(), expected)


@pytest.mark.parametrize("content", [None, b"", b'{"key": 3}'])
def test_a_store_loses_nothing_with_its_index(store, content):
    race(store, **QUICK)
    newest = race(store, fresh=True, **QUICK).manifest
    name = index.name_of(newest.datasets[0].digest)
    store.remove([name]) if content is None else store.write(name, content)
    assert race(store, **QUICK).manifest.objects == newest.objects


def test_an_index_stays_small_and_what_it_drops_is_found(store, monkeypatch):
    monkeypatch.setattr(index, "OTHER_KEYS", 1)
    first, *_ = (race(store, seed=seed, **QUICK).manifest for seed in range(3))
    assert store.read(index.name_of(first.datasets[0].digest)).count(b"objects") == 3
    assert race(store, seed=0, **QUICK).manifest.objects == first.objects


def test_a_run_that_closes_late_hides_nothing_newer(store):
    race(store, **QUICK)
    with record.opened(plan(store, **QUICK | {"trials": 3}), print) as slow:
        receipts = compute(slow)
        newest = race(store, fresh=True, **QUICK | {"trials": 3}).manifest
        record.close(slow, receipts)
    assert race(store, **QUICK | {"trials": 3}).manifest.objects == newest.objects


def test_pruning_the_newest_results_uncovers_older_ones_and_leaves_no_folders(store):
    kept = race(store, name="a", **QUICK).manifest
    race(store, name="b", fresh=True, **QUICK)
    race(store, {"other": houses(1)}, name="b", **QUICK)
    prune(store, keep=1)
    assert race(store, **QUICK).manifest.objects == kept.objects
    prune(store, keep=0)
    assert store.names("results") == []


def test_the_run_before_is_found_beyond_those_that_are_noted(store, monkeypatch):
    monkeypatch.setattr(runs, "_NOTED", 2)
    first, second, third, fourth = (race(store, **QUICK).manifest for _ in range(4))
    assert [runs.previous(store, run) for run in (first, second, third)] == [None, first, second]
    store.write(*store.names("studies"), b"[")
    assert runs.previous(store, fourth) == third


def test_a_dataset_is_read_once_and_no_user_can_change_it_for_the_next(store, asked):
    digest = race(store, **QUICK).manifest.datasets[0].digest
    as_a_new_process()
    asked.clear()
    for name in ("first", "second", "third"):
        dataset = datasets.load(store, digest, name)
        assert (dataset.name, datasets.encode(dataset)[0]) == (name, digest)
        dataset.y[:], dataset.row_ids[:], dataset.arrays.numbers[:] = 0, 0, 0
        dataset.X.loc[:, "area"], dataset.X.loc[:, "town"] = np.nan, "east"
        dataset.dtypes.clear()
    assert asked["read"] == 1


def test_memory_holds_the_last_used_up_to_its_limit():
    recent = Recent(10)
    for name in "abc":
        recent.keep(name, name, 4)
        recent.get("a")
    assert [recent.get(name) for name in "abc"] == ["a", None, "c"]
    recent.keep("large", "large", 11)
    assert (recent.get("a"), recent.get("large"), recent.size) == (None, "large", 11)
