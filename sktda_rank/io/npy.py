"""NumPy's ``.npy`` arrays."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sktda_rank._checks import as_floats
from sktda_rank.io._columns import HOW_TO_NAME, find_columns, guess_coordinates
from sktda_rank.io._files import reading_as
from sktda_rank.io._frames import (
    AXES,
    Frame,
    LazyFrames,
    Request,
    Values,
    check_declared_count,
    frame_of,
    without_flat_z,
)
from sktda_rank.io._grouping import table_frames

MAGIC = b"\x93NUMPY"


def map_array(path: Path) -> NDArray[Any]:
    """Map an array without reading it. This refuses pickles, and shapes the file cannot hold."""
    with reading_as("a complete .npy array of numbers (pickled objects are never loaded)"):
        return np.lib.format.open_memmap(path, mode="r")


def read_npy(request: Request) -> LazyFrames:
    """Read an (n, d) array, a (frames, n, d) array, or records with named fields."""
    array = map_array(request.path)
    n_axes = array.ndim + bool(array.dtype.names)
    if n_axes not in (2, 3) or not array.size:
        raise ValueError(f"The array has shape {array.shape}, not (n, d) or (frames, n, d).")
    if n_axes == 2:
        yield from table_frames(_values(array, request), request)
    else:
        for number in range(len(array)):
            yield number, partial(_load, array[number], request)


def _load(array: NDArray[Any], request: Request) -> Frame:
    return frame_of(without_flat_z(_values(array, request), request))


def _values(array: NDArray[Any], request: Request) -> Values:
    check_declared_count(len(array))
    fields = array.dtype.names
    if not fields and not 2 <= array.shape[1] <= (1000 if "x" in request.columns else 5):
        raise ValueError(
            f"The array has shape {array.shape}, but needs one point a row. Save its transpose if "
            f"the points are its columns. Otherwise: {HOW_TO_NAME}"
        )
    columns = [array[name] for name in fields] if fields else list(array.T)
    if any(column.ndim != 1 for column in columns):
        raise ValueError(f"Each field must hold one value a point, but they are {array.dtype}.")
    roles = find_columns(fields or [""] * len(columns), request)
    values = {
        role: columns[index] if role == "type" else as_floats(columns[index], role)
        for role, index in roles.items()
    }
    if "x" in values:
        return values
    free = {i: column for i, column in enumerate(columns) if i not in roles.values()}
    if fields or len(free) < 2:
        raise ValueError(
            f"No columns of {fields or 'the array'} are known as x and y. {HOW_TO_NAME}"
        )
    numbers = {index: as_floats(column, "The array") for index, column in free.items()}
    if len(numbers) > 3:
        return values | guess_coordinates(numbers, request)
    return values | dict(zip(AXES, numbers.values(), strict=False))
