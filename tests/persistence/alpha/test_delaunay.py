from fractions import Fraction
from itertools import permutations
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from sktda_rank.persistence.alpha.delaunay.curve import curve_order
from sktda_rank.persistence.alpha.delaunay.exact import exact_sign
from sktda_rank.persistence.alpha.delaunay.triangulation import triangulate
from sktda_rank.persistence.alpha.limits import DONE
from sktda_rank.persistence.alpha.sorting import argsort
from tests.support import rotated

SEEDS = st.integers(0, 2**32 - 1)
DIMENSIONS = st.sampled_from([2, 3])


def rational_sign(corners, origin):
    rows = [[Fraction(x) - Fraction(o) for x, o in zip(c, origin, strict=True)] for c in corners]
    if len(rows) > len(origin):
        rows = [[*row, sum(x * x for x in row)] for row in rows]
    total = sum(
        (-1) ** sum(a > b for i, a in enumerate(order) for b in order[i:])
        * prod(row[column] for row, column in zip(rows, order, strict=True))
        for order in permutations(range(len(rows)))
    )
    return (total > 0) - (total < 0)


@given(SEEDS, DIMENSIONS, st.booleans(), st.booleans())
def test_exact_sign_is_that_of_rational_arithmetic(seed, d, lifted, turn):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        points = 0.1 * rng.integers(0, 2, (d + 1 + lifted, d)) + rng.choice([0, 0.3])
        origin, *corners = map(tuple, rotated(points, seed) if turn else points)
        assert exact_sign(tuple(corners), origin) == rational_sign(corners, origin)


@given(SEEDS, st.integers(5, 2000), DIMENSIONS)
def test_cells_are_those_of_shull(seed, n, d):
    shull = pytest.importorskip("shull")
    points, axes = np.random.default_rng(seed).normal(size=(n, d)), tuple(range(d))
    points = points[curve_order(points, axes)]
    ours, theirs = triangulate(points, 0.0, axes)[1], shull.Delaunay(points).simplices
    assert sorted(np.sort(ours).tolist()) == sorted(np.sort(theirs).tolist())


@given(SEEDS, DIMENSIONS, st.booleans())
def test_cells_of_tied_points_fill_the_hull_and_have_empty_spheres(seed, d, turn):
    points = np.r_[np.eye(d + 1, d), np.random.default_rng(seed).integers(0, 4, (25, d))]
    points = rotated(points, seed) if turn else points
    status, cells, _, n_repeated = triangulate(points, 0.0, tuple(range(d)))
    assert status == DONE
    assert len(np.unique(cells)) == len(np.unique(points, axis=0)) == len(points) - n_repeated
    volumes = np.linalg.det(points[cells[:, :-1]] - points[cells[:, -1:]]) / prod(range(1, d + 1))
    assert volumes.sum() == pytest.approx(ConvexHull(points).volume)
    for cell in cells:
        corners = tuple(map(tuple, points[cell]))
        assert exact_sign(corners[:-1], corners[-1]) > 0
        assert all(exact_sign(corners, tuple(point)) <= 0 for point in points)


@given(SEEDS, st.integers(0, 5000), st.integers(1, 62))
def test_argsort_is_numpys_stable_sort(seed, n, bits):
    rng = np.random.default_rng(seed)
    keys = rng.integers(0, 2**bits, n) >> rng.integers(0, bits, n)
    np.testing.assert_array_equal(argsort(keys), np.argsort(keys, kind="stable"))
