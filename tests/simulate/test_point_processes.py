from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from sktda_rank import Ball, Box, Polygon, simulate

TORUS = Box.from_vectors([0, 0], [[1, 0], [0.4, 1]])
WINDOWS = [None, TORUS, Ball([0, 0, 0], 0.6), Polygon([[0, 0], [2, 0], [0, 1]])]
SIMULATORS = {
    "csr": partial(simulate.binomial, n_points=100),
    "strauss": partial(simulate.strauss, n_points=100, radius=0.05, gamma=0.5),
    "matern": partial(simulate.matern_cluster, 10, 0.02, 10, n_points=100),
    "matern_wide": partial(simulate.matern_cluster, 10, 0.2, 10, n_points=100),
    "baddeley_silverman": partial(simulate.baddeley_silverman, n_points=100),
    "thomas": partial(simulate.thomas, 10, 0.05, 10, n_points=100),
    "gradient": partial(
        simulate.inhomogeneous_poisson, lambda x, *_: np.exp(-1.5 * x), n_points=100
    ),
}


def summaries(points):
    distances, nearest = pdist(points), KDTree(points).query(points, 2)[0][:, 1]
    return [
        nearest.mean(),
        *((distances < r).sum() for r in (0.025, 0.05, 0.15)),
        points[:, 0].mean(),
    ]


@pytest.mark.parametrize("model", [name for name in SIMULATORS if name != "thomas"])
def test_summaries_agree_with_spatstats_patterns(shared_data, model):
    folder = "power_panel" if model == "gradient" else "paper_models"
    theirs = [summaries(points) for points in np.load(shared_data / folder / f"{model}.npy")]
    rng = np.random.default_rng(0)
    ours = [summaries(SIMULATORS[model](random_state=rng).points) for _ in range(150)]
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize("window", WINDOWS, ids=repr)
@pytest.mark.parametrize("model", ["csr", "strauss", "matern_wide", "thomas", "gradient"])
def test_a_seed_fixes_the_count_of_points_in_any_window(model, window):
    first, again, other = (SIMULATORS[model](window=window, random_state=s) for s in (0, 0, 1))
    assert first.n_points == 100
    assert first.window.contains(first.points).all()
    np.testing.assert_array_equal(first.points, again.points)
    assert not np.array_equal(first.points, other.points)


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (partial(simulate.poisson, 30), 30),
        (partial(simulate.inhomogeneous_poisson, lambda x, y: 90 * x**2), 30),
        (partial(simulate.inhomogeneous_poisson, [[10, 20], [30, 60]]), 30),
        (partial(simulate.thomas, 10, 0.2, 3), 30),
        (partial(simulate.matern_cluster, 10, 0.3, 3, TORUS), 30),
        (simulate.baddeley_silverman, 100),
    ],
)
def test_unconditioned_counts_have_the_stated_mean_and_at_least_its_variance(draw, mean):
    counts = [draw(random_state=seed).n_points for seed in range(200)]
    assert stats.ttest_1samp(counts, mean).pvalue > 1e-3
    assert np.var(counts) > 0.7 * mean


def test_two_strauss_points_on_a_torus_are_close_as_often_as_theory_says():
    radius, gamma, n_draws = 0.4, 0.3, 1500
    rng, n_close = np.random.default_rng(0), 0
    shifts = np.indices((3, 3)).reshape(2, -1).T - 1
    for _ in range(n_draws):
        first, second = simulate.strauss(
            2, radius, gamma, TORUS, n_sweeps=10, random_state=rng
        ).points
        n_close += np.linalg.norm(second - first + shifts @ TORUS.vectors, axis=1).min() < radius
    disc = np.pi * radius**2
    assert stats.binomtest(n_close, n_draws, gamma * disc / (gamma * disc + 1 - disc)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("kind", "neighbors"),
    [("square", 4), ("hexagonal", 6), ("cubic", 6), ("bcc", 8), ("fcc", 12), ("hcp", 12)],
)
def test_lattices_have_their_coordination_numbers(kind, neighbors):
    crystal = simulate.lattice(kind, 4, spacing=2, periodic=True)
    tree = KDTree(crystal.points, boxsize=crystal.window.upper)
    for reach, count in ((1.999, 1), (2.001, 1 + neighbors)):
        assert set(tree.query_ball_point(crystal.points, reach, return_length=True)) == {count}


def test_lattice_noise_is_a_share_of_the_spacing():
    exact, noisy = (
        simulate.lattice("cubic", 10, spacing=3, noise=n, random_state=0) for n in (0, 0.05)
    )
    assert (noisy.points - exact.points).std() == pytest.approx(0.15, rel=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate.binomial(-1), "n_points"),
        (lambda: simulate.poisson(1e12), "the limit is"),
        (lambda: simulate.strauss(10, 0.1, 2), "gamma"),
        (lambda: simulate.strauss(100, 0.5, 0, n_sweeps=5), "could not be placed"),
        (lambda: simulate.strauss(10, 0.6, 0.5, TORUS), "half the width"),
        (lambda: simulate.thomas(10, 0.1, 10, n_points=5000), "100 on average"),
        (lambda: simulate.inhomogeneous_poisson(lambda x, y: x - 0.5), "negative"),
        (lambda: simulate.inhomogeneous_poisson([[1, -1]]), "negative"),
        (lambda: simulate.inhomogeneous_poisson([[0, 0]]), "zero"),
        (lambda: simulate.lattice("diamond", 2), "kind"),
    ],
)
def test_impossible_requests_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
