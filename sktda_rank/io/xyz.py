"""XYZ and extended XYZ."""

import re
from functools import partial

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.io._boxes import cell_box
from sktda_rank.io._frames import AXES, Frame, LazyFrames, Request, frame_of
from sktda_rank.io._lines import Block, Line, at_line, filled, numbered_lines
from sktda_rank.io._numbers import to_number

SUFFIXES = (".xyz", ".extxyz", ".exyz")

_PAIR = re.compile(r"""(?<!\S)"?(\w+)"?\s*=\s*("[^"]*"|'[^']*'|\{[^{}]*\}|\[[^=]*\]|\S*)""")
_PROPERTY = re.compile(r"([^:]+):[SIRL]:(\d{1,4})(?::|$)")
_FLAGS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


def read_xyz(request: Request) -> LazyFrames:
    """Stream the frames of an XYZ file."""
    with numbered_lines(request.path) as lines:
        for number, count in enumerate(filled(lines)):
            comment = next(lines, (count[0], ""))
            block = Block(lines, count, comment[0], request)
            yield number, partial(_load, block, comment)
            block.skip()


def _load(block: Block, comment: Line) -> Frame:
    line, text = comment
    keys = {key.lower(): re.findall(r"""[^\s,"'{}\[\]]+""", v) for key, v in _PAIR.findall(text)}
    if "properties" in keys:
        with at_line(line):
            names = _column_names("".join(keys["properties"]))
    else:
        names = ["species", *AXES]
    frame = frame_of(block.parse(names, open_ended="properties" not in keys))
    if "lattice" not in keys:
        return frame
    lattice = _numbers(keys["lattice"], "Lattice", (9, 3), line)
    vectors = lattice.reshape(3, 3) if len(lattice) == 9 else np.diag(lattice)
    # Origin is OVITO's addition to the format.
    origin = _numbers(keys.get("origin", ["0"] * 3), "Origin", (3,), line)
    flags = [flag.lower() for flag in keys.get("pbc", "TTT")]
    with at_line(line):
        if len(flags) != 3 or not set(flags) <= set(_FLAGS):
            raise ValueError(f'pbc must be three flags, as in "T T F", not {flags}.')
        box = cell_box(origin, vectors, [_FLAGS[flag] for flag in flags], frame.points)
    return frame._replace(box=box)


def _numbers(words: list[str], key: str, sizes: tuple[int, ...], line: int) -> FloatArray:
    if len(words) not in sizes:
        raise ValueError(f"line {line}: {key} needs {sizes[0]} numbers, but has {len(words)}.")
    return np.array([to_number(word, ".", key, line) for word in words])


def _column_names(properties: str) -> list[str]:
    triplets = _PROPERTY.findall(properties)
    sizes = {name.lower(): int(size) for name, size in triplets}
    if _PROPERTY.sub("", properties) or sizes.get("pos") not in (2, 3) or len(triplets) > 1000:
        raise ValueError(
            f"Properties must be name:type:count triplets with pos:R:3, not {properties[:80]!r}."
        )
    names: list[str] = []
    for name, size in triplets:
        if name.lower() == "pos":
            names += AXES[: int(size)]
        else:
            # Z is the atomic number.
            names += ["element" if name == "Z" else name] if size == "1" else [""] * int(size)
    return names
