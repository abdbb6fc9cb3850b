"""The commands that serve until they are stopped: schedule, ui and worker; and prepare."""

import os
import sys
from typing import Annotated

from typer import Argument, Option

from racecourse.cli.options import (
    Choices,
    Columns,
    FailIfWorseOption,
    FileOptions,
    Running,
    WatchedOption,
)
from racecourse.cli.racing import Sources, make_plan
from racecourse.errors import InputError, unknown
from racecourse.services import keep_traffic_local
from racecourse.support.plurals import count


def schedule(
    sources: Sources,
    choices: Choices,
    columns: Columns,
    running: Running,
    reading: FileOptions,
    cron: Annotated[str, Option(help="When to run.")] = "0 2 * * *",
    timezone: Annotated[
        str | None, Option(help="Such as Europe/Zurich.", show_default="this machine's")
    ] = None,
    name: Annotated[
        str | None, Option(help="The deployment's name.", show_default="the study's")
    ] = None,
    port: Annotated[
        int, Option(min=0, max=65535, help="The embedded server's port.", show_default="a free one")
    ] = 0,
    fail_if_worse: FailIfWorseOption = None,
    strategy: WatchedOption = None,
) -> None:
    """Rerun a study on a schedule, computing what changed, until this command is stopped."""
    keep_traffic_local()
    from racecourse.analysis.gate import allowed_share
    from racecourse.flows.deployment import Nightly, serve

    # A mistake shows now, and not at two in the morning.
    if fail_if_worse is not None:
        allowed_share(fail_if_worse)
    plan = make_plan(sources, choices, columns, running, reading)
    if strategy and strategy not in plan.strategies:
        raise unknown("strategy", strategy, plan.strategies, "the study")
    options = choices.given() | columns.given() | reading.given()
    nightly = Nightly(
        sources,
        plan.store.url,
        options,
        running.cluster,
        running.task_per,
        running.fresh,
        fail_if_worse,
        strategy,
    )
    serve(nightly, name or plan.manifest.settings.name, cron, timezone, port, _say)


def ui(
    port: Annotated[int, Option(min=0, max=65535, help="The port, on loopback.")] = 4200,
) -> None:
    """Serve the Prefect UI, with this machine's past and live runs."""
    keep_traffic_local()
    from racecourse.services.prefect_api import api_with_ui
    from racecourse.tables.locations import redact

    with api_with_ui(port) as api:
        api.wait()
        if api.server is None:
            _say(f"Runs go to your own Prefect server. Its UI is at {redact(api.ui)}")
            return
        _say(api.directions("stops it"))
        api.server.process.wait()
        raise api.server.failure("The Prefect server")


def worker(
    address: Annotated[str, Argument(help="The Dask scheduler, such as tcp://host:8786.")],
    cores: Annotated[int | None, Option(min=1, help="Cores to offer.", show_default="all")] = None,
    memory: Annotated[str | None, Option(help="Memory to offer.", show_default="all")] = None,
) -> None:
    """Give this machine to a Dask scheduler: a worker on each core, with budgets that hold."""
    keep_traffic_local()
    from racecourse.budget.limits import check_fits, parse_size, size_text, this_machine
    from racecourse.services.preloading import DRAWS, ESTIMATORS, ONE_THREAD, preload
    from racecourse.services.workers import host, load_tasks, supervise

    os.environ.update(ONE_THREAD)
    machine = this_machine()
    offer = (cores or machine[0], parse_size(memory) if memory else machine[1])
    check_fits(*offer, *machine)
    _say(f"Offering {count(offer[0], 'core')} and {size_text(offer[1])} to {address}")
    load_tasks()
    preload([*ESTIMATORS, *DRAWS])
    with host():
        if not supervise(address, *offer):
            raise InputError(f"No Dask scheduler answers at {address}.")


def prepare(
    tools: Annotated[list[str] | None, Argument(help="AutoML tools.", show_default="all")] = None,
) -> None:
    """Build the AutoML tools' environments now, and not at their first use."""
    from racecourse.budget.environments import ensure
    from racecourse.strategies.automl.catalogue import TOOLS

    if wrong := [tool for tool in tools or [] if tool not in TOOLS]:
        raise unknown("tool", wrong[0], TOOLS)
    for tool in tools or TOOLS:
        ensure(TOOLS[tool].environment, lambda message: print(message, file=sys.stderr))
        _say(f"{tool} is ready.")


def _say(message: str) -> None:
    print(message, flush=True)
