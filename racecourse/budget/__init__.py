"""One fit in a child process tree, under limits on time, memory and cores."""


class Cancelled(Exception):
    """The caller's `cancelled()` became true while a fit waited or ran."""
