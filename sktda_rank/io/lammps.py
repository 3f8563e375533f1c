"""LAMMPS text dumps, of the styles ``atom`` and ``custom``."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.io._boxes import cell_box
from sktda_rank.io._frames import AXES, Frame, LazyFrames, Request, frame_of
from sktda_rank.io._lines import Block, Line, at_line, filled, numbered_lines
from sktda_rank.io._numbers import to_number

# Suffixes of x, y and z in order of preference: wrapped, unwrapped, scaled, scaled and unwrapped.
_STYLES = ("", "u", "s", "su")
_BOUNDS = re.compile(r"ITEM: BOX BOUNDS( xy xz yz| abc origin)?((?: pp| [fsm]{2}){3})?")


class _Cell(NamedTuple):
    line: int
    origin: FloatArray
    vectors: FloatArray
    periodic: list[bool]


def read_dump(request: Request) -> LazyFrames:
    """Stream the frames of a dump, with the particles in the order of the file."""
    with numbered_lines(request.path) as all_lines:
        lines = filled(all_lines)
        number, count, cell, unfinished = 0, None, None, None
        for line, text in lines:
            item, unfinished = " ".join(text.split()), line
            if item in ("ITEM: TIMESTEP", "ITEM: TIME", "ITEM: UNITS"):
                _next_line(lines, line)
            elif item == "ITEM: NUMBER OF ATOMS":
                count = _next_line(lines, line)
            elif bounds := _BOUNDS.fullmatch(item):
                cell = _read_cell(bounds, lines, line)
            elif item.startswith("ITEM: ATOMS") and item.isprintable() and count and cell:
                block = Block(lines, count, line, request)
                yield number, partial(_load, block, (line, item), cell, request)
                block.skip()
                number, count, cell, unfinished = number + 1, None, None, None
            else:
                raise ValueError(
                    f"line {line}: Expected a frame's ITEM: lines, with NUMBER OF ATOMS and BOX "
                    f"BOUNDS before ATOMS, not {item[:40]!r}. Check the count of the frame above."
                )
        if unfinished:
            raise ValueError(f"line {unfinished}: The file ends in the header of a frame.")


def _next_line(lines: Iterator[Line], after: int) -> Line:
    line = next(lines, None)
    if line is None:
        raise ValueError(f"line {after}: The file ends in the header of a frame.")
    return line


def _read_cell(bounds: re.Match[str], lines: Iterator[Line], start: int) -> _Cell:
    """Read a box as the LAMMPS manual's pages "dump" and "Howto triclinic" define it."""
    width = {None: 2, " xy xz yz": 3, " abc origin": 4}[bounds[1]]
    rows = np.zeros((3, 4))
    for row in rows:
        line, text = _next_line(lines, start)
        if len(text.split()) != width:
            raise ValueError(f"line {line}: Expected {width} numbers for the box.")
        row[:width] = [to_number(word, ".", "the box", line) for word in text.split()]
    # Old dumps have no flags, and LAMMPS is periodic by default.
    periodic = [flag == "pp" for flag in (bounds[2] or "pp pp pp").split()]
    if width == 4:
        return _Cell(start, rows[:, 3], rows[:, :3], periodic)
    # The file holds the bounding box of the tilted cell.
    xy, xz, yz = rows[:, 2]
    low = rows[:, 0] - [min(0, xy, xz, xy + xz), min(0, yz), 0]
    high = rows[:, 1] - [max(0, xy, xz, xy + xz), max(0, yz), 0]
    if (high < low).any():
        raise ValueError(f"line {start}: The box has an upper bound below its lower bound.")
    tilts = np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]])
    return _Cell(start, low, np.diag(high - low) + tilts, periodic)


def _load(block: Block, header: Line, cell: _Cell, request: Request) -> Frame:
    line, names = header[0], header[1].split()[2:]
    styles = [style for style in _STYLES if {f"x{style}", f"y{style}"} <= set(names)]
    has_z = any(f"z{style}" in names for style in _STYLES)
    style = next((style for style in styles if f"z{style}" in names or not has_z), None)
    if style is None:
        raise ValueError(
            f"line {line}: The columns {names} hold no full set of coordinates, such as x y z."
        )
    renamed = dict.fromkeys(AXES, "") | {axis + style: axis for axis in AXES}
    if "element" in names and not all(name.isdecimal() for name in request.types):
        renamed["type"] = ""
    frame = frame_of(block.parse([renamed.get(name, name) for name in names]))
    points, d = frame.points, frame.points.shape[1]
    if "s" in style:
        points = cell.origin[:d] + points @ cell.vectors[:d, :d]
    with at_line(cell.line):
        box = cell_box(cell.origin, cell.vectors, cell.periodic, points)
    return frame._replace(points=points, box=box)
