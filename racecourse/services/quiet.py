"""Keeping Prefect's and Dask's logs off the terminal, where a run speaks in its own words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hushed() -> Iterator[None]:
    """Silence the handlers that the two install. The user's own handlers get everything."""
    from prefect.logging.configuration import ensure_logging_setup
    from prefect.logging.handlers import PrefectConsoleHandler

    # A filter for each block, and not a level, since runs in two threads end in any order.
    def is_critical(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.CRITICAL

    ensure_logging_setup()
    consoles = [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
    handlers = [*consoles, *logging.getLogger("distributed").handlers]
    for handler in handlers:
        handler.addFilter(is_critical)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_critical)
