import numpy as np
import pandas as pd
import pytest

from racecourse.strategies.learners import with_lightgbm
from racecourse.strategies.learners.with_lightgbm import LightGBM, LightGBMClassifier


def table(rng, rows, gaps):
    """Categories of few levels and of many; `gaps` names the numbers that have some."""
    X = pd.DataFrame(rng.normal(size=(rows, 3)).round(1), columns=["a", "b", "c"])
    few, many = rng.integers(3, size=rows), rng.integers(45 + 10 * len(gaps), size=rows)
    y = X["a"] * X["b"] + X["c"] + few + np.sin(many) + rng.normal(size=rows) / 4
    for name in gaps:
        X[name] = X[name].mask(rng.random(rows) < 0.2)
    return X.assign(few=pd.Categorical(few.astype(str)), many=pd.Categorical(many.astype(str))), y


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_many_rows_get_the_librarys_own_predictions(classes, monkeypatch):
    rng = np.random.default_rng(classes)
    (X, y), (new, _) = table(rng, 1500, "a"), table(rng, 700, "abc")
    y = pd.qcut(y, classes, labels=False) if classes else y
    folds = [(np.arange(1200), np.arange(1200, 1500))]
    model = (LightGBMClassifier if classes else LightGBM)(max_rounds=40, random_state=0)
    predict = getattr(model.fit(X, y, folds=folds), "predict_proba", model.predict)
    by_library = predict(new)
    monkeypatch.setattr(with_lightgbm, "_MANY_ROWS", 1)
    monkeypatch.setattr("lightgbm.Booster.predict", None)
    np.testing.assert_allclose(predict(new), by_library, rtol=1e-13)


def test_a_tree_without_a_split_counts(monkeypatch):
    X, y = pd.DataFrame({"a": [0.0] * 199 + [1.0]}), np.arange(200.0)
    model = LightGBM(metric="mse", random_state=0).fit(X, y)
    by_library = model.predict(X)
    monkeypatch.setattr(with_lightgbm, "_MANY_ROWS", 1)
    np.testing.assert_array_equal(model.predict(X), by_library)
