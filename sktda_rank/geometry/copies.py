"""The periodic copies of points that lie near their box."""

import numpy as np

from sktda_rank._typing import FloatArray, IndexArray


def periodic_copies(fractions: FloatArray, reach: FloatArray) -> tuple[IndexArray, IndexArray]:
    """List the point and the shift of each copy within `reach` of the box, originals included.

    Both arguments are in periods, with a column for each periodic axis. Copies are ordered by
    point and then by shift, so shifting a set of them does not change its order.
    """
    lowest = np.minimum(np.ceil(-reach - fractions), 0).astype(np.int64)
    spans = np.maximum(np.floor(1 + reach - fractions), 0).astype(np.int64) - lowest + 1
    counts = spans.prod(axis=1)
    owners = np.repeat(np.arange(len(fractions)), counts)
    serial = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    shifts = lowest[owners]
    for axis in range(fractions.shape[1]):
        serial, place = np.divmod(serial, spans[owners, axis])
        shifts[:, axis] += place
    return owners, shifts
