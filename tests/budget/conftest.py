import shutil
import tempfile
from pathlib import Path

import pytest

from tests.budget.misbehaving import leftovers


@pytest.fixture
def scratch(monkeypatch):
    """The temporary folder of this test's fits, which must leave nothing behind."""
    folder = Path(tempfile.mkdtemp()).resolve()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    left = leftovers(folder)
    shutil.rmtree(folder)
    assert left == []
