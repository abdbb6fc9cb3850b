"""The logs and events that Prefect still holds for a server that is away."""


def stop_waiting_for_backlog() -> None:
    """Let this process exit without them. Prefect would first try each batch for minutes.

    This applies to the senders that `flush` has stopped. They go on trying in a daemon thread.
    """
    from prefect._internal.concurrency.services import _active_services

    for sender in list(_active_services):
        if sender._stopped and sender._loop and sender._done_event:
            sender._loop.call_soon_threadsafe(sender._done_event.set)
