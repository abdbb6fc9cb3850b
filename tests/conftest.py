import os
import tempfile

import pytest

from racecourse.services import keep_traffic_local
from racecourse.store import Store
from tests.racing import race
from tests.system.migrated import copy_migrated, used_home
from tests.system.servers import PrefectServer, S3Server
from tests.system.session import Resident
from tests.system.shell import Shell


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
    keep_traffic_local()


#: Every test under these paths is slow.
SLOW = (
    "tests/budget/test_budgeted_fit.py",
    "tests/strategies/automl/test_adapters.py",
    "tests/system/",
    "tests/deployment/",
    "tests/analysis/test_outside_layouts.py",
    "tests/analysis/test_question.py",
    "tests/bounds/test_api.py",
    "tests/cli/test_diff.py",
    "tests/cli/test_models.py",
    "tests/data/test_dependence.py",
    "tests/metrics/test_races.py",
    "tests/report/test_files.py",
    "tests/strategies/learners/test_learners.py",
    "tests/strategies/own/test_searches.py",
    "tests/strategies/test_estimators.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW) or {"s3", "prefect_server"} & set(item.fixturenames):
            item.add_marker("slow")
        if "fits" in item.fixturenames and "test_adapters.py" in item.nodeid:
            item.add_marker("budgeted")
    # The longest files go first, so that no process is left to finish one alone.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/system/", "tests/deployment/")))


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store")


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    server = PrefectServer(tmp_path_factory.mktemp("prefect"))
    copy_migrated(server.shell.folder / "prefect.db")
    yield server.start()
    server.shell.close()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    yield server.start()
    server.shell.close()


@pytest.fixture
def alone(tmp_path):
    """A user's folder, with no Prefect server named."""
    used_home(os.environ["RACECOURSE_HOME"])
    shell = Shell(tmp_path / "user").furnished()
    yield shell
    shell.close()


@pytest.fixture
def shell(alone, prefect_server):
    alone.env["PREFECT_API_URL"] = prefect_server.url
    return alone


@pytest.fixture(scope="session")
def lasting(prefect_server, tmp_path_factory):
    shell = Resident(tmp_path_factory.mktemp("resident"), PREFECT_API_URL=prefect_server.url)
    yield shell
    shell.close()


@pytest.fixture
def resident(lasting):
    """Like `shell`, but with no process for each command. Its variables cannot be changed."""
    yield lasting.furnished()
    lasting.clear()
    assert lasting.strays() == []


@pytest.fixture
def unbroken(store):
    """The scores of `SLOW`, from a run in this process with the model that `Slow` is."""
    slow = {"name": "models:Slow", "estimator": "sklearn.linear_model:Ridge"}
    return race(store, strategies=[slow, "zig-qest"], trials=60).scores()
