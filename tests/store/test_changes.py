import pytest
from sklearn.linear_model import Ridge

from racecourse.store.changes import between
from racecourse.support import fingerprint
from tests.racing import houses, race

BOTH = {"a": houses(1), "b": houses(2)}


def causes(changes):
    return {(change.dataset, change.strategy): change.causes for change in changes.changes}


def test_a_rerun_changes_nothing(store):
    changes = between(race(store), race(store))
    assert (changes.changes, changes.unchanged) == ([], 2)
    assert "nothing changed" in changes.sentences()[0]


def test_changed_data_is_named_with_the_scores_that_moved(store):
    before = race(store, BOTH, strategies=["ols"], bound=True)
    after = race(store, BOTH | {"b": houses(3)}, strategies=["ols"], bound=True)
    changes = between(before, after)
    assert causes(changes) == {("b", "ols"): ("data",), ("b", "bound (adaptive)"): ("data",)}
    (change,) = (change for change in changes.changes if change.strategy == "ols")
    for value, results in ((change.before, before), (change.after, after)):
        scores = results.scores().query("dataset == 'b' and cohort == 'test'")
        assert value == pytest.approx(scores["mae"].mean())


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"strategies": [Ridge(alpha=9)]}, "parameters"),
        ({"seed": 4}, "seed 0 → 4"),
        ({"trials": 8}, "trials 6 → 8"),
    ],
)
def test_a_changed_parameter_is_named(store, change, detail):
    same = {"strategies": [Ridge()]}
    (found,) = between(race(store, **same), race(store, **same | change)).changes
    assert (found.causes, found.moved) == (("parameter",), True)
    assert detail in found.detail


def test_a_changed_library_is_named_even_if_no_score_moved(store, monkeypatch):
    before, real = race(store, strategies=["cart"]), fingerprint._version
    monkeypatch.setattr(fingerprint, "_version", lambda n: "99" if n == "scikit-learn" else real(n))
    (found,) = between(before, race(store, strategies=["cart"])).changes
    assert (found.causes, found.moved) == (("version",), False)
    assert found.detail == f"scikit-learn {real('scikit-learn')} → 99"


def test_added_removed_and_recomputed_results_are_told_apart(store):
    changes = between(race(store), race(store, strategies=["ols", "cart"], fresh=True))
    assert causes(changes) == {
        ("houses", "ols"): ("recomputed",),
        ("houses", "cart"): ("added",),
        ("houses", "zig-qest"): ("removed",),
    }
