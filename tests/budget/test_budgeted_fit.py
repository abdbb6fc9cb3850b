import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import threadpoolctl

from racecourse.budget.limits import Limits, allowed_cpus
from racecourse.data.splits import Split
from racecourse.strategies.registry import resolve
from racecourse.strategies.spec import StrategySpec
from racecourse.trials.batch import Batch
from tests.budget import misbehaving as bad
from tests.budget.misbehaving import MB, TEST, TRAIN, Scripted, eventually, fit, leftovers
from tests.strategies.conformance import fitted, trial_of
from tests.system.shell import heed_ctrl_c

pytestmark = [
    pytest.mark.usefixtures("scratch"),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has every guarantee"),
]


def test_a_strategy_predicts_the_same_under_a_budget_as_without():
    spec = StrategySpec(name="forest", estimator="sklearn.ensemble:ExtraTreesRegressor")
    strategy, dataset = resolve(spec, None), bad.small_dataset()
    model = fitted(strategy, dataset, TRAIN, TEST)

    result = fit(strategy)

    assert (result.status, result.message) == ("ok", None)
    assert np.array_equal(result.predictions.values, model.predict().values)
    assert "ExtraTreesRegressor" in result.details.model
    assert {"python", "scikit-learn"} <= set(result.details.versions)
    assert result.details.peak_memory > 30 * MB


OWN_MODELS = """
from functools import lru_cache
import numpy as np
import pandas as pd

@lru_cache
def one():
    return 1.0

class Model:
    def fit(self, X, y):
        from beside import LEVEL
        aligned_by_index = (pd.Series(y) - X["x"]).mean()
        X["x"] *= 2
        self.level = LEVEL + one() + np.random.normal() + aligned_by_index

    def predict(self, X):
        return self.level + X["x"]
"""


def test_an_own_model_scores_the_same_under_a_budget_as_without():
    """It imports late, caches, draws at random, aligns by index and alters its input."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "own_models.py").write_text(OWN_MODELS)
        Path(folder, "beside.py").write_text("LEVEL = 3.0")
        strategy, dataset = resolve("own_models:Model", Path(folder)), bad.small_dataset()
    split, limits = Split.parse("random:0.5"), Limits(seconds=60, memory=2000 * MB, cores=1)
    (unbudgeted,) = Batch(dataset, split, 7, range(3, 4)).attempts(strategy)

    result = bad.fit_under(limits, allowed_cpus()[:1], strategy, unbudgeted.trial)

    assert (result.status, result.message) == ("ok", None)
    assert np.array_equal(result.predictions.values, unbudgeted.predictions.values)


def test_a_fit_to_all_rows_has_no_test_predictions():
    limits = Limits(seconds=60, memory=2000 * MB, cores=1)
    result = bad.fit_under(limits, allowed_cpus()[:1], Scripted(), trial_of(bad.small_dataset()))
    assert result.predictions.values.shape == (40,)


@pytest.mark.budgeted
@pytest.mark.parametrize("act", [bad.spin_in_native_code, bad.detach_and_hang])
def test_a_fit_that_will_not_stop_is_a_timeout_within_two_seconds(act):
    def announce_and_act():
        print("started")
        act()

    started = time.monotonic()
    result = fit(Scripted(announce_and_act), seconds=5)

    assert (result.status, result.details.log) == ("timeout", "started\n")
    assert result.predictions is None
    assert 5 <= result.details.seconds <= time.monotonic() - started < 5 + 2


@pytest.mark.budgeted
def test_prediction_counts_against_the_budget():
    assert fit(Scripted(predictions=lambda rows: time.sleep(600)), seconds=2).status == "timeout"


@pytest.mark.budgeted
@pytest.mark.parametrize("act", [bad.eat_memory, bad.eat_memory_in_four_children])
def test_memory_is_limited_over_the_whole_tree(act):
    result = fit(Scripted(act), memory=500 * MB)
    assert result.status == "memory"
    assert 500 * MB < result.details.peak_memory < 1500 * MB


def test_memory_that_forks_share_counts_once():
    result = fit(Scripted(bad.share_memory_with_four_children), memory=600 * MB)
    assert result.status == "ok"
    assert 200 * MB < result.details.peak_memory < 600 * MB


@pytest.mark.parametrize(
    ("strategy", "status", "words"),
    [
        (Scripted(bad.segfault), "error", "Segmentation fault"),
        (Scripted(lambda: 1 / 0), "error", "ZeroDivisionError: division by zero"),
        (Scripted(lambda: os._exit(0)), "error", "before it had answered"),
        (Scripted(lambda: np.ones(2**55)), "memory", "Unable to allocate"),
        (Scripted(predictions=lambda rows: np.full(rows, np.nan)), "error", "40 of 40"),
        (Scripted(predictions=lambda rows: np.zeros(30)), "error", "40 predictions, and got"),
        (Scripted(predictions=lambda rows: ["high"] * rows), "error", "Expected real numbers"),
    ],
)
def test_a_faulty_fit_says_what_went_wrong(strategy, status, words):
    result = fit(strategy)
    assert (result.status, result.predictions) == (status, None)
    assert words in result.message


def test_a_strategy_that_cannot_be_pickled_is_an_error():
    result = fit(Scripted(row for row in TRAIN))
    assert (result.status, result.message) == (
        "error",
        "TypeError: cannot pickle 'generator' object",
    )


@pytest.mark.parametrize("act", [bad.detach_a_grandchild, bad.leave_a_thread])
def test_what_a_finished_fit_left_running_neither_delays_nor_outlives_it(act):
    result = fit(Scripted(act))
    assert (result.status, result.message) == ("ok", None)
    assert result.details.seconds < 50


def test_a_killed_fit_leaves_no_named_semaphore():
    name = fit(Scripted(bad.die_holding_a_named_semaphore)).details.log.split()[0]
    assert name.startswith(("/mp-", "/loky-"))
    assert not Path("/dev/shm", f"sem.{name[1:]}").exists()


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)],
)
def test_nothing_survives_a_killed_parent(scratch, send, number):
    with subprocess.Popen(
        [sys.executable, "-m", bad.__name__], start_new_session=True, preexec_fn=heed_ctrl_c
    ) as parent:
        settled = eventually(lambda: bad.has_settled_in(scratch))
        before = leftovers(scratch)
        send(parent.pid, number)

    assert settled
    assert len(before) == 4  # the supervisor, the fit, its daemon and its folder
    assert eventually(lambda: not leftovers(scratch), seconds=5)


def test_the_parent_cleans_up_after_a_killed_supervisor(scratch):
    def kill_the_supervisor():
        eventually(lambda: bad.has_settled_in(scratch))
        for child in psutil.process_iter(["ppid", "cmdline"], ad_value=()):
            if child.info["ppid"] == os.getpid() and str(scratch) in str(child.info["cmdline"]):
                child.kill()

    threading.Thread(target=kill_the_supervisor).start()
    result = fit(Scripted(partial(bad.detach_and_hang, None)))
    assert (result.status, "supervisor" in result.message) == ("error", True)


@pytest.fixture(scope="module")
def witness():
    """The details of one fit that floods its log, and says what it finds around it."""

    def report():
        print("first", "x" * 20 * MB, "last")
        files = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
        found = np.array([(np.pi * np.float64(row)).tobytes() in files for row in range(40)])
        seen = str([psutil.Process().environ(), psutil.Process().parent().environ()])
        threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        return {
            "cpus": [list(os.sched_getaffinity(0)), list(threads), os.environ["NUMBA_NUM_THREADS"]],
            "variables": ["planted" in seen, "wanted" in seen],
            "targets": [int(found[TRAIN].sum()), int(found[TEST].sum())],
        }

    private = ["AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "PREFECT_API_AUTH_STRING", "HF_TOKEN"]
    with pytest.MonkeyPatch.context() as patch:
        for name in private:
            patch.setenv(name, "planted")
        patch.setenv("DATABASE", "postgresql://me:planted@localhost/db")
        patch.setenv("MY_SETTING", "wanted")
        return fit(Scripted(report)).details


def test_a_fit_runs_on_its_own_cpus_with_as_many_threads(witness):
    assert json.loads(witness.model)["cpus"] == [list(allowed_cpus()[-1:]), [1], "1"]


def test_a_fit_gets_settings_but_no_credentials(witness):
    assert json.loads(witness.model)["variables"] == [False, True]


def test_a_fit_finds_training_targets_in_its_folder_but_no_test_targets(witness):
    assert json.loads(witness.model)["targets"] == [30, 0]


def test_the_log_keeps_the_start_and_the_end_of_a_flood(witness):
    assert (witness.log[:5], witness.log[-5:]) == ("first", "last\n")
    assert "bytes left out" in witness.log
    assert len(witness.log) < 41_000
