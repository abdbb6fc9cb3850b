"""The names that a store gathers over many nights, for tests and benchmarks to fill it with."""

from dataclasses import replace
from datetime import datetime, timedelta

from racecourse.store.names import ObjectName
from racecourse.support.fingerprint import digest


def history(manifest, objects, runs):
    """Pairs of a new name and the one to copy there, all from before the run.

    Its dataset gets `objects` results under the run's own keys, as `--fresh` leaves them, and as
    many under other keys. The store gets `runs` manifests.
    """
    own = [ObjectName.parse(name) for name in sorted(manifest.objects)]
    for number in range(objects):
        night, place = divmod(number, len(own))
        name = own[place]
        older = replace(name, written=name.written - 86_400 * 10**6 * (night + 1), run=_id(night))
        yield str(older), str(name)
        yield str(replace(older, key=digest(number))), str(name)
    for night in range(runs):
        yield f"runs/{_id(night)}/manifest.json", f"runs/{manifest.id}/manifest.json"


def _id(night):
    return f"{datetime(2026, 1, 1) - timedelta(days=night):%Y%m%d-%H%M%S}-0000000"
