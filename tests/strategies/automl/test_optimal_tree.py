"""pystreed has no wheels for our Python, so the tree is checked in the tool's own environment."""

import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from racecourse.budget.environments import ensure
from racecourse.strategies.automl import optimal_tree
from racecourse.strategies.automl.catalogue import TOOLS


@pytest.mark.slow
def test_the_tree_passes_its_checks(tmp_path):
    python = ensure(TOOLS["optimal-tree"].environment)
    install = ["pip", "install", "--python", python, "--target", tmp_path]
    subprocess.run([find_uv_bin(), *install, f"pytest=={pytest.__version__}"], check=True)
    shutil.copy(optimal_tree.__file__, tmp_path)
    checks = shutil.copy(Path(__file__).with_name("optimal_tree_checks.py"), tmp_path)
    ended = subprocess.run([python, "-m", "pytest", "-W", "error", checks], cwd=tmp_path)
    assert ended.returncode == 0
