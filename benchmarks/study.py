"""The whole heuristics study, beside the plain loop under joblib: `python -m benchmarks.study`.

Both are whole commands on all cores. Ours starts with an empty store and warm caches, and
includes its servers, the store, the statistics and the report; the loop only keeps its scores.
"""

import argparse

from benchmarks.commands import median, python, race, scratch

LOOP = """
from joblib import Parallel, delayed
from benchmarks import plain
from racecourse.data.sources import expand, load
from racecourse.data.spec import DatasetSpec

datasets = [load(spec, features="binary") for spec in expand(DatasetSpec(suite="environments"))]
datasets.sort(key=lambda dataset: -len(dataset.y))
Parallel(n_jobs=-1, batch_size=1)(
    delayed(plain.race)(dataset.X.to_numpy(), dataset.y, (fraction,), {trials})
    for dataset in datasets
    for fraction in (0.5, 0.75)
)
"""
CALL = """
import racecourse, tempfile
with tempfile.TemporaryDirectory() as store:
    racecourse.run("heuristics", trials={trials}, store=store)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    with scratch():
        race("heuristics", "--trials", 2)
        command = median([race("heuristics", "--trials", trials) for _ in range(3)])
        call = median([python(CALL.format(trials=trials)) for _ in range(3)])
        loop = python(LOOP.format(trials=trials))
    print(f"plain loop under joblib: {loop}")
    print(f"racecourse run: {command}, {loop.seconds / command.seconds:.1f}×")
    print(f"racecourse.run: {call}, {loop.seconds / call.seconds:.1f}×")


if __name__ == "__main__":
    main()
