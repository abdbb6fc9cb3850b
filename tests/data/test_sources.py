"""Paths, globs, URLs and repositories. Every server here is the test's own, on loopback."""

import base64
import gzip
import os
import socket
import subprocess
import sys
import threading
import traceback
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import numpy as np
import pytest

from racecourse.data.sources import expand, load
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from racecourse.tables import limits
from racecourse.tables.locations import redact
from tests.data.houses import assert_is_houses, grid, houses, load_file, text


def named(path, base=None, **options):
    return [spec.name for spec in expand(DatasetSpec(path=path, target="price", **options), base)]


@pytest.fixture
def server(monkeypatch):
    """Serve `server.pages` by path, and refuse to look up any other host."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, page = pages.get(self.path.partition("?")[0], (404, b""))
            self.server.logins.add(self.headers["Authorization"])
            self.send_response(status)
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(page)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    def only_loopback(host, *args, lookup=socket.getaddrinfo, **options):
        assert host == "127.0.0.1"
        return lookup(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.pages, http.address = pages, f"127.0.0.1:{http.server_port}"
        http.logins = set()
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def test_a_glob_names_each_file_without_reading_it(tmp_path):
    for name in ("b.csv", "a.csv.gz", "~$b.csv", "north/x.csv", "south/x.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert named("*.csv*", tmp_path) == ["a", "b"]
    assert named("*.csv*", tmp_path, only="b") == ["b"]
    assert named(f"{tmp_path}/**/x.csv") == ["north/x.csv", "south/x.csv"]
    assert named("b.csv", tmp_path, name="mine") == ["mine"]
    with pytest.raises(InputError, match="No file matches"):
        named("*.tsv", tmp_path)
    with pytest.raises(InputError, match="is a folder"):
        named("north", tmp_path)


@pytest.mark.parametrize("name", ["sales [2024].csv", "it's; a::b *.csv", "données 表.csv"])
def test_any_file_name_is_only_a_name(tmp_path, name):
    dataset = load_file(tmp_path, text(grid()), name)
    assert dataset.name == name.removesuffix(".csv")
    assert_is_houses(dataset)


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/Houses.csv").touch()
    with pytest.raises(InputError, match=r"Did you mean 'data/Houses\.csv'"):
        named("dta/huoses.csv", tmp_path)
    with pytest.raises(InputError, match="There is no file"):
        named("zzz", tmp_path)


def test_an_archive_is_looked_for_beside_the_study(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", text(grid()))
    (spec,) = expand(DatasetSpec(path="zip://a.csv::all.zip", target="price"), tmp_path)
    assert_is_houses(load(spec))


def test_a_url_may_be_a_glob(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/{tmp_path.name}/{name}.csv": text(grid()).encode() for name in "ab"})
    for url in (f"memory://{tmp_path.name}/*.csv", f"memory:///{tmp_path.name}/*.csv"):
        specs = expand(DatasetSpec(path=url, target="price"))
        assert [spec.name for spec in specs] == ["a", "b"]
        assert_is_houses(load(specs[1]))
    assert named("../*.csv", f"memory://{tmp_path.name}/studies") == ["a", "b"]


def test_credentials_in_a_url_are_used_and_never_shown(server):
    server.pages["/houses.csv.gz"] = 200, gzip.compress(text(grid()).encode())
    server.pages["/private.csv"] = 403, b""

    def spec(name, target="price"):
        return DatasetSpec(
            path=f"http://ann:hunter2@{server.address}/{name}?t=hunter2", target=target
        )

    dataset = load(spec("houses.csv.gz"))
    assert_is_houses(dataset)
    assert dataset.name == "houses"
    assert server.logins == {"Basic " + base64.b64encode(b"ann:hunter2").decode()}
    shown = [repr(dataset), repr(spec("x")), spec("x").model_dump_json()]
    for wrong, words in [
        (spec("absent.csv"), "status 404"),
        (spec("private.csv"), "status 403"),
        (spec("houses.csv.gz", "prize"), "Did you mean"),
    ]:
        with pytest.raises(InputError, match=words) as caught:
            load(wrong)
        shown += traceback.format_exception(caught.value)
    assert "hunter2" not in "".join(shown)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/a.csv", "s3://bucket/a.csv"),
        ("https://ann:p@ss@host/a.csv?X-Amz-Signature=1#x", "https://host/a.csv"),
        ("https://token@host/a.csv", "https://host/a.csv"),
        ("az://box/a.csv?sig=abc", "az://box/a.csv"),
        ("http://host:8000/v@2/a.csv", "http://host:8000/v@2/a.csv"),
        ("s3://bucket/part-?.csv", "s3://bucket/part-?.csv"),
        ("zip://a.csv::ftp://ann:pw@host/a.zip", "zip://a.csv::ftp://host/a.zip"),
    ],
)
def test_redacting_removes_credentials_and_nothing_else(url, shown):
    assert redact(url) == shown


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="limit for one file"):
        load_file(tmp_path, gzip.compress(b"1,2\n" * 100_000), "x.csv.gz")


def test_pmlb_is_fetched_by_its_own_loader_then_cached(server, tmp_path, monkeypatch):
    monkeypatch.setenv("RACECOURSE_CACHE", str(tmp_path))
    monkeypatch.setattr("pmlb.pmlb.GITHUB_URL", f"http://{server.address}")
    table = gzip.compress(text(grid(), delimiter="\t").encode())
    server.pages["/1027_ESL/1027_ESL.tsv.gz"] = 200, table
    for _ in range(2):
        dataset = load(DatasetSpec(path="pmlb:1027_ESL", target="price"))
        assert dataset.name == "pmlb-1027_ESL"
        assert_is_houses(dataset)
        server.pages.clear()
    with pytest.raises(InputError, match="Did you mean '1027_ESL'"):
        load(DatasetSpec(path="pmlb:1027_ELS", target="price"))
    with pytest.raises(InputError, match="Cannot fetch pmlb:1028_SWD"):
        load(DatasetSpec(path="pmlb:1028_SWD", target="price"))


def test_openml_is_fetched_by_its_own_loader(server, tmp_path, monkeypatch):
    for variable in ("OPENML_CACHE_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr("openml.config.server", f"http://{server.address}/api/v1/xml")
    monkeypatch.setattr("openml.config.connection_n_retries", 1)
    frame = houses()[["rooms", "city", "change", "price"]]
    attributes = ["rooms numeric", "city string", "change numeric", "price numeric"]
    rows = frame.assign(city=frame["city"].str[0]).to_csv(index=False, header=False, na_rep="?")
    content = "".join(
        ["@relation h\n", *(f"@attribute {a}\n" for a in attributes), "@data\n", rows]
    )
    description = f"""<oml:data_set_description xmlns:oml="http://openml.org/openml">
        <oml:id>7</oml:id><oml:name>houses</oml:name><oml:version>1</oml:version>
        <oml:description>Sales</oml:description><oml:format>ARFF</oml:format>
        <oml:url>http://{server.address}/h.arff</oml:url>
        <oml:row_id_attribute>rooms</oml:row_id_attribute></oml:data_set_description>"""
    refusal = """<oml:error xmlns:oml="http://openml.org/openml"><oml:code>111</oml:code>
        <oml:message>Unknown dataset</oml:message></oml:error>"""
    server.pages["/api/v1/xml/data/7"] = 200, description.encode()
    server.pages["/api/v1/xml/data/8"] = 412, refusal.encode()
    server.pages["/h.arff"] = 200, content.encode()
    dataset = load(DatasetSpec(path="openml:7", target="price"))
    assert (dataset.name, list(dataset.X)) == ("openml-7", ["city", "change"])
    np.testing.assert_array_equal(dataset.X["change"], frame["change"])
    np.testing.assert_array_equal(dataset.y, frame["price"])
    assert "as OpenML advises: rooms" in dataset.notes[1]
    with pytest.raises(InputError, match="Cannot fetch openml:8: Unknown dataset"):
        load(DatasetSpec(path="openml:8", target="price"))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"path": "x.csv"}, "--target"),
        ({"target": "y"}, "either a path or a suite"),
        ({"suite": "economic"}, "Did you mean 'economics'"),
        ({"suite": "economics", "lags": 2}, "takes no 'lags'"),
        ({"path": "x.csv", "target": "y", "lags": -1}, "whole number from 0"),
    ],
)
def test_a_wrong_spec_says_what_is_wrong(given, words):
    with pytest.raises(InputError, match=words):
        DatasetSpec.parse(given)


def test_loading_a_suite_imports_no_reader_and_no_learner():
    script = """
import sys
from racecourse.data.sources import DatasetSpec, load
load(DatasetSpec(suite="environments", only="islr_auto"), features="binary")
print(*{"fsspec", "python_calamine", "charset_normalizer", "scipy", "numba"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""
