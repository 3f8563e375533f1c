"""Oracles and comparisons that several test files use."""

import gudhi
import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.stats import special_ortho_group

from sktda_rank import AlphaPersistence

RECTANGLE = [[0, 0], [6, 0], [6, 8], [0, 8]]


def diagram_of(pattern, **options):
    return AlphaPersistence(**options).transform([pattern])[0]


def exact_bars(points):
    tree = gudhi.AlphaComplex(points=points, precision="exact").create_simplex_tree()
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return {
        k: np.sqrt(tree.persistence_intervals_in_dimension(k).reshape(-1, 2))
        for k in range(np.shape(points)[1])
    }


def assert_same_bars(found, expected, tolerance):
    """Every bar longer than the tolerance has as many twins in one diagram as in the other."""
    assert set(found) == set(expected)
    for k in expected:
        ours, theirs = found[k], expected[k]
        births = [np.sort(bars[np.isinf(bars[:, 1]), 0]) for bars in (ours, theirs)]
        np.testing.assert_allclose(*births, rtol=0, atol=tolerance, err_msg=f"infinite H{k} bars")
        ours, theirs = (bars[np.isfinite(bars[:, 1])] for bars in (ours, theirs))
        for one, other in ((ours, theirs), (theirs, ours)):
            long = np.unique(one[one[:, 1] - one[:, 0] > 2 * tolerance], axis=0)
            here, there = (
                KDTree(bars).query_ball_point(long, reach, p=np.inf, return_length=True)
                for bars, reach in ((one, tolerance / 2), (other, tolerance))
            )
            assert (there >= here).all(), f"H{k} bars without a twin: {long[there < here][:5]}"


def rotated(points, seed):
    return points @ special_ortho_group.rvs(points.shape[1], random_state=seed)


def clipped_area(cell, birth, death):
    """The area of the cell (a0, a1, b0, b1) where birth <= a <= b < death."""
    triangle = shapely.Polygon([(birth, birth), (death, death), (birth, death)])
    a0, a1, b0, b1 = cell
    return shapely.box(a0, b0, a1, b1).intersection(triangle).area if death > birth else 0
