"""The largest table that racecourse takes."""

from racecourse.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
#: A column's largest size, and the inverse of its least. Boosting keeps errors in 32-bit floats,
#: and least squares squares its features.
MAX_TARGET, MAX_FEATURE = 1e36, 1e150
#: Every test row keeps a probability for each class, and boosting grows a tree for each.
MAX_CLASSES = 100
#: Of one file, once it is decompressed.
MAX_BYTES = 2_000_000_000


def check_size(
    rows: int, columns: int, what: str, remedy: str = "Take a sample, or fewer columns."
) -> None:
    """Refuse a table that is past a limit."""
    for count, limit, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{what} has {count:,} {noun}, past the limit of {limit:,}. {remedy}")


def check_bytes(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{what} holds more than {MAX_BYTES / 1e9:g} GB, the limit for one file. "
            "Take a sample, or fewer columns."
        )
