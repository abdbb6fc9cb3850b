"""Installing from conda-forge, or from the user's mirror of it, with no conda on the machine."""

import asyncio
import os
import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

import rattler
import yaml
from pydantic import BaseModel, ValidationError
from rattler.networking import middleware

from racecourse.errors import InputError
from racecourse.secrecy.text import hide
from racecourse.support.home import cache_dir

_FORGE = "conda-forge"
#: Where conda and mamba look for settings. An earlier file overrides a later one.
_SETTINGS_FILES = (
    "$CONDARC",
    "$CONDA_PREFIX/.condarc",
    "~/.mambarc",
    "~/.condarc",
    "~/.conda/.condarc",
    "~/.config/conda/.condarc",
    "$XDG_CONFIG_HOME/conda/.condarc",
    "$CONDA_ROOT/.condarc",
    "/etc/conda/condarc",
    "/etc/conda/.condarc",
)


class _Settings(BaseModel):
    """The keys of a .condarc that can name a mirror."""

    channels: list[str] | None = None
    custom_channels: dict[str, str] | None = None
    channel_alias: str | None = None
    mirrored_channels: dict[str, list[str]] | None = None


def install(package: str, prefix: Path) -> None:
    """Install a package, such as "python 3.11.*", and all that it needs."""
    url = channel()
    try:
        # In a thread, since a notebook's own thread already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _install(package, prefix, url)).result()
    except Exception as error:  # rattler's errors have no base class of their own
        tokens = re.findall("/t/([^/]+)", url)
        raise InputError(
            hide(f"Could not fetch {package} from {url}: {error}\n", tokens)
            + "Check the network and any mirror in .condarc, then try again."
        ) from None


def channel() -> str:
    """The URL of conda-forge, or of the mirror that conda's settings name for it."""
    files = [_read(os.path.expanduser(os.path.expandvars(name))) for name in _SETTINGS_FILES]
    layers = [_Settings(channel_alias=os.environ.get("CONDA_CHANNEL_ALIAS")), *files]
    servers = [(layer.custom_channels or {}).get(_FORGE) for layer in layers]
    servers += [layer.channel_alias for layer in layers]
    listed = [url.rstrip("/") for layer in layers for url in layer.channels or ()]
    candidates = [
        *(url for url in listed if url.endswith(f"/{_FORGE}")),
        *(f"{server.rstrip('/')}/{_FORGE}" for server in servers if server),
        # Last, since Miniforge ships a file that names the public servers here.
        *(url for layer in layers for url in (layer.mirrored_channels or {}).get(_FORGE, ())),
        f"https://conda.anaconda.org/{_FORGE}",
    ]
    return os.path.expandvars(candidates[0])


def _read(file: str) -> _Settings:
    try:
        return _Settings.model_validate(yaml.safe_load(Path(file).read_bytes()) or {})
    except FileNotFoundError, NotADirectoryError, PermissionError:
        return _Settings()
    except OSError, yaml.YAMLError, ValidationError:
        # Without the parser's message, which quotes the line, and so perhaps a password.
        raise InputError(f"Could not read conda's settings in {file}.") from None


async def _install(package: str, prefix: Path, url: str) -> None:
    # rattler writes a channel's URL to its cache, so a password goes in a header instead.
    parts = urlsplit(url)
    login, _, server = parts.netloc.rpartition("@")
    basic = f"Basic {b64encode(unquote(login).encode()).decode()}"

    def headers(host: str, path: str) -> dict[str, str] | None:
        return {"Authorization": basic} if login and host == parts.hostname else None

    client = rattler.Client(
        [
            middleware.RetryMiddleware(),
            middleware.AddHeadersMiddleware(headers),
            middleware.AuthenticationMiddleware(),
        ]
    )
    downloads = cache_dir() / "conda"
    records = await rattler.solve(
        [parts._replace(netloc=server).geturl()],
        [package],
        gateway=rattler.Gateway(cache_dir=downloads / "repodata", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    packages = downloads / "packages"
    await rattler.install(records, prefix, packages, show_progress=False, client=client)
