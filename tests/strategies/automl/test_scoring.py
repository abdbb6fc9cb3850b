import json
import subprocess

import numpy as np
import pytest
from sklearn import metrics

from racecourse.budget.environments import ensure
from racecourse.metrics.catalogue import METRICS
from racecourse.strategies.automl import inputs
from racecourse.strategies.automl.adapters.scoring import Loss
from racecourse.strategies.automl.catalogue import TOOLS

RNG = np.random.default_rng(0)
WEIGHTS, SHARES = RNG.uniform(1, 5, 50), RNG.dirichlet([1, 1, 1], 50)
CASES = {
    "regression": RNG.uniform(1, 9, (2, 50)),
    "classification": (RNG.integers(3, size=50), SHARES),
}
LOSSES = """
import json, pickle, sys
from racecourse_copy.strategies.automl.adapters.scoring import Loss
cases = json.load(sys.stdin)
print([pickle.loads(pickle.dumps(Loss(name)))(*rows) for name, rows in cases.items()])
"""


def test_a_loss_judges_the_likeliest_class_and_is_0_at_best():
    y, shares = CASES["classification"]
    right = metrics.balanced_accuracy_score(y, shares.argmax(axis=1), sample_weight=WEIGHTS)
    assert Loss("balanced-accuracy")(y, shares, WEIGHTS) == pytest.approx(1 - right)


def test_one_column_is_the_second_classs_probability():
    y, shares = CASES["classification"][0] % 2, SHARES[:, 0]
    assert Loss("roc-auc")(y, shares) == pytest.approx(1 - metrics.roc_auc_score(y, shares))


def test_a_missing_probability_is_the_worst_answer():
    assert Loss("accuracy")([0, 1], [[np.nan, np.nan], [0, 1]]) == np.inf


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_metric_is_the_same_in_the_oldest_python_and_numpy(tmp_path):
    tool = TOOLS["auto-sklearn"]
    inputs.copy_adapter(tmp_path, tool)
    cases = {name: [*CASES[metric.task], WEIGHTS] for name, metric in METRICS.items()}
    given = json.dumps(cases, default=np.ndarray.tolist)
    command = [ensure(tool.environment), "-c", LOSSES]
    found = json.loads(subprocess.check_output(command, input=given, cwd=tmp_path, text=True))
    assert found == pytest.approx([Loss(name)(*rows) for name, rows in cases.items()])
