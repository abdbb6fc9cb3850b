"""Searches optimise the study's metric, on folds that respect units and time, with its weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    LeaveOneGroupOut,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies.registry import resolve
from racecourse.trials.own.weights import takes_weights
from tests.racing import assert_same_scores, customers, houses, plan, race
from tests.strategies.conformance import as_dataset, fitted, trial_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = np.exp(X[:, 0] + RNG.normal(size=120))
WEIGHTS = (weights := RNG.exponential(size=120) * Y) / weights.mean()
UNITS = np.arange(120) // 4
CENTRES = {"strategy": ["mean", "median"]}


def centre(search=GridSearchCV, **options):
    return search(DummyRegressor(), CENTRES, **options)


@pytest.mark.parametrize(("metric", "best"), [("mae", np.median), ("mse", np.mean)])
@pytest.mark.parametrize(
    "model",
    [
        centre(),
        centre(RandomizedSearchCV, n_iter=2),
        centre(HalvingGridSearchCV, min_resources=120),
        make_pipeline(StandardScaler(), centre()),
        VotingRegressor([("only", centre())]),
        TransformedTargetRegressor(centre(), transformer=StandardScaler()),
    ],
)
def test_a_search_optimises_the_studys_metric(model, metric, best):
    strategy = resolve(model)
    assert strategy.optimises_metric
    values = fitted(strategy, as_dataset(X, Y), metric=METRICS[metric]).predict().values
    assert values[0] == pytest.approx(best(Y))


def test_a_users_scoring_is_obeyed():
    strategy = resolve(centre(scoring="neg_mean_squared_error"))
    assert not strategy.optimises_metric
    assert fitted(strategy, as_dataset(X, Y)).predict().values[0] == pytest.approx(Y.mean())


def test_a_search_under_a_transform_is_judged_in_the_targets_units():
    logged = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    model = clone(logged).set_params(regressor=GridSearchCV(Ridge(), {"alpha": [1]}))
    found = fitted(resolve(model), as_dataset(X, Y)).model.regressor_.best_score_
    expected = cross_val_score(logged, X, Y, scoring="neg_mean_absolute_error").mean()
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        (LogisticRegression(), "log-loss", "neg_log_loss"),
        (LogisticRegression(), "balanced-accuracy", "balanced_accuracy"),
        (SVC(), "roc-auc", "roc_auc"),
    ],
)
def test_a_search_of_classes_scores_as_scikit_learn_does(model, metric, scoring):
    dataset = as_dataset(X, Y > 2, task=Classification(("no", "yes")))
    search = fitted(resolve(GridSearchCV(model, {})), dataset, metric=METRICS[metric]).model
    expected = cross_val_score(model, X, Y > 2, scoring=scoring).mean()
    assert getattr(search, "model", search).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["log-loss", "roc-auc", "accuracy"])
@pytest.mark.parametrize(
    ("learner", "grid"), [(LogisticRegression(), {"alpha": [1e6, 1]}), (SVC(), {"C": [1e-6, 1]})]
)
def test_a_fold_that_lacks_a_class_spoils_no_search(learner, grid, metric):
    y = np.where(X[:, 0] > 0, 3, 1)
    y[:2], y[96:] = 2, 1
    dataset = as_dataset(X, y, task=Classification(("absent", "a", "rare", "b")))
    strategy = resolve(GridSearchCV(learner, grid, cv=KFold(5)))
    search = fitted(strategy, dataset, metric=METRICS[metric]).model
    assert np.isfinite(getattr(search, "model", search).cv_results_["mean_test_score"]).all()


class Spy(RegressorMixin, BaseEstimator):
    """Fails if it is asked about held-out rows of a unit that it knows, or about the past."""

    def __init__(self, timed=False, level=0):
        self.timed, self.level = timed, level

    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        return self

    def predict(self, X):
        asked = X[:, 0].astype(int)
        if not np.isin(self.rows_, asked).any():
            assert not np.isin(UNITS[asked], UNITS[self.rows_]).any()
            assert not self.timed or asked.min() > self.rows_.max()
        return np.zeros(len(X), int)


class ClassSpy(ClassifierMixin, Spy):
    def predict_proba(self, X):
        return self.predict(X)[:, None] + [0.5, 0.5]


def spying(spy=None, **options):
    return GridSearchCV(spy or Spy(), {"level": [0]}, error_score="raise", **options)


def traceable(y=Y, **fields):
    """Each unit's rows are far apart, and the feature says which unit a row is of."""
    order = np.arange(120) if "periods" in fields else np.argsort(np.arange(120) % 4, stable=True)
    fields = {k: v[order] if isinstance(v, np.ndarray) else v for k, v in fields.items()}
    return as_dataset(order[:, None] * 1.0, y[order], **fields)


def stacked(inner, **options):
    return StackingRegressor([("inner", make_pipeline(FunctionTransformer(), inner))], **options)


@pytest.mark.parametrize(
    "model",
    [
        spying(),
        spying(cv=3),
        spying(cv=GroupKFold()),
        spying(cv=LeaveOneGroupOut()),
        stacked(spying(cv=GroupKFold(2)), cv=GroupKFold(3)),
        stacked(TransformedTargetRegressor(spying(cv=2), func=np.log, inverse_func=np.exp), cv=2),
        GridSearchCV(
            stacked(spying(cv=2), cv=2), {"passthrough": [False]}, cv=2, error_score="raise"
        ),
    ],
)
def test_inner_folds_keep_units_together(model):
    assert fitted(resolve(model), traceable(units=UNITS)).inputs == "encoded"


def test_the_spy_sees_a_leak():
    with pytest.raises(AssertionError):
        fitted(resolve({"estimator": spying(), "inputs": "encoded"}), traceable())


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("inner", spying(ClassSpy(), cv=2))], cv=3),
        CalibratedClassifierCV(spying(ClassSpy(), cv=GroupKFold(2)), cv=3),
    ],
)
def test_folds_with_the_same_targets_are_told_apart(model):
    y = np.arange(120) >= 60
    rows = np.concatenate([RNG.permutation(60), 60 + RNG.permutation(60)])
    units = UNITS[rows]
    dataset = as_dataset(rows[:, None] * 1.0, y, units=units, task=Classification(("a", "b")))
    assert fitted(resolve(model), dataset).inputs == "encoded"


@pytest.mark.parametrize("model", [spying(Spy(True)), stacked(Spy()), stacked(spying(cv=2))])
def test_inner_folds_keep_time_in_order_or_else_periods_whole(model):
    dataset = traceable(periods=UNITS, ordering="panel")
    assert fitted(resolve(model), dataset).inputs == "encoded"


@pytest.mark.parametrize("model", [RidgeCV(np.logspace(-1, 3, 30)), LassoCV(), RFECV(Ridge())])
@pytest.mark.parametrize("ties", [{}, {"units": UNITS}, {"periods": UNITS}])
def test_any_estimator_with_a_cv_gets_the_trials_folds(model, ties):
    dataset = as_dataset(X, Y, **ties)
    folds = {"cv": trial_of(dataset).inner_folds(5)} if ties else {}
    expected = clone(model).set_params(**folds).fit(X, Y).predict(X)
    np.testing.assert_allclose(fitted(resolve(model), dataset).predict().values, expected)


def test_a_splitter_of_groups_asks_for_units(store):
    options = {"strategies": ["ols", stacked(centre(cv=GroupKFold(2)))]}
    (skipped,) = plan(store, **options).manifest.omissions
    assert "GroupKFold" in skipped.reason
    assert "--unit" in skipped.reason


class Keywords(RegressorMixin, BaseEstimator):
    def fit(self, X, y, **kwargs):
        self.model_ = Ridge().fit(X, y, **kwargs)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class Deaf(Keywords):
    def fit(self, X, y, **kwargs):
        return super().fit(X, y)


def piped(last=None):
    return Pipeline([("same", FunctionTransformer()), ("last", Ridge() if last is None else last)])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (piped(), Ridge()),
        (piped(piped(Keywords())), Ridge()),
        (GridSearchCV(piped(), {"last__alpha": [1]}), Ridge()),
        (TransformedTargetRegressor(piped()), Ridge()),
        (VotingRegressor([("a", piped()), ("b", Ridge())]), Ridge()),
        (stacked(Ridge()), StackingRegressor([("a", Ridge())])),
        (piped(BaggingRegressor(random_state=0)), BaggingRegressor(random_state=0)),
    ],
)
def test_weights_reach_the_learner(model, plain, routing):
    assert takes_weights(model)
    with config_context(enable_metadata_routing=routing):
        values = fitted(resolve(model), as_dataset(X, Y, weights=WEIGHTS)).predict().values
    np.testing.assert_allclose(values, plain.fit(X, Y, sample_weight=WEIGHTS).predict(X))


def test_weights_reach_a_step_that_asks_for_them():
    with config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in (StandardScaler(), Ridge(50)))
        model = make_pipeline(*steps)
        expected = clone(model).fit(X, Y, sample_weight=WEIGHTS).predict(X)
    values = fitted(resolve(model), as_dataset(X, Y, weights=WEIGHTS)).predict().values
    np.testing.assert_allclose(values, expected)


def test_weights_reach_a_search_that_is_calibrated():
    dataset = as_dataset(X, Y > 2, weights=WEIGHTS, task=Classification(("no", "yes")))
    model = CalibratedClassifierCV(GridSearchCV(SVC(), {"C": [1]}, cv=2), cv=2)
    plain = CalibratedClassifierCV(SVC(), cv=2).fit(X, Y > 2, sample_weight=WEIGHTS)
    np.testing.assert_allclose(fitted(resolve(model), dataset).predict()[1], plain.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [
        Deaf(),
        piped(KNeighborsRegressor()),
        VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
        GridSearchCV(piped(), {"last": [Ridge(), KNeighborsRegressor(1)]}),
    ],
)
def test_a_model_that_is_said_to_take_no_weights_is_fitted_without(model):
    assert not takes_weights(model)
    strategy, dataset = resolve(model), as_dataset(X, Y)
    weighted = fitted(strategy, replace(dataset, weights=WEIGHTS)).predict().values
    np.testing.assert_array_equal(weighted, fitted(strategy, dataset).predict().values)


@pytest.mark.parametrize("learner", [Ridge(), KNeighborsRegressor()])
def test_a_search_judges_with_the_weights(learner):
    strategy = resolve(GridSearchCV(piped(learner), {"same__validate": [False]}))
    search, errors = fitted(strategy, as_dataset(X, Y, weights=WEIGHTS)).model, []
    for train, test in KFold(5).split(X):
        extras = {"sample_weight": WEIGHTS[train]} if isinstance(learner, Ridge) else {}
        misses = clone(learner).fit(X[train], Y[train], **extras).predict(X[test]) - Y[test]
        errors.append(np.average(abs(misses), weights=WEIGHTS[test]))
    assert search.best_score_ == pytest.approx(-np.mean(errors))


def missed(actual, predicted, sample_weight=None):
    return np.average((actual == 1) & (predicted == 0), weights=sample_weight)


@pytest.mark.slow
def test_a_budget_changes_no_score(store):
    frame = customers().assign(firm=np.arange(200) // 4, size=1 + np.arange(200) % 3)
    grid = {"svc__class_weight": [None, {"yes": 50}]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=GroupKFold(2))
    strategies = [{"name": str(b), "estimator": search, "budgeted": b} for b in (False, True)]
    options = {"target": "churn", "unit": "firm", "weight": "size", "split": "holdout:0.7"}
    scores = race(store, frame, strategies=strategies, metric=missed, **options).scores()
    assert set(scores["status"]) == {"ok"}
    assert_same_scores(*(rows.assign(strategy="") for _, rows in scores.groupby("strategy")))


@pytest.mark.slow
def test_a_failed_search_keeps_the_end_of_its_message(store):
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [-1, -2]})
    strategies = [{"name": str(b), "estimator": search, "budgeted": b} for b in (False, True)]
    results = race(store, houses(), strategies=strategies, split="holdout:0.7")
    fits = pd.concat(block.scores for block in results.blocks())
    assert set(fits["strategy"]) == {"False", "True"}
    for message in fits["message"]:
        assert "All the 10 fits failed" in message
        assert "must be a float in the range [0.0, inf)" in message
