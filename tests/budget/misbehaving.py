"""Regressors that break the rules, and the means to run them and look for what they leave."""

import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil

from racecourse.budget.limits import Limits, allowed_cpus
from racecourse.data.dataset import Dataset
from racecourse.trials.budgeted import budgeted_fit
from tests.strategies.conformance import trial_of

MB = 10**6
TRAIN, TEST = np.arange(30), np.arange(30, 40)
#: An environment that does not show which fit a process belongs to.
BARE = {}
SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]


def small_dataset():
    X = pd.DataFrame({"x": np.arange(40.0)})
    return Dataset(
        name="line", X=X, y=np.pi * X["x"].to_numpy(), target="y", row_ids=X.index.values
    )


@dataclass
class Scripted:
    """A regressor that calls `act` while it fits, and a strategy that builds it."""

    act: object = None
    predictions: object = np.zeros
    said: str = ""
    tool = pickled = None
    inputs, may_need_frame = "encoded", False
    fingerprint: dict = field(default_factory=lambda: {"libraries": {}})

    def prototype(self, dataset):
        return self

    def fit(self, X, y):
        self.said = json.dumps(self.act() if self.act else None)

    def predict(self, X):
        return self.predictions(len(X))

    def __repr__(self):
        return self.said


def fit_under(limits, cpus, strategy, trial, archive=None):
    """A budgeted fit's attempt and details, as one object."""
    attempt, details = budgeted_fit(strategy, trial, limits, cpus, archive)
    return SimpleNamespace(**vars(attempt), details=details, archive=archive)


def fit(strategy, *, seconds=60, memory=2000 * MB):
    limits = Limits(seconds=seconds, memory=memory, cores=1)
    cpus = allowed_cpus()[-1:]
    return fit_under(limits, cpus, strategy, trial_of(small_dataset(), TRAIN, TEST))


def leftovers(scratch):
    """The files in `scratch`, and the live processes that were started for a folder in it."""
    mark = f"{scratch}/racecourse-"
    processes = [
        process.info["cmdline"]
        for process in psutil.process_iter(["cwd", "cmdline"])
        # A killed process loses its command line first, and its folder once its memory is freed.
        if process.info["cmdline"] and mark in f"{process.info['cwd']} {process.info['cmdline']}"
    ]
    return [*processes, *scratch.iterdir()]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


def has_settled_in(scratch):
    return any(scratch.glob("*/tmp/settled"))


def spin_in_native_code():
    """Spin in C, holding the GIL, on a lock that is never released."""
    libc, lock = ctypes.PyDLL(None), ctypes.c_int()
    libc.pthread_spin_init(ctypes.byref(lock), 0)
    libc.pthread_spin_lock(ctypes.byref(lock))
    libc.pthread_spin_lock(ctypes.byref(lock))


def ignore_signals():
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    time.sleep(600)


def detach_a_grandchild(environment=BARE):
    """Start a daemon, which has its own session and no parent, and leave a temporary file."""
    if os.fork() == 0:
        subprocess.Popen(SLEEPER, start_new_session=True, env=environment)
        os._exit(0)
    os.wait()
    Path(tempfile.gettempdir(), "settled").touch()


def detach_and_hang(environment=BARE):
    detach_a_grandchild(environment)
    ignore_signals()


def eat_memory():
    hoard = []
    for _ in range(200):
        hoard.append(np.ones(10 * MB // 8))
        time.sleep(0.01)
    time.sleep(600)
    return len(hoard)


def eat_memory_in_four_children():
    """Each child stays far below the limit that the four pass together."""
    for _ in range(4):
        if os.fork() == 0:
            hoard = np.ones(150 * MB // 8)
            time.sleep(600)
            os._exit(len(hoard))
    time.sleep(600)


def share_memory_with_four_children():
    hoard = np.ones(200 * MB // 8)
    for _ in range(4):
        if os.fork() == 0:
            time.sleep(600)
    time.sleep(1)
    return len(hoard)


def die_holding_a_named_semaphore():
    semaphore = multiprocessing.get_context("spawn").Semaphore()
    print(semaphore._semlock.name)
    Path(tempfile.gettempdir(), "settled").touch()
    os.kill(os.getpid(), signal.SIGKILL)


def leave_a_thread():
    threading.Thread(target=time.sleep, args=(600,)).start()


def segfault():
    ctypes.string_at(0)


if __name__ == "__main__":
    fit(Scripted(detach_and_hang), seconds=600)
