"""The bound's speed beside general solvers on the full program, in CPU seconds on one core.

    python -m benchmarks.bound [highs] [large] [mse] [race]

Each measurement has a process of its own, for its peak memory. Ours count everything from the
raw table on; the general solvers are handed their pairs for nothing. `large` includes `highs`.
"""

import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from threadpoolctl import threadpool_limits

from benchmarks import bound_oracle as oracle
from racecourse import error_bound
from racecourse.bounds.race import bound_dataset
from racecourse.bounds.spec import BoundSpec
from racecourse.data.simulations import Simulation

#: The CPU seconds after which the general QP solver is stopped.
PATIENCE = 120

RACE = """
import time
from racecourse.bounds.race import bound_dataset
from racecourse.bounds.spec import BoundSpec
from racecourse.data.simulations import Simulation
data, imported = Simulation("linear", 400, 7).draw(), time.process_time()
assert bound_dataset(data, None, BoundSpec(), 0).signal
first = time.process_time()
bound_dataset(data, None, BoundSpec(), 0)
print(f"{first:.2f} s with imports ({imported:.2f} s); again: {time.process_time() - first:.2f} s")
"""


def ours(rows, **options):
    data = Simulation("linear", rows).draw()
    error_bound(data.X[:100], data.y[:100], **options)  # loads the compiled code
    return lambda: error_bound(data.X, data.y, progress=False, **options).bound


def general(rows, loss):
    data = Simulation("linear", rows).draw()
    Z = oracle.standardised(data.X)
    first, second, distances, _ = oracle.linked_pairs(Z)
    limits = oracle.ols_slope(Z, data.y) * distances
    if loss == "mae":
        return lambda: oracle.least_mae(data.y, first, second, limits)
    stop = round(time.process_time()) + PATIENCE
    resource.setrlimit(resource.RLIMIT_CPU, (stop, stop))
    return lambda: oracle.least_mse(data.y, first, second, limits, tolerance=1e-8)


def in_race(rows, features, loss):
    data = Simulation("linear", rows, features).draw()
    return lambda: bound_dataset(data, None, BoundSpec(loss=loss), seed=0).bound


def _measure(prepare, arguments, options):
    with threadpool_limits(1):
        solve = prepare(*arguments, **options)
        started = time.process_time()
        bound = solve()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return bound, time.process_time() - started, peak


def measure(label, prepare, *arguments, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        bound, seconds, peak = pool.submit(_measure, prepare, arguments, options).result()
    print(f"{label:44}{seconds:9.3f} s {peak:6.2f} GB   bound {bound:.9f}", flush=True)
    return seconds


@cache
def highs():
    theirs = measure("MAE, n = 4000, HiGHS", general, 4000, "mae")
    for link in ("paper", "adaptive"):
        seconds = measure(f"MAE, n = 4000, {link}", ours, 4000, link=link)
        print(f"  {theirs / seconds:.0f}× HiGHS")
    return theirs


def large():
    theirs = highs()
    for link in ("paper", "adaptive"):
        seconds = measure(f"MAE, n = 100,000, {link}", ours, 100_000, link=link)
        print(f"  the time of {seconds / theirs:.2f} HiGHS solves at n = 4000")


def mse():
    for rows in (2000, 10_000):
        seconds = measure(f"MSE, n = {rows:,}, paper", ours, rows, loss="mse", link="paper")
        measure(f"MSE, n = {rows:,}, adaptive", ours, rows, loss="mse")
        try:
            theirs = measure(f"MSE, n = {rows:,}, Clarabel", general, rows, "mse")
            print(f"  paper link: {theirs / seconds:.0f}× Clarabel")
        except BrokenProcessPool:
            print(f"  Clarabel did not finish within its {PATIENCE} s")


def race():
    """The default bound with its 5 shuffles: on a usual table, and at a race's limits."""
    output = subprocess.check_output([sys.executable, "-c", RACE], text=True)
    print(f"Race, MAE, 400 × 7: {output}", end="")
    measure("Race, MAE, 30,000 × 25", in_race, 30_000, 25, "mae")
    measure("Race, MSE, 15,000 × 4", in_race, 15_000, 4, "mse")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (highs, large, mse, race)}
    for name in sys.argv[1:] or parts:
        parts[name]()
