import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sktda_rank import (
    Ball,
    Box,
    PointPattern,
    Polygon,
    inner_window,
    scale_by_radius,
    scale_to_unit_density,
    simulate,
    sub_boxes,
)


def numbered(window, n_points=400, seed=0):
    """A uniform pattern whose radii are its row numbers."""
    return PointPattern(window.sample(n_points, seed), window, np.arange(n_points))


def rows_of(pieces):
    return np.sort(np.concatenate([piece.radii for piece in pieces]))


@given(st.integers(2, 3), st.integers(1, 4), st.floats(1e-3, 1e3), st.booleans())
def test_cubes_that_tile_a_box_hold_every_point_once(dimension, count, side, periodic):
    window = Box([-side] * dimension, [(count - 1) * side] * dimension, periodic)
    pieces = sub_boxes(numbered(window), side)
    assert len(pieces) == count**dimension
    np.testing.assert_array_equal(rows_of(pieces), np.arange(400))
    assert pieces[0].window.volume == pytest.approx(side**dimension)
    assert not pieces[0].is_periodic


def test_points_on_the_cuts_and_on_the_outer_edge_are_kept_once():
    points = 0.1 * np.indices((7, 7)).reshape(2, -1).T
    pieces = sub_boxes(PointPattern(points, Box([0, 0], [0.6, 0.6])), 0.3)
    assert [piece.n_points for piece in pieces] == [9, 12, 12, 16]


def test_lattice_on_the_cuts_of_a_periodic_box_is_shared_equally():
    points = 0.1 * np.indices((6, 6)).reshape(2, -1).T - 1e-17
    pieces = sub_boxes(PointPattern(points, Box([0, 0], [0.6, 0.6], periodic=True)), 0.3)
    assert [piece.n_points for piece in pieces] == [9] * 4


def test_points_outside_a_periodic_box_are_wrapped():
    pattern = PointPattern([[-0.1, 0.5], [6.5, 2.2]], Box([0, 0], [2, 2], periodic=True))
    (piece,) = sub_boxes(pattern, 2)
    np.testing.assert_allclose(piece.points, [[1.9, 0.5], [0.5, 0.2]])


@pytest.mark.parametrize(
    ("window", "count"),
    [
        (Box([0, 0], [4, 4], periodic=True), 4),
        (Box([0, 0], [4, 4], periodic=[True, False]), 2),
        (Box.from_vectors([1, 1], [[4, 0], [3, 4]]), 4),
        (Box.from_vectors([1, 1], [[8, 1], [-2, 7]]), 9),
    ],
)
def test_margins_hold_the_periodic_images(window, count):
    pattern = numbered(window)
    shifts = (np.indices((5, 5)).reshape(2, -1).T - 2) * window.periodic
    tiled = np.concatenate([pattern.points + s @ window.vectors for s in np.unique(shifts, axis=0)])
    pieces = sub_boxes(pattern, 2, margin=0.7)
    assert len(pieces) == count
    for piece in pieces:
        expected = tiled[piece.window.contains(tiled)]
        np.testing.assert_allclose(np.sort(piece.points, axis=0), np.sort(expected, axis=0))


def test_tilted_periodic_box_is_tiled_without_loss():
    pattern = numbered(Box.from_vectors([0, 0, 0], [[4, 0, 0], [3, 4, 0], [-1, 2, 2]]))
    np.testing.assert_array_equal(rows_of(sub_boxes(pattern, 2)), np.arange(400))


@pytest.mark.parametrize(("side", "margin", "count"), [(21, 0, 1), (10, 0, 8), (8, 2.5, 8)])
def test_cubes_lie_inside_a_ball(side, margin, count):
    ball = Ball([1, 2, 3], 18.5)
    pieces = sub_boxes(numbered(ball), side, margin=margin)
    assert len(pieces) == count
    assert all(ball.contains(piece.window.corners).all() for piece in pieces)


def test_squares_avoid_the_hole_of_a_polygon():
    hole = [[1.4, 1.4], [1.6, 1.4], [1.5, 1.6]]
    window = Polygon([[0, 0], [3, 0], [3, 3], [0, 3]], [hole])
    assert len(sub_boxes(numbered(window), 1)) == 8


@pytest.mark.parametrize(
    ("pattern", "side", "message"),
    [
        (numbered(Ball([0, 0, 0], 18.5)), 22, "No box of side 22 fits"),
        (numbered(Box([0, 0], [1, 9], periodic=True)), 2, "No box of side 2 fits"),
        (numbered(Box([0, 0], [1, 1])), 1e-9, "the limit is"),
        (numbered(Box([0, 0], [1, 1])), np.nan, "side must be"),
        (PointPattern([[0, 0]]), 1, "no window"),
        (np.zeros((3, 2)), 1, "no window"),
        (PointPattern([[5, 5]], Box([0, 0], [1, 1])), 1, "leaves out 1"),
    ],
)
def test_impossible_cuts_are_refused(pattern, side, message):
    with pytest.raises(ValueError, match=message):
        sub_boxes(pattern, side)


def test_margins_too_large_for_memory_are_refused():
    with pytest.raises(ValueError, match="narrower margin"):
        sub_boxes(numbered(Box([0, 0], [1, 1], periodic=True)), 0.1, margin=50)


def test_inner_windows_keep_the_margin_from_every_face():
    assert inner_window(Ball([0, 0], 3), 1) == Ball([0, 0], 2)
    assert inner_window(Polygon([[0, 0], [4, 0], [4, 4], [0, 4]]), 1).volume == pytest.approx(4)
    # A rhombus of side 5 and height 4 shrinks to one of height 2.
    rhombus = Box.from_vectors([0, 0], [[5, 0], [3, 4]], periodic=False)
    assert inner_window(rhombus, 1).volume == pytest.approx(5)
    with pytest.raises(ValueError, match="leaves nothing"):
        inner_window(rhombus, 2)


@pytest.mark.parametrize(
    "window",
    [
        Ball([1, 2, 3], 4),
        Box.from_vectors([1, 1], [[4, 0], [3, 4]], [True, False]),
        Polygon([[1, 1], [5, 1], [1, 7]]),
    ],
)
def test_unit_density_scales_points_window_and_radii_alike(window):
    pattern = numbered(window)
    scaled, factor = scale_to_unit_density(pattern), (400 / window.volume) ** (1 / window.dimension)
    assert scaled.window.volume == pytest.approx(400)
    assert scaled.window.periodic == window.periodic
    assert scaled.window.contains(scaled.points).all()
    np.testing.assert_allclose(scaled.points, factor * pattern.points)
    np.testing.assert_allclose(scaled.radii, factor * pattern.radii)


def test_scaling_says_what_is_missing():
    with pytest.raises(ValueError, match="no window, which a density needs"):
        scale_to_unit_density(PointPattern([[0, 0]]))
    with pytest.raises(ValueError, match="no radii"):
        scale_by_radius(simulate.binomial(5))
    with pytest.raises(ValueError, match="empty"):
        scale_to_unit_density(simulate.binomial(0))
