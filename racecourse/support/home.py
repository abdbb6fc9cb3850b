"""Per-user folders. `RACECOURSE_HOME` and `RACECOURSE_CACHE` move them."""

import os
from pathlib import Path

import platformdirs

from racecourse.errors import InputError


def state_dir() -> Path:
    """The folder of the embedded Prefect server's database and of the host's bookings."""
    return _made("RACECOURSE_HOME", platformdirs.user_state_dir("racecourse"))


def cache_dir() -> Path:
    """The folder of what can be built again, such as the AutoML tools' environments."""
    return _made("RACECOURSE_CACHE", platformdirs.user_cache_dir("racecourse"))


def prefect_home() -> Path:
    """The folder of the embedded Prefect servers' database and passwords."""
    return Path(os.environ.get("PREFECT_HOME") or state_dir() / "prefect").expanduser().absolute()


def make_private(folder: Path) -> None:
    """Make a folder that no other user can enter, or close one that is there."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Set PREFECT_HOME.") from None


def _made(variable: str, default: str) -> Path:
    folder = Path(os.environ.get(variable) or default).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Set {variable}.") from None
    return folder
