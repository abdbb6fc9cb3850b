import subprocess
import sys
import tomllib
from importlib.resources import files

import pytest

from racecourse.bounds.spec import BoundRecord, BoundSpec
from racecourse.data import simulations

RECORD = BoundRecord(bound=2, null=10, phi=0.8, phi0=0.3, signal=True)


@pytest.mark.parametrize(
    ("given", "label"),
    [
        ({}, "adaptive"),
        ({"slope": 1, "delta": 2}, "slope 1, δ = 2"),
        ({"slope": 1, "link": "adaptive"}, "adaptive, slope 1"),
        ({"link": "paper", "distance": "l1", "loss": "mse"}, "paper, L1, MSE"),
    ],
)
def test_a_spec_keeps_its_link_through_the_store(given, label):
    spec = BoundSpec.parse(given)
    assert spec.label == BoundSpec.model_validate_json(spec.model_dump_json()).label == label


def test_datasets_are_chosen_by_name_or_pattern():
    spec = BoundSpec(datasets=("linear_*", "sales [2020]"))
    chosen = [spec.applies_to(name) for name in ("linear_n100", "sales [2020]", "jumps")]
    assert chosen == [True, True, False]
    assert BoundSpec().applies_to("jumps")


def test_scores_follow_the_papers_definitions():
    assert (RECORD.predictive_score(4), RECORD.looseness(4)) == (0.75, 0.2)
    assert (RECORD.beaten_by(1), RECORD.beaten_by(4)) == (True, False)


@pytest.mark.parametrize(
    ("change", "words"), [({"phi0": 0.6}, "uninformative"), ({"signal": False}, "No signal shows")]
)
def test_a_bound_that_says_nothing_gives_no_score(change, words):
    record = RECORD.model_copy(update=change)
    assert record.predictive_score(4) is None
    assert words in record.objection
    assert "(φ = 0.80; shuffled targets give φ₀ = " in record.reading


def test_every_pattern_of_the_built_in_study_chooses_a_dataset():
    study = tomllib.loads((files("racecourse") / "study/builtin/bounds.toml").read_text("utf-8"))
    patterns = {pattern for table in study["bounds"] for pattern in BoundSpec.parse(table).datasets}
    assert patterns
    for pattern in patterns:
        assert any(map(BoundSpec(datasets=(pattern,)).applies_to, simulations.names())), pattern


def test_the_spec_imports_no_numerical_library():
    code = "import sys, racecourse.bounds.spec; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
