"""Keeping Prefect's and Dask's logs off the terminal, where a run speaks in its own words."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def hushed(handlers: Iterable[logging.Handler]) -> Iterator[None]:
    levels = {handler: handler.level for handler in handlers}
    for handler in levels:
        handler.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for handler, level in levels.items():
            handler.setLevel(level)
