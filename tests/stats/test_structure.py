import numpy as np
import pandas as pd
import pytest
import scipy.stats

from racecourse.data.dataset import Dataset
from racecourse.stats.structure import Structure, structure


def describe(X, y):
    return structure(Dataset("d", X, np.asarray(y, dtype=float), "y", np.arange(len(y))))


def test_structure_agrees_with_pandas_on_dummies_and_filled_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=50), "kind": pd.Categorical(rng.choice([*"xyz"], 50))})
    y = 1e9 + np.exp(X["a"])
    X.loc[3, "a"] = np.nan
    cues = pd.get_dummies(X.fillna({"a": X["a"].mean()}), drop_first=True, dtype=float)
    found = describe(X.assign(constant=1.0), y)
    assert (found.cases, found.cues) == (50, 3)
    assert found.cue_correlation == pytest.approx(cues.corrwith(y).abs().mean())
    assert found.redundancy == pytest.approx((cues.corr().abs().to_numpy().sum() - 3) / 6)
    assert found.skew == pytest.approx(scipy.stats.skew(y), rel=1e-5)


def test_undefined_properties_are_none():
    X = pd.DataFrame({"a": [1.0, 2, 4]})
    assert describe(X, [1, 2, 3]).redundancy is None
    assert describe(X, [5, 5, 5]) == Structure(cases=3, cues=1)
