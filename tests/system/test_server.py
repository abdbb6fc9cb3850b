import asyncio
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from prefect.client.base import PrefectHttpxAsyncClient
from starlette.responses import Response

from racecourse.services.refusals import is_served
from racecourse.services.server import with_prompt_retry


def test_prefects_client_retries_one_refusal_at_once_and_backs_off_from_the_next(monkeypatch):
    statuses, waits = iter([503, 503, 200]), []

    async def server(scope, receive, send):
        await Response(status_code=next(statuses))(scope, receive, send)

    async def sleep(seconds):
        waits.append(seconds)

    async def ask():
        transport = httpx.ASGITransport(with_prompt_retry(server))
        async with PrefectHttpxAsyncClient(transport=transport) as client:
            return await client.get("http://127.0.0.1/")

    monkeypatch.setattr("anyio.sleep", sleep)
    assert asyncio.run(ask()).status_code == 200
    assert waits[0] < 0.1 < 2 < waits[1]


@pytest.mark.parametrize(
    ("polled", "updated", "pool", "served"),
    [
        (5, 9000, None, True),
        (None, 1, None, True),
        (90, 90, None, False),
        (None, 9000, "pool", True),
    ],
)
def test_a_deployment_is_served_by_a_pool_or_by_a_recent_schedule(polled, updated, pool, served):
    def ago(seconds):
        return seconds and (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()

    deployment = {"last_polled": ago(polled), "updated": ago(updated), "work_pool_name": pool}
    assert is_served(deployment) is served
