import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sktda_rank.simulate import _spectrum
from sktda_rank.simulate._matching import MatchedField
from sktda_rank.simulate.fields import (
    gaussian_field,
    gaussian_field_like,
    matched_field,
    overlapping_spheres,
    threshold_field,
)


def semivariance(images, lag):
    """Half the mean squared difference at a lag, without wrapping."""
    images = np.asarray(images, dtype=float)
    inner = (slice(None), *(slice(h, None) if h >= 0 else slice(h) for h in lag))
    return np.mean((images - np.roll(images, lag, range(1, images.ndim)))[inner] ** 2) / 2


@pytest.mark.parametrize(
    ("covariance", "exact"),
    [
        ("gaussian", lambda r: np.exp(-r * r / 2)),
        ("exponential", lambda r: np.exp(-r)),
        (lambda r: 4 * (1 + r) * np.exp(-r),) * 2,
    ],
)
def test_field_has_its_covariance(covariance, exact):
    fields = [gaussian_field((40, 31), [2, 3], covariance, random_state=s) for s in range(200)]
    assert np.mean(np.square(fields)) == pytest.approx(exact(0), rel=0.06)
    for lag in [(1, 0), (0, 1), (2, -3), (39, 0)]:
        expected = exact(0) - exact(np.hypot(lag[0] / 2, lag[1] / 3))
        assert semivariance(fields, lag) == pytest.approx(expected, rel=0.05 + lag[0] / 300)


def test_long_covariance_is_approximated_on_the_largest_torus_or_refused(monkeypatch):
    monkeypatch.setattr(_spectrum, "MAX_VOXELS", 40 * 40)
    fields = [gaussian_field((20, 20), 7, random_state=seed) for seed in range(300)]
    assert semivariance(fields, (5, 0)) == pytest.approx(1 - np.exp(-25 / 98), abs=0.03)
    with pytest.raises(ValueError, match="fall to zero"):
        gaussian_field((20, 20), 20)


def test_only_periodic_axes_wrap():
    periodic = [False, True, True]
    fields = [gaussian_field((9, 10, 11), 2, periodic=periodic, random_state=s) for s in range(200)]
    assert np.mean(np.square(fields)) == pytest.approx(1, rel=0.1)
    across = [semivariance(fields, lag) for lag in np.diag([8, 9, 10])]
    np.testing.assert_allclose(across, [1, 1 - np.exp(-1 / 8), 1 - np.exp(-1 / 8)], rtol=0.15)


def test_field_like_an_image_keeps_its_spectrum_and_loses_its_phases():
    image = np.random.default_rng(0).exponential(size=(20, 21, 6))
    field = gaussian_field_like(image, random_state=1)
    np.testing.assert_allclose(abs(np.fft.fftn(field)), abs(np.fft.fftn(image)))
    assert abs(np.corrcoef(image.ravel(), field.ravel())[0, 1]) < 0.1


@given(st.floats(0.001, 0.999))
def test_threshold_meets_the_porosity_to_a_pixel(porosity):
    field = np.random.default_rng(0).normal(size=(10, 10))
    pores = threshold_field(field, porosity)
    assert abs(pores.sum() - 100 * porosity) <= 0.5
    assert field[pores].min(initial=np.inf) > field[~pores].max(initial=-np.inf)


def test_matching_recovers_the_field_behind_a_threshold():
    pores = threshold_field(gaussian_field((200, 200), 3, random_state=0), 0.25)
    model = MatchedField(pores.astype(float), (False, False))
    latent = np.fft.irfftn(model.field.amplitudes**2)[0]
    lags = np.array([1, 2, 4])
    np.testing.assert_allclose(1 - latent[lags] / latent[0], 1 - np.exp(-(lags**2) / 18), rtol=0.15)


@pytest.mark.parametrize("porosity", [None, 0.3])
def test_matched_field_keeps_the_histogram_and_a_tilted_correlation(porosity):
    image = ndimage.rotate(gaussian_field((200, 200), [1.5, 4], random_state=0), 45, reshape=False)
    image = image[40:-40, 40:-40]
    image = image if porosity is None else threshold_field(image, porosity)
    fields = [matched_field(image, random_state=seed) for seed in range(5)]
    np.testing.assert_array_equal(np.sort(fields[0], None), np.sort(image, None))
    for lag in [(1, 1), (1, -1), (0, 3)]:
        assert semivariance(fields, lag) == pytest.approx(semivariance([image], lag), rel=0.1)


def test_overlapping_spheres_have_the_boolean_models_statistics():
    discs = np.array([overlapping_spheres((30, 30), 3, 0.4, random_state=s) for s in range(200)])
    assert discs[:, 0].mean() == pytest.approx(0.4, abs=0.04)
    # Two pixels a radius apart are both pores if the union of their discs holds no centre.
    union = 2 - (2 * np.pi / 3 - np.sqrt(3) / 2) / np.pi
    assert (discs[:, 3:] & discs[:, :-3]).mean() == pytest.approx(0.4**union, abs=0.015)
    assert overlapping_spheres((40,) * 3, 2, 0.2, random_state=0).mean() == pytest.approx(0.2, 0.1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: gaussian_field((9, 9), random_state=seed),
        lambda seed: gaussian_field_like(np.eye(9), random_state=seed),
        lambda seed: matched_field(np.tri(9), random_state=seed),
        lambda seed: overlapping_spheres((9, 9), 1, 0.5, random_state=seed),
    ],
)
def test_seed_fixes_the_image(draw):
    assert np.array_equal(draw(0), draw(0))
    assert not np.array_equal(draw(0), draw(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gaussian_field(8), "2 or 3 axes"),
        (lambda: gaussian_field((8, 8), 0), "length must be"),
        (lambda: gaussian_field((8, 8), 3, lambda r: r < 1), "positive definite"),
        (lambda: gaussian_field((8, 8), 1, lambda r: 1.0), "one finite value"),
        (lambda: gaussian_field((999,) * 3), "too large"),
        (lambda: threshold_field(np.eye(3), 30), "between 0 and 1"),
        (lambda: matched_field(np.ones((9, 9))), "one phase"),
        (lambda: matched_field(np.eye(4)), "8 pixels"),
        (lambda: overlapping_spheres((99, 99), 1e-4, 0.5), "the limit is"),
    ],
)
def test_bad_parameters_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
