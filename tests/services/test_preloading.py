import subprocess
import sys

import pytest

from racecourse.services.preloading import DRAWS, ESTIMATORS, modules_for
from tests.racing import plan, race


def test_only_what_the_work_left_needs_is_loaded(store):
    on_cues = modules_for(plan(store, strategies=["qest", "ols"], features="binary"))
    assert "numba" in on_cues
    assert set(on_cues).isdisjoint(ESTIMATORS)
    race(store, strategies=["qest"])
    assert modules_for(plan(store, strategies=["qest", "random-forest"])) == [*DRAWS, *ESTIMATORS]
    for strategy in ("blend", "lightgbm:LGBMRegressor"):
        assert "lightgbm" in modules_for(plan(store, strategies=[strategy]))


@pytest.mark.slow
def test_a_library_that_cannot_load_holds_no_other_up(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    script = """
import sys
from racecourse.services.preloading import preload
preload(["lightgbm", "numba", "sklearn.ensemble"])
assert "lightgbm" not in sys.modules
assert {"numba.np.linalg", "sklearn.ensemble"} <= set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
