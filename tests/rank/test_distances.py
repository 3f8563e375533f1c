import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sktda_rank import (
    AlphaPersistence,
    Diagram,
    RankFunctionVectorizer,
    RankKernel,
    rank_distances,
    rank_gram,
    simulate,
)
from sktda_rank.weights import Cutoff, Exponential, Gaussian, Uniform

WEIGHTS = [Uniform(), Exponential(1.5), Gaussian(2), Cutoff(2.5), lambda t: t / (1 + t**3)]
# With whole-number bars a rank function is constant on unit cells, so a grid is exact.
whole_bars = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=40).map(
    lambda bars: Diagram({1: [(birth, birth + life) for birth, life in bars]})
)


def unit_cells(weight, low=0, high=8):
    settings = {"resolution": high - low, "grid_range": (low, high)}
    return RankFunctionVectorizer(weight=weight, normalize=None, balance=False, **settings)


def row_distances(rows):
    return np.linalg.norm(rows[:, None] - rows, axis=2)


def h1(*bar_sets):
    return [Diagram({1: bars}) for bars in bar_sets]


@pytest.fixture(scope="module")
def lattices():
    kinds = ["square", "hexagonal"] * 8
    patterns = [simulate.lattice(k, 5, noise=0.05, random_state=s) for s, k in enumerate(kinds)]
    return AlphaPersistence().transform(patterns), kinds


@given(st.lists(whole_bars, min_size=3, max_size=5), st.sampled_from(WEIGHTS))
def test_distances_and_gram_equal_those_on_an_exact_grid(diagrams, weight):
    rows = unit_cells(weight).fit_transform(diagrams)
    settings = {"dimension": 1, "weight": weight}
    expected, centered = row_distances(rows), rows - rows[1:].mean(axis=0)
    np.testing.assert_allclose(rank_distances(diagrams, **settings), expected, atol=1e-5)
    across = rank_distances(diagrams[:2], diagrams, n_jobs=2, **settings)
    np.testing.assert_allclose(across, expected[:2], atol=1e-5)
    gram = rank_gram(diagrams, diagrams[1:], **settings)
    np.testing.assert_allclose(gram, centered @ centered[1:].T, atol=1e-5)


@pytest.mark.parametrize("weight", WEIGHTS)
def test_components_born_together_equal_those_on_an_exact_grid(weight):
    deaths = np.random.default_rng(0).integers(1, 8, (4, 30))
    diagrams = [Diagram({0: [[0, np.inf], *([0, death] for death in row)]}) for row in deaths]
    expected = row_distances(unit_cells(weight).fit_transform(diagrams))
    np.testing.assert_allclose(rank_distances(diagrams, dimension=0, weight=weight), expected, 1e-7)


@pytest.mark.parametrize("weight", WEIGHTS[1:4])
def test_infinite_bars_born_apart_differ_by_a_strip(weight):
    diagrams = h1([[1, np.inf], [0, 2]], [[4, np.inf], [0, 2]])
    strip = 3 * quad(weight, 0, 50, points=[2.5])[0]
    assert rank_distances(diagrams, dimension=1, weight=weight)[0, 1] ** 2 == pytest.approx(strip)


def test_infinite_bars_mixed_with_finite_ones_equal_a_long_grid():
    diagrams = h1([[1, np.inf], [3, np.inf], [0, 5]], [[0, np.inf], [6, np.inf], [2, 4]])
    expected = row_distances(unit_cells(Exponential(1), 0, 40).fit_transform(diagrams))
    result = rank_distances(diagrams, dimension=1, weight=lambda t: math.exp(-t))
    np.testing.assert_allclose(result, expected, rtol=1e-8)


def test_unequal_numbers_of_infinite_bars_are_infinitely_far_apart():
    diagrams = h1([[0, np.inf]], [[0, 1]], [[0, np.inf], [0, 2]])
    expected = [[0, np.inf, 2**0.5], [np.inf, 0, np.inf], [2**0.5, np.inf, 0]]
    np.testing.assert_allclose(rank_distances(diagrams, dimension=1), expected)
    with pytest.raises(ValueError, match="Diagram 0 is infinitely far from training diagram 1"):
        rank_gram(diagrams, dimension=1)


@pytest.mark.parametrize("weight", ["uniform", lambda t: 1 / (1 + t)])
def test_infinite_bars_born_apart_need_a_range_under_a_weight_without_an_integral(weight):
    diagrams = h1([[1, np.inf], [0, 3]], [[4, np.inf]])
    with pytest.raises(ValueError, match=r"diagram 1 .* grid_range"):
        rank_distances(diagrams, dimension=1, weight=weight)
    expected = row_distances(unit_cells(weight, 2, 7).fit_transform(diagrams))
    clipped = rank_distances(diagrams, dimension=1, weight=weight, grid_range=(2, 7))
    np.testing.assert_allclose(clipped, expected)


def test_a_doubled_sample_is_the_same_per_point_and_per_volume():
    bars = [[0, 1], [0.5, 2], [1, np.inf]]
    diagrams = [Diagram({1: bars * n}, n_points=5 * n, volume=0.3 * n) for n in (1, 2)]
    for normalize in ("points", "volume"):
        assert not rank_distances(diagrams, dimension=1, normalize=normalize).any()
    with pytest.raises(ValueError, match=r"Diagram 0 .* volume"):
        rank_distances(h1(bars), dimension=1, normalize="volume")


def test_memory_is_linear_in_the_bars():
    diagrams = h1(*np.sort(np.random.default_rng(0).random((2, 3000, 2))))
    tracemalloc.start()
    rank_distances(diagrams, dimension=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6  # all the pairs would take 72e6


def test_kernel_pca_scores_equal_those_of_pca_on_an_exact_grid():
    bars = np.sort(np.random.default_rng(0).integers(0, 9, (12, 20, 2)))
    train, test = h1(*bars[:9]), h1(*bars[9:])
    exact = make_pipeline(RankKernel(balance=False), KernelPCA(2, kernel="precomputed"))
    gridded = make_pipeline(unit_cells("uniform"), KernelPCA(2))
    scores = [model.fit(train).transform(test) for model in (exact, gridded)]
    np.testing.assert_allclose(*scores, atol=1e-8)


@pytest.mark.parametrize(
    ("output", "classifier"),
    [("gram", SVC(kernel="precomputed")), ("distance", KNeighborsClassifier(metric="precomputed"))],
)
def test_kernel_feeds_precomputed_classifiers(lattices, output, classifier):
    model = make_pipeline(RankKernel(output=output), classifier)
    assert cross_val_score(model, *lattices, cv=4).min() == 1


def test_balanced_kernel_ignores_the_unit_and_survives_pickling(lattices):
    diagrams = lattices[0]
    tiny = [Diagram({k: 1e-6 * bars for k, bars in d.bars.items()}) for d in diagrams]
    kernel = RankKernel(weight="exponential")
    restored = pickle.loads(pickle.dumps(clone(kernel).fit(tiny)))
    gram = kernel.fit_transform(diagrams)
    np.testing.assert_allclose(restored.transform(tiny), gram, atol=1e-8)
    assert np.diag(gram).mean() == pytest.approx(2)


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="H2 is asked for"):
        rank_distances(h1([[0, 1]]), dimension=2)
    with pytest.raises(ValueError, match="non-negative"):
        rank_distances(h1([[0, 1]]), dimension=1, weight=lambda t: -t)
    with pytest.raises(ValueError, match="too large for memory"):
        rank_distances(h1([[0, 1]]) * 20_000, dimension=1)
    with pytest.raises(ValueError, match="pairs of bars"):
        rank_distances(h1([[0, 1], [1, 2]] * 1000) * 1000, dimension=1)
