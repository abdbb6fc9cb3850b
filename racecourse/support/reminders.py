"""Saying something again while it lasts, without filling a log with it."""

import time
from collections.abc import Hashable

#: Seconds before the first repeat.
_FIRST_PAUSE = 60.0


class Reminders:
    """A topic is due at once, then after a minute, and then after pauses that double."""

    def __init__(self) -> None:
        self._next: dict[Hashable, tuple[float, float]] = {}

    def is_due(self, topic: Hashable = None) -> bool:
        now = time.monotonic()
        due, pause = self._next.get(topic, (now, _FIRST_PAUSE))
        if now >= due:
            self._next[topic] = now + pause, 2 * pause
        return now >= due
