"""The `racecourse` command. Each subcommand imports what it needs only when it runs."""

import gc
import signal
import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import Annotated, cast

import typer

from racecourse.cli import bound, compare, explain, listing, models, racing, serving, stored
from racecourse.cli.options import with_groups
from racecourse.errors import InputError, RunCancelled, RunStopped

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Race and compare": [racing.run, racing.plan, bound.bound, compare.compare, listing.list_],
    "Use the winner": [models.fit, models.predict, explain.explain],
    "Stored runs": [stored.runs, stored.report, stored.export, stored.diff, stored.prune],
    "Clusters and schedules": [serving.schedule, serving.ui, serving.worker, serving.prepare],
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_panel)(with_groups(_command))


def _version(wanted: bool) -> None:
    if wanted:
        import racecourse

        print(f"racecourse {racecourse.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Race prediction strategies across tabular datasets."""


def main() -> None:
    # Most of a short run is imports, whose objects all stay: looking for garbage there is waste.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    try:
        app(prog_name="racecourse")
    except InputError as error:
        _leave(2, error)
    except RunStopped as error:
        _leave(130 if isinstance(error, RunCancelled) else 1, error)
    finally:
        gc.freeze()


def _leave(code: int, error: Exception) -> None:
    print(error, *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
    sys.exit(code)
