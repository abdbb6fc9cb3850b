"""`racecourse fit` and `racecourse predict`."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from racecourse.cli.options import FileOptions, JsonOption, StoreOption, on_this_machine
from racecourse.cli.stored import Run, TableOption, open_run
from racecourse.errors import InputError
from racecourse.support.plurals import count

if TYPE_CHECKING:
    from racecourse.models.model import Model

StrategyOption = Annotated[
    str | None, Option(metavar="NAME", help="A strategy of the run.", show_default="the leader")
]
DatasetOption = Annotated[
    str | None, Option(metavar="NAME", help="Which dataset, if the run has several.")
]
_DEFAULT_FILE = Path("model.joblib")


def fit(
    run: Run = None,
    out: Annotated[
        Path | None,
        Option(help="The model's file.", show_default=str(_DEFAULT_FILE), callback=on_this_machine),
    ] = None,
    strategy: StrategyOption = None,
    dataset: DatasetOption = None,
    trial: Annotated[
        int | None, Option(help="Fit only to this trial's training rows, as the race did.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a run's leader to all rows, and keep it in a file."""
    from racecourse.models.files import check_name

    if out is None and _DEFAULT_FILE.exists():
        raise InputError(f"{_DEFAULT_FILE} is there already. To replace it, name it with --out.")
    check_name(out := out or _DEFAULT_FILE)
    with telling_warnings():
        model = _fitted(store, run, strategy, dataset, trial)
    model.save(out)
    if as_json:
        import json

        print(json.dumps({"model": str(out), **model.card_.model_dump(mode="json")}))
    else:
        print(model.card_, f"\nWrote {out}.", sep="\n")
    if model.recipe.strategy.secrets:
        print(f"{out} holds the model's secrets, so only you may read it.", file=sys.stderr)


def predict(
    rows: Annotated[str, Argument(metavar="FILE", help="The new rows.")],
    reading: FileOptions,
    model: Annotated[Path | None, Option(help="A file from `racecourse fit`.")] = None,
    run: Annotated[
        str | None, Option(help="Or fit this run's leader now.", show_default="the latest")
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="0.9", help="Add `low` and `high`, which hold this share of rows."),
    ] = None,
    out: TableOption = None,
    strategy: StrategyOption = None,
    dataset: DatasetOption = None,
    store: StoreOption = None,
) -> None:
    """Write new rows out again, with a prediction for each."""
    from racecourse.models.files import load
    from racecourse.models.new_rows import predict_file
    from racecourse.store.export import check_ending

    if model and (run or strategy or dataset):
        raise InputError("--model is already fitted. Leave out --run, --strategy and --dataset.")
    if out and check_ending(out).resolve() == Path(rows).expanduser().resolve():
        raise InputError(f"--out would replace the new rows, {rows}. Give it another name.")
    with telling_warnings():
        kept = load(model) if model else _fitted(store, run, strategy, dataset)
        written = predict_file(kept, rows, out, interval, **reading.given())
    card, where = kept.card_, f" to {out}" if out else ""
    print(
        f"Wrote {count(written, 'row')}{where}, with {card.target} as {card.strategy} of run "
        f"{card.run} predicts it.",
        file=sys.stderr,
    )


def _fitted(
    store: str | None,
    run: str | None,
    strategy: str | None,
    dataset: str | None,
    trial: int | None = None,
) -> Model:
    from racecourse.models.entrant import Entrant
    from racecourse.models.keeping import keep

    entrant = Entrant.of(open_run(store, run), strategy, dataset)
    if entrant.strategy.tool and (limits := entrant.record.limits):
        print(f"{entrant.record.name} searches again, within {limits}.", file=sys.stderr)
    return keep(entrant, trial)


@contextmanager
def telling_warnings() -> Iterator[None]:
    """Print each warning as a plain line, and not with the code that raised it."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
        yield
