import numpy as np
import pandas as pd
import pytest

from racecourse.budget.limits import Limits
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters.exchange import ToolJob, read_answer
from racecourse.strategies.automl.catalogue import TOOLS

X = pd.DataFrame(
    {
        "distance, km": [1.0, np.nan, 3.0, 1000.0],
        "empty": [np.nan, np.nan, np.nan, 7.0],
        "town": pd.Categorical(["Ayr", "York", None, "Bath"]),
    }
)


@pytest.fixture
def job_for(tmp_path, monkeypatch):
    def job_for(tool):
        monkeypatch.chdir(tmp_path)
        inputs.write_table(tmp_path, TOOLS[tool], X[:3], np.array([1.0, 2.0, 3.0]), X[3:])
        inputs.write_order(tmp_path, Limits(seconds=60, memory=10**9, cores=1), 7, {"cv": 3})
        return ToolJob()

    return job_for


def test_a_tool_that_takes_raw_columns_learns_nothing_from_test_rows(job_for):
    job = job_for("autogluon")
    frame = job.frame()
    assert job.names == ["distance, km", "town"]
    np.testing.assert_array_equal(frame["x0"], X["distance, km"])
    assert frame["x1"].cat.codes.tolist() == [0, 1, -1, -1]
    assert len(frame["x1"].cat.categories) == 2


def test_other_tools_get_complete_numbers_filled_from_training_rows(job_for):
    job = job_for("tpot")
    assert np.isfinite(job.X).all()
    assert job.X[:, job.names.index("distance, km")].tolist() == [1, 2, 3, 1000]
    assert (job.y.tolist(), job.seed, job.params) == ([1, 2, 3], 7, {"cv": 3})


def test_an_offer_stands_until_the_final_answer_and_a_failed_one_is_no_fault(job_for, tmp_path):
    job = job_for("tpot")
    assert not job_for("tpot").offer(lambda: 1 / 0)
    assert job.offer(lambda: (np.zeros(4), "first"))
    assert read_answer(tmp_path)[2:] == ("first", False)
    job.answer(np.arange(4), "last")
    answer = read_answer(tmp_path)
    assert (answer.train.tolist(), answer.test.tolist(), answer.final) == ([0, 1, 2], [3], True)
