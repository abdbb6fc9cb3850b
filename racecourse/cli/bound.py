"""`racecourse bound`: how low could any model's error go on one table?"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from racecourse.bounds.spec import SHUFFLES, BoundSpec, Distance, Link, Loss, error_text
from racecourse.cli.options import Columns, FileOptions, JsonOption
from racecourse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from racecourse.data.dataset import Dataset
    from racecourse.report.bound import ErrorBound


def bound(
    file: Annotated[str, Argument(help="A table: a path or a URL.")],
    target: Annotated[str, Option(help="The column to predict.")],
    loss: Annotated[Loss, Option(help="The error to bound.")] = "mae",
    link: Annotated[
        Link | None, Option(help="How far close rows' predictions may differ; adaptive by default.")
    ] = None,
    distance: Annotated[Distance, Option(help="The distance between standardised rows.")] = "l2",
    delta: Annotated[
        float | None, Option(help="Link rows within this distance; by default 5% of all pairs.")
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
    """Estimate the least error that any model could reach on a table."""
    options = {"loss": loss, "link": link, "distance": distance, "delta": delta, "slope": slope}
    spec = BoundSpec.parse(options | {"shuffles": shuffles})
    if curve is not None and (curve.suffix.lower() != ".svg" or not curve.parent.is_dir()):
        raise InputError(f"--curve needs an .svg file in a folder that exists, not {curve}.")

    from racecourse import error_bound
    from racecourse.data.sources import load
    from racecourse.data.spec import DatasetSpec

    source = {"path": file, "target": target, "task": "regression"}
    dataset = load(DatasetSpec.parse(source | columns.given() | reading.given()))
    for note in dataset.notes:
        typer.echo(note, err=True)

    result = error_bound(
        dataset.X,
        dataset.y,
        **spec.model_dump(exclude={"datasets"}),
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


def _sections(dataset: Dataset, result: ErrorBound, hardest: pd.DataFrame) -> list[str]:
    figures = {
        f"bound on {result.loss.upper()}": result.bound,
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
        "\n".join(f"  {name:16}{error_text(x)}" for name, x in figures.items() if x is not None),
        result.reading,
    ]
    if len(hardest):
        table = hardest.to_string(index=False, float_format=error_text)
        sections.append(f"The rows hardest to predict (row_id counts data rows from 0):\n{table}")
    if result.left_out:
        changes = (f"  {error_text(rise):>12}  {name}" for name, rise in result.left_out.items())
        sections.append("\n".join(["The bound's change with a feature left out:", *changes]))
    return sections
