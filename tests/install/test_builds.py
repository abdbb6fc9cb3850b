"""What is built from a checkout holds the whole package, and works with a clone of it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from racecourse.support import fingerprint
from tests.racing import assert_same_scores, race
from tests.system.servers import DaskCluster
from tests.system.shell import BIN, HOUSES

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
#: Git's settings on Windows, which a checkout that WSL shares has too.
NO_LINKS_AND_CRLF = {"GIT_CONFIG_PARAMETERS": "'core.symlinks=false' 'core.autocrlf=true'"}


def call(*command, cwd=None, **env):
    subprocess.run(command, cwd=cwd, env=os.environ | env, check=True)


def uv(*arguments, **options):
    call(BIN / "uv", *arguments, "--quiet", "--python", sys.executable, **options)


def files_in(package):
    paths = package.rglob("*", recurse_symlinks=True)
    names = {path.relative_to(package.parent).as_posix() for path in paths if path.is_file()}
    return {name for name in names if "__pycache__" not in name and "/." not in name}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the package as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    names = ["racecourse", "flows", "tasks", "pyproject.toml", "README.md", ".gitignore"]
    call("cp", "-RP", *names, "Makefile", "uv.lock", folder, cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "--quiet"], ["add", "."], [*author, "commit", "--quiet", "-m", "All"]):
        call("git", *command, cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.fixture
def without_links(repository, tmp_path):
    call("git", "clone", "--quiet", repository, tmp_path / "clone", **NO_LINKS_AND_CRLF)
    assert (tmp_path / "clone/racecourse/flows").is_file()
    return tmp_path / "clone"


def test_a_checkout_without_links_builds_a_whole_sdist_and_wheel(without_links):
    uv("build", cwd=without_links)  # It builds the wheel from the sdist.
    (wheel,) = without_links.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        built = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert built == files_in(ROOT / "racecourse")


def test_make_restores_the_links(without_links):
    call("make", "--silent", "links", cwd=without_links)
    assert files_in(without_links / "racecourse") == files_in(ROOT / "racecourse")


def test_a_clone_drives_a_worker_installed_from_a_git_url(repository, shell, store, tmp_path):
    site = tmp_path / "site"
    install = ["pip", "install", "--no-deps", "--compile-bytecode", "--target", site]
    uv(*install, f"git+{repository.as_uri()}", **NO_LINKS_AND_CRLF)
    assert files_in(site / "racecourse") == files_in(ROOT / "racecourse")
    assert b"\r\n" in (site / "racecourse/flows/race.py").read_bytes()

    cluster = DaskCluster(tmp_path / "cluster", PYTHONPATH=str(site))
    try:
        cluster.start(workers=1)
        shell.run(*HOUSES, "--strategies=cart", "--trials=6", "--cluster", cluster.address)
    finally:
        cluster.shell.close()
    assert_same_scores(shell.scores(), race(store, strategies=["cart"]).scores())


def test_the_digest_of_the_code_heeds_a_flow_and_no_stray_file(repository, tmp_path, monkeypatch):
    def digest():
        return fingerprint.code_digest.__wrapped__()

    ours = digest()
    clone = shutil.copytree(repository, tmp_path / "clone", symlinks=True)
    monkeypatch.setattr(fingerprint, "_SITE", clone)
    (clone / "flows/.#race.py").symlink_to("an editor's lock")
    (clone / "racecourse/._api.py").write_bytes(b"\0\5\26\7\xff")
    (clone / "racecourse/api copy.py").touch()
    (clone / "tasks/.ipynb_checkpoints").mkdir()
    (clone / "tasks/.ipynb_checkpoints/fit.py").touch()
    assert digest() == ours
    (clone / "flows/race.py").write_text("")
    assert digest() != ours
