"""`racecourse bound`: how low might the error go on one table?"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from racecourse.bounds.spec import LOSS_NAMES, SHUFFLES, BoundSpec, Distance, Link, Loss, error_text
from racecourse.cli.options import Columns, FileOptions, JsonOption
from racecourse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from racecourse.data.dataset import Dataset
    from racecourse.report.bound import ErrorBound


def bound(
    file: Annotated[str, Argument(help="A table: a path or a URL.")],
    target: Annotated[str, Option(help="The column to predict.")],
    loss: Annotated[
        Loss | None, Option(help="The error to bound: by default mae, or brier for two classes.")
    ] = None,
    link: Annotated[
        Link | None, Option(help="How far close rows' predictions may differ; adaptive by default.")
    ] = None,
    distance: Annotated[Distance, Option(help="The distance between standardised rows.")] = "l2",
    delta: Annotated[
        float | None, Option(help="Link rows within this distance; by default, by a rule.")
    ] = None,
    slope: Annotated[float | None, Option(help="Use the link slope × distance.")] = None,
    shuffles: Annotated[int, Option(help="Shuffles of the target, for φ₀.")] = SHUFFLES,
    seed: Annotated[int, Option(help="Seeds the shuffles and the reference models.")] = 0,
    curve: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw the bound against δ.")
    ] = None,
    hardest: Annotated[int, Option(min=0, help="How many of the hardest rows to list.")] = 5,
    leave_out: Annotated[
        bool, Option("--leave-out", help="Bound again with each feature left out.")
    ] = False,
    as_json: JsonOption = False,
    *,
    columns: Columns,
    reading: FileOptions,
) -> None:
    """Estimate how low a model's error could go on a table."""
    options = {"link": link, "distance": distance, "delta": delta, "slope": slope}
    spec = BoundSpec.parse(options | {"shuffles": shuffles})
    if curve is not None and (curve.suffix.lower() != ".svg" or not curve.parent.is_dir()):
        raise InputError(f"--curve needs an .svg file in a folder that exists, not {curve}.")

    from racecourse import error_bound
    from racecourse.data.sources import load
    from racecourse.data.spec import DatasetSpec
    from racecourse.metrics.catalogue import METRICS

    task = loss and METRICS[loss].task
    source = {"path": file, "target": target} | columns.given() | reading.given()
    dataset = load(DatasetSpec.parse(source | {"task": task}))
    if len(dataset.task.classes) > 2:
        raise InputError(
            f"The bound is for numbers or two classes, and {dataset.target!r} has "
            f"{len(dataset.task.classes)} classes. To read it as a number, pass --loss mae."
        )
    for note in dataset.notes:
        typer.echo(_for_this_command(note), err=True)

    result = error_bound(
        dataset.X,
        dataset.y,
        **spec.model_dump(exclude={"datasets", "loss"}),
        loss="brier" if dataset.task.classes else loss,
        seed=seed,
        curve=curve is not None,
        leave_out=leave_out,
    )
    rows = result.hardest(hardest)
    rows.insert(0, "row_id", dataset.row_ids[rows.pop("row").to_numpy()])
    if as_json:
        extras = {"reading": result.reading, "hardest": rows.to_dict("records")}
        typer.echo(json.dumps(result.model_dump(exclude={"skipped"}) | extras))
    else:
        typer.echo("\n\n".join(_sections(dataset, result, rows)))
    if curve is not None:
        try:
            curve.write_text(result.curve_svg(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {curve}: {error.strerror}.") from None
        typer.echo(f"The curve is in {curve}.", err=True)


def _for_this_command(note: str) -> str:
    """The reader's notes name the option `--task` of `run`, for which `--loss` stands here."""
    return note.replace("--task regression", "--loss mae")


def _sections(dataset: Dataset, result: ErrorBound, hardest: pd.DataFrame) -> list[str]:
    figures = {
        f"bound on {LOSS_NAMES[result.loss]}": result.bound,
        "null": result.null,
        "best reference": result.reference_error,
        "φ": result.phi,
        "φ₀": result.phi0,
        "δ": result.delta,
        "slope": result.slope,
    }
    sections = [
        f"{dataset.name}: {dataset.target} from {', '.join(map(str, dataset.X.columns))}\n"
        f"{result.rows:,} rows, {result.pairs:,} pairs within δ, link: {result.link}",
        "\n".join(f"  {name:22}{error_text(x)}" for name, x in figures.items() if x is not None),
        result.reading,
    ]
    if len(hardest):
        table = hardest.to_string(index=False, float_format=error_text)
        sections.append(f"The rows hardest to predict (row_id counts data rows from 0):\n{table}")
    if result.left_out:
        changes = (f"  {error_text(rise):>12}  {name}" for name, rise in result.left_out.items())
        sections.append("\n".join(["The bound's change with a feature left out:", *changes]))
    return sections
