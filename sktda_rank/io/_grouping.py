"""From the columns of a table to its frames."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sktda_rank._typing import FloatArray
from sktda_rank.io._columns import UNNAMED, guess_coordinates
from sktda_rank.io._frames import Frame, LazyFrames, Request, Values, frame_of, without_flat_z
from sktda_rank.io._numbers import is_missing


def table_frames(values: Values, request: Request) -> LazyFrames:
    """Split the columns of a table by frame, keeping the order of the rows within each."""
    unnamed = {
        int(role.removeprefix(UNNAMED)): values[role] for role in values if role.startswith(UNNAMED)
    }
    if unnamed:
        values = values | guess_coordinates(unnamed, request)
    values = without_flat_z(values, request)
    labels = values.get("frame", values.get("time"))
    keys = None if labels is None else _as_numbers(labels)
    if keys is None or not ("frame" in values or _are_frame_times(keys)):
        yield 0, partial(frame_of, values)
        return
    if np.isnan(keys).any():
        raise ValueError("Some rows have no frame or time, so they belong to no frame.")
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], {role: column[order] for role, column in values.items()}
    bounds = np.r_[0, np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys)]
    own = keys[bounds[:-1]]
    keeps_own = "frame" in values and ((own >= 0) & (own < 2**53) & (own == own.round())).all()
    for position, rows in enumerate(map(slice, bounds[:-1], bounds[1:])):
        yield int(own[position]) if keeps_own else position, partial(_load, values, rows)


def _load(values: Values, rows: slice) -> Frame:
    return frame_of({role: column[rows] for role, column in values.items()})


def _as_numbers(labels: NDArray[Any]) -> FloatArray:
    """Give names numbers in order of appearance, and NaN where there is none."""
    if labels.dtype != object:
        return labels
    names = [name for name in dict.fromkeys(labels) if not is_missing(name)]
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(name, np.nan) for name in labels], dtype=float)


def _are_frame_times(times: FloatArray) -> bool:
    """Tell the times of frames, which repeat, from those of the events in one pattern."""
    known = times[~np.isnan(times)]
    return 0 < 2 * len(np.unique(known)) <= len(known)
