"""Runs in a store with a long history, beside a new one: `python -m benchmarks.old_store`.

The old store has 50,000 older objects under the study's own keys, as many of the same dataset under
other keys, and 3,000 manifests. Runs are calls in one process, so no start-up hides a difference.
"""

import argparse
import os
import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import racecourse
from benchmarks.commands import friedman, scratch
from racecourse.analysis.difference import Difference
from racecourse.store import Store, datasets, objects, runs
from racecourse.store.results import Results
from tests.store.aging import history
from tests.system.servers import S3Server

TABLE = friedman(400, 7)
OPTIONS = {"target": "y", "strategies": ["mean", "ols", "cart"], "trials": 10, "bound": False}


def race(url, **options):
    return racecourse.run(TABLE, store=url, progress=False, curve=False, **OPTIONS | options)


def compare(url):
    """A nightly run of a stored study, with what moved since the night before."""
    results = race(url).results
    earlier = runs.previous(results.store, results.manifest)
    Difference.of(Results(results.store, earlier), results, None).sentences()


#: Each takes the store, and the number of the repeat.
CASES = {
    "--fresh": lambda url, _: race(url, fresh=True),
    "fully stored": lambda url, _: race(url),
    "stored, and compared with the run before": lambda url, _: compare(url),
    "more trials": lambda url, repeat: race(url, trials=20 + 10 * repeat),
    "new keys": lambda url, repeat: race(url, seed=1 + repeat),
}


def age(url, folder, count):
    """Link the history into place on disk. MinIO keeps each object as a folder."""
    manifest = race(url).manifest
    for new, old in history(manifest, count, 3_000 * count // 50_000):
        if (folder / old).is_dir():
            shutil.copytree(folder / old, folder / new, copy_function=os.link)
        else:
            (folder / new).parent.mkdir(exist_ok=True)
            os.link(folder / old, folder / new)
    assert len(runs.ids(Store.open(url))) == 1 + 3_000 * count // 50_000


def measure(kind, young, old, repeats):
    seconds = defaultdict(list)
    for name, case in CASES.items():
        for repeat in range(repeats):
            for url in (young, old) if repeat % 2 else (old, young):
                objects.FETCHED.clear()
                datasets.LOADED.clear()
                start = time.perf_counter()
                case(url, repeat)
                seconds[name, url].append(time.perf_counter() - start)
        new, aged = (median(seconds[name, url]) for url in (young, old))
        print(f"{kind}, {name}: {aged:.2f} s against {new:.2f} s, {aged / new:.2f}×", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with scratch():
        s3 = S3Server(Path("s3").resolve())
        try:
            os.environ.update(s3.env, AWS_EC2_METADATA_DISABLED="true")
            s3.start()
            places = {"folder": (".", Path()), "S3": ("s3://races", Path("s3/data/races"))}
            for kind, (root, on_disk) in places.items():
                race(f"{root}/young")
                age(f"{root}/old", on_disk / "old", given.objects)
                measure(kind, f"{root}/young", f"{root}/old", given.repeats)
        finally:
            s3.shell.close()


if __name__ == "__main__":
    main()
