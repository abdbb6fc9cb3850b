"""A column's name matters to a model only if the model picks the column by it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from racecourse.strategies.registry import resolve
from tests.racing import houses
from tests.strategies.conformance import as_dataset, fitted


def table(text=True, **names):
    frame = houses().astype({"age": float, "town": "category"})
    frame.loc[::7, "age"] = np.nan
    X = frame[["area", "age", "town"][: 2 + text]]
    return as_dataset(X.rename(columns=names), frame["price"])


class Literal:
    def fit(self, X, y, how="mean"):
        self.model = HistGradientBoostingRegressor(max_iter=3, early_stopping="auto").fit(X, y)
        self.level = pd.DataFrame({"x": y})["x"].agg(how)

    def predict(self, X):
        return (self.model.predict(X) + self.level) / 2


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (GridSearchCV(KNeighborsRegressor(), {"weights": ["distance"]}, cv=2), "distance"),
        *((Literal(), name) for name in ("mean", "auto", "x")),
    ],
)
def test_renaming_a_column_changes_no_prediction(model, name, text):
    strategy = resolve(model)
    plain, renamed = (fitted(strategy, table(text, **names)) for names in ({}, {"age": name}))
    np.testing.assert_array_equal(renamed.predict().values, plain.predict().values)


def after(function):
    return make_pipeline(FunctionTransformer(function), Ridge())


def area_if_named(X):
    return X[["area"]] if hasattr(X, "columns") else X


class Formula(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        from statsmodels.formula.api import ols

        self.result_ = ols("y ~ area + C(town)", X.assign(y=y)).fit()
        return self

    def predict(self, X):
        return self.result_.predict(X)


@pytest.mark.parametrize(
    "model",
    [
        after(lambda X: X[["area"]]),
        after(lambda X: X.area.to_frame()),
        after(lambda X: pd.DataFrame(X).drop(columns=["town", "age"], errors="ignore")),
        after(area_if_named),
        GridSearchCV(
            after(np.sqrt),
            {"functiontransformer__func": [area_if_named, lambda X: X[["area"]] ** 2]},
            scoring="r2",
        ),
        HistGradientBoostingRegressor(max_iter=3, categorical_features=["town"]),
        Formula(),
    ],
)
def test_a_model_that_picks_columns_by_name_predicts_as_on_the_frame(model):
    dataset = table()
    expected = clone(model).fit(dataset.X, dataset.y).predict(dataset.X)
    np.testing.assert_allclose(fitted(resolve(model), dataset).predict().values, expected)


def test_a_model_that_fails_on_both_forms_reports_the_telling_error():
    with pytest.raises(RuntimeError, match=r"Given a DataFrame, KeyError\('aera'\)"):
        fitted(resolve(after(lambda X: X["aera"])), table())
    with pytest.raises(ValueError, match="n_neighbors <= n_samples_fit"):
        fitted(resolve(KNeighborsRegressor(500)), table())
