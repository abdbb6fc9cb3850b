"""The embedded Prefect server's process: `python -m racecourse.services.server SOCKET MODE`."""

import asyncio
import socket
import sys
from pathlib import Path

from racecourse.services.lifeline import end_group, loading, wait_for_parent, when


def main(descriptor: int, with_ui: bool) -> None:
    when(wait_for_parent, end_group)
    with loading():
        import uvicorn
        from prefect.server.api.server import create_app
        from prefect.settings import get_current_settings

        _migrate(get_current_settings().home)
        # An "ephemeral" server records runs, and leaves out the UI and the scheduler.
        app = create_app(ephemeral=not with_ui)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_keep_alive=60)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


def _migrate(home: Path) -> None:
    from filelock import FileLock
    from prefect.server.database import provide_database_interface

    # Runs that start together share one database.
    with FileLock(home / "migration.lock"):
        asyncio.run(provide_database_interface().create_db())


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "ui")
