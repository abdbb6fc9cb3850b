"""Digests of values, code and libraries: the ingredients of a store key."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

#: The distributions whose versions every run records.
CORE = (
    "racecourse",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "numba",
    "pyarrow",
    "prefect",
    "distributed",
)
#: All the code that a worker runs. A search of the package does not follow its link to `tasks`.
OWN_CODE = ("racecourse", "racecourse.tasks")
_SITE = Path(__file__).parents[2]


def digest(value: object) -> str:
    """Hash anything that JSON can hold, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def code_digest(*modules: str) -> str:
    """Hash the source of racecourse's own modules or packages, without importing them."""
    sources = {}
    for module in modules:
        path = _SITE.joinpath(*module.split("."))
        for file in path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]:
            sources[file.relative_to(_SITE).as_posix()] = file.read_text(encoding="utf-8")
    return digest(sources)


def library_versions(*distributions: str) -> dict[str, str]:
    """Look up the installed version of each distribution, without importing it."""
    return {name: _version(name) for name in distributions}


_version = cache(version)
