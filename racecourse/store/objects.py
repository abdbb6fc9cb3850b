"""Reading and writing a store's objects through fsspec."""

import hashlib
import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import fsspec

from racecourse.errors import InputError, RunStopped
from racecourse.store import schemes
from racecourse.store.names import ObjectName, checksum
from racecourse.store.recent import Recent

FORMAT = 2
DEFAULT = "racecourse-store"
_MARKER = "racecourse.json"
#: Objects fetched at once from a remote store.
_BATCH = 64
#: Other requests that are under way at once. botocore keeps this many connections.
_THREADS = 10
#: Tells a thread of `each` that its caller has gone, as after Ctrl-C in an outage.
_ABANDONED = ContextVar[threading.Event]("abandoned")
#: Whole result objects of remote stores, by URL: a run's survey and its report read the same ones.
FETCHED = Recent[bytes](2**28)

T = TypeVar("T")
Item = TypeVar("Item")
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
        given = os.fspath(location or os.environ.get("RACECOURSE_STORE") or DEFAULT)
        schemes.check_url(given)
        store = cls(absolute_url(given))
        try:
            found = store.impatient().format()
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

    def format(self) -> int | None:
        """The store's format, or None if there is no store here yet."""
        if (marker := self.read(_MARKER)) is None:
            if not self._is_local:
                self._call(self._check_bucket)
            return None
        try:
            return int(json.loads(marker)["format"])
        except ValueError, KeyError, TypeError:
            raise InputError(f"{self.location(_MARKER)} does not name a store format.") from None

    def mark(self) -> None:
        """Mark the location as a store of this format, which earlier releases refuse."""
        self.write(_MARKER, json.dumps({"format": FORMAT}).encode())

    def location(self, name: str) -> str:
        """The path or URL at which users find an object."""
        return f"{self.url}/{name}"

    def exists(self, name: str) -> bool:
        return bool(self._call(lambda: self._fs.exists(self._path(name))))

    def read(self, name: str) -> bytes | None:
        """An object's bytes, or None if there is no such object."""
        return self._call(lambda: self._read([name]))[0]

    def holds(self, name: str, content: bytes) -> bool:
        """Whether an object has just these bytes. Where S3 gives their MD5, none is downloaded."""
        if self._is_s3:

            def tag() -> str | None:
                with suppress(FileNotFoundError):
                    return str(self._s3("head_object", "Key", name)["ETag"]).strip('"')
                return None

            if (found := self._call(tag)) is None:
                return False
            if found == hashlib.md5(content, usedforsecurity=False).hexdigest():
                return True
        return self.read(name) == content

    def read_objects(
        self, names: Iterable[Name], again: bool = False
    ) -> Iterator[tuple[Name, bytes | None]]:
        """Yield each result object with its bytes, or with None if it is missing or damaged.

        What this process has lately read from a remote store is not fetched, unless `again`.
        """
        left = iter(names)
        while batch := list(islice(left, _BATCH if self._fs.async_impl else 1)):
            found = {n: None if again else FETCHED.get(self.location(n)) for n in map(str, batch)}
            if lacking := [name for name, content in found.items() if content is None]:
                contents = self._call(partial(self._read, lacking))
                for name, content in zip(lacking, contents, strict=True):
                    if content is not None and f".{checksum(content)}." in name:
                        found[name] = content
                        if not self._is_local:
                            FETCHED.keep(self.location(name), content, len(content))
            yield from ((name, found[str(name)]) for name in batch)

    def each(self, action: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
        """Do something to the store for each item: several at once, where requests wait."""
        if not self._fs.async_impl:
            return list(map(action, items))
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(_THREADS, initializer=_ABANDONED.set, initargs=(abandoned,))
        try:
            return list(pool.map(action, items))
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def write(self, name: str, content: bytes) -> None:
        """Write an object, so that readers see all of it or none."""
        if self._is_local:
            self._call(lambda: _write_file(Path(self._path(name)), content))
        else:
            self._call(lambda: self._fs.pipe_file(self._path(name), content))

    def names(self, folder: str, start: str = "") -> list[str]:
        """The objects and folders directly in `folder` whose own names begin with `start`."""

        def listing() -> list[str]:
            try:
                if self._is_local:
                    return os.listdir(self._path(folder))
                if self._is_s3:
                    return list(self._s3_listing(f"{folder}/{start}"))
                return list(self._fs.ls(self._path(folder), detail=False))
            except FileNotFoundError, NotADirectoryError:
                return []

        own = (path.rstrip("/").rpartition("/")[2] for path in self._call(listing))
        return sorted(f"{folder}/{name}" for name in own if name.startswith(start))

    def tree(self, folder: str) -> list[str]:
        """The objects at any depth in `folder`."""
        paths = self._call(lambda: self._fs.find(self._path(folder)))
        root = self._fs._strip_protocol(self._path(folder))
        return [folder + path.removeprefix(root) for path in paths]

    def results(self, dataset: str, key: str, run: str | None = None) -> list[ObjectName]:
        """The result objects under a key, or those that one run stored there, newest first."""
        names = self.names(f"results/{dataset}/{key}", f"{run}." if run else "")
        found = filter(None, map(ObjectName.parse, names))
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

        self.each(lambda name: self._call(partial(removal, name)), names)

    def remove_empty(self, folders: Iterable[str]) -> None:
        """Remove those of these folders that hold nothing. An object store has none."""
        for folder in folders if self._is_local else ():
            with suppress(OSError):
                os.rmdir(self._path(folder))

    def __getstate__(self) -> dict[str, Any]:
        return {"url": self.url, "patience": self.patience}

    @property
    def _is_local(self) -> bool:
        return "://" not in self.url

    @property
    def _is_s3(self) -> bool:
        return urlsplit(self.url).scheme in schemes.S3

    @cached_property
    def _fs(self) -> Any:
        if self._is_local:
            return fsspec.filesystem("file")
        return schemes.filesystem(urlsplit(self.url).scheme)

    def _path(self, name: str) -> str:
        return self.location(name).split("://")[-1]

    def _s3(self, method: str, parameter: str, name: str, **more: str) -> Any:
        """One request. Where a name is not there, s3fs would go on to list the folder above."""
        bucket, _, key = self._path(name).partition("/")
        return self._fs.call_s3(
            method, Bucket=bucket, **{parameter: key}, **more, **self._fs.req_kw
        )

    def _s3_listing(self, start: str) -> Iterator[str]:
        more: dict[str, str] = {}
        while True:
            page = self._s3("list_objects_v2", "Prefix", start, Delimiter="/", **more)
            yield from (each["Prefix"] for each in page.get("CommonPrefixes", ()))
            yield from (each["Key"] for each in page.get("Contents", ()))
            if not page.get("IsTruncated"):
                return
            more = {"ContinuationToken": page["NextContinuationToken"]}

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
                if (
                    refused
                    or isinstance(error, NotImplementedError)
                    or time.monotonic() >= deadline
                ):
                    advice = " Check the credentials." if refused and not self._is_local else ""
                    reason = str(getattr(error, "strerror", None) or error).rstrip(".") or repr(
                        error
                    )
                    raise RunStopped(f"The store at {self.url} failed: {reason}.{advice}") from None
            if _ABANDONED.get(threading.Event()).wait(1):
                deadline = 0.0


def absolute_url(location: str | os.PathLike[str]) -> str:
    """Spell a path or URL so that it means the same from any folder."""
    text = os.fspath(location).removeprefix("file://").removeprefix("local://")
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
