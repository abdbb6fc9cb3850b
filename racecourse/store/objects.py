"""Reading and writing a store's objects through fsspec."""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import fsspec

from racecourse.errors import InputError, RunStopped
from racecourse.store.names import ObjectName, checksum

FORMAT = 2
DEFAULT = "racecourse-store"
_MARKER = "racecourse.json"
#: Objects fetched at once from a remote store.
_BATCH = 64
# The listings cache would hide what other clients write. Waiting out an outage is `_call`'s job.
_S3 = {
    "use_listings_cache": False,
    "config_kwargs": {"connect_timeout": 5, "retries": {"total_max_attempts": 1}},
}

T = TypeVar("T")
Name = TypeVar("Name", str, ObjectName)


@dataclass(frozen=True)
class Store:
    """A store at an absolute URL. It holds no credentials, so it can go to any worker."""

    url: str
    #: Seconds for which a remote store that does not answer is tried again.
    patience: float = 120.0

    @classmethod
    def open(
        cls, location: str | os.PathLike[str] | None = None, must_exist: bool = False
    ) -> Store:
        """Find the store at `location`, `RACECOURSE_STORE` or the default. Nothing is written."""
        store = cls(absolute_url(location or os.environ.get("RACECOURSE_STORE") or DEFAULT))
        try:
            found = store.impatient()._format()
        except RunStopped as error:
            raise InputError(str(error)) from None
        if found is None and must_exist:
            raise InputError(f"There is no store at {store.url}. Name one with --store.")
        if found is not None and found > FORMAT:
            raise InputError(
                f"The store at {store.url} has format {found}, and this racecourse reads "
                f"format {FORMAT}. Upgrade racecourse."
            )
        return store

    def impatient(self) -> Store:
        """The same store, for what should fail at once if it does not answer."""
        return replace(self, patience=0)

    def create(self) -> None:
        """Mark the location as a store, unless it is one."""
        # Earlier formats are read as they are, but an earlier release cannot read what is added.
        if self._format() != FORMAT:
            self.write(_MARKER, json.dumps({"format": FORMAT}).encode())

    def location(self, name: str) -> str:
        """The path or URL at which users find an object."""
        return f"{self.url}/{name}"

    def exists(self, name: str) -> bool:
        return bool(self._call(lambda: self._fs.exists(self._path(name))))

    def read(self, name: str) -> bytes | None:
        """An object's bytes, or None if there is no such object."""
        return self._call(lambda: self._read([name]))[0]

    def read_objects(self, names: Iterable[Name]) -> Iterator[tuple[Name, bytes | None]]:
        """Yield each result object with its bytes, or with None if it is missing or damaged."""
        left = iter(names)
        while batch := list(islice(left, _BATCH if self._fs.async_impl else 1)):
            contents = self._call(partial(self._read, [str(name) for name in batch]))
            for name, content in zip(batch, contents, strict=True):
                whole = content is not None and f".{checksum(content)}." in str(name)
                yield name, content if whole else None

    def write(self, name: str, content: bytes) -> None:
        """Write an object, so that readers see all of it or none."""
        if self._is_local:
            self._call(lambda: _write_file(Path(self._path(name)), content))
        else:
            self._call(lambda: self._fs.pipe_file(self._path(name), content))

    def names(self, folder: str) -> list[str]:
        """The names of the objects and folders directly in `folder`, sorted."""

        def listing() -> list[str]:
            try:
                return list(self._fs.ls(self._path(folder), detail=False))
            except FileNotFoundError:
                return []

        return sorted(
            f"{folder}/{path.rstrip('/').rsplit('/', 1)[-1]}" for path in self._call(listing)
        )

    def results(self, dataset: str) -> list[ObjectName]:
        """The result objects of the dataset with this digest, newest first."""
        found = filter(None, map(ObjectName.parse, self.names(f"results/{dataset}")))
        return sorted(found, key=lambda name: name.written, reverse=True)

    def remove(self, names: Sequence[str]) -> None:
        """Remove objects, and folders with all that they hold. What is gone already is no fault."""

        def removal(name: str) -> None:
            try:
                # A name is no pattern, whatever brackets the store's own path has.
                for path in self._fs.find(self._path(name)):
                    self._fs.rm_file(path)
                if self._is_local and self._fs.isdir(self._path(name)):
                    self._fs.rm(self._path(name), recursive=True)
            except FileNotFoundError:
                pass

        for name in names:
            self._call(partial(removal, name))

    def __getstate__(self) -> dict[str, Any]:
        return {"url": self.url, "patience": self.patience}

    @property
    def _is_local(self) -> bool:
        return "://" not in self.url

    @cached_property
    def _fs(self) -> Any:
        protocol = "file" if self._is_local else urlsplit(self.url).scheme
        try:
            return fsspec.filesystem(protocol, **(_S3 if protocol in ("s3", "s3a") else {}))
        except (ValueError, ImportError) as error:
            raise InputError(f"The store at {self.url} cannot be used: {error}") from None

    def _path(self, name: str) -> str:
        return self.location(name).split("://")[-1]

    def _format(self) -> int | None:
        if not self._is_local:
            self._call(self._check_bucket)
        marker = self.read(_MARKER)
        try:
            return None if marker is None else int(json.loads(marker)["format"])
        except ValueError, KeyError, TypeError:
            raise InputError(f"{self.location(_MARKER)} does not name a store format.") from None

    def _check_bucket(self) -> None:
        # Listing the store's own prefix needs no more rights than the store does.
        try:
            self._fs.ls(self._path(""))
        except FileNotFoundError:
            if not self._fs.exists(bucket := urlsplit(self.url).netloc):
                raise InputError(f"Bucket {bucket!r} does not exist. Create it first.") from None

    def _read(self, names: Sequence[str]) -> list[bytes | None]:
        paths = [self._path(name) for name in names]
        found = self._fs.cat_ranges(paths, [None] * len(paths), [None] * len(paths))
        for item in found:
            if isinstance(item, Exception) and not isinstance(item, FileNotFoundError):
                raise item
        return [None if isinstance(item, Exception) else item for item in found]

    def _call(self, action: Callable[[], T]) -> T:
        """Do one thing to the store, waiting out an outage, and name the store in any fault."""
        deadline = time.monotonic() + (0 if self._is_local else self.patience)
        while True:
            try:
                self._fs.invalidate_cache()  # Other stores than S3 keep listings too.
                return action()
            except InputError:
                raise
            except Exception as error:
                refused = isinstance(error, PermissionError)
                if refused or time.monotonic() >= deadline:
                    advice = " Check the credentials." if refused and not self._is_local else ""
                    reason = str(getattr(error, "strerror", None) or error).rstrip(".")
                    raise RunStopped(f"The store at {self.url} failed: {reason}.{advice}") from None
            time.sleep(1)


def absolute_url(location: str | os.PathLike[str]) -> str:
    """Spell a path or URL so that it means the same from any folder."""
    text = os.fspath(location).removeprefix("file://")
    if "://" not in text:
        # A link stays a link: it may point elsewhere by the next scheduled run.
        return os.path.abspath(os.path.expanduser(text))
    if "@" in urlsplit(text).netloc or urlsplit(text).query:
        raise InputError(
            "A URL that is recorded with a run must not hold credentials. "
            "Give them through the standard settings, such as AWS_ACCESS_KEY_ID."
        )
    return text.rstrip("/")


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
