import numpy as np
import pandas as pd
import pytest

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from racecourse.store import Store, datasets, runs
from racecourse.store.results import Results
from tests.racing import houses, race


def test_a_store_holds_only_parquet_and_json(store, tmp_path):
    race(store, bound=True)
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".parquet", ".json"}


def test_a_store_can_be_moved(store, tmp_path):
    expected = race(store).scores()
    (tmp_path / "store").rename(tmp_path / "a [new] home*")
    assert Results.open(Store.open(tmp_path / "a [new] home*")).scores().equals(expected)


def test_a_later_format_is_refused(store):
    store.write("racecourse.json", b'{"format": 3}')
    with pytest.raises(InputError, match="Upgrade racecourse"):
        Store.open(store.url)


def test_the_environment_names_the_default_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Store.open().url == str(tmp_path / "racecourse-store")
    monkeypatch.setenv("RACECOURSE_STORE", "elsewhere")
    assert Store.open().url == str(tmp_path / "elsewhere")


def test_credentials_in_a_store_url_are_refused_without_being_shown():
    with pytest.raises(InputError, match="must not hold credentials") as error:
        Store.open("s3://me:hunter2@bucket/races")
    assert "hunter2" not in str(error.value)


def test_a_file_is_no_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Not a directory"):
        Store.open(tmp_path / "file")


@pytest.mark.parametrize("features", ["raw", "binary"])
def test_a_dataset_comes_back_as_it_went_in(features):
    table = houses().assign(
        year=np.arange(60) // 3 + 1990, firm=list("abc") * 20, fold=np.arange(60) // 30
    )
    table.loc[4, ["area", "town"]] = None
    spec = DatasetSpec(frame=table, target="price", time="year", unit="firm", lags=1)
    dataset = load(spec, features=features, fold_columns=["fold"])
    digest, content = datasets.encode(dataset)
    back = datasets.decode(content, digest, dataset.name)
    pd.testing.assert_frame_equal(back.X, dataset.X, check_column_type=False)
    for field in ("y", "row_ids", "periods", "units", "features", "ordering", "last_value"):
        np.testing.assert_array_equal(getattr(back, field), getattr(dataset, field))
    np.testing.assert_array_equal(back.folds["fold"], dataset.folds["fold"])


def test_a_run_is_found_by_the_start_of_its_id(store):
    first, second = race(store).manifest.id, race(store).manifest.id
    assert runs.finished(store).id == second
    assert runs.finished(store, first[:-1]).id == first
    with pytest.raises(InputError, match="2 runs start with"):
        runs.finished(store, "2")
    with pytest.raises(InputError, match=f"Did you mean '{first}'"):
        runs.finished(store, f"x{first}")
