"""The lock needs no compiler, and each dependency has its bounds."""

import tomllib
from functools import cache
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[2]
LOCK = {entry["name"]: entry for entry in tomllib.loads((ROOT / "uv.lock").read_text())["package"]}
#: Published only as source, which is pure Python.
PURE = {"liac-arff"}
#: Numba has dropped Intel Macs, before its first release for Python 3.14.
NONE_FOR_INTEL_MACS = {"numba", "llvmlite", "cryptography", "argon2-cffi-bindings"}


def platform_tags(system, machine):
    """Those of macOS 12, or of Linux with glibc 2.28: the oldest that the docs promise."""
    if system == "darwin":
        return list(tags.mac_platforms((12, 0), machine))
    names = ["1", "2010", "2014", *(f"_2_{minor}" for minor in range(5, 29))]
    return [f"manylinux{name}_{machine}" for name in names]


def needed(environment):
    """The packages that racecourse, its extras and its tests need there."""
    project = LOCK["racecourse"]
    waiting = [{"name": "racecourse", "extra": list(project["optional-dependencies"])}]
    waiting += project["dev-dependencies"]["dev"]
    seen = set()
    while waiting:
        need = waiting.pop()
        name, extras = need["name"], tuple(need.get("extra", ()))
        applies = "marker" not in need or Marker(need["marker"]).evaluate(environment)
        if applies and (name, extras) not in seen:
            seen.add((name, extras))
            waiting += LOCK[name].get("dependencies", ())
            for extra in extras:
                waiting += LOCK[name]["optional-dependencies"][extra]
    return {name for name, _ in seen} - {"racecourse"}


@cache
def wheel_tags(name):
    files = (wheel["url"].rpartition("/")[2] for wheel in LOCK[name].get("wheels", ()))
    return {tag for file in files for tag in parse_wheel_filename(file)[3]}


@pytest.mark.parametrize("minor", [14, 15])
@pytest.mark.parametrize(
    ("system", "machine", "lacking"),
    [
        ("linux", "x86_64", set()),
        ("linux", "aarch64", set()),
        ("darwin", "arm64", set()),
        ("darwin", "x86_64", NONE_FOR_INTEL_MACS),
    ],
)
def test_each_compiled_package_has_a_wheel(system, machine, lacking, minor):
    platforms, python = platform_tags(system, machine), f"cp3{minor}"
    usable = {
        *tags.cpython_tags((3, minor), [python], platforms),
        *tags.compatible_tags((3, minor), python, platforms),
    }
    environment = {
        "sys_platform": system,
        "platform_system": system.title(),
        "platform_machine": machine,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }
    assert {name for name in needed(environment) if not wheel_tags(name) & usable} == PURE | lacking


def test_the_lock_has_one_release_of_each_package():
    """So that scores are the same everywhere, and the test above sees every entry."""
    assert len(LOCK) == (ROOT / "uv.lock").read_text().count("[[package]]")


def test_each_dependency_has_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in [project["dependencies"], *project["optional-dependencies"].values()]:
        for need in map(Requirement, group):
            assert {">=", "=="} & {clause.operator for clause in need.specifier}, need
