"""The Gaussian field that, given an image's histogram, has that image's two-point statistics.

Thresholding roughens a field, so the spectrum of a two-phase image is not that of the field
behind it. The link is the chance that two pixels lie on opposite sides of a level z, which for
a correlation ρ is 4 T(z, √((1 − ρ) / (1 + ρ))), with Owen's T. Summed over the levels of the
histogram, it serves grey images too.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize, special
from scipy.stats import qmc

from sktda_rank._typing import FloatArray, IndexArray
from sktda_rank.simulate._spectrum import Covariance, check_field_size, embed

SHORTEST_SIDE = 8
_MOST_LEVELS = 256
_LARGEST_LOG_STRETCH = 1.5
_PAIRS = 256
_PRECISION_OF_VARIANCE = 2.0


class MatchedField:
    """Draws images with the histogram of a given one, and a covariance fitted to it."""

    def __init__(self, image: FloatArray, periodic: tuple[bool, ...]) -> None:
        check_matchable(image)
        self.values = np.sort(image, axis=None)
        quantiles = self.values[np.linspace(0, image.size - 1, _MOST_LEVELS).astype(np.intp)]
        self.levels = np.unique(quantiles)[:-1]
        self.steps, self.lags = _lags(image.shape)
        semivariances = self._latent_semivariances(self.contrasts(image))
        covariance = _fit_covariance(self.lags, semivariances, image.shape, periodic)
        self.field = embed(covariance, image.shape, periodic)

    def sample(self, rng: np.random.Generator) -> FloatArray:
        """Draw a field, and hand out the image's values in the order of the field's."""
        image = np.empty(self.field.shape)
        image.flat[np.argsort(self.field.sample(rng), axis=None)] = self.values
        return image

    def contrasts(self, image: FloatArray) -> FloatArray:
        """Give the mean number of levels between two pixels, for each lag."""
        heights = np.searchsorted(self.levels, image).astype(np.int16)
        means = []
        for lag in self.lags.tolist():
            tails = heights[tuple(slice(h, None) if h >= 0 else slice(h) for h in lag)]
            heads = heights[tuple(slice(-h) if h > 0 else slice(-h, None) for h in lag)]
            # Half a level keeps the logarithm of a contrast finite.
            means.append((np.abs(tails - heads).sum() + 0.5) / tails.size)
        return np.array(means)

    def _latent_semivariances(self, contrasts: FloatArray) -> FloatArray:
        """Give the 1 − ρ that a Gaussian field needs to show these contrasts."""
        shares = np.searchsorted(self.values, self.levels, side="right") / len(self.values)
        slopes = np.geomspace(1e-4, 4, 80)
        expected = 4 * special.owens_t(special.ndtri(shares)[:, None], slopes).sum(axis=0)
        squares = np.exp(np.interp(np.log(contrasts), np.log(expected), np.log(slopes))) ** 2
        return 2 * squares / (1 + squares)


def check_matchable(image: FloatArray) -> None:
    """Refuse an image that no field can be fitted to."""
    check_field_size(image.shape)
    if min(image.shape) < SHORTEST_SIDE:
        raise ValueError(
            f"Fitting a field needs {SHORTEST_SIDE} pixels along each axis, but the shape is "
            f"{image.shape}."
        )
    if not np.ptp(image):
        raise ValueError(f"It has one phase only (every value is {image.flat[0]:g}).")


def _lags(shape: tuple[int, ...]) -> tuple[IndexArray, IndexArray]:
    """Step along the axes and the face diagonals, ever further, up to a third of the image."""
    zero = (0,) * len(shape)
    directions = [v for v in product((-1, 0, 1), repeat=len(shape)) if v > zero]
    directions = [v for v in directions if np.count_nonzero(v) <= 2]
    counts = np.unique(np.round(np.sqrt(2) ** np.arange(2 * np.log2(max(shape))))).astype(np.intp)
    steps = np.repeat(counts, len(directions))
    lags = steps[:, None] * np.tile(directions, (len(counts), 1))
    within = (np.abs(lags) <= np.array(shape) / 3).all(axis=1)
    return steps[within], lags[within]


def _fit_covariance(
    lags: IndexArray, semivariances: FloatArray, shape: tuple[int, ...], periodic: tuple[bool, ...]
) -> Covariance:
    """Fit a non-negative mixture of radial covariances, under one common stretch of space."""
    ladder = np.geomspace(0.25, max(shape) / 3, round(2 * np.log2(max(shape))) + 2)
    # Pairs of an envelope's length and a wavenumber. Waves give the dip of evenly spaced pores.
    terms = np.array([(s, turns / s) for s in ladder for turns in (0, 2, 4) if turns <= 2 * s])
    lengths, wavenumbers = terms.T
    # Short lags are measured most precisely, in relative terms.
    precisions = np.r_[np.linalg.norm(lags, axis=1) ** -1.5, _PRECISION_OF_VARIANCE]
    all_lags = np.r_[lags, _lags_of_all_pairs(shape, periodic)]

    def mixture(stretch: FloatArray) -> tuple[FloatArray, FloatArray]:
        table = 1 - _wave(_radii(all_lags.T, stretch)[:, None], lengths, wavenumbers, len(shape))
        # The histogram fixes the variance within the image, the mean semivariance of all pairs.
        design = np.vstack(
            [table[: len(lags)] / semivariances[:, None], table[len(lags) :].mean(0)]
        )
        weights = optimize.nnls(design * precisions[:, None], precisions, maxiter=10_000)[0]
        return weights, (design @ weights - 1) * precisions

    start = np.zeros(len(shape) * (len(shape) + 1) // 2 - 1)
    bounds = (-_LARGEST_LOG_STRETCH, _LARGEST_LOG_STRETCH)
    stretch = optimize.least_squares(lambda x: mixture(x)[1], start, bounds=bounds, ftol=1e-3).x
    weights = mixture(stretch)[0]
    return partial(_mixed, terms=terms[weights > 0], weights=weights[weights > 0], stretch=stretch)


def _lags_of_all_pairs(shape: tuple[int, ...], periodic: tuple[bool, ...]) -> FloatArray:
    """Give evenly spread quantiles of the lag between two random pixels."""
    shares = 2 * qmc.Halton(len(shape), scramble=False).random(_PAIRS + 1)[1:] - 1
    within = np.sign(shares) * (1 - np.sqrt(1 - np.abs(shares)))
    return np.where(periodic, shares / 2, within) * shape


def _mixed(
    lags: Sequence[FloatArray], terms: FloatArray, weights: FloatArray, stretch: FloatArray
) -> FloatArray:
    radii = _radii(lags, stretch)
    total = np.zeros(radii.shape)
    for (length, wavenumber), weight in zip(terms, weights, strict=True):
        total += weight * _wave(radii, length, wavenumber, len(lags))
    return total


def _wave(radii: FloatArray, length: Any, wavenumber: Any, n_axes: int) -> FloatArray:
    """Give the covariance of waves from all directions, under a Gaussian envelope."""
    phases = wavenumber * radii
    wave = special.j0(phases) if n_axes == 2 else np.sinc(phases / np.pi)
    return wave * np.exp(-((radii / length) ** 2) / 2)


def _radii(lags: Any, stretch: FloatArray) -> FloatArray:
    """Measure lags after a map that keeps volumes, given by the entries of its logarithm."""
    logarithm = np.zeros((len(lags),) * 2)
    logarithm[np.tril_indices(len(lags))] = np.r_[stretch, 0]
    logarithm[-1, -1] = -np.trace(logarithm)
    rates, axes = np.linalg.eigh(logarithm)
    return np.sqrt(sum(sum(map(np.multiply, lags, axis)) ** 2 for axis in (axes * np.exp(rates)).T))
