"""The versions in which a worker must agree with its driver."""

import platform
import socket
from collections.abc import Iterable, Mapping
from importlib.metadata import PackageNotFoundError

from racecourse.errors import InputError
from racecourse.support.fingerprint import code_digest, library_versions

_PYTHON, _CODE = "Python", "racecourse code"


class OtherVersions(InputError):
    """A worker's results could differ from those that the driver's keys stand for."""


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """This process's versions of Python, of racecourse's code and of those `libraries` it has."""
    found = {_PYTHON: ".".join(platform.python_version_tuple()[:2])}
    for name in libraries:
        try:
            found |= library_versions(name)
        except PackageNotFoundError:
            continue
    return found | {_CODE: code_digest()[:12]}


def check_versions(expected: Mapping[str, str]) -> None:
    found = versions(expected)
    for name, version in expected.items():
        if found.get(name) != version:
            raise OtherVersions(
                f"A worker on {socket.gethostname()} has {name} {found.get(name, 'missing')}, and "
                f"the driver {version}. Install the same on both, and restart the older."
            )
