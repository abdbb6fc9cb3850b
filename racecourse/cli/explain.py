"""`racecourse explain`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from racecourse.cli.models import DatasetOption, StrategyOption, telling_warnings
from racecourse.cli.options import JsonOption, StoreOption, names, on_this_machine
from racecourse.cli.stored import Run, open_run


def explain(
    run: Run = None,
    strategy: StrategyOption = None,
    dataset: DatasetOption = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Give the error by these columns too.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="A folder for the page, tables and figures, or an .html file for the page.",
            show_default="in the store",
            callback=on_this_machine,
        ),
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which columns a run's leader relies on, how they act, and where it errs."""
    from racecourse.models.entrant import Entrant
    from racecourse.progress.terminal import console, show_table
    from racecourse.report import explanation
    from racecourse.report.terminal import show

    with telling_warnings():
        found = explanation.explain(Entrant.of(open_run(store, run), strategy, dataset), names(by))
    page = found.save(out)
    if as_json:
        print(json.dumps(found.to_dict() | {"report": page}))
        return
    show(found.analysis)
    for table in found.tables_by:
        print(table.caption)
        show_table(console(), list(table.headers), table.texts)
        print()
    print(f"Explanation: {page}")
