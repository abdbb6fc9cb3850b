"""Whatever mix of failures, skips and odd data a run has, its report is whole."""

import re
from dataclasses import replace

import numpy as np
import pytest

from racecourse.report import analyse, notebook_html, render
from tests.report.runs import FIELD, crash, linear, make_run

GROUPS = ["traditional", "biologically inspired", "other AutoML", "baseline"]
POOL = FIELD | {
    "twin": FIELD["all"],
    "crash": crash,
    "flaky": lambda X, y, new: (crash if X[0, 0] > 0 else FIELD["all"])(X, y, new),
    "wild": lambda X, y, new: 1e120 * new[:, 0],
    "exact": lambda X, y, new: new @ [1, 1, 0.5],
}


def odd_dataset(rng, i):
    data = linear(f"d{i}", i, rows=rng.choice([12, 30]), noise=rng.choice([0, 1]))
    if rng.random() < 0.2:
        return replace(data, y=np.eye(1, len(data.y))[0])
    if rng.random() < 0.3:
        return replace(data, ordering="panel", periods=np.arange(len(data.y)) // 3)
    return data


@pytest.mark.parametrize("seed", [*range(14), 26, 28, 33, 40])
@pytest.mark.slow
def test_a_random_run_gives_a_report_with_no_undefined_number(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = [odd_dataset(rng, i) for i in range(rng.choice([1, 1, 2, 3, 7]))]
    names = rng.choice(list(POOL), rng.integers(1, 7), replace=False).tolist()
    run = make_run(
        tmp_path,
        data,
        {name: POOL[name] for name in names},
        rng.choice(["random:0.5", "holdout:0.8", "rolling:3", "full"], 2, replace=False).tolist(),
        trials=int(rng.choice([1, 2, 4])),
        groups={name: GROUPS[i % 4] for i, name in enumerate(names)},
        skip=[(each.name, name) for each in data for name in names if rng.random() < 0.12],
        reference=rng.choice([None, names[0]]),
        anova=str(rng.choice(["repeated", "one-way"])),
    )
    analysis = analyse(run)
    page = render(analysis)["report.html"].decode().partition("</main>")[0]
    assert not re.search(r"\b(nan|None)\b", page + analysis.markdown() + notebook_html(analysis))
    tested = analysis.tests.dropna(subset="p")
    assert (tested.p <= tested.p_adjusted).all()
    assert (tested.p_adjusted[tested.better.notna()] < 0.05).all()
