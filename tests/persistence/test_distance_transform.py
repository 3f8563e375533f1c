import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sktda_rank import CubicalPersistence, DistanceTransformPersistence


def diagram_of(image, **options):
    return DistanceTransformPersistence(**options).transform([image])[0]


@pytest.mark.parametrize("voxel_size", [(1, 1), (0.5, 2), (1, 1, 1), (2, 1, 1)])
def test_disc_and_ball_give_their_radius(voxel_size):
    axes = np.meshgrid(*(np.arange(-14, 15, size) for size in voxel_size), indexing="ij")
    ball = np.linalg.norm(axes, axis=0) < 10
    as_pore = diagram_of(ball, voxel_size=voxel_size)
    np.testing.assert_allclose(as_pore.bars[0], [[-10, np.inf]])
    as_grain = diagram_of(ball, voxel_size=voxel_size, pore="low").bars[ball.ndim - 1]
    np.testing.assert_allclose(as_grain[as_grain[:, 1] > 3, 1], [10])


def test_smaller_pore_dies_at_the_radius_of_its_throat():
    x, y = np.mgrid[-30:31, -14:15]
    pores = (np.hypot(x + 15, y) < 13) | (np.hypot(x - 15, y) < 10) | (abs(x) < 15) & (abs(y) < 3)
    np.testing.assert_allclose(diagram_of(pores).bars[0], [[-13, np.inf], [-10, -3]])


def test_coding_of_the_phases_does_not_matter():
    pores = np.random.default_rng(0).random((12, 12)) < 0.4
    expected = diagram_of(pores)
    for image in (pores.astype(int), pores.astype(np.uint8) * 255, (pores + 1.0).tolist()):
        assert diagram_of(image) == expected
    assert diagram_of(~pores, pore="low") == expected != diagram_of(~pores)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=6)), st.data())
def test_distances_are_those_of_brute_force(pores, data):
    assume(pores.any() and not pores.all())
    periodic = data.draw(arrays(bool, pores.ndim))
    voxel_size = data.draw(arrays(float, pores.ndim, elements=st.sampled_from([0.5, 1, 3])))
    voxels, flat = np.argwhere(pores | True), pores.ravel()
    lags = abs(voxels[:, None] - voxels)
    lags = np.where(periodic, np.minimum(lags, pores.shape - lags), lags)
    distances = np.where(flat[:, None] != flat, np.linalg.norm(lags * voxel_size, axis=2), np.inf)
    signed = np.where(pores, -1, 1) * distances.min(axis=1).reshape(pores.shape)
    options = {"periodic": periodic, "voxel_size": voxel_size}
    assert diagram_of(pores, **options) == CubicalPersistence(**options).transform([signed])[0]


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.ones((3, 3)), "Image 1: It has one phase"),
        ([[0, 1], [2, 0]], "Image 1: It has 3 distinct values"),
        ([[0, 1], [np.nan, 0]], "Image 1: .*NaN"),
    ],
)
def test_images_without_two_phases_are_refused(image, message):
    with pytest.raises(ValueError, match=message):
        DistanceTransformPersistence().transform([np.eye(3), image])
