"""Paths, globs and URLs of tables: finding them, naming them and opening them."""

import re


def redact(location: str) -> str:
    """Return a URL without its user, password and query, which may hold credentials.

    >>> redact("https://ann:secret@example.org/sales.csv?token=abc")
    'https://example.org/sales.csv'
    """
    if "://" not in location:
        return location
    location = re.sub(r"(?<=://)[^/]*@", "", location)
    return re.sub(r"(https?://[^?#]*)[?#].*", r"\1", location)
