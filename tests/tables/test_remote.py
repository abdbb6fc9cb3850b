"""URLs that change, crawl, stall or lie behind a proxy. Every server is the test's own."""

import base64
import io
import os
import re
import threading
import time
import traceback
import zipfile
from contextlib import ExitStack
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import fsspec
import pytest
import s3fs

from racecourse.errors import InputError
from racecourse.store import Store
from racecourse.tables import locations
from racecourse.tables.locations import fetch, find
from tests.racing import houses, race
from tests.system.shell import free_port

TABLE = b"x,y\n1,2\n3,4\n5,6\n"


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(f"{name}.csv", member)
    return content.getvalue()


class Quiet(BaseHTTPRequestHandler):
    def answer(self, status, size=0):
        self.send_response(status)
        self.send_header("Content-Length", str(size))
        self.end_headers()

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Site(Quiet):
    def do_GET(self):
        name = urlsplit(self.path).path[1:]
        if name == "silent.csv":
            self.server.closing.wait()
            return
        content = zipped(a=TABLE) if name.endswith(".zip") else TABLE
        if self.headers["Range"] and name == "all.zip":
            start, end = map(int, re.findall(r"\d+", self.headers["Range"]))
            content = content[start : end + 1]
        self.answer(200, len(content))
        if self.command == "HEAD":
            return
        for at in range(len(content)):
            if at == 8 and name in ("stalls.csv", "cut.csv"):
                self.server.closing.wait(None if name == "stalls.csv" else 0)
                return
            time.sleep(0.1 * (name == "slow.csv"))
            self.wfile.write(content[at : at + 1])


class Proxy(Quiet):
    def do_GET(self):
        self.server.asked.append(self.path)
        login = "Basic " + base64.b64encode(b"bob:hunter2").decode()
        if self.command == "CONNECT" or self.headers["Proxy-Authorization"] != login:
            self.answer(407)
            return
        url = urlsplit(self.path)
        site = HTTPConnection("127.0.0.1", url.port)
        site.request("GET", url.path, headers=dict(self.headers))
        content = site.getresponse().read()
        self.answer(200, len(content))
        self.wfile.write(content * (self.command == "GET"))

    do_CONNECT = do_GET


@pytest.fixture
def serve(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:

        def start(handler):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            server.address, server.asked = f"127.0.0.1:{server.server_port}", []
            server.closing = threading.Event()
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.closing.set)
            return server

        yield start


@pytest.fixture
def impatient(monkeypatch):
    """Take half a second of silence for a stall, in a session made for the test."""
    monkeypatch.setattr(locations, "STALL_SECONDS", 0.5)
    fsspec.get_filesystem_class("http").clear_instance_cache()
    yield
    fsspec.get_filesystem_class("http").clear_instance_cache()


def refusal(url):
    with pytest.raises(InputError) as caught:
        fetch(url)
    assert "hunter" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.mark.parametrize("url", ["http://{}/a.csv", "zip://a.csv::http://{}/all.zip"])
@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy"])
def test_a_url_goes_through_the_proxy_unless_its_host_is_exempt(serve, monkeypatch, url, variable):
    site, proxy = serve(Site), serve(Proxy)
    monkeypatch.setenv(variable, f"http://bob:hunter2@{proxy.address}")
    assert fetch(url.format(site.address)) == (".csv", TABLE)
    assert proxy.asked
    proxy.asked.clear()
    monkeypatch.setenv("no_proxy", "example.org,127.0.0.1")
    assert fetch(url.format(site.address)) == (".csv", TABLE)
    assert not proxy.asked


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_fails_is_named_without_any_password(serve, monkeypatch, caplog, scheme):
    site, proxy = serve(Site), serve(Proxy)
    url = f"{scheme}://ann:hunter2@{site.address}/a.csv?key=hunter2"
    variable = f"{scheme.upper()}_PROXY"
    monkeypatch.setenv(variable, f"http://bob:hunter3@{proxy.address}")
    assert "the proxy answered with status 407" in refusal(url)
    monkeypatch.setenv(variable, f"http://bob:hunter2@127.0.0.1:{free_port()}")
    assert "the proxy cannot be reached" in refusal(url)
    monkeypatch.setenv(variable, f"bob:hunter2@{proxy.address}")
    assert variable in refusal(url)
    assert "hunter" not in caplog.text


@pytest.mark.usefixtures("impatient")
def test_a_slow_download_may_outlast_every_limit(serve):
    site, started = serve(Site), time.monotonic()
    assert fetch(f"http://{site.address}/slow.csv") == (".csv", TABLE)
    assert time.monotonic() - started > 3 * locations.STALL_SECONDS
    filesystem, _ = locations._filesystem(f"http://{site.address}/slow.csv")
    assert filesystem._session.timeout.total is None


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("name", "reason"),
    [("stalls", "stopped answering"), ("silent", "stopped answering"), ("cut", "broke off")],
)
def test_a_download_that_stops_gives_the_reason_and_no_part_of_the_table(serve, name, reason):
    assert reason in refusal(f"http://ann:hunter2@{serve(Site).address}/{name}.csv")


def test_an_archive_on_a_server_that_sends_only_whole_files_must_be_downloaded(serve):
    assert "Download the archive" in refusal(f"zip://a.csv::http://{serve(Site).address}/whole.zip")


@pytest.fixture
def bucket(s3, monkeypatch, tmp_path):
    """A folder on the S3 server, which `s3.fs` writes to as another client."""
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    yield f"races/{tmp_path.name}"
    s3fs.S3FileSystem.clear_instance_cache()


def test_a_second_run_sees_new_changed_and_removed_files(s3, bucket, store):
    def put(name, rows):
        s3.fs.pipe(f"{bucket}/{name}.csv", houses().head(rows).to_csv(index=False).encode())

    def rows():
        results = race(store, f"s3://{bucket}/*.csv")
        return {name: len(results.dataset(name).y) for name in results.scores()["dataset"].unique()}

    put("a", 30), put("b", 30)
    assert rows() == {"a": 30, "b": 30}
    put("a", 45), put("c", 35), s3.fs.rm(f"{bucket}/b.csv")
    assert rows() == {"a": 45, "c": 35}


def test_what_other_code_has_listed_hides_no_change(s3, bucket):
    for members in ({"a": TABLE}, {"a": TABLE * 9, "b": TABLE}):
        s3.fs.pipe({f"{bucket}/all.zip": zipped(**members), f"{bucket}/a.csv": members["a"]})
        assert len(find(f"zip://*.csv::s3://{bucket}/all.zip")) == len(members)
        fsspec.filesystem("s3").ls(bucket)
        assert fetch(f"s3://{bucket}/a.csv")[1] == members["a"]
        fsspec.filesystem("s3").ls(bucket)


def test_a_store_of_any_protocol_sees_what_other_clients_write(s3, bucket, monkeypatch):
    class Other(s3fs.S3FileSystem):
        """Keeps its listings, as gcsfs does."""

    monkeypatch.setattr(fsspec, "filesystem", lambda protocol: Other())
    store = Store(f"other://{bucket}")
    store.write("runs/a", b"")
    assert store.names("runs") == ["runs/a"]
    s3.fs.pipe(f"{bucket}/runs/b", b"")
    assert store.names("runs") == ["runs/a", "runs/b"]


@pytest.mark.parametrize("given", ["data [1]", "data [1]/all.zip"])
def test_the_location_that_a_refusal_offers_can_be_read(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data [1]").mkdir()
    (tmp_path / "data [1]/a.csv").write_bytes(TABLE)
    (tmp_path / "data [1]/all.zip").write_bytes(zipped(a=TABLE, b=b""))
    with pytest.raises(InputError) as caught:
        fetch(*find(given))
    offered = re.findall(r"'(.*?)'", str(caught.value))[-1]
    assert fetch(*find(offered)) == (".csv", TABLE)
