"""The names of result objects, which say what each holds and let its bytes be checked."""

import hashlib
import re
import time
from dataclasses import dataclass

_PATTERN = re.compile(
    r"results/(?P<dataset>[0-9a-f]{32})/(?P<key>[0-9a-f]{32})\.(?P<start>\d+)-(?P<stop>\d+)"
    r"\.(?P<written>\d+)\.(?P<run>[\w-]+)\.(?P<checksum>[0-9a-f]{16})\.(?P<suffix>parquet|json)"
)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class ObjectName:
    """No two writes share a name, so no store needs locks or conditional writes."""

    dataset: str
    key: str
    trials: range
    #: Nanoseconds since 1970.
    written: int
    run: str
    checksum: str
    suffix: str

    @classmethod
    def new(
        cls, dataset: str, key: str, trials: range, run: str, content: bytes, suffix: str
    ) -> ObjectName:
        return cls(dataset, key, trials, time.time_ns(), run, checksum(content), suffix)

    @classmethod
    def parse(cls, name: str) -> ObjectName | None:
        """Read a name, or give None for a file that is no result object."""
        if not (part := _PATTERN.fullmatch(name)):
            return None
        trials = range(int(part["start"]), int(part["stop"]))
        written = int(part["written"])
        return cls(
            part["dataset"], part["key"], trials, written, *part.group("run", "checksum", "suffix")
        )

    def __str__(self) -> str:
        return (
            f"results/{self.dataset}/{self.key}.{self.trials.start}-{self.trials.stop}"
            f".{self.written}.{self.run}.{self.checksum}.{self.suffix}"
        )
