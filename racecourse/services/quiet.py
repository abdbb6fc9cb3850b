"""Keeping Prefect's and Dask's logs off the terminal, where a run speaks in its own words."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def hushed(handlers: Sequence[logging.Handler]) -> Iterator[None]:
    # A filter for each block, and not a level, since runs in two threads end in any order.
    def is_critical(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.CRITICAL

    handlers = list(handlers)
    for handler in handlers:
        handler.addFilter(is_critical)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_critical)
