"""The estimators as members of scikit-learn's family."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sktda_rank import (
    AlphaPersistence,
    RankCSRTest,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    simulate,
)
from sktda_rank.weights import Exponential

# The other checks feed a table of numbers, which is not a sequence of patterns or diagrams.
CHECKS_WITHOUT_DATA = [
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_set_params",
    "check_valid_tag_types",
]
ESTIMATORS = [AlphaPersistence, RankFunctionVectorizer, RankCSRTest]


@pytest.fixture(scope="module")
def data():
    gammas = [0.0, 1.0] * 9
    patterns = [
        simulate.strauss(50 + i, 0.08, g, n_sweeps=20, random_state=i) for i, g in enumerate(gammas)
    ]
    return patterns, np.array(gammas, dtype=int)


def classifier():
    vectorizer = RankFunctionVectorizer(weight=Exponential(0.1))
    return make_pipeline(
        AlphaPersistence(), vectorizer, WeightedFunctionalPCA(3), LogisticRegression()
    )


@estimator_checks.parametrize_with_checks(
    [WeightedFunctionalPCA(), WeightedFunctionalPCA(whiten=True)]
)
def test_pca_passes_every_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", CHECKS_WITHOUT_DATA)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_others_pass_the_checks_that_suit_their_input(kind, name):
    getattr(estimator_checks, name)(kind.__name__, kind())


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_fitted_estimators_pickle_and_treat_each_sample_on_its_own(kind, data):
    X, y = data[0][:3], data[1][:3]
    if kind is RankFunctionVectorizer:
        X = AlphaPersistence().transform(X)
    estimator = clone(kind())
    method = "pvalues" if kind is RankCSRTest else "transform"
    if kind is not AlphaPersistence:
        with pytest.raises(NotFittedError):
            getattr(estimator, method)(X)
    assert estimator.fit(X, y) is estimator
    assert estimator.get_params() == kind().get_params()
    copy = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_array_equal(
        getattr(copy, method)(X[:0:-1]), getattr(estimator, method)(X)[:0:-1]
    )


def test_patterns_of_different_lengths_pass_through_a_search(data):
    grid = {
        "rankfunctionvectorizer__weight__scale": [0.05, 0.2],
        "rankfunctionvectorizer__resolution": [8, 16],
    }
    assert GridSearchCV(classifier(), grid, cv=3, error_score="raise").fit(*data).best_score_ == 1
    arrays = pd.Series([pattern.points for pattern in data[0]])
    assert cross_val_score(classifier(), arrays, data[1], cv=3).mean() == 1


def test_a_pipeline_gives_named_pandas_columns(data, tmp_path):
    pipeline = classifier()[:3].set_params(memory=str(tmp_path)).set_output(transform="pandas")
    scores = pipeline.fit_transform(data[0])
    assert list(scores) == list(pipeline.get_feature_names_out())
    columns = pipeline[:2].transform(data[0]).columns
    assert list(columns[[0, 31, 32, -1]]) == ["H0_b0", "H0_b31", "H1_a0_b0", "H1_a31_b31"]
