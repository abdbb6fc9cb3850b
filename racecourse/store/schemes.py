"""Which URLs can hold a store, and the fsspec filesystem of one that can.

A store needs a place that every process reaches by the URL alone, in which an object appears whole
or not at all. Folders and object stores are such places.
"""

from typing import Any

import fsspec
from fsspec.registry import known_implementations

from racecourse.errors import InputError

S3 = ("s3", "s3a")
# Waiting out an outage is the store's own job. With more concurrency, s3fs would ask for each
# object's size before it reads it.
_S3_OPTIONS = {
    "use_listings_cache": False,
    "max_concurrency": 1,
    "config_kwargs": {"connect_timeout": 5, "retries": {"total_max_attempts": 1}},
}
_REASONS = {
    ("memory",): "is seen by one process only, and a run's workers are others",
    ("http", "https"): "cannot be written to",
    ("sftp", "ssh", "ftp", "smb"): "shows files half written, unless it is mounted as a folder",
}
_ADVICE = "Use a folder, or an object store such as s3://bucket/prefix."


def check_url(location: str) -> None:
    """Refuse a chained URL, and a scheme with nothing after it."""
    scheme, is_url, rest = location.partition("://")
    if is_url and "::" in location:
        raise InputError(f"A chained URL, with '::', cannot hold a store. {_ADVICE}")
    if is_url and not rest.strip("/"):
        raise InputError(f"{scheme}:// names no place for a store. {_ADVICE}")


def filesystem(scheme: str) -> Any:
    """The filesystem of a URL's scheme. Nothing is contacted for one that is refused."""
    # fsspec's own drivers are caches, archives and file servers. Each object store has a package.
    if known_implementations.get(scheme, {}).get("class", "").startswith("fsspec."):
        reason = next((why for names, why in _REASONS.items() if scheme in names), None)
        raise InputError(
            f"{scheme}:// cannot hold a store: it {reason or 'is no object store'}. {_ADVICE}"
        )
    try:
        return fsspec.filesystem(scheme, **(_S3_OPTIONS if scheme in S3 else {}))
    except Exception as error:
        reason = str(error).rstrip(".")
        raise InputError(f"A store on {scheme}:// cannot be used: {reason}. {_ADVICE}") from None
