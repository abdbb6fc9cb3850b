"""Ending a race whose flow run has been deleted, or whose Prefect server is away."""

import os
from contextlib import suppress

from prefect.exceptions import Abort

from racecourse.errors import InputError
from racecourse.flows.flow_record import FlowRecord
from racecourse.progress.watcher import Watcher
from racecourse.support.wording import rough_duration

_VARIABLE = "RACECOURSE_PREFECT_WAIT"


def seconds_to_wait() -> int:
    """For how long a finished race waits for Prefect."""
    given = os.environ.get(_VARIABLE) or "60"
    if not given.isdecimal():
        raise InputError(f"{_VARIABLE} is {given!r}. Give a whole number of seconds.")
    return int(given)


def wait_for_prefect(record: FlowRecord, seconds: int, watcher: Watcher, report: str) -> None:
    """Return once a finished race can be recorded, or else leave its flow."""
    with suppress(KeyboardInterrupt):
        if record.catch_up():
            return
        if seconds and not record.is_deleted:
            watcher.tell(f"The report is at {report}")
            watcher.tell(
                f"Waiting up to {rough_duration(seconds)} for Prefect (Ctrl-C skips that)."
            )
            if record.catch_up(seconds):
                return
    if not record.is_deleted:
        watcher.tell("Prefect does not answer, so it has not recorded that the run has finished.")
    raise _leaving()


def leave_if_away(record: FlowRecord) -> None:
    """The same for a race that has stopped early, with no wait."""
    if not record.catch_up():
        raise _leaving()


def _leaving() -> Abort:
    # After anything else, Prefect would try for minutes to set a state.
    return Abort("Prefect cannot record how the run ended.")
