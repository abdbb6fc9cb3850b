"""Timing whole commands, with the memory of every process that they start."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

RACECOURSE = str(Path(sys.executable).with_name("racecourse"))
ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Timing:
    seconds: float
    #: The largest resident size of any one process, in bytes.
    peak: int

    def __str__(self):
        return f"{self.seconds:.2f} s (largest process {self.peak / 1e6:,.0f} MB)"


def timed(*command):
    """Run a command to its end. Peaks are the kernel's own, so sampling misses little."""
    with tempfile.TemporaryFile("w+") as log:
        start, peak, ends = time.perf_counter(), 0, []
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        ended = threading.Thread(target=lambda: ends.append((process.wait(), time.perf_counter())))
        ended.start()
        while ended.is_alive():
            with suppress(psutil.Error, OSError, IndexError):
                for member in (process, *psutil.Process(process.pid).children(recursive=True)):
                    status = Path(f"/proc/{member.pid}/status").read_text()
                    peak = max(peak, 1024 * int(status.split("VmHWM:")[1].split()[0]))
            ended.join(0.25)
        ((code, end),) = ends
        log.seek(0)
        assert code == 0, log.read()
    return Timing(end - start, peak)


def python(code):
    return timed(sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r})\n{code}")


def race(*arguments):
    """`racecourse run` on an empty store."""
    with tempfile.TemporaryDirectory() as store:
        return timed(RACECOURSE, "run", *arguments, "--store", store)


def median(timings):
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def friedman(rows, columns, seed=0):
    """Friedman's first problem, as a table with the target `y`."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns)).round(4)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    table = pd.DataFrame(X).add_prefix("x")
    return table.assign(y=(y + rng.normal(size=rows)).round(4))
