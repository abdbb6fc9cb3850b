"""Options that several commands share, declared once as groups."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from racecourse.errors import InputError

StoreOption = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="A folder or s3://bucket/prefix.",
        show_default="RACECOURSE_STORE, or ./racecourse-store",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
FailIfWorseOption = Annotated[
    str | None,
    Option(metavar="5%", help="Fail if a dataset's leader is worse than before by more than this."),
]
WatchedOption = Annotated[
    str | None, Option(metavar="NAME", help="Follow this strategy, and not whichever leads.")
]


def _option(panel: str, help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def on_this_machine(out: Path | None) -> Path | None:
    """Refuse a URL, which as a path would make a folder named "s3:"."""
    if out is not None and out.parts and out.parts[0].endswith(":"):
        raise InputError("--out takes a path on this machine, not a URL.")
    return out


def names(given: list[str] | None) -> list[str]:
    """Split each use of an option at its commas. A name with a comma goes in double quotes."""
    rows = csv.reader(given or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


@dataclass(frozen=True)
class OptionGroup:
    def given(self) -> dict[str, Any]:
        """The options that were given, as keywords of the Python API."""
        return {
            key: names(value) if isinstance(value, list) else value
            for key, value in vars(self).items()
            if value is not None
        }


_FILE = "Reading a file that is ambiguous"


@dataclass(frozen=True)
class FileOptions(OptionGroup):
    sheet: Annotated[str | None, _option(_FILE, "A workbook's sheet, by name or number.")] = None
    header: Annotated[int | None, _option(_FILE, "The line of the names; 0 if none.")] = None
    encoding: Annotated[str | None, _option(_FILE, "The text encoding.")] = None
    decimal: Annotated[Literal[".", ","] | None, _option(_FILE, "The decimal mark.")] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _option(_FILE, "The order in a date.")
    ] = None
    missing: Annotated[
        list[str] | None, _option(_FILE, "More cells that mean no value.", "A,B")
    ] = None
    categorical: Annotated[
        list[str] | None, _option(_FILE, "Columns to read as categories.", "A,B")
    ] = None
    numeric: Annotated[
        list[str] | None, _option(_FILE, "Columns whose numbers are all real values.", "A,B")
    ] = None


_COLUMNS = "Columns"


@dataclass(frozen=True)
class Columns(OptionGroup):
    drop: Annotated[list[str] | None, _option(_COLUMNS, "Columns to leave out.", "A,B")] = None
    keep: Annotated[
        list[str] | None,
        _option(_COLUMNS, "Columns to use though they look like an id or the target.", "A,B"),
    ] = None
    time: Annotated[
        str | None,
        _option(_COLUMNS, "Orders a series or a panel; or its parts, as date,hour.", "COLUMN"),
    ] = None
    unit: Annotated[str | None, _option(_COLUMNS, "Names each row's unit.", "COLUMN")] = None
    lags: Annotated[
        str | None,
        _option(_COLUMNS, "Earlier periods to use as features: 1 to N, or as 1,2,7.", "N|A,B"),
    ] = None
    known: Annotated[
        list[str] | None, _option(_COLUMNS, "A series' columns that are known in advance.", "A,B")
    ] = None


_STUDY, _BUDGET, _RUNNING = "The study", "Each budgeted fit", "Running"


@dataclass(frozen=True)
class Choices(OptionGroup):
    target: Annotated[str | None, _option(_COLUMNS, "The column to predict.", "COLUMN")] = None
    task: Annotated[
        Literal["regression", "classification"] | None,
        _option(_COLUMNS, "By default, classes if the target is text or has two values."),
    ] = None
    positive: Annotated[
        str | None, _option(_COLUMNS, "The class of interest, of two.", "LABEL")
    ] = None
    weight: Annotated[
        str | None, _option(_COLUMNS, "How much each row counts, in fits and scores.", "COLUMN")
    ] = None
    strategies: Annotated[
        list[str] | None, _option(_STUDY, "Names, or package.module:Class.", "A,B")
    ] = None
    datasets: Annotated[
        list[str] | None, _option(_STUDY, "Only these, by name or pattern.", "A,B")
    ] = None
    split: Annotated[
        list[str] | None,
        _option(
            _STUDY,
            "random:F, holdout:F, ordered:F, kfold:K, kfold:KxR, rolling:K, column:NAME or full. "
            "Repeatable. By default, the one that the rows and their number call for.",
        ),
    ] = None
    trials: Annotated[
        int | None,
        _option(_STUDY, "Trials of each random split. With no --split, asks for random:0.75."),
    ] = None
    seed: Annotated[int | None, _option(_STUDY, "Seeds the splits and the strategies.")] = None
    features: Annotated[
        Literal["raw", "binary"] | None, _option(_STUDY, "binary cuts each at its mean.")
    ] = None
    metric: Annotated[
        str | None,
        _option(
            _STUDY,
            "What the verdict is about: mae or log-loss by default. Any of `racecourse list "
            "metrics`, or module:function.",
            "NAME",
        ),
    ] = None
    reference: Annotated[
        str | None, _option(_STUDY, "Test the others against this one only.", "STRATEGY")
    ] = None
    no_bound: Annotated[
        bool, Option("--no-bound", help="Leave out the error bound.", rich_help_panel=_STUDY)
    ] = False
    no_curve: Annotated[
        bool, Option("--no-curve", help="Leave out the learning curve.", rich_help_panel=_STUDY)
    ] = False
    budget: Annotated[str | None, _option(_BUDGET, "Wall-clock time; 30m by default.", "TIME")] = (
        None
    )
    cores: Annotated[int | None, _option(_BUDGET, "The whole machine by default.")] = None
    memory: Annotated[str | None, _option(_BUDGET, "16GB by default, or all there is.", "SIZE")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        given = super().given()
        given |= {"curve": False} if given.pop("no_curve") else {}
        return given | {"bound": False} if given.pop("no_bound") else given


@dataclass(frozen=True)
class Running(OptionGroup):
    store: StoreOption = None
    cluster: Annotated[str | None, _option(_RUNNING, "A Dask scheduler to use.", "ADDRESS")] = None
    task_per: Annotated[
        Literal["auto", "dataset", "strategy", "trial"],
        _option(_RUNNING, "What one Prefect task does."),
    ] = "auto"
    fresh: Annotated[
        bool, Option("--fresh", help="Compute even what is stored.", rich_help_panel=_RUNNING)
    ] = False


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each `OptionGroup` parameter, and hand the command the group."""
    parameters, groups = list[inspect.Parameter](), {}
    for parameter in inspect.signature(command).parameters.values():
        kind = parameter.annotation
        if inspect.isclass(kind) and issubclass(kind, OptionGroup):
            groups[parameter.name] = kind
            parameters += inspect.signature(kind).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def flat(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
        command(**given)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(flat)["__signature__"] = inspect.Signature(keywords)
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return flat
