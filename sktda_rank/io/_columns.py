"""Which column of a table plays which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.io._frames import AXES, Request, Values

ROLES = (*AXES, "radius", "diameter", "frame", "type")
UNNAMED = "column "
HOW_TO_NAME = "Give the coordinates in the columns option, by name or by position from 0."

# In order of preference. XM and YM are ImageJ's centre of mass.
_AXIS_NAMES = (
    *("{}", "position{}", "{}position", "pos{}", "{}pos", "{}coordinate", "{}coord", "coord{}"),
    *("centroid{}", "{}centroid", "center{}", "{}center", "centre{}", "{}centre"),
    *("locationcenter{}", "{}m"),
)
_COORDINATE_NAMES = [
    *([name.format(axis) for axis in AXES] for name in _AXIS_NAMES),
    ["easting", "northing"],
]
_TYPE_NAMES = ("type", "mark", "marks", "species", "element", "particletype", "class", "label")
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]|[\s_./]([nuμmck]m|px|pixels?|microns?|m|ft|å)\W*$")


def check_columns(columns: Any) -> dict[str, str | int | None]:
    """Turn the `columns` option into a mapping from roles."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        if isinstance(columns, str) or np.ndim(columns) != 1 or len(columns) not in (2, 3):
            raise ValueError(f"columns must list two or three coordinates, not {columns!r}.")
        columns = dict(zip(AXES, columns, strict=False))
    for role, column in columns.items():
        if role not in ROLES:
            raise ValueError(f"columns has the role {role!r}; the roles are {', '.join(ROLES)}.")
        if not (
            isinstance(column, str | None) or (isinstance(column, Integral) and int(column) >= 0)
        ):
            raise ValueError(f"A column is a name or a position from 0, not {column!r}.")
    given = [columns.get(axis) is not None for axis in "xy"]
    if ("x" in columns or "y" in columns) and not all(given):
        raise ValueError("columns must give both x and y, or neither.")
    return dict(columns)


def plain_name(name: str) -> str:
    """Reduce a column's name to its letters and digits, without case or unit."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", _folded(name)))


def is_header(names: Sequence[str], request: Request) -> bool:
    """Tell whether a row names the coordinates."""
    given = [name for axis in "xy" if isinstance(name := request.columns.get(axis), str)]
    if given:
        return all(_positions(names, name) for name in given)
    return bool(_coordinate_names([plain_name(name) for name in names]))


def find_columns(names: Sequence[str], request: Request) -> dict[str, int]:
    """Give the position of each role that the user or the header names, and that is needed."""
    plain = [plain_name(name) for name in names]
    known = dict(zip(AXES, ([name] for name in _coordinate_names(plain)), strict=False))
    if "x" in request.columns:
        known = {}
    has_z = request.columns.get("z") is not None or known.get("z", [None])[0] in plain
    known["frame"] = [*request.frame_names, *([] if has_z else ["slice"])]
    known["type"] = list(_TYPE_NAMES)
    if not {"radius", "diameter"} & set(request.columns):
        size = "radius" if "radius" in plain else "diameter"
        known[size] = [size]
    if "frame" not in request.columns and not set(known["frame"]) & set(plain):
        known["time"] = ["t", "time"]

    unwanted = {"radius", "diameter"} if not request.radii else set()
    unwanted |= set() if request.types else {"type"}
    found = {
        role: _locate(names, column, role)
        for role, column in request.columns.items()
        if column is not None
    }
    for role, choices in known.items():
        name = next((name for name in choices if name in plain), None)
        if name and role not in unwanted and role not in request.columns:
            matches = [index for index, other in enumerate(plain) if other == name]
            if not set(matches) & set(found.values()):
                found[role] = _only(matches, names, role)
    if len(set(found.values())) < len(found):
        raise ValueError("The columns option gives one column two roles.")
    return found


def guess_coordinates(columns: Mapping[int, FloatArray], request: Request) -> Values:
    """Choose the coordinates among unnamed columns of numbers, or refuse if that is in doubt."""
    positions = list(columns)
    first = columns[positions[0]]
    counts_rows = len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all()
    if len(positions) > 2 and counts_rows:
        del positions[0]
    chosen = [columns[position] for position in positions[:3]]
    is_whole = [bool((column == np.round(column)).all()) for column in chosen]
    if len(chosen) == 3 and (chosen[2] == chosen[2][0]).all() and is_whole[2]:
        del is_whole[2]
    if len(positions) > 2 and any(is_whole) and (not all(is_whole) or len(positions) > 3):
        raise ValueError(
            f"The columns have no names, and column {positions[is_whole.index(True)]} holds only "
            f"whole numbers, so it could be a coordinate, an id, a type or a frame. {HOW_TO_NAME}"
        )
    if len(positions) > 4 or (len(positions) == 4 and (columns[positions[3]] < 0).any()):
        raise ValueError(
            f"There are {len(columns)} columns of numbers with no names. {HOW_TO_NAME}"
        )
    if len(positions) == 4:
        request.warn(
            f"The columns have no names. Columns {positions[:3]} were read as x, y and z, and "
            f"column {positions[3]} was left out. If it holds radii, say so in the columns option."
        )
    return dict(zip(AXES, chosen, strict=False))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _coordinate_names(plain: Sequence[str]) -> list[str]:
    return next((axes for axes in _COORDINATE_NAMES if axes[0] in plain and axes[1] in plain), [])


def _positions(names: Sequence[str], wanted: str) -> list[int]:
    """Find a name as it is spelt, or else as loosely as it takes."""
    for simplify in (str, _folded, plain_name):
        if found := [i for i, name in enumerate(names) if simplify(name) == simplify(wanted)]:
            return found
    return []


def _locate(names: Sequence[str], column: str | int, role: str) -> int:
    if isinstance(column, str):
        if matches := _positions(names, column):
            return _only(matches, names, role)
    elif column < len(names):
        return int(column)
    there = list(names[:30]) if any(names) else f"numbered 0 to {len(names) - 1}, with no names"
    raise ValueError(f"There is no column {column!r} for {role}; the columns are {there}.")


def _only(matches: list[int], names: Sequence[str], role: str) -> int:
    if len(matches) > 1:
        raise ValueError(
            f"The columns {matches}, named {[names[index] for index in matches]}, could each be "
            f"{role}. Choose one in the columns option, by name or by position."
        )
    return matches[0]
