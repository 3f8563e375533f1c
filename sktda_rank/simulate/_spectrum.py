"""Stationary Gaussian fields, drawn by embedding the image in a larger torus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from sktda_rank._typing import FloatArray
from sktda_rank.geometry.image import MAX_VOXELS

Covariance = Callable[[Sequence[FloatArray]], FloatArray]
"""Takes one array of lags for each axis, in pixels. The arrays broadcast."""

# The share of the variance by which a covariance may be wrong.
_TOLERANCE = 1e-3
_TOLERANCE_ON_LARGEST_TORUS = 2e-2


@dataclass(frozen=True, eq=False)
class SpectralField:
    """White noise on a torus, filtered by `amplitudes` and cropped to `shape`."""

    shape: tuple[int, ...]
    torus: tuple[int, ...]
    amplitudes: FloatArray

    def sample(self, rng: np.random.Generator) -> FloatArray:
        """Draw one field."""
        spectrum = fft.rfftn(rng.standard_normal(self.torus))
        spectrum *= self.amplitudes
        return fft.irfftn(spectrum, self.torus)[tuple(map(slice, self.shape))].copy()


def embed(
    covariance: Covariance, shape: tuple[int, ...], periodic: tuple[bool, ...]
) -> SpectralField:
    """Find a torus on which the covariance has no negative power, doubling sides it outruns."""
    copies = np.full(len(shape), 2)
    can_grow = True
    while can_grow:
        sides = (copies * shape).tolist()
        values = covariance(np.ix_(*(fft.ifftshift(np.arange(n) - n / 2) for n in sides)))
        # Keeping every so many frequencies wraps the covariance around a periodic axis.
        kept = tuple(slice(None, None, step) for step in np.where(periodic, copies, 1))
        torus = values[kept].shape
        power = fft.rfftn(values).real[kept]
        variance = fft.irfftn(power.clip(0), torus).flat[0]
        error = fft.irfftn((-power).clip(0), torus).flat[0]

        tails = np.array([np.abs(values.take(n // 2, axis)).max() for axis, n in enumerate(sides)])
        copies[tails >= tails.max() / 2] *= 2
        fits = (copies * shape).prod(dtype=np.float64) <= MAX_VOXELS
        if error < variance * (_TOLERANCE if fits else _TOLERANCE_ON_LARGEST_TORUS):
            return SpectralField(shape, torus, np.sqrt(power.clip(0) * values.flat[0] / variance))
        can_grow = fits and tails.max() > _TOLERANCE**2 * abs(values.flat[0])
    raise ValueError(
        f"No field of shape {shape} with this covariance can be drawn. The covariance must be "
        "positive definite, and fall to zero within a few times the image's size."
    )


def check_field_size(shape: tuple[int, ...]) -> None:
    """Refuse a field whose smallest torus would not fit in memory."""
    limit = MAX_VOXELS // 2 ** len(shape)
    if np.prod(shape, dtype=np.float64) > limit:
        raise ValueError(
            f"A field of shape {shape} is too large for memory; the limit is {limit:,} voxels."
        )
