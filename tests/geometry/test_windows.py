import pickle

import numpy as np
import pytest
import shapely
from scipy import stats

from sktda_rank import Ball, Box, PointPattern, Polygon

RING = Polygon([[0, 0], [4, 0], [4, 4], [0, 4]], holes=[[[1, 1], [3, 1], [3, 2], [1, 2]]])
WINDOWS = [
    Box([-1, 2], [3, 2.5]),
    Box.from_vectors([1, 0, 0], [[2, 0, 0], [-1, 1, 0], [0.5, 0.5, 3]], periodic=False),
    Ball([1, 2], 3),
    Ball([0, 0, 1], 0.5),
    RING,
    Polygon(shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 5, 2)),
]


@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_samples_and_volume_agree_with_rejection_from_the_bounding_box(window):
    frame = Box(window.lower, window.upper)
    darts = frame.sample(20_000, 0)
    hits, drawn = darts[window.contains(darts)], window.sample(5000, 1)
    assert window.contains(drawn).all()
    assert len(hits) / len(darts) == pytest.approx(window.volume / frame.volume, abs=0.015)
    for summary in (lambda p: p[:, 0], lambda p: np.linalg.norm(p - hits.mean(axis=0), axis=1)):
        assert stats.ks_2samp(summary(hits), summary(drawn)).pvalue > 1e-3


@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_a_window_equals_its_pickle_and_no_other(window):
    copy = pickle.loads(pickle.dumps(window))
    assert [other == copy for other in WINDOWS].count(True) == 1
    assert hash(copy) == hash(window)


def test_points_on_an_edge_are_inside_and_those_in_a_hole_are_not():
    assert RING.contains([[0, 2], [2, 1], [2, 1.5], [5, 5]]).tolist() == [True, True, False, False]
    assert Box([0, 0], [0.1, 0.1]).contains(np.float32([[0.1, 0]])).all()


def test_wrapping_moves_points_by_whole_periods():
    box = Box.from_vectors([0, 0], [[2, 0], [1, 1]], periodic=[False, True])
    np.testing.assert_allclose(box.wrap([[3.5, 2.25]]), [[1.5, 0.25]])


def test_a_shapely_geometry_serves_as_a_window():
    assert PointPattern([[1, 1]], shapely.box(0, 0, 2, 3)).window.volume == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Box([0, 1], [0, 1]), "lower < upper"),
        (lambda: Box([0, 0], [1, np.inf]), "finite"),
        (lambda: Box([0, 0], [1, 1], periodic=[True]), "periodic"),
        (lambda: Box.from_vectors([0, 0], [[1, 1], [2, 2]]), "no volume"),
        (lambda: Ball([0, 0], -1), "radius"),
        (lambda: Polygon([[0, 0], [1, 1], [1, 0], [0, 1]]), "Self-intersection"),
        (lambda: Polygon([]), "empty"),
        (lambda: Polygon(shapely.Polygon()), "empty"),
        (lambda: Polygon([[0, 0], [1, 1], [2, 2]]), "empty"),
        (lambda: Polygon(shapely.Point(0, 0)), "not a Point"),
        (lambda: PointPattern([[0, 0]], [0, 1, 0, 1]), "must be a Box"),
        (lambda: PointPattern([[0, 0]], Ball([0, 0, 0], 1)), "3 axes"),
        (lambda: PointPattern([[0, 0]], radii=[np.nan]), "Row 0 of the pattern has radius nan"),
        (lambda: PointPattern([[0, 0]], radii=[1, 2]), "radii of shape"),
    ],
)
def test_bad_geometry_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
