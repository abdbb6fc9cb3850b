"""Keeping what was used last in memory, up to a number of bytes."""

import threading


class Recent[T]:
    """The last value is kept whatever its size, since its user holds it anyway."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self._kept: dict[str, tuple[T, int]] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> T | None:
        with self._lock:
            if name not in self._kept:
                return None
            self._kept[name] = self._kept.pop(name)
            return self._kept[name][0]

    def keep(self, name: str, value: T, size: int) -> None:
        with self._lock:
            self.size += size - self._kept.pop(name, (value, 0))[1]
            self._kept[name] = value, size
            while self.size > self.limit and len(self._kept) > 1:
                self.size -= self._kept.pop(next(iter(self._kept)))[1]

    def clear(self) -> None:
        with self._lock:
            self._kept, self.size = {}, 0
