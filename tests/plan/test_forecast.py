from dataclasses import replace

from racecourse.plan.forecast import overhead
from tests.racing import houses, plan, race


def test_the_estimate_falls_with_more_workers_and_with_what_is_stored(store):
    planned = plan(store, strategies=["random-forest"], splits=["random:0.5"], trials=2000)
    one, four = (replace(planned, cluster_workers=workers) for workers in (1, 4))
    assert 3.9 < (one.seconds - overhead(1)) / (four.seconds - overhead(1)) < 4.1
    assert four.outline()[-1].startswith("Time: about ")
    assert four.outline()[-1].endswith(" on the cluster, with 4 workers")
    race(store)
    assert plan(store).seconds == 0
    assert "Time" not in " ".join(plan(store).outline())


def test_test_rows_get_a_bound_though_the_whole_table_is_too_large_for_one(store):
    options = {"splits": ["holdout:0.8"], "metric": "mse", "bound": True}
    planned = plan(store, {"houses": houses(rows=16_000)}, **options)
    (unit,) = (unit for unit in planned.stored.missing if unit.bound)
    assert (unit.split, unit.cost > 0) == ("holdout:0.8", True)
    assert "houses gets no error bound on all its rows" in " ".join(planned.manifest.notes)
