"""Exact signs of determinants, for the rare cases that floating point cannot decide.

A number is held as an expansion: a sum of floats whose bits do not overlap, smallest first
(Shewchuk 1997). Here it is one row of an array, with its length in slot 0.
"""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import FloatArray
from sktda_rank.persistence.alpha.vectors import Point

# No expansion has more terms than a float has exponents.
_SLOTS = 2112


@kernel
def exact_sign(corners: tuple[Point, ...], origin: Point) -> float:
    """Give the sign of det(corners − origin), with a column of squared lengths if one is short."""
    size, dimension = len(corners), len(origin)
    row, minors = np.empty((size, _SLOTS)), np.empty((1 << size, _SLOTS))
    for columns in range(1 << size):
        minors[columns, 0] = 0
    _add(minors[0], 1.0)
    # Laplace's expansion, a row at a time; a minor is numbered by the set of its columns.
    for done in range(size):
        for column in range(size):
            row[column, 0] = 0
        for axis in range(dimension):
            _add(row[axis], corners[done][axis])
            _add(row[axis], -origin[axis])
            if size > dimension:
                _add_product(row[size - 1], row[axis], row[axis], 1.0)
        for columns in range(1 << size):
            if _count_bits(columns) != done:
                continue
            for column in range(size):
                if not columns >> column & 1:
                    sign = -1.0 if _count_bits(columns >> column) % 2 else 1.0
                    _add_product(minors[columns | 1 << column], minors[columns], row[column], sign)
    length = int(minors[-1, 0])
    return np.sign(minors[-1, length]) if length else 0.0


@inlined
def _count_bits(bits: int) -> int:
    return (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3 & 1)


@inlined
def _add(total: FloatArray, term: float) -> None:
    """Add a float to an expansion, keeping each rounding error as a term of its own."""
    if term == 0:
        return
    length = 0
    for slot in range(1, int(total[0]) + 1):
        rounded = term + total[slot]
        taken = rounded - term
        error = (term - (rounded - taken)) + (total[slot] - taken)
        term = rounded
        total[length + 1] = error
        length += error != 0
    total[length + 1] = term
    total[0] = length + (term != 0)


@inlined
def _add_product(total: FloatArray, left: FloatArray, right: FloatArray, sign: float) -> None:
    for i in range(1, int(left[0]) + 1):
        a = sign * left[i]
        a_high, a_low = _halves(a)
        for j in range(1, int(right[0]) + 1):
            b_high, b_low = _halves(right[j])
            rounded = a * right[j]
            _add(total, a_high * b_high - rounded + a_high * b_low + a_low * b_high + a_low * b_low)
            _add(total, rounded)


@inlined
def _halves(value: float) -> tuple[float, float]:
    """Split a float in two of 26 bits, whose products are exact (Dekker 1971)."""
    scaled = (2.0**27 + 1) * value
    high = scaled - (scaled - value)
    return high, value - high
