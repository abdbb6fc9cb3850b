import hashlib
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from racecourse.budget.environments import BuildError, Environment, interpreter
from racecourse.strategies.automl.catalogue import TOOLS

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
DIE_IN_MID_BUILD = """
import os, pathlib, sys
from racecourse.budget.environments import interpreter
from racecourse.budget.environments import Environment
environment = Environment("pony", sys.argv[1], "import pony", pathlib.Path(sys.argv[2]))
interpreter(environment, lambda line: "checking" in line and os.kill(os.getpid(), 9))
"""


def lock_a_wheel(folder, speed):
    """Write a one-module wheel and its lock file, so that a build needs no network."""
    wheel = folder / f"pony-{speed}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        info = f"pony-{speed}.dist-info"
        archive.writestr("pony.py", f"speed = {speed}")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: pony\nVersion: {speed}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (folder / "pony.txt").write_text(f"pony @ {wheel.as_uri()} --hash=sha256:{digest}\n")


def speed_in(python):
    return int(subprocess.check_output([python, "-c", "import pony; print(pony.speed)"]))


@pytest.fixture
def pony(tmp_path, monkeypatch):
    monkeypatch.setenv("RACECOURSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    lock_a_wheel(tmp_path, speed=1)
    return Environment("pony", PYTHON, "import pony", tmp_path)


def test_three_who_ask_at_once_get_one_build(pony):
    said = []
    with ThreadPoolExecutor(3) as pool:
        (python,) = set(pool.map(lambda _: interpreter(pony, said.append), range(3)))
    assert said.count("pony: ready") == 1
    assert speed_in(python) == 1


def test_a_changed_lock_gets_another_environment(pony):
    first = interpreter(pony, print)
    lock_a_wheel(pony.locks, speed=2)
    assert (speed_in(interpreter(pony, print)), speed_in(first)) == (2, 1)


def test_a_killed_build_is_done_again(pony, tmp_path):
    killed = subprocess.run([sys.executable, "-c", DIE_IN_MID_BUILD, PYTHON, pony.locks])
    said = []
    python = interpreter(pony, said.append)
    assert (killed.returncode, said[-1], speed_in(python)) == (-9, "pony: ready", 1)
    assert len(list(tmp_path.glob("cache/environments/*/build-*"))) == 1


def test_an_environment_that_lost_its_interpreter_is_built_again(pony):
    interpreter(pony, print).unlink()
    assert speed_in(interpreter(pony, print)) == 1


def test_a_package_that_differs_from_its_hash_is_refused(pony):
    pony.lock.write_text(re.sub(r"sha256:\w+", "sha256:" + "0" * 64, pony.lock.read_text()))
    with pytest.raises(BuildError, match="Hash mismatch"):
        interpreter(pony, print)


def test_an_environment_whose_tool_does_not_import_is_refused(pony):
    with pytest.raises(BuildError, match="No module named 'horse'"):
        interpreter(replace(pony, check="import horse"), print)


@pytest.mark.parametrize("name", [name for name, tool in TOOLS.items() if tool.environment])
def test_locks_pin_and_hash_every_package_and_name_no_index_or_gpu_library(name):
    lock = TOOLS[name].environment.lock.read_text()
    assert all(
        re.fullmatch(r"[\w-]+==\S+ ;.*--hash=sha256:\w{64}", line)
        for line in lock.replace("\\\n", "").splitlines()
    )
    assert "://" not in lock
    assert "nvidia" not in lock
