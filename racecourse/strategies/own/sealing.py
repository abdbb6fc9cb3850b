"""Digests of what holds a secret, against which no reader of the store can test a guess."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress

from racecourse.support.home import state_dir


def sealed(text: str) -> str:
    """Hash a text together with a random key that never leaves this user's state folder."""
    return hmac.new(_key(), text.encode(), "sha256").hexdigest()[:32]


def _key() -> bytes:
    path = state_dir() / "seal.key"
    if not path.exists():
        # Only its owner can read a temporary file, and of two runs that start at once, one links.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_bytes(32))
            draft.flush()
            os.link(draft.name, path)
    return path.read_bytes()
