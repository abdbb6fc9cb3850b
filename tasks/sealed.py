"""A wrapper for what passes through Prefect and Dask untouched."""

from typing import Any

from prefect import State

from racecourse.errors import RunStopped


class Sealed[T]:
    """Both libraries search every list and dataclass for futures, which is slow. Not this."""

    def __init__(self, content: T) -> None:
        self.content = content


def unseal(state: State[Any], what: str) -> Any:
    """What a task or flow sealed in its final state, failed or not. A sealed error is raised."""
    data = getattr(state.data, "result", state.data)
    if not isinstance(data, Sealed):
        cause = data if isinstance(data, BaseException) else None
        raise RunStopped(f"{what} ended as {state.name}: {state.message}") from cause
    if isinstance(data.content, Exception):
        raise data.content
    return data.content
