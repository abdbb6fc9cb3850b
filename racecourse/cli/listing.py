"""`racecourse list`."""

import tomllib
from typing import Annotated, Literal

from typer import Argument


def list_(
    what: Annotated[
        Literal["strategies", "metrics", "datasets", "studies"], Argument(help="What to list.")
    ] = "studies",
) -> None:
    """List the built-in strategies, metrics, datasets or studies."""
    tables = {
        "strategies": _strategies,
        "metrics": _metrics,
        "datasets": _datasets,
        "studies": _studies,
    }
    rows = tables[what]()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def _strategies() -> list[list[str]]:
    from racecourse.metrics.task import TASKS
    from racecourse.strategies.catalogue import BUILTINS

    rows = [
        [name, each.group, ", ".join(TASKS[task].noun for task in each.tasks), each.summary]
        for name, each in BUILTINS.items()
    ]
    return [["strategy", "group", "predicts", "what it is"], *rows]


def _metrics() -> list[list[str]]:
    from racecourse.metrics.catalogue import METRICS
    from racecourse.metrics.task import TASKS

    rows = [
        [name, TASKS[each.task].noun, "higher" if each.higher_is_better else "lower", each.title]
        for name, each in METRICS.items()
    ]
    return [["metric", "judges", "better", "what it is"], *rows]


def _datasets() -> list[list[str]]:
    from racecourse.data.suites import catalogue

    rows = [
        [entry.name, suite, str(entry.rows), str(entry.features), entry.target, entry.domain]
        for suite in ("environments", "economics", "classes")
        for entry in catalogue(suite)
    ]
    return [["dataset", "suite", "rows", "features", "target", "domain"], *rows]


def _studies() -> list[list[str]]:
    from racecourse.study.builtin import BUILT_IN

    rows = [
        [name, tomllib.loads(path.read_text(encoding="utf-8")).get("description", "")]
        for name, path in BUILT_IN.items()
    ]
    return [["study", "what it is"], *rows]
