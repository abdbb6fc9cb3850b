"""Per-user folders. `RACECOURSE_HOME` and `RACECOURSE_CACHE` move them."""

import os
from pathlib import Path

import platformdirs


def state_dir() -> Path:
    """The folder of the embedded Prefect server's database and of the host's bookings."""
    return _made(os.environ.get("RACECOURSE_HOME") or platformdirs.user_state_dir("racecourse"))


def cache_dir() -> Path:
    """The folder of what can be built again, such as the AutoML tools' environments."""
    return _made(os.environ.get("RACECOURSE_CACHE") or platformdirs.user_cache_dir("racecourse"))


def _made(location: str) -> Path:
    folder = Path(location).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
