"""The errors that users see as a line or two, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The CLI prints the message and exits with 2."""


class UnknownName(InputError):
    """A name that the user gave matches nothing."""


class RunStopped(RuntimeError):
    """A store, cluster or server let a run down. What it had stored is kept for the next one."""


class RunCancelled(RunStopped):
    """The run was cancelled in Prefect."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> UnknownName:
    """Build the error for a name that is not among `known`, with the nearest one that is.

    >>> str(unknown("strategy", "zigqest", ["qest", "zig-qest"]))
    "Unknown strategy 'zigqest'. Did you mean 'zig-qest'?"
    """
    spellings = {str(candidate).casefold(): str(candidate) for candidate in known}
    message = f"Unknown {kind} {name!r}{f' in {where}' if where else ''}."
    if nearest := get_close_matches(name.casefold(), spellings, n=1, cutoff=0.6):
        return UnknownName(f"{message} Did you mean {spellings[nearest[0]]!r}?")
    names = list(spellings.values())
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return UnknownName(f"{message} Known: {', '.join(names[:12]) or 'none'}{more}.")
