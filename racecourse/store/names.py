"""The names of result objects, which say what each holds and let its bytes be checked."""

import hashlib
import re
import time
from dataclasses import dataclass

_KEY = r"results/(?P<dataset>[0-9a-f]{32})/(?P<key>[0-9a-f]{32})"
_TRIALS = r"(?P<start>\d+)-(?P<stop>\d+)\.(?P<written>\d+)"
_RUN = r"(?P<run>[\w-]+)"
_END = r"(?P<checksum>[0-9a-f]{16})\.(?P<suffix>parquet|json)"
_FORMAT_2 = re.compile(rf"{_KEY}/{_RUN}\.{_TRIALS}\.{_END}")
_FORMAT_1 = re.compile(rf"{_KEY}\.{_TRIALS}\.{_RUN}\.{_END}")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class ObjectName:
    """No two writes share a name, so no store needs locks or conditional writes.

    The key is a folder and the run comes first in it, so that one listing finds either's objects.
    """

    dataset: str
    key: str
    trials: range
    #: Nanoseconds since 1970.
    written: int
    run: str
    checksum: str
    suffix: str
    format: int = 2

    @classmethod
    def new(
        cls, dataset: str, key: str, trials: range, run: str, content: bytes, suffix: str
    ) -> ObjectName:
        return cls(dataset, key, trials, time.time_ns(), run, checksum(content), suffix)

    @classmethod
    def parse(cls, name: str) -> ObjectName | None:
        """Read a name, or give None for a file that is no result object."""
        if not (part := _FORMAT_2.fullmatch(name) or _FORMAT_1.fullmatch(name)):
            return None
        dataset, key, run, check, suffix = part.group("dataset", "key", "run", "checksum", "suffix")
        trials, written = range(int(part["start"]), int(part["stop"])), int(part["written"])
        return cls(dataset, key, trials, written, run, check, suffix, 1 + (part.re is _FORMAT_2))

    def __str__(self) -> str:
        trials = f"{self.trials.start}-{self.trials.stop}.{self.written}"
        middle = f".{trials}.{self.run}" if self.format == 1 else f"/{self.run}.{trials}"
        return f"results/{self.dataset}/{self.key}{middle}.{self.checksum}.{self.suffix}"
