import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from sktda_rank import (
    AlphaPersistence,
    Ball,
    Box,
    EdgeCorrectedPersistence,
    PointPattern,
    local_diagrams,
    simulate,
    sub_boxes,
)


def finite_deaths(diagrams, k):
    deaths = np.sort(np.concatenate([diagram.bars[k][:, 1] for diagram in diagrams]))
    return deaths[np.isfinite(deaths)]


@pytest.mark.parametrize(("kind", "k"), [("square", 1), ("cubic", 2)])
def test_corrected_cubes_share_out_the_voids_of_the_periodic_sample(kind, k):
    crystal = simulate.lattice(kind, 6, noise=0.03, periodic=True, random_state=0)
    (truth,) = AlphaPersistence().transform([crystal])
    diagrams = EdgeCorrectedPersistence(margin=1.7).transform(sub_boxes(crystal, 3, margin=1.7))
    found, expected = finite_deaths(diagrams, k), finite_deaths([truth], k)
    # On the torus the last void to fill is the one that closes it, in the dimension above.
    assert len(found) == len(expected) + 1
    np.testing.assert_allclose(found[:-1], expected)
    assert sum(diagram.n_points for diagram in diagrams) == crystal.n_points
    assert sum(diagram.volume for diagram in diagrams) == pytest.approx(crystal.window.volume)


def test_correction_removes_most_of_the_bias_of_small_windows():
    sample = simulate.binomial(4096, Box([0, 0], [64, 64], periodic=True), random_state=0)
    radii = np.linspace(0.3, 0.9, 7)

    def curve(diagrams):
        return np.mean([diagram.betti(1, radii) / diagram.volume for diagram in diagrams], axis=0)

    truth = curve(AlphaPersistence().transform([sample]))
    plain = curve(AlphaPersistence().transform(sub_boxes(sample, 8)))
    corrected = curve(EdgeCorrectedPersistence(margin=3).transform(sub_boxes(sample, 8, margin=3)))
    assert np.linalg.norm(corrected - truth) < 0.1 * np.linalg.norm(plain - truth)


@given(st.integers(0, 1000), st.sampled_from([Box([0, 0], [1, 2]), Ball([0, 0], 1)]))
def test_every_inner_point_has_one_component_bar(seed, window):
    pattern = simulate.binomial(80, window, random_state=seed)
    (diagram,) = EdgeCorrectedPersistence(margin=0.3).transform([pattern])
    assert len(diagram.bars[0]) == diagram.n_points


def test_exact_lattice_with_planes_on_the_inner_faces_counts_each_once():
    (diagram,) = EdgeCorrectedPersistence(margin=1.5).transform([simulate.lattice("square", 10)])
    assert (diagram.n_points, len(diagram.bars[1])) == (49, 49)


def test_default_margin_follows_the_unit_and_the_horizon_is_kept():
    points = np.random.default_rng(0).random((100, 2))
    step = pickle.loads(pickle.dumps(clone(EdgeCorrectedPersistence())))
    small, large = step.fit_transform(
        [PointPattern(s * points, Box([0, 0], [s, s])) for s in (1, 9)]
    )
    np.testing.assert_allclose(9 * small.bars[1], large.bars[1])
    assert small.volume == pytest.approx(0.7**2)
    assert small.horizon == AlphaPersistence().transform([points])[0].horizon


def test_local_diagrams_find_a_vacancy_across_the_periodic_edge():
    sites = np.indices((8, 8)).reshape(2, -1).T
    points = np.delete(sites, [0, 36, 37], axis=0) + np.random.default_rng(0).normal(
        0, 1e-3, (61, 2)
    )
    pattern = PointPattern(points, Box([0, 0], [8, 8], periodic=True))
    near, far = local_diagrams(pattern, [[7.9, 16], [2, 6]], 1.2, 1)
    assert near.bars[1][:, 1].max() == pytest.approx(1, abs=0.01)
    assert far.bars[1][:, 1].max() == pytest.approx(0.5**0.5, abs=0.01)
    assert (near.n_points, far.n_points) == (4, 5)


def test_empty_and_tiny_patterns_give_empty_diagrams():
    patterns = [simulate.binomial(n, random_state=0) for n in (0, 1)]
    for diagram in EdgeCorrectedPersistence(margin=0.1).transform(patterns):
        assert [len(bars) for bars in diagram.bars.values()] == [0, 0]


def test_errors_name_the_pattern():
    good = simulate.binomial(100, random_state=0)
    with pytest.raises(ValueError, match=r"Pattern 1: .* no window"):
        EdgeCorrectedPersistence().transform([good, good.points])
    with pytest.raises(ValueError, match=r"Pattern 1: .* leaves nothing"):
        EdgeCorrectedPersistence().transform([good, simulate.binomial(5)])
    with pytest.raises(ValueError, match="3 coordinates"):
        local_diagrams(good, [[0, 0, 0]], 1)
    with pytest.raises(ValueError, match="fewer centres"):
        local_diagrams(np.zeros((10_000, 2)), np.zeros((10_000, 2)), 1)
