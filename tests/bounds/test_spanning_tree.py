import hashlib
from pathlib import Path

import pytest

import racecourse.bounds

FOLDER = Path(racecourse.bounds.__file__).parent


@pytest.mark.parametrize("solver", ["network_simplex.py", "quadratic.py"])
def test_an_edit_to_the_shared_kernels_makes_the_solvers_compile_again(solver):
    shared = (FOLDER / "spanning_tree.py").read_text(encoding="utf-8")
    assert hashlib.sha256(shared.encode()).hexdigest()[:8] in (FOLDER / solver).read_text("utf-8")
