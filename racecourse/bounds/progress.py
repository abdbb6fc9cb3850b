"""Progress of a long solve, on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from racecourse.bounds.pairs import Progress

#: Seconds of silence at the start, and between lines where they cannot be overwritten.
QUIET = 3.0


@contextmanager
def on_stderr() -> Iterator[Progress]:
    """Show what the solve is doing once it has run for a while, and clear that at the end."""
    started = time.monotonic()
    due, terminal, shown = started + QUIET, sys.stderr.isatty(), False

    def show(activity: str) -> None:
        nonlocal due, shown
        if (now := time.monotonic()) >= due:
            due, shown = now + (0.2 if terminal else QUIET), True
            line = f"Bound, {now - started:.0f} s: {activity}"
            sys.stderr.write(f"\r{line[:79]:79}" if terminal else f"{line}\n")
            sys.stderr.flush()

    try:
        yield show
    finally:
        if terminal and shown:
            sys.stderr.write(f"\r{'':79}\r")
