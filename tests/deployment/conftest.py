from tests.system.conftest import alone, prefect_server, shell  # noqa: F401
