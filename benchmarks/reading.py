"""Loading datasets, beside `pandas.read_csv`, which neither checks nor prepares them.

python -m benchmarks.reading [ROWS]
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import racecourse.data.preparation  # noqa: F401 (so that no import is timed)
from racecourse.data.sources import expand, load
from racecourse.data.spec import DatasetSpec


def table(rows: int, seed: int) -> pa.Table:
    """Make 20 columns: an id, a date, two categories and numbers, some of them missing."""
    random = np.random.default_rng(seed)
    columns = {
        "id": np.arange(rows),
        "day": np.datetime64("2020-01-01") + random.integers(0, 1500, rows),
        "region": random.choice(["north", "south", "east", "west"], rows),
        "shop": random.choice([f"shop {i}" for i in range(20)], rows),
    }
    for i in range(12):
        columns[f"x{i}"] = random.normal(50, 20, rows).round(4)
    for i in range(3):
        columns[f"count{i}"] = pa.array(random.poisson(9, rows), mask=random.random(rows) < 0.05)
    return pa.table(columns | {"y": random.normal(size=rows)})


def with_pandas(pattern: Path) -> None:
    for path in pattern.parent.glob(pattern.name):
        pd.read_csv(path)


def with_racecourse(pattern: Path) -> None:
    for spec in expand(DatasetSpec(path=pattern, target="y")):
        load(spec)


def environments(_: Path) -> None:
    for spec in expand(DatasetSpec(suite="environments")):
        load(spec, features="binary")


def timed(read, pattern: Path) -> tuple[float, int]:
    start = time.process_time()
    read(pattern)
    seconds = time.process_time() - start
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return seconds, int(peak) // 1024


def measure(read, pattern: Path) -> tuple[float, int]:
    """Return the CPU seconds and peak megabytes of one reading, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, read, pattern).result()


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for title, size, files in (
            ("tenth", rows // 10, 1),
            ("large", rows, 1),
            ("small", 200, 1000),
        ):
            for seed in range(files):
                csv.write_csv(table(size, seed), Path(folder, f"{title}-{seed}.csv"))
            pattern = Path(folder, f"{title}-*.csv")
            ours, theirs = measure(with_racecourse, pattern), measure(with_pandas, pattern)
            print(
                f"{files:,} × {size:,} rows × 20 columns: {ours[0]:.2f} CPU s, {ours[1]} MB; "
                f"pandas {theirs[0]:.2f} CPU s, {theirs[1]} MB; {ours[0] / theirs[0]:.1f}× its time"
            )
        print(f"99 environments as binary cues: {measure(environments, pattern)[0]:.2f} CPU s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
