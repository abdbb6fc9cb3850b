"""An empty Prefect database with all its tables, which take a new server seconds to make."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from racecourse.services.database import database_file
from racecourse.support.home import cache_dir

_MIGRATE = """
import asyncio, sqlite3
from prefect.server.database import provide_database_interface

asyncio.run(provide_database_interface().create_db())
sqlite3.connect("prefect.db").execute("VACUUM INTO 'whole.db'")
"""


def copy_migrated(file):
    """Put such a database at `file`. It is made once for each release, and then cached."""
    cached = cache_dir() / "test-databases" / database_file().name
    cached.parent.mkdir(exist_ok=True)
    with FileLock(f"{cached}.lock"):
        if not cached.exists():
            with tempfile.TemporaryDirectory(dir=cached.parent) as home:
                env = os.environ | {"PREFECT_HOME": home}
                subprocess.run([sys.executable, "-c", _MIGRATE], cwd=home, env=env, check=True)
                Path(home, "whole.db").rename(cached)
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(cached, file)


def database_in(home):
    """The database of the embedded servers whose `RACECOURSE_HOME` is `home`."""
    return Path(home, "prefect", *database_file().parts[-3:])


def used_home(home):
    """Make a `RACECOURSE_HOME` look as if a server had run there before."""
    if not database_in(home).exists():
        copy_migrated(database_in(home))
    return str(home)
