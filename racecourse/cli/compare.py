"""`racecourse compare`: the tests and the report for anyone's results table."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from racecourse.cli.options import FileOptions, JsonOption, on_this_machine


def compare(
    results: Annotated[str, Argument(help="A table of results, long or wide: a file or a URL.")],
    dataset: Annotated[str | None, Option(help="The column that names the dataset.")] = None,
    strategy: Annotated[
        str | None, Option(help="The column that names the strategy. Not for a wide table.")
    ] = None,
    score: Annotated[str | None, Option(help="The column of scores. Not for a wide table.")] = None,
    wide: Annotated[
        bool, Option("--wide", help="Race the numeric columns even if they look like measures.")
    ] = False,
    lower_is_better: Annotated[
        bool | None,
        Option(
            "--lower-is-better/--higher-is-better",
            help="Whether the scores are errors or costs.",
            show_default="higher, unless they are named as an error",
        ),
    ] = None,
    trial: Annotated[
        str | None, Option(help="The column of folds or repeats, or several: repeat,fold.")
    ] = None,
    test_fraction: Annotated[
        float | None, Option(help="On one dataset, the share of rows that each trial held out.")
    ] = None,
    scale: Annotated[
        Literal["none", "relative", "rank"] | None,
        Option(help="How to make datasets comparable. By default it follows the scores' sizes."),
    ] = None,
    reference: Annotated[
        str | None, Option(help="Test the others against this strategy only.")
    ] = None,
    alpha: Annotated[float, Option(help="The significance level.")] = 0.05,
    anova: Annotated[
        Literal["repeated", "one-way"], Option(help="one-way also unpairs the t-tests.")
    ] = "repeated",
    out: Annotated[
        Path | None,
        Option(help="The report's folder.", show_default="NAME-report", callback=on_this_machine),
    ] = None,
    as_json: JsonOption = False,
    *,
    reading: FileOptions,
) -> None:
    """Test which strategy is best in a table of results from anywhere, and write the report."""
    from racecourse import report as reporting
    from racecourse.study.request import describe_command

    compared = reporting.compare(
        results,
        dataset=dataset,
        strategy=strategy,
        score=score,
        trial=trial,
        wide=wide,
        lower_is_better=lower_is_better,
        test_fraction=test_fraction,
        scale=scale,
        reference=reference,
        alpha=alpha,
        anova=anova,
        command=describe_command(sys.argv[1:]),
        **reading.given(),
    )
    report = compared.save(out or f"{Path(compared.title).stem}-report")
    if as_json:
        print(json.dumps(compared.to_dict() | {"report": str(report)}))
        return
    from racecourse.report.terminal import show

    if compared.notes:
        print(*compared.notes, sep="\n", end="\n\n")
    show(compared)
    print(f"Report: {report}")
