import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktda_rank import (
    AlphaPersistence,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    component_functions,
    simulate,
)
from sktda_rank.weights import Exponential


@pytest.fixture(scope="module")
def patterns():
    return [simulate.binomial(60 + seed, random_state=seed).points for seed in range(12)]


def pipeline(*middle, **options):
    steps = AlphaPersistence(), RankFunctionVectorizer(**options), *middle, WeightedFunctionalPCA(5)
    return make_pipeline(*steps)


@given(st.integers(0, 2**32 - 1), st.integers(4, 20), st.integers(3, 20), st.booleans())
def test_scores_are_scikit_learns_on_weighted_columns(seed, n_samples, n_cells, whiten):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(n_samples, n_cells)), rng.uniform(0.1, 3, n_cells)
    ours, theirs = WeightedFunctionalPCA(3, weights=weights, whiten=whiten), PCA(3, whiten=whiten)
    theirs.set_params(svd_solver="full")
    scores = theirs.fit_transform(rows * np.sqrt(weights))
    np.testing.assert_allclose(ours.fit_transform(rows), scores, atol=1e-7)
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_a_zero_weight_leaves_scores_and_inverse_finite():
    pca = WeightedFunctionalPCA(weights=[1, 3, 0])
    scores = pca.fit_transform([[0, 0, 5], [1, 1, 7], [2, 2, 6]])
    np.testing.assert_allclose(scores, [[-2], [0], [2]], atol=1e-12)
    np.testing.assert_allclose(
        pca.inverse_transform(scores), [[0, 0, 5.5], [1, 1, 6], [2, 2, 6.5]], atol=1e-12
    )


@pytest.mark.parametrize("shape", [(6, 30), (30, 6)])
def test_all_components_rebuild_the_rows_even_where_weights_are_tiny(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    weights = np.logspace(0, -60 if shape[0] < shape[1] else -6, shape[1])
    weights[:5] = 1
    pca = WeightedFunctionalPCA(weights=weights, whiten=True)
    np.testing.assert_allclose(pca.inverse_transform(pca.fit_transform(rows)), rows, atol=1e-7)


def test_identical_rows_have_zero_scores():
    scores = WeightedFunctionalPCA(2, whiten=True).fit_transform(np.full((3, 7), 0.1))
    np.testing.assert_array_equal(scores, np.zeros((3, 2)))


def test_a_share_of_variance_sets_the_number_of_components():
    rows = np.r_[np.diag([3.0, 2, 1]), -np.diag([3.0, 2, 1])]
    assert [WeightedFunctionalPCA(s).fit(rows).n_components_ for s in (0.6, 0.9, 0.95)] == [1, 2, 3]


def test_component_functions_are_orthonormal_under_the_vectorizers_metric(patterns):
    fitted = pipeline(weight=Exponential(0.01)).fit(patterns)
    functions, vectorizer = component_functions(fitted), fitted[1]
    gram = 0
    for k, masses in vectorizer.masses_.items():
        values = np.array([function.values[k] for function in functions])
        gram += values * masses @ values.T / vectorizer.scales_[k] ** 2
    np.testing.assert_allclose(gram, np.eye(5), atol=1e-10)


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 7.3, 1e6])
@pytest.mark.parametrize("weight", ["uniform", "exponential"])
def test_default_scores_do_not_depend_on_the_unit(patterns, unit, weight):
    scores = [pipeline(weight=weight).fit_transform([p * u for p in patterns]) for u in (1, unit)]
    np.testing.assert_allclose(*scores, atol=1e-8)


def test_a_scaler_before_the_pca_is_refused_and_one_after_it_is_not(patterns):
    with pytest.raises(ValueError, match="StandardScaler between"):
        component_functions(pipeline(StandardScaler()).fit(patterns))
    assert len(component_functions(make_pipeline(pipeline(), StandardScaler()).fit(patterns))) == 5


@pytest.mark.parametrize(
    "options",
    [{"weights": [1, 1]}, {"weights": [1, -1, 1]}, {"weights": [0, 0, 0]}, {"n_components": 4}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WeightedFunctionalPCA(**options).fit(np.eye(3))
