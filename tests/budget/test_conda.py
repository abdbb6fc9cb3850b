"""A tool's Python comes from the user's mirror of conda-forge, here one on loopback."""

import asyncio
import io
import json
import tarfile
import threading
import traceback
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from rattler.index import index_fs

from racecourse.budget import conda
from racecourse.budget.environments import _base_python
from racecourse.errors import InputError

LOGIN, IN_A_URL = "ann:open@sesame", "ann:open%40sesame"


class Guarded(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == f"Basic {b64encode(LOGIN.encode()).decode()}":
            return super().send_head()
        self.send_response(401)
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """The address of a mirror that asks for a password, and has a Python that no other has."""
    root = tmp_path_factory.mktemp("mirror")
    (root / "conda-forge/noarch").mkdir(parents=True)
    index = {"name": "python", "version": "0.7.1", "build": "0", "build_number": 0}
    contents = {
        "info/index.json": json.dumps(index | {"subdir": "noarch", "noarch": "generic"}),
        "info/files": "bin/python\n",
        "bin/python": "from the mirror",
    }
    with tarfile.open(root / "conda-forge/noarch/python-0.7.1-0.tar.bz2", "w:bz2") as package:
        for name, text in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            package.addfile(member, io.BytesIO(text.encode()))
    asyncio.run(index_fs(root / "conda-forge"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=root)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def condarc(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RACECOURSE_CACHE", str(tmp_path / "cache"))
    for name in ("CONDARC", "CONDA_CHANNEL_ALIAS", "CONDA_PREFIX", "CONDA_ROOT", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / ".condarc"


@pytest.mark.parametrize(
    "setting",
    [
        "channel_alias: $MIRROR/",
        "custom_channels:\n  conda-forge: ${MIRROR}",
        "channels:\n  - defaults\n  - $MIRROR/conda-forge",
        "mirrored_channels:\n  conda-forge: [$MIRROR/conda-forge]",
        "",
    ],
)
def test_python_comes_from_the_mirror_and_its_password_is_kept_nowhere(
    setting, mirror, condarc, tmp_path, monkeypatch
):
    condarc.write_text(setting)
    name = "MIRROR" if setting else "CONDA_CHANNEL_ALIAS"
    monkeypatch.setenv(name, f"http://{IN_A_URL}@{mirror}")
    assert mirror in conda.channel()
    said = []
    assert _base_python("0.7", said.append).read_text() == "from the mirror"
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(b"sesame" in content for content in [*written, str(said).encode()])


def test_miniforges_own_settings_do_not_hide_the_users(condarc, tmp_path, monkeypatch):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/.condarc").write_text(
        "channels: [conda-forge]\n"
        "mirrored_channels: {conda-forge: [https://conda.anaconda.org/conda-forge]}"
    )
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "base"))
    condarc.write_text("channels: [https://example.org/conda-forge]")
    assert conda.channel() == "https://example.org/conda-forge"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("channel_alias: http://ann:wrong-sesame@MIRROR", r"from http://ann:\*\*\*@127.*401"),
        ("channel_alias: http://MIRROR/t/tk-sesame", r"/t/\*\*\*/conda-forge.*401"),
        ("channel_alias: [http://ann:sesame@MIRROR", r"settings in .*\.condarc"),
        ("channel_alias: [http://ann:sesame@MIRROR]", r"settings in .*\.condarc"),
    ],
)
def test_a_failure_names_the_mirror_or_the_file_and_no_secret(setting, message, mirror, condarc):
    condarc.write_text(setting.replace("MIRROR", mirror))
    with pytest.raises(InputError, match=f"(?s){message}") as caught:
        _base_python("0.7", print)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
