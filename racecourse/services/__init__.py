"""The processes around a run: a Prefect server, a Dask cluster and a watchdog."""

import os
import re

#: Prefect's settings.
NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
#: Such as fd00::/8, or an address in brackets.
_IPV6_RANGE = re.compile(r"[0-9a-fA-F]*:[0-9a-fA-F:.]*/\d+|\[.*")


def keep_traffic_local() -> None:
    """Switch telemetry off, and let no HTTP proxy come between a run and its embedded server.

    Call this before Prefect is imported, since importing it can send a first event.
    """
    os.environ.update(NO_TELEMETRY, DO_NOT_TRACK="1")
    direct = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    hosts = [host for host in map(str.strip, direct.split(",")) if host]
    # With one of those, httpx can make no client at all, and Prefect tries again for ever.
    usable = [host for host in hosts if not _IPV6_RANGE.fullmatch(host)]
    if hosts != ["*"] and (usable != hosts or "127.0.0.1" not in hosts):
        os.environ["no_proxy"] = ",".join(dict.fromkeys([*usable, "127.0.0.1"]))
