import pytest

from racecourse.cli import app


@pytest.fixture
def command(store, capsys, monkeypatch):
    monkeypatch.setenv("RACECOURSE_STORE", store.url)

    def call(*arguments):
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    return call
