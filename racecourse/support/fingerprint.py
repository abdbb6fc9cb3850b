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
_SITE = Path(__file__).parents[2]


def digest(value: object) -> str:
    """Hash anything that JSON can hold, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Hash the source that a driver and its workers must share, without importing it.

    A clone and a wheel of one commit agree: links are followed, line endings are ignored, and so
    is a file that no import could name, such as an editor's `.#api.py` or `api copy.py`.
    """
    sources = {}
    for file in (_SITE / "racecourse").rglob("*.py", recurse_symlinks=True):
        module = file.relative_to(_SITE).with_suffix("").parts
        if all(name.isidentifier() for name in module):
            sources[".".join(module)] = file.read_text(encoding="utf-8")
    return digest(sources)


def library_versions(*distributions: str) -> dict[str, str]:
    """Look up the installed version of each distribution, without importing it."""
    return {name: _version(name) for name in distributions}


_version = cache(version)
