import fsspec
import pytest
import s3fs
from fsspec.registry import _registry, known_implementations

from racecourse.errors import InputError
from racecourse.store import Store
from racecourse.store.pruning import prune
from tests.racing import assert_same_scores, race


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("memory://races", "seen by one process only"),
        ("http://127.0.0.1:1/races", "cannot be written to"),
        ("sftp://127.0.0.1:1/races", "mounted as a folder"),
        ("zip://races", "is no object store"),
        ("simplecache::memory://races", "chained URL"),
        ("zip://races::ftp://me:hunter2@127.0.0.1:1/all.zip", "chained URL"),
        ("s4://races", "s4:// cannot be used: Protocol not known"),
        ("memory://", "names no place"),
        ("absent://races", "cannot be used: Install absentfs"),
    ],
)
def test_what_cannot_hold_a_store_is_refused_at_once(url, message, monkeypatch):
    absent = {"class": "absentfs.FileSystem", "err": "Install absentfs"}
    monkeypatch.setitem(known_implementations, "absent", absent)
    with pytest.raises(InputError, match=message) as error:
        Store.open(url)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("scheme", ["file", "local"])
def test_a_folder_can_be_a_url(tmp_path, scheme):
    assert Store.open(f"{scheme}://{tmp_path}").url == str(tmp_path)


def test_another_object_store_races_reuses_and_prunes(on_s3, store, monkeypatch):
    class Other(s3fs.S3FileSystem):
        """Gets none of the requests and options that are S3's own, and keeps its listings."""

    monkeypatch.setitem(_registry, "other", Other)
    url = on_s3().url
    other = Store.open(url.replace("s3:", "other:"))
    assert isinstance(fsspec.filesystem("other"), Other)
    race(other, trials=2)
    race(Store.open(url), trials=4)  # by another client
    last = race(other)
    assert (last.manifest.fits_computed, last.manifest.fits_reused) == (4, 8)
    assert_same_scores(last.scores(), race(store).scores())
    assert len(prune(other, keep=0).runs) == 3
    assert other.tree("results") == []
