"""How time and memory grow with datasets and trials: `python -m benchmarks.scale`."""

import argparse
from pathlib import Path

from benchmarks.commands import friedman, race, scratch


def datasets():
    def glob_race(count):
        Path(str(count)).mkdir()
        for seed in range(count):
            friedman(200, 6, seed).to_csv(f"{count}/table{seed}.csv", index=False)
        options = ["--strategies", "mean,zig-qest,ols,cart", "--trials", 10, "--no-bound"]
        return race(f"{count}/*.csv", "--target", "y", *options)

    tenfold("files of 200 rows, 4 strategies, 10 trials", 100, glob_race)


def trials():
    tenfold("trials of study heuristics", 1000, lambda n: race("heuristics", "--trials", n))


def tenfold(what, count, timing):
    small, large = timing(count), timing(10 * count)
    print(f"{count:,} {what}: {small}")
    growth = (
        f"{large.seconds / small.seconds:.1f}× the time, {large.peak / small.peak:.1f}× the memory"
    )
    print(f"{10 * count:,}: {large}; {growth}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (trials, datasets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    with scratch():
        race("heuristics", "--trials", 2)
        for name in parser.parse_args().only:
            parts[name]()
