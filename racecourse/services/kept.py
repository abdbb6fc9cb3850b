"""A service that the runs of one Python process share, and that ends with the process."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class _Started[T]:
    service: T
    conditions: object
    stack: ExitStack
    users: int = 0


class Kept[T]:
    """Starts a service on first use, and again if it has died or its conditions have changed."""

    def __init__(self, works: Callable[[T], bool]) -> None:
        self._works = works
        self._lock = threading.Lock()
        self._current: _Started[T] | None = None
        atexit.register(self._end)
        os.register_at_fork(after_in_child=self._forget)

    @contextmanager
    def use(
        self, start: Callable[[], AbstractContextManager[T]], conditions: object
    ) -> Iterator[T]:
        """Lend the service. `conditions` are all that `start` depends on."""
        with self._lock:
            started = self._current
            if not (started and started.conditions == conditions and self._works(started.service)):
                self._current = None
                self._end_if_unused(started)
                stack = ExitStack()
                started = self._current = _Started(stack.enter_context(start()), conditions, stack)
            started.users += 1
        try:
            yield started.service
        finally:
            with self._lock:
                started.users -= 1
                if started is not self._current:
                    self._end_if_unused(started)

    def _end(self) -> None:
        started, self._current = self._current, None
        if started:
            started.stack.close()

    def _forget(self) -> None:
        """A forked process starts a service of its own."""
        self._lock, self._current = threading.Lock(), None

    @staticmethod
    def _end_if_unused(started: _Started[T] | None) -> None:
        # Another thread's run may still need a service that has been replaced.
        if started and not started.users:
            started.stack.close()
