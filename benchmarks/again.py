"""A second run beside the first: `python -m benchmarks.again`.

In one process, the second call has another seed and so as much to fit as the first, whose time
includes importing racecourse. As a command, the second finds everything stored.
"""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.commands import RACECOURSE, friedman, python, scratch, timed

CALLS = """
import time
start, seconds = time.perf_counter(), []
import racecourse
for seed in (1, 2):
    racecourse.run("table.csv", target="y", seed=seed, store={store!r}, **{options!r})
    seconds.append(time.perf_counter() - start - sum(seconds))
open("seconds", "w").write(" ".join(map(str, seconds)))
"""


def calls(store, options):
    python(CALLS.format(store=store, options=options))
    return list(map(float, Path("seconds").read_text().split()))


def commands(store, options):
    command = [RACECOURSE, "run", "table.csv", "--target", "y", "--store", store]
    if options:
        command += ["--strategies", ",".join(options["strategies"]), "--trials", options["trials"]]
    return [timed(*command).seconds for _ in range(2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    small = {"strategies": ["mean", "ols", "cart"], "trials": 3}
    cases = {
        "second call, 9 fits and the bound": (calls, small),
        "stored command, 9 fits and the bound": (commands, small),
        "stored command, the defaults": (commands, {}),
    }
    with scratch():
        friedman(400, 7).to_csv("table.csv", index=False)
        commands("warm", small)
        for name, (measure, options) in cases.items():
            pairs = [measure(f"{name} {repeat}", options) for repeat in range(repeats)]
            first, second = map(median, zip(*pairs, strict=True))
            print(f"{name}: {second:.2f} s after {first:.2f} s, {second / first:.2f}×")


if __name__ == "__main__":
    main()
