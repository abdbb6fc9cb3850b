import os
import tempfile

import pytest

from racecourse.services import switch_off_telemetry


def pytest_configure(config):
    """Keep the tests off the user's own Prefect, AWS account, store and bookings."""
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "AWS_", "DASK_")) or name == "RACECOURSE_STORE":
            del os.environ[name]
    home = tempfile.TemporaryDirectory(prefix="racecourse-tests-")
    config.add_cleanup(home.cleanup)
    os.environ.update(
        RACECOURSE_HOME=home.name,
        PREFECT_PROFILES_PATH=f"{home.name}/profiles.toml",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    switch_off_telemetry()


@pytest.fixture
def store(tmp_path):
    from racecourse.store import Store

    return Store.open(tmp_path / "store")
