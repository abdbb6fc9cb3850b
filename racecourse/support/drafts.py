"""Writing a user's file whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from racecourse.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft with the same ending. If writing it fails, what was at `path` stays."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(where: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # A reader such as `head` has seen enough, and the command ends quietly.
    except OSError as error:
        raise InputError(f"Cannot write {where}: {error.strerror or error}.") from None
