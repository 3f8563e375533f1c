"""A stable radix sort. With numba's own quicksort, sorting would be half of the engine's time."""

import numpy as np

from sktda_rank._compile import inlined, kernel
from sktda_rank._typing import IndexArray

_SHORT_RUN = 16
_INDEX = 2**32 - 1


@kernel
def argsort(keys: IndexArray) -> IndexArray:
    """Order non-negative 64-bit keys. Non-negative floats sort as their bits do."""
    order = np.empty(len(keys), np.uint32)
    for index in range(len(keys)):
        order[index] = index
    packed, spare = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    counts = np.empty(1 << 11, np.uint32)
    runs = [(0, len(keys))]
    while runs:
        start, stop = runs.pop()
        size = stop - start
        # Sort on the leading bits in which this run's keys differ, and then each run that ties.
        bits = min(_bit_length(size) + 6, 30)
        if not _pack(keys, order[start:stop], bits, packed):
            continue
        passes = (bits + 10) // 11
        width = (bits + passes - 1) // passes
        for digit in range(passes):
            _scatter(packed[:size], spare, 32 + digit * width, counts[: 1 << width])
            packed, spare = spare, packed
        tie = 0
        for index in range(size):
            order[start + index] = packed[index] & _INDEX
            if index + 1 == size or packed[index + 1] >> 32 != packed[index] >> 32:
                if index - tie >= _SHORT_RUN:
                    runs.append((start + tie, start + index + 1))
                elif index > tie:
                    _insertion_sort(keys, order, start + tie, start + index + 1)
                tie = index + 1
    return order


@inlined
def _bit_length(value: int) -> int:
    length = 0
    while value >> length:
        length += 1
    return length


@inlined
def _pack(keys: IndexArray, run: IndexArray, bits: int, packed: IndexArray) -> bool:
    """Put each key's leading bits above its index, unless all the keys are equal."""
    low, high = 2**63 - 1, 0
    for index in run:
        low, high = min(low, keys[index]), max(high, keys[index])
    if high <= low:
        return False
    shift = max(_bit_length(high - low) - bits, 0)
    for slot in range(len(run)):
        packed[slot] = (keys[run[slot]] - low) >> shift << 32 | np.int64(run[slot])
    return True


@inlined
def _scatter(source: IndexArray, target: IndexArray, shift: int, counts: IndexArray) -> None:
    mask = len(counts) - 1
    for digit in range(len(counts)):
        counts[digit] = 0
    for item in source:
        counts[np.uint32(item >> shift & mask)] += 1
    total = 0
    for digit in range(len(counts)):
        counts[digit], total = total, total + counts[digit]
    for item in source:
        bucket = np.uint32(item >> shift & mask)
        target[counts[bucket]] = item
        counts[bucket] += 1


@inlined
def _insertion_sort(keys: IndexArray, order: IndexArray, start: int, stop: int) -> None:
    for end in range(start + 1, stop):
        moving, slot = order[end], end
        while slot > start and keys[order[slot - 1]] > keys[moving]:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = moving
