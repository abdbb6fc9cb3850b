"""A model that picks its own columns scores as it does on the user's own frame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from racecourse.data.encoding import with_dtypes
from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.study.request import describe_call
from tests.racing import houses, plan, race


def table():
    frame = houses(rows=120).assign(pool=np.arange(120) % 3 == 0, storeys=np.arange(120) % 4 * 1.0)
    frame["view"] = frame["town"].iloc[::-1].astype("category").array
    return frame.assign(
        price=frame.eval("price + 300 * (town == 'east') + 90 * pool + 40 * storeys")
    )


def picking(first, second):
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, first), (StandardScaler(), second))
    return make_pipeline(columns, Ridge())


def by_type(kind):
    return picking(
        make_column_selector(dtype_include=kind), make_column_selector(dtype_include=float)
    )


@pytest.mark.filterwarnings("ignore:For backward compatibility")
@pytest.mark.parametrize(
    ("kind", "budgeted"),
    [*((kind, False) for kind in (object, "category", bool, "int64")), (object, True)],
)
@pytest.mark.slow
def test_columns_picked_by_type_are_those_of_the_users_frame(store, kind, budgeted):
    model, frame = by_type(kind), table()
    strategies = [{"estimator": model, "budgeted": budgeted}]
    scores = race(store, frame, strategies=strategies, split="kfold:2").scores()
    folds = KFold(2, shuffle=True, random_state=0)
    X, y = frame.drop(columns="price"), frame["price"]
    expected = -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_absolute_error")
    np.testing.assert_allclose(scores.query("cohort == 'test'")["mae"], expected)


def test_a_file_gives_the_types_that_pandas_reads(tmp_path):
    table().to_csv(path := tmp_path / "houses.csv", index=False)
    dataset = load(DatasetSpec(path=path, target="price"))
    expected = pd.read_csv(path).drop(columns="price")
    pd.testing.assert_frame_equal(with_dtypes(dataset.X, dataset.dtypes), expected)


def test_a_model_that_counts_columns_is_skipped_where_they_have_shifted(store):
    options = {"strategies": ["ols", picking([2], [0, 1])]}
    with_id = table().reset_index(names="id")
    (skipped,) = plan(store, with_id, **options).manifest.omissions
    assert "by position, and those shift, since 'id'" in skipped.reason
    assert plan(store, with_id, drop="id", **options).manifest.omissions == ()
    assert plan(store, table().assign(id=range(120)), **options).manifest.omissions == ()


class Wrapping(BaseEstimator):
    def __init__(self, alpha=1):
        self.model = Ridge(alpha)

    def fit(self, X, y):
        self.model.fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


def test_a_model_that_does_not_store_its_arguments_races(store):
    options = {"strategies": ["ols", Wrapping()]}
    assert set(race(store, **options).scores()["status"]) == {"ok"}
    assert "['ols', Wrapping()]" in describe_call("houses.csv", options)
