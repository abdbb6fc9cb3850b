"""The deployment `race/by-hand`, since the UI offers Cancel only for runs of a deployment.

It then offers Retry and Quick run as well, though nothing serves this one. The embedded server
refuses both (`services/refusals.py`). On a user's server, an automation ends what they schedule.
"""

from contextlib import suppress
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.objects import FlowRun
from prefect.events.schemas.automations import AutomationCore
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Pending

from racecourse.services.prefect_api import Api

_NAME = "by-hand"
_ABOUT = "The runs of `racecourse run` and `racecourse.run`. It starts none of its own."
_AUTOMATION = "racecourse: end the races that Prefect cannot start"
_NOT_STARTED = (
    "Prefect cannot start a race. To repeat one, run the command under its Parameters. "
    "For a new one: racecourse run TABLE --target COLUMN"
)


def enter(race: Flow[..., Any], parameters: dict[str, str], api: Api) -> FlowRun | None:
    """Create a flow run under the deployment."""
    # A user's server may refuse another deployment. The run then goes without.
    with suppress(PrefectHTTPStatusError), get_client(sync_client=True) as client:
        deployment = client.create_deployment(
            client.create_flow(race), _NAME, description=_ABOUT, enforce_parameter_schema=False
        )
        if api.login is None:
            with suppress(PrefectHTTPStatusError):
                _end_scheduled_runs(client, race.name)
        entered = client.create_flow_run_from_deployment(
            deployment, parameters=parameters, state=Pending()
        )
        return entered.model_copy(update={"deployment_id": None})
    return None


def _end_scheduled_runs(client: SyncPrefectClient, flow: str) -> None:
    if client.read_automations_by_name(_AUTOMATION):
        return
    trigger = {
        "type": "event",
        "posture": "Reactive",
        "expect": ["prefect.flow-run.Scheduled", "prefect.flow-run.AwaitingRetry"],
        "for_each": ["prefect.resource.id"],
        "match_related": [
            {"prefect.resource.role": "flow", "prefect.resource.name": flow},
            {"prefect.resource.role": "deployment", "prefect.resource.name": _NAME},
        ],
    }
    action = {"type": "change-flow-run-state", "state": "CANCELLED", "message": _NOT_STARTED}
    client.create_automation(
        AutomationCore.model_validate(
            {"name": _AUTOMATION, "trigger": trigger, "actions": [action]}
        )
    )
