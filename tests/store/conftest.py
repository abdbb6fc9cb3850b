import secrets

import pytest
import s3fs

from racecourse.store import Store


@pytest.fixture
def on_s3(s3, monkeypatch):
    """Opens a new store on the tests' S3 server."""
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    yield lambda: Store.open(f"s3://races/{secrets.token_hex(4)}")
    s3fs.S3FileSystem.clear_instance_cache()
