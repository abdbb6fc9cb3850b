import numpy as np
import pandas as pd
import pytest

from racecourse.budget.limits import Limits
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters.exchange import ToolJob, read_answer
from racecourse.strategies.automl.catalogue import TOOLS
from tests.strategies.conformance import as_dataset, trial_of

X = pd.DataFrame(
    {
        "distance, km": [1.0, np.nan, 3.0, 1000.0],
        "empty": [np.nan, np.nan, np.nan, 7.0],
        "town": pd.Categorical(["Ayr", "York", None, "Bath"]),
    }
)


def zeros(X):
    return np.zeros(len(X))


@pytest.fixture
def job_for(tmp_path, monkeypatch):
    def job_for(tool, params=None, **fields):
        monkeypatch.chdir(tmp_path)
        trial = trial_of(as_dataset(X, [1, 2, 3, 4], **fields), np.arange(3), [3])
        arguments = tmp_path, TOOLS[tool], trial, params or {}
        inputs.write_table(*arguments)
        inputs.write_order(*arguments, Limits(seconds=60, memory=10**9, cores=1))
        return ToolJob()

    return job_for


def test_a_tool_that_takes_raw_columns_learns_nothing_from_test_rows(job_for):
    job = job_for("autogluon")
    frame = job.frame(job.X)
    assert job.names == ["distance, km", "town"]
    np.testing.assert_array_equal(frame["x0"], X["distance, km"])
    assert frame["x1"].cat.codes.tolist() == [0, 1, -1, -1]
    assert len(frame["x1"].cat.categories) == 2


def test_other_tools_get_complete_numbers_filled_from_training_rows(job_for):
    job = job_for("tpot")
    assert np.isfinite(job.X).all()
    assert job.X[:, job.names.index("distance, km")].tolist() == [1, 2, 3, 1000]
    assert (job.y.tolist(), job.weights, job.folds) == ([1, 2, 3], None, [])
    assert job.native_metric == "neg_mean_absolute_error"


def test_a_tool_gets_its_training_rows_weights_and_folds(job_for):
    job = job_for("flaml", weights=np.array([1.0, 2, 3, 100]), units=np.array([0, 1, 0, 2]))
    assert job.weights.tolist() == [0.5, 1, 1.5]
    assert [(fit.tolist(), held.tolist()) for fit, held in job.folds] == [([0, 2], [1])]


def test_shuffled_validation_is_the_tools_own_on_a_series_too(job_for):
    job = job_for("tpot", {"validation": "shuffled", "cv": 3}, ordering="time_series")
    assert (job.folds, job.is_timed, job.params) == ([], False, {"cv": 3})


def test_an_offer_stands_until_the_final_answer_and_a_failed_one_is_no_fault(job_for, tmp_path):
    job = job_for("tpot")
    assert not job_for("tpot").offer(lambda: 1 / 0)
    assert job.offer(lambda: (zeros, "first"))
    assert read_answer(tmp_path)[1:] == ("first", False)
    job.answer(lambda X: np.arange(4), "last")
    answer = read_answer(tmp_path)
    assert (answer.arrays[0].tolist(), answer.final) == ([0, 1, 2, 3], True)


def test_an_answer_stands_if_its_refit_fails(job_for, tmp_path):
    job = job_for("tpot", ordering="time_series")
    job.answer_then_refit(zeros, "chosen", lambda: 1 / 0)
    assert read_answer(tmp_path)[1:] == ("chosen", True)
    job.answer_then_refit(zeros, "chosen", lambda: lambda X: np.ones(4))
    assert read_answer(tmp_path).arrays[0].all()
