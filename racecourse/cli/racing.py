"""`racecourse run` and `racecourse plan`."""

import json
import sys
import time
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from racecourse.cli.options import Choices, Columns, FileOptions, JsonOption, Running
from racecourse.support.plurals import count
from racecourse.support.wording import sentences

if TYPE_CHECKING:
    from racecourse.plan.planner import Plan

Sources = Annotated[
    list[str],
    Argument(
        metavar="STUDY | FILE...",
        help="heuristics, automl, bounds, classes or a .toml file; or tables, with --target.",
    ),
]


def run(
    sources: Sources,
    choices: Choices,
    columns: Columns,
    running: Running,
    reading: FileOptions,
    as_json: JsonOption = False,
) -> None:
    """Race strategies on a study's datasets or on your own tables."""
    from racecourse.flows.launch import launch
    from racecourse.progress.terminal import Terminal

    started = time.monotonic()
    planned = make_plan(sources, choices, columns, running, reading)
    with Terminal() as terminal:
        terminal.planned(planned)
        try:
            published = launch(planned, running.cluster, terminal)
        except KeyboardInterrupt:
            terminal.tell(f"Interrupted. {planned.how_to_resume}")
            raise
    manifest = published.manifest
    if as_json:
        counts = manifest.model_dump(
            include={
                "outcome",
                "fits_computed",
                "fits_reused",
                "fits_failed",
                "curve_fits_computed",
            }
        )
        failed = sorted({omission.dataset for omission in manifest.omissions if omission.failed})
        about = {
            "datasets_failed": failed,
            "verdict": published.analysis.verdict,
            "verdicts": published.analysis.verdict_dicts(),
            "seconds": round(time.monotonic() - started, 3),
            "core_hours": manifest.core_hours,
            "costs": [cost.model_dump() for cost in manifest.costs or ()],
        }
        print(json.dumps({"run": manifest.id, "report": published.report, **counts, **about}))
    else:
        from racecourse.report.terminal import show

        show(published.analysis)
        curve_fits = manifest.curve_fits_computed
        print(
            sentences(
                f"Run {manifest.id}: {count(manifest.fits_computed, 'fit')} computed, "
                f"{manifest.fits_reused:,} reused.",
                manifest.failures,
                f"The learning curve took {count(curve_fits, 'more fit')}." if curve_fits else None,
            )
        )
        print(f"Report: {published.report}")
    if manifest.failures:
        raise Exit(1)


def plan(
    sources: Sources,
    choices: Choices,
    columns: Columns,
    running: Running,
    reading: FileOptions,
    as_json: JsonOption = False,
) -> None:
    """Say what a run would find stored, what is left, and how long that can take."""
    from racecourse.progress.terminal import Terminal

    planned = make_plan(sources, choices, columns, running, reading)
    if not as_json:
        Terminal(stderr=False).planned(planned)
        return
    manifest = planned.manifest
    summary = {
        "datasets": [dataset.name for dataset in manifest.datasets],
        "strategies": [strategy.name for strategy in manifest.strategies],
        "fits": planned.fits_stored + planned.fits_left,
        "fits_stored": planned.fits_stored,
        "fits_left": planned.fits_left,
        "estimated_seconds": round(planned.seconds, 1),
        "machine_hours": planned.machine_hours,
        "omissions": [omission.model_dump() for omission in manifest.omissions],
    }
    print(json.dumps(summary))


def make_plan(
    sources: list[str], choices: Choices, columns: Columns, running: Running, reading: FileOptions
) -> Plan:
    from racecourse.flows.launch import plan_for
    from racecourse.store import Store
    from racecourse.study.request import describe_command, make_study

    study = make_study(sources, choices.given() | columns.given() | reading.given())
    store, command = Store.open(running.store), describe_command(sys.argv[1:])
    return plan_for(study, store, command, running.cluster, running.task_per, running.fresh)
