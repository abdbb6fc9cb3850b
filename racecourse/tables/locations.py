"""Paths, globs and URLs of tables: finding them, naming them and fetching their bytes."""

import bz2
import glob
import gzip
import io
import lzma
import os
import posixpath
import re
import zipfile
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from racecourse.errors import InputError
from racecourse.tables import limits

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
#: A download may take any time, but a web server that is silent for this long has stalled.
STALL_SECONDS = 60
#: What joins the links of a URL such as zip://a.csv::https://example.org/all.zip.
_CHAIN = re.compile(r"::(?=\w+://)")
_CHECK_PROXY = "Check HTTP_PROXY and HTTPS_PROXY, or list the host in no_proxy"


def redact(location: str) -> str:
    """Return a URL without its user, password and query, which may hold credentials.

    >>> redact("https://ann:secret@example.org/sales.csv?token=abc")
    'https://example.org/sales.csv'
    """
    if "://" not in location:
        return location
    if len(chain := _CHAIN.split(location)) > 1:
        return "::".join(map(redact, chain))
    # A password may hold a slash, but "host:8000/" is a port.
    location = re.sub(r"(?<=://)(?:[^/:@?]*:(?!\d+/)[^@]*)?[^/?]*@", "", location)
    if re.search(r"https?://", location):
        return re.sub(r"[?#].*", "", location)
    return re.sub(r"\?[^/]*=.*", "", location)


def in_repository(location: str) -> bool:
    return re.fullmatch(r"(openml|pmlb):[^/\\]*", location, re.IGNORECASE) is not None


def is_parquet_folder(location: str) -> bool:
    return location.lower().endswith(".parquet") and os.path.isdir(location)


def file_name(location: str) -> str:
    """Return the last part of a path or URL: what messages call the table."""
    if "://" not in location:
        return Path(location).name
    return PurePosixPath(unquote(redact(location).split("::")[0].partition("://")[2])).name


def stem(location: str) -> str:
    """Return the name of a file's dataset.

    >>> stem("s3://bucket/sales.2024.csv.gz"), stem("openml:531")
    ('sales.2024', 'openml-531')
    """
    if in_repository(location):
        return location.replace(":", "-")
    name = PurePosixPath(file_name(location))
    return PurePosixPath(name.stem).stem if name.suffix.lower() in COMPRESSIONS else name.stem


def find(location: str, base: str | Path | None = None) -> list[str]:
    """Return the absolute locations that a path or a glob stands for, in sorted order."""
    if in_repository(location):
        return [location]
    inner, chained, archive = location.rpartition("::")
    if "://" in inner and "://" not in archive:
        return [url for file in find(archive, base) for url in _find_remote(inner + chained + file)]
    if "://" in location:
        return _find_remote(location)
    location = os.path.expanduser(location)
    if "://" in str(base) and not os.path.isabs(location):
        return _find_remote(_join(str(base), location))
    folder = Path(base or "").absolute()
    path = folder / location
    if os.path.isdir(path) and not is_parquet_folder(str(path)):
        pattern = f"{glob.escape(str(path))}/*.csv"
        raise InputError(f"{location} is a folder. Name a file, or a glob such as {pattern!r}.")
    if os.path.exists(path):
        return [str(path)]
    matches = (folder / match for match in glob.glob(location, root_dir=folder, recursive=True))
    # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
    if found := [match for match in matches if match.is_file() and match.name[:2] != "~$"]:
        return sorted(map(str, found))
    if glob.has_magic(location):
        raise InputError(f"No file matches {location!r}.")
    nearest = _nearest(path)
    if nearest is None:
        raise InputError(f"There is no file {str(path)!r}.")
    hint = nearest if os.path.isabs(location) else os.path.relpath(nearest, folder)
    raise InputError(f"There is no file {location!r}. Did you mean {str(hint)!r}?")


def _join(url: str, relative: str) -> str:
    parts = urlsplit(url)
    path = posixpath.normpath(posixpath.join(parts.path or "/", relative))
    return f"{parts.scheme}://{parts.netloc}{path}{'?' * bool(parts.query)}{parts.query}"


def _nearest(path: Path) -> Path | None:
    """Correct each part of an absolute path to the most similar name that exists."""
    if os.path.exists(path):
        return path
    parent = _nearest(path.parent)
    if parent is None or not parent.is_dir() or not os.access(parent, os.R_OK):
        return None
    names = {name.casefold(): name for name in os.listdir(parent)}
    close = get_close_matches(path.name.casefold(), names, n=1)
    return parent / names[close[0]] if close else None


def _find_remote(url: str) -> list[str]:
    if url.startswith("file://"):
        return find(unquote(url.removeprefix("file://")))
    if url.startswith(("http://", "https://")) or not glob.has_magic(redact(url)):
        return [url]
    try:
        filesystem, pattern = _filesystem(url)
        matches = filesystem.glob(pattern, detail=True)
    except Exception as error:
        raise _unreachable(url, error) from None
    before, _, after = url.partition(pattern)
    found = [before + name + after for name, entry in matches.items() if entry["type"] == "file"]
    if not found:
        raise InputError(f"No file matches {redact(url)!r}.")
    return sorted(found)


def _filesystem(url: str) -> tuple[Any, str]:
    """Return a URL's filesystem and its path there, with nothing remembered of its files."""
    import fsspec

    links, options = _CHAIN.split(url), {}
    for start in reversed(range(len(links))):
        if (protocol := links[start].partition("://")[0]) in ("http", "https"):
            # fsspec would log each retry with the whole URL, its password and keys included.
            options[protocol] = {"get_client": _web_session, "retries": 0}
        filesystem, path = fsspec.url_to_fs("::".join(links[start:]), **options)
        # fsspec keeps a filesystem, with its listings and sizes, for the life of the process.
        filesystem.invalidate_cache()
    return filesystem, path


async def _web_session(**options: Any) -> Any:
    """Obey the proxy variables, and limit silences instead of the whole download."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    defaults: dict[str, Any] = {"trust_env": True, "timeout": timeout}
    return aiohttp.ClientSession(**defaults | options)


def _unreachable(location: str, error: Exception) -> InputError:
    """Say why a location cannot be read, without the error's text, which may quote the URL."""
    import aiohttp

    # fsspec calls any failed request a missing file, with the true fault as the cause.
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    status = getattr(cause, "status", None)
    if isinstance(error, ImportError) or str(error).startswith("Protocol not known"):
        reason = "no installed package reads this kind of URL"
    elif isinstance(cause, aiohttp.ClientProxyConnectionError):
        reason = f"the proxy cannot be reached. {_CHECK_PROXY}"
    elif isinstance(cause, aiohttp.ClientHttpProxyError) or status == 407:
        reason = f"the proxy answered with status {status}. {_CHECK_PROXY}"
    elif isinstance(cause, aiohttp.InvalidURL):
        reason = "check that address, and that any HTTP_PROXY or HTTPS_PROXY starts with http://"
    elif "range requests" in str(cause):
        reason = "the server sends no parts of a file. Download the archive, and name the copy"
    elif status:
        reason = f"the server answered with status {status}"
    elif isinstance(cause, TimeoutError):
        reason = "the server stopped answering. Try again, or download the file and name the copy"
    elif isinstance(cause, aiohttp.ClientPayloadError):
        reason = "the download broke off. Try again"
    elif isinstance(cause, FileNotFoundError):
        reason = "there is no such file"
    elif isinstance(error, PermissionError):
        reason = "permission is denied"
    else:
        reason = f"{type(cause).__name__}. Check the address and the credentials"
    return InputError(f"Cannot read {redact(location)}: {reason}.")


def fetch(location: str) -> tuple[str, bytes]:
    """Return a file's bytes, decompressed, with the suffix of what they hold, such as ".csv"."""
    name = file_name(location)
    try:
        if "://" in location:
            filesystem, path = _filesystem(location)
            limits.check_bytes(filesystem.size(path) or 0, name)
            # With no block size, a web server need not answer range requests.
            options = {"block_size": 0} if "http" in filesystem.protocol else {}
            with filesystem.open(path, **options) as file:
                data = _read(file, name)
        else:
            limits.check_bytes(os.path.getsize(location), name)
            data = Path(location).read_bytes()
    except InputError:
        raise
    except Exception as error:
        raise _unreachable(location, error) from None
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in COMPRESSIONS or not data:
        return suffix, data
    try:
        inner, stream = _decompressed(location, suffix, io.BytesIO(data))
        return PurePosixPath(inner).suffix.lower(), _read(stream, name)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} is damaged, or not a {suffix} file: {error}.") from None


def _read(stream: Any, name: str) -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(1 << 22):
        buffer.write(block)
        limits.check_bytes(buffer.tell(), name)
    return buffer.getvalue()


def _decompressed(location: str, suffix: str, file: io.BytesIO) -> tuple[str, Any]:
    name = file_name(location)
    inner = PurePosixPath(name).stem
    if suffix == ".zst":
        import pyarrow as pa

        return inner, pa.CompressedInputStream(file, "zstd")
    if suffix != ".zip":
        return inner, {".gz": gzip, ".bz2": bz2, ".xz": lzma}[suffix].open(file)
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.namelist() if not re.search(r"(^|/)\.|/$", member)]
    if not members:
        raise InputError(f"{name} is empty.")
    if len(members) > 1:
        raise InputError(
            f"{name} holds {len(members)} files, where one table is needed. "
            f"Name it as 'zip://{members[0]}::{redact(location)}'."
        )
    return members[0], archive.open(members[0])
