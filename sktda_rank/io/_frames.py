"""What a reader is asked for, and what it hands back."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sktda_rank._typing import FloatArray
from sktda_rank.geometry import Box

MAX_POINTS = 10**8
AXES = ("x", "y", "z")

# One array for each role: "x", "y", "z", "radius", "diameter", "frame", "time" or "type".
Values = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Request:
    """A file, and the options of `read_patterns` that bear on parsing it."""

    path: Path
    columns: Mapping[str, str | int | None] = field(default_factory=dict)
    types: tuple[str, ...] = ()
    radii: bool = False
    skip_missing: bool = False
    decimal: str | None = None
    sheet: str | None = None
    keep_z: bool = False
    frame_names: tuple[str, ...] = ("frame", "framenumber", "frameno", "frameid", "timestep")

    def warn(self, message: str) -> None:
        """Tell the user of something in the file that was left out."""
        warnings.warn(f"{self.path}: {message}", stacklevel=2)


class Frame(NamedTuple):
    """The particles of one frame, before any are selected."""

    points: FloatArray
    box: Box | None = None
    radii: FloatArray | None = None
    types: NDArray[Any] | None = None


# Each frame's number, and a function that parses it. Call it before taking the next, or not at all.
LazyFrames = Iterator[tuple[int, Callable[[], Frame]]]


def frame_of(values: Values, box: Box | None = None) -> Frame:
    """Gather columns into a frame."""
    points = np.column_stack([values[axis] for axis in AXES if axis in values])
    radii = values["diameter"] / 2 if "diameter" in values else values.get("radius")
    return Frame(points, box, radii, values.get("type"))


def joined(parts: Sequence[Values]) -> Values:
    """Put the pieces of each column end to end."""
    return {role: np.concatenate([part[role] for part in parts]) for role in parts[0]}


def without_flat_z(values: Values, request: Request) -> Values:
    """Drop a z that never varies, which is how 2D simulations and trackers write a plane."""
    z = values.get("z")
    if z is None or request.keep_z or not len(z) or (z != z[0]).any() or (len(z) < 3 and z[0]):
        return values
    return {role: column for role, column in values.items() if role != "z"}


def check_declared_count(count: int) -> int:
    """Refuse an absurd number of points before anything is allocated for them."""
    if count > MAX_POINTS:
        raise ValueError(f"The header declares {count:,} points; the limit is {MAX_POINTS:,}.")
    return count
