"""The commands that read a store, and start no server: runs, report, export, diff and prune."""

import json
import re
import sys
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from racecourse.cli.options import (
    FailIfWorseOption,
    JsonOption,
    StoreOption,
    WatchedOption,
    names,
    on_this_machine,
)
from racecourse.errors import InputError
from racecourse.support.plurals import count

if TYPE_CHECKING:
    from racecourse.store.manifest import Manifest
    from racecourse.store.results import Results

Run = Annotated[str | None, Argument(help="A run's id, or its start.", show_default="the latest")]
TableOption = Annotated[
    Path | None,
    Option(
        help="A .csv, .csv.gz or .parquet file.",
        show_default="CSV on stdout",
        callback=on_this_machine,
    ),
]


def runs(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """List the store's runs, oldest first."""
    from racecourse.progress.terminal import console, show_table
    from racecourse.store import Store, runs
    from racecourse.store.accounts import account
    from racecourse.store.costs import hours_text
    from racecourse.support.wording import NOTHING

    where = Store.open(store)
    whole, damaged = runs.survey(where)

    def row(manifest: Manifest) -> dict[str, Any]:
        outcome = runs.outcome(where, manifest)
        return {
            "run": manifest.id,
            "study": manifest.settings.name,
            "started": manifest.started.astimezone().isoformat(" ", "seconds"),
            "outcome": outcome,
            "datasets": len(manifest.datasets),
            **account(where, manifest, outcome).model_dump(),
        }

    rows = where.each(row, whole[::-1])
    _tell_of_damage(damaged)
    if as_json:
        print(json.dumps({"runs": rows} | ({"damaged": list(damaged)} if damaged else {})))
    elif rows:
        shown = [each | {"core_hours": hours_text(each["core_hours"])} for each in rows]
        cells = [[NOTHING if v is None else v for v in each.values()] for each in shown]
        show_table(console(), [name.replace("_", "-") for name in rows[0]], cells)
    elif not damaged:
        print(f"There are no runs at {where.url}.")


def report(
    run: Run = None,
    out: Annotated[
        Path | None,
        Option(
            help="A folder for the page, tables and figures, or an .html file for the page.",
            callback=on_this_machine,
        ),
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a run's report from the store alone."""
    from racecourse.report.publish import publish
    from racecourse.report.terminal import show

    published = publish(open_run(store, run), out)
    if as_json:
        print(json.dumps({"run": published.manifest.id, "report": published.report}))
    else:
        show(published.analysis)
        print(f"Report: {published.report}")


def export(
    run: Run = None,
    out: TableOption = None,
    predictions: Annotated[
        bool, Option("--predictions", help="A row per held-out prediction, with its row id.")
    ] = False,
    fits: Annotated[
        bool, Option("--fits", help="A row per budgeted fit: time, memory, model, versions, log.")
    ] = False,
    datasets: Annotated[list[str] | None, Option(metavar="A,B", help="Only these.")] = None,
    strategies: Annotated[list[str] | None, Option(metavar="A,B", help="Only these.")] = None,
    trials: Annotated[
        list[str] | None, Option(metavar="0,5-9", help="Only these, numbered from 0.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write a run's scores: a row per fit and cohort."""
    from racecourse.store.export import export

    if predictions and fits:
        raise InputError("--predictions and --fits make different tables. Give one of them.")
    results = open_run(store, run).only(names(datasets), names(strategies))
    if not results.manifest.strategies:
        raise InputError("This run has no fits. Its bounds are among the report's tables.")
    chosen = _trials(names(trials))
    if predictions:
        from racecourse.store.predictions import predictions_of

        frames = predictions_of(results, chosen)
    else:
        frames = results.fits() if fits else results.exported()
    if chosen:
        frames = (part for f in frames if len(part := f[f["trial"].isin(chosen)]))
    rows = export(frames, out)
    if out:
        print(f"Wrote {count(rows, 'row')} of run {results.manifest.id} to {out}.", file=sys.stderr)


def diff(
    before: Annotated[str | None, Argument(show_default="the study's run before AFTER")] = None,
    after: Run = None,
    fail_if_worse: FailIfWorseOption = None,
    strategy: WatchedOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what moved between two runs, and why: data, version or parameter."""
    from racecourse.analysis.difference import Difference
    from racecourse.analysis.gate import allowed_share
    from racecourse.progress.terminal import console, show_table
    from racecourse.store import runs
    from racecourse.store.results import Results

    allowed = None if fail_if_worse is None else allowed_share(fail_if_worse)
    later = open_run(store, after)
    earlier = (
        runs.finished(later.store, before) if before else runs.previous(later.store, later.manifest)
    )
    if earlier is None:
        raise InputError(f"Run {later.manifest.id} is the first of its study. Name two runs.")
    difference = Difference.of(Results(later.store, earlier), later, strategy)
    headers, rows = difference.changes.table(most=25)
    print(json.dumps(difference.to_dict()) if as_json else "\n".join(difference.sentences()))
    if rows and not as_json:
        print("\nThe largest moves (--json gives all):")
        show_table(console(), headers, rows)
    if allowed is not None and (failure := difference.gate.failure(allowed)):
        print(failure, file=sys.stderr)
        raise Exit(3)


def prune(
    keep: Annotated[int | None, Option(min=0, help="Keep each study's newest N runs.")] = None,
    older_than: Annotated[
        str | None, Option(metavar="30d", help="Remove only runs older than this many days.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    store: StoreOption = None,
) -> None:
    """Remove old runs, their history in Prefect and unused results. Safe beside a live run."""
    from racecourse.services.database import remove_superseded
    from racecourse.services.history import prune_history
    from racecourse.store import Store, pruning, runs

    if older_than is not None and not re.fullmatch(r"\d{1,5}(\.\d+)?d?", older_than):
        raise InputError(f"--older-than takes days, such as 30d, not {older_than!r}.")
    age = None if older_than is None else timedelta(days=float(older_than.rstrip("d")))
    where = Store.open(store, must_exist=True)
    pruned = pruning.prune(where, keep, age, dry_run)
    _tell_of_damage(pruned.damaged)
    verb = "Would remove" if dry_run else "Removed"
    removed = count(len(pruned.runs), "run"), count(len(pruned.objects), "unused object")
    print(*pruned.runs, f"{verb} {' and '.join(removed)}.", sep="\n")
    if flow_runs := prune_history(where.url, lambda: {*runs.ids(where)} - {*pruned.runs}, dry_run):
        print(f"{verb} {count(flow_runs, 'flow run')} from this host's Prefect history.")
    for file in remove_superseded(dry_run):
        print(f"{verb} {file}, which a later release of Prefect has taken over.")


def open_run(store: str | None, run: str | None) -> Results:
    from racecourse.store import Store, runs
    from racecourse.store.results import Results

    results = Results.open(Store.open(store, must_exist=True), run)
    used, newest = results.manifest.id, runs.ids(results.store)[-1]
    if run is None and newest != used:
        print(f"The latest run, {newest}, has not finished. Using {used}.", file=sys.stderr)
    return results


def _tell_of_damage(damaged: dict[str, str]) -> None:
    for message in damaged.values():
        print(message, file=sys.stderr)


def _trials(parts: list[str]) -> set[int]:
    chosen: set[int] = set()
    for part in parts:
        span = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise InputError(f"--trials takes numbers and ranges, such as 0,5-9, not {part!r}.")
        chosen.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return chosen
