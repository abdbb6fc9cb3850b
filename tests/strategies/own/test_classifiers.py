import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from racecourse.metrics.catalogue import METRICS
from racecourse.metrics.task import Classification
from racecourse.strategies import CARTClassifier
from racecourse.strategies.registry import resolve
from tests.strategies.conformance import as_dataset, fitted

TRAIN, TEST = np.arange(150), np.arange(150, 400)


def classes(names=("no", "yes"), y=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    risk = 2 * X[:, 0] + rng.logistic(size=400)
    y = pd.qcut(risk, len(names), labels=False) if y is None else y
    return as_dataset(X, y, task=Classification(names))


class Nearest:
    """Predicts the class of the nearest row, which makes it perfect on its training rows."""

    def fit(self, X, y):
        assert set(y) == set(range(y.max() + 1))
        self.X, self.y = X, y

    def predict(self, X):
        return self.y[((X[:, None] - self.X) ** 2).sum(axis=2).argmin(axis=1)]


WITHOUT_PROBABILITIES = [
    SVC(decision_function_shape="ovo"),
    make_pipeline(StandardScaler(), LinearSVC()),
    GridSearchCV(RidgeClassifier(), {"alpha": [1]}, scoring="accuracy", cv=2),
    VotingClassifier([("ridge", RidgeClassifier()), ("svc", SVC())]),
    Nearest(),
]


@pytest.mark.parametrize("names", [("no", "yes"), ("a", "b", "c")])
@pytest.mark.parametrize("model", WITHOUT_PROBABILITIES)
def test_a_model_without_probabilities_keeps_its_classes_and_its_ranking(model, names):
    dataset, strategy = classes(names), resolve(model)
    X, y = dataset.X.to_numpy(), dataset.y.astype(int)
    values, shares = fitted(strategy, dataset, TRAIN, TEST).predict()
    by_hand = clone(model, safe=False)
    by_hand.fit(X[TRAIN], y[TRAIN])
    np.testing.assert_array_equal(values, by_hand.predict(X))
    assert log_loss(y[TEST], shares[TEST]) < np.log(len(names))
    if len(names) == 2:
        ranking = getattr(by_hand, "decision_function", by_hand.predict)(X)
        assert roc_auc_score(y, shares[:, 1]) == pytest.approx(roc_auc_score(y, ranking), abs=1e-12)
    other = fitted(strategy, dataset, TRAIN, TEST, metric=METRICS["accuracy"]).predict()
    np.testing.assert_array_equal(other.probabilities, shares)
    assert strategy.summary_for("classification").endswith("its probabilities are calibrated")


def test_calibration_is_as_good_as_a_model_of_the_probabilities():
    dataset = classes()
    calibrated, direct = (
        log_loss(dataset.y[TEST], fitted(resolve(model), dataset, TRAIN, TEST).predict()[1][TEST])
        for model in (RidgeClassifier(), LogisticRegression())
    )
    assert calibrated == pytest.approx(direct, rel=0.03)


@pytest.mark.parametrize("model", [SVC(), RidgeClassifier(), Nearest()])
@pytest.mark.parametrize("rare", [[1], [1, 1], [1, 2, 2], [2]])
@pytest.mark.parametrize("rows", [4, 40])
def test_tiny_and_absent_classes_get_probabilities(model, rare, rows):
    dataset = classes(("a", "b", "c"), np.pad(rare, (0, 400 - len(rare))))
    shares = fitted(resolve(model), dataset, TRAIN[:rows], TEST).predict().probabilities
    assert shares.min() > 0
    assert rows < 40 or shares[:, 0].mean() > 0.8


def test_rows_far_from_the_boundary_do_not_tie():
    dataset = classes()
    dataset.X.loc[TEST, "x0"] = np.linspace(100, 200, len(TEST))
    shares = fitted(resolve(LinearSVC()), dataset, TRAIN, TEST).predict().probabilities
    assert len(np.unique(shares[-len(TEST) :, 1])) == len(TEST)


@pytest.mark.parametrize(
    ("names", "given"),
    [
        (("stays", "leaves"), {"leaves": 5}),
        (("1", "0"), {0: 5, 1: 1}),
        (("1", "2"), {1: 1, 2: 5}),
        (("FALSE", "TRUE"), {True: 5}),
        (("no", "yes"), {0: 1, 1: 5}),
    ],
)
def test_class_weights_are_keyed_by_the_users_labels(names, given):
    dataset = classes(names)
    X = dataset.X.to_numpy()
    expected = LogisticRegression(class_weight={0: 1, 1: 5}).fit(X, dataset.y).predict_proba(X)
    grid = {"logisticregression__class_weight": [given]}
    search = GridSearchCV(make_pipeline(LogisticRegression()), grid, cv=2)
    for model in (LogisticRegression(class_weight=given), search):
        np.testing.assert_allclose(fitted(resolve(model), dataset).predict()[1], expected)


def test_a_class_weight_for_no_class_is_refused():
    with pytest.raises(ValueError, match="names 'Yes', and the classes are 'no', 'yes'"):
        fitted(resolve(LogisticRegression(class_weight={"Yes": 2})), classes())


class Cautious(CARTClassifier):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


class Odd:
    def __init__(self, form):
        self.form = form

    def fit(self, X, y):
        self.model = Cautious(max_depth=2).fit(X, y)

    def predict(self, X):
        return pl.Series(self.model.predict(X))

    def predict_proba(self, X):
        return self.form(self.model.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [Cautious(max_depth=2), Odd(pl.DataFrame), Odd(pd.DataFrame), Odd(lambda shares: shares[:, 1])],
)
def test_a_models_own_threshold_and_forms_of_answer_are_kept(model):
    values, shares = fitted(resolve(model), classes()).predict()
    plain = resolve({"name": "cart", "params": {"max_depth": 2}})
    np.testing.assert_allclose(shares, fitted(plain, classes()).predict()[1])
    np.testing.assert_array_equal(values, shares[:, 1] > 0.9)


class Described(Nearest):
    """Asks https://ann:hunter2secret@example.org/model.

    And more.
    """


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (make_pipeline(StandardScaler(), Ridge()), "Your own model: StandardScaler, then Ridge"),
        (GridSearchCV(Ridge(), {"alpha": [1]}), "Your own model: GridSearchCV(Ridge)"),
        (
            StackingClassifier([("svc", SVC())]),
            "Your own model: StackingClassifier(SVC, LogisticRegression)",
        ),
        (Described(), "Asks https://ann:***@example.org/model"),
    ],
)
def test_a_model_is_summarised_in_a_line(model, line):
    strategy = resolve(model)
    assert strategy.summary_for(strategy.tasks[0]) == line


@pytest.mark.parametrize(
    ("model", "other"),
    [
        (make_pipeline(StandardScaler(), Ridge()), "sklearn.linear_model:RidgeClassifier"),
        (LinearRegression(), "sklearn.linear_model:LogisticRegression"),
        (SVR(), "sklearn.svm:SVC"),
        (RidgeClassifier(), "sklearn.linear_model:Ridge"),
        (DecisionTreeClassifier(), "sklearn.tree:DecisionTreeRegressor"),
    ],
)
def test_a_model_of_the_other_task_is_told_its_counterpart(model, other):
    strategy, numbers = resolve(model), as_dataset([[0.0], [1.0]], [0.5, 2])
    assert f"try {other}." in (strategy.skip_reason(classes()) or strategy.skip_reason(numbers))
