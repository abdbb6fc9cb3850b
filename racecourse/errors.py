"""The error that bad input raises, and its "did you mean" wording."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The CLI prints the message and exits with 2."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """Build the error for a name that is not among `known`, with the nearest one that is.

    >>> str(unknown("strategy", "zigqest", ["qest", "zig-qest"]))
    "Unknown strategy 'zigqest'. Did you mean 'zig-qest'?"
    """
    spellings = {str(candidate).casefold(): str(candidate) for candidate in known}
    message = f"Unknown {kind} {name!r}{f' in {where}' if where else ''}."
    if nearest := get_close_matches(name.casefold(), spellings, n=1, cutoff=0.5):
        return InputError(f"{message} Did you mean {spellings[nearest[0]]!r}?")
    names = list(spellings.values())
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return InputError(f"{message} Known: {', '.join(names[:12]) or 'none'}{more}.")
