"""What `runs` and the report say that a run has done, and what that cost."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from racecourse.errors import RunCancelled, RunStopped
from racecourse.plan import record, work
from racecourse.report.publish import publish
from racecourse.store import Store, accounts, runs, scores
from racecourse.store.costs import hours_text
from racecourse.store.pruning import prune
from racecourse.store.results import Results
from tests.racing import compute, plan, race


def listed(command):
    return json.loads(command("runs", "--json").out)["runs"]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [(RunCancelled, "interrupted"), (RunStopped, "stopped"), (None, "killed")],
)
def test_an_unfinished_run_shows_what_it_stored(store, command, monkeypatch, ending, outcome):
    race(store, trials=2)
    with pytest.raises(RunStopped), record.opened(plan(store), print) as live:  # noqa: PT012
        unit = live.stored.missing[0]
        for trials in (range(2, 5), range(4, 5)):  # A worker that was given up stores one again.
            work.do(live.job([unit.over(trials)], {}), lambda _: None)
        running = listed(command)[-1]
        raise (ending or RunStopped)("It ends.")
    if ending is None:
        store.remove([f"runs/{live.manifest.id}/manifest.json"])
    assert (running["outcome"], running["computed"], running["reused"]) == ("running", 3, 4)
    monkeypatch.setattr(accounts, "_SETTLING", timedelta())
    ended = listed(command)[-1]
    assert ended == running | {"outcome": outcome, "failed": 0, "core_hours": ended["core_hours"]}
    assert ended["core_hours"] > 0
    assert race(store).manifest.fits_computed == 12 - 4 - 3
    # It is counted once, and so stays the same with its objects gone.
    store.remove(["results"])
    assert listed(command)[1] == ended


def test_core_hours_are_split_into_computed_and_reused(store, command):
    with record.opened(plan(store, trials=4), print) as planned:
        timed = [replace(r, seconds=900 * r.unit.fits) for r in compute(planned)]
        first = record.close(planned, timed)
    assert {cost.strategy: (cost.computed, cost.reused) for cost in first.costs} == {
        "ols": (1, 0),
        "zig-qest": (1, 0),
    }
    second = race(store, strategies=["ols", "mean"], trials=4, bound=True)
    ols, mean, bounds = sorted(second.manifest.costs, key=lambda cost: cost.strategy != "ols")
    assert ols.computed == mean.reused == 0 < min(ols.reused, mean.computed)
    assert bounds.computed == second.manifest.bounds[0].record.seconds / 3600
    total = mean.computed + bounds.computed
    assert [run["core_hours"] for run in listed(command)] == [2, total]
    assert [line.split()[-1] for line in command("runs").out.splitlines()] == [
        *("core-hours", "2.0", hours_text(total))
    ]
    published = publish(second)
    table = pd.read_csv(Path(published.report).parent / "tables/core-hours.csv", index_col=0)
    assert table.loc["(all)"].tolist() == pytest.approx([total, ols.reused, total + ols.reused])
    assert "### Core" in published.analysis.markdown()


def test_a_budgeted_fit_counts_all_its_cores(store):
    options = {"strategies": [{"name": "ols", "budgeted": True}], "trials": 1}
    with record.opened(plan(store, cores=1, memory="1GB", **options), print) as planned:
        (receipt,) = work.give_up(planned.job(planned.stored.missing, {}), "It timed out.")
        (strategy,) = planned.manifest.strategies
        wide = strategy.model_copy(
            update={"limits": strategy.limits.model_copy(update={"cores": 8})}
        )
        planned = replace(
            planned, manifest=planned.manifest.model_copy(update={"strategies": (wide,)})
        )
        assert record.close(planned, [replace(receipt, seconds=1800)]).core_hours == 4


def test_an_objects_time_is_its_own_record_or_else_its_fits():
    labels = dict.fromkeys(["cohort", "status", "message"], ["text"] * 4)
    table = pa.table({"trial": [0, 0, 1, 1], "seconds": [2.0, 2.0, 3.0, 3.0], **labels})
    assert scores.seconds(scores.encode(table, [], None)) == 5
    assert scores.seconds(scores.encode(table, [], None, 4.5)) == 4.5


def test_runs_of_format_1_are_listed_costed_and_compared_with(store, command):
    shutil.copytree(Path(__file__).parents[1] / "store/format-1", store.url)
    old = Results.open(Store.open(store.url))
    (row,) = listed(command)
    assert (row["computed"], row["core_hours"]) == (2, None)
    assert "(error bounds)" in Path(publish(old).report).read_text()
    new = race(store, name=old.manifest.settings.name).manifest
    assert runs.previous(store, new) == old.manifest
    store.remove([f"runs/{old.manifest.id}/manifest.json"])
    killed = listed(command)[0]
    assert (killed["outcome"], killed["computed"]) == ("killed", 2)
    assert old.manifest.objects <= set(prune(store, 1, timedelta()).objects)


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[]", b'{"id": "x"}'])
def test_a_run_with_every_file_damaged_stops_neither_runs_nor_prune(store, command, damage):
    damaged, old, new = (race(store, trials=2).manifest.id for _ in range(3))
    for name in ("started", "manifest", "heartbeat"):
        store.write(f"runs/{damaged}/{name}.json", damage)
    store.write(f"runs/{old}/heartbeat.json", damage)
    assert [run["run"] for run in listed(command)] == [old, new]
    said = command("prune", "--keep", 1)
    assert (said.out.split()[0], damaged in said.err) == (old, True)
    assert len(Results.open(store).scores()) == 8
