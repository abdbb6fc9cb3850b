"""A budget as users write it, and the limits that it comes to on a machine."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ByteSize, Field, TypeAdapter, ValidationError, field_validator

from racecourse.errors import InputError
from racecourse.support.plurals import count
from racecourse.support.schema import Record, Spec

GB = 10**9
DEFAULT_MEMORY = 16 * GB
#: Python with NumPy, pandas and scikit-learn loaded takes most of this.
LEAST_MEMORY = 250 * 10**6

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DURATION = r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


class Limits(Record):
    """What one fit may use: wall-clock seconds, bytes over its process tree, and cores."""

    seconds: float
    memory: int
    cores: int

    def __str__(self) -> str:
        cores = count(self.cores, "core")
        return f"{duration_text(self.seconds)}, {size_text(self.memory)}, {cores}"


class Budget(Spec):
    """The `[budget]` table. Unset, memory is 16 GB or all there is, and cores are all there are."""

    time: str = "30m"
    memory: str | None = None
    cores: int | None = Field(default=None, ge=1)

    @field_validator("time", mode="before")
    @classmethod
    def _check_time(cls, given: Any) -> str:
        parse_duration(str(given))
        return str(given)

    @field_validator("memory", mode="before")
    @classmethod
    def _check_memory(cls, given: Any) -> str | None:
        if given is None:
            return None
        parse_size(str(given))
        return str(given)

    @property
    def seconds(self) -> float:
        return parse_duration(self.time)

    def resolve(self, machine_cores: int, machine_memory: int) -> Limits:
        """Fill in the defaults, and refuse a budget that the machine cannot give."""
        # Whole gigabytes, so that machines of one kind agree and share stored results.
        default = min(DEFAULT_MEMORY, machine_memory // GB * GB or machine_memory)
        memory = parse_size(self.memory) if self.memory else default
        cores = self.cores or machine_cores
        check_fits(cores, memory, machine_cores, machine_memory)
        return Limits(seconds=self.seconds, memory=memory, cores=cores)


def check_fits(cores: int, memory: int, machine_cores: int, machine_memory: int) -> None:
    if cores > machine_cores:
        raise InputError(
            f"The budget asks for {cores} cores, but the machine has {machine_cores}. "
            "Lower --cores."
        )
    if memory > machine_memory:
        raise InputError(
            f"The budget asks for {size_text(memory)}, but the machine has "
            f"{size_text(machine_memory)}. Lower --memory."
        )


def parse_duration(text: str) -> float:
    """Read a duration as seconds, which are also the unit of a bare number.

    >>> parse_duration("1h30m")
    5400.0
    """
    spelled = re.sub(r"^([\d.]+)$", r"\1s", text.strip().lower())
    seconds = sum(float(n) * _SECONDS[unit[0]] for n, unit in re.findall(_DURATION, spelled))
    if not re.fullmatch(f"(?:{_DURATION})+", spelled) or seconds <= 0:
        raise InputError(f"{text!r} is not a length of time. Write it like 90s, 30m or 1h30m.")
    return seconds


def parse_size(text: str) -> int:
    """Read an amount of memory as bytes: a GB is 10⁹ of them, a GiB 2³⁰."""
    try:
        size = int(TypeAdapter(ByteSize).validate_python(re.sub(r"(?i)([mgt])$", r"\1B", text)))
    except ValidationError:
        size = 0
    if size < LEAST_MEMORY:
        raise InputError(
            f"{text!r} is not an amount of memory of {size_text(LEAST_MEMORY)} or more. "
            "Write it like 500MB or 16GB."
        )
    return size


def duration_text(seconds: float) -> str:
    return f"{seconds / 60:g} min" if seconds > 60 and seconds % 60 == 0 else f"{seconds:g} s"


def size_text(size: int) -> str:
    return f"{size / GB:.4g} GB" if size >= GB else f"{size / 10**6:.0f} MB"


def this_machine() -> tuple[int, int]:
    """The cores and bytes open to this process: a container's or a batch job's, if it is in one."""
    import psutil

    cores = [math.ceil(quota / period) for quota, period in _control_group_limits("cpu.max")]
    memory = [limit for (limit,) in _control_group_limits("memory.max")]
    return min([len(allowed_cpus()), *cores]), min([psutil.virtual_memory().total, *memory])


def allowed_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _control_group_limits(name: str) -> Iterator[list[int]]:
    """The numbers in a cgroup v2 file, for our group and each one above it that sets a limit."""
    membership = Path("/proc/self/cgroup")
    if not membership.exists() or not (own := re.search("(?m)^0::/(.*)", membership.read_text())):
        return
    for group in (Path(own[1]), *Path(own[1]).parents):
        file = "/sys/fs/cgroup" / group / name
        if file.exists() and "max" not in (fields := file.read_text().split()):
            yield [int(field) for field in fields]
