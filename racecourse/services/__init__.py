"""The processes around a run: a Prefect server, a Dask cluster and a watchdog."""

import os

#: Prefect's settings.
NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def keep_traffic_local() -> None:
    """Switch telemetry off, and let no HTTP proxy come between a run and its embedded server.

    Call this before Prefect is imported, since importing it can send a first event.
    """
    os.environ.update(NO_TELEMETRY, DO_NOT_TRACK="1")
    direct = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if direct != "*" and "127.0.0.1" not in direct.split(","):
        os.environ["no_proxy"] = f"{direct},127.0.0.1".lstrip(",")
