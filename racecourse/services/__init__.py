"""The processes around a run: a Prefect server, a Dask cluster and a watchdog."""

import os

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def switch_off_telemetry() -> None:
    """Call this before Prefect is imported, since importing it can send a first event."""
    os.environ.update(_NO_TELEMETRY)
