"""What XYZ files and LAMMPS dumps share: numbered lines, and counted blocks of particles."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sktda_rank.io._columns import find_columns
from sktda_rank.io._files import open_bytes
from sktda_rank.io._frames import (
    AXES,
    Request,
    Values,
    check_declared_count,
    joined,
    without_flat_z,
)
from sktda_rank.io._numbers import LAST_ROWS, looks_cut, to_number

MAX_LINE = 2**20
_LINES_PER_CHUNK = 50_000

Line = tuple[int, str]


@contextmanager
def numbered_lines(path: Path) -> Iterator[Iterator[Line]]:
    """Stream the lines of a file, numbered from 1. Both formats are ASCII, comments aside."""
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace") as stream:
        yield enumerate(iter(partial(stream.readline, MAX_LINE), ""), 1)


def filled(lines: Iterator[Line]) -> Iterator[Line]:
    """Pass over blank lines, reading no further than asked."""
    return (line for line in lines if not line[1].isspace())


@contextmanager
def at_line(number: int) -> Iterator[None]:
    """Put a line's number before any ValueError raised inside."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None


class Block:
    """The lines of one frame's particles, which are read once: to parse them, or to skip them."""

    def __init__(
        self, lines: Iterator[Line], count_line: Line, header_end: int, request: Request
    ) -> None:
        self.request = request
        self.count_line, text = count_line
        with at_line(self.count_line):
            if not text.strip().isdecimal():
                raise ValueError(
                    f"Expected the number of particles in a frame, not {text.strip()[:40]!r}."
                )
            self.count = check_declared_count(int(text))
        self._chunks = self._read(filled(lines), header_end)

    def skip(self) -> None:
        """Move past whatever has not been parsed."""
        for _ in self._chunks:
            pass

    def parse(self, names: Sequence[str], open_ended: bool = False) -> Values:
        """Read the columns that are needed. `open_ended` allows more columns than names."""
        request = self.request
        if set(AXES) & set(request.columns):
            raise ValueError("This format names its own coordinates, so columns cannot set them.")
        parts: list[Values] = []
        for chunk in self._chunks:
            if open_ended and not parts:
                names = [*names, *[""] * (len(chunk[0][1].split()) - len(names))]
            parts.append(_parse_chunk(chunk, len(names), _particle_columns(names, request)))
        if not parts:
            return {role: np.empty(0) for role in _particle_columns(names, request)}
        return without_flat_z(joined(parts), request)

    def _read(self, lines: Iterator[Line], last_line: int) -> Iterator[list[Line]]:
        done = 0
        while done < self.count:
            wanted = min(self.count - done, _LINES_PER_CHUNK)
            chunk = list(islice(lines, wanted))
            for index, (number, text) in enumerate(chunk):
                if text.startswith("ITEM:") or text.strip().isdecimal():
                    raise ValueError(self._shortfall(number, "A new frame starts", done + index))
            done += len(chunk)
            last_line = chunk[-1][0] if chunk else last_line
            if len(chunk) < wanted:
                message = self._shortfall(last_line, "The file ends", done)
                if not (self.request.skip_missing and done):
                    raise ValueError(
                        f"{message} Read what is there with skip_missing (--skip-missing)."
                    )
                self.request.warn(message)
                self.count = done
            if chunk:
                yield chunk

    def _shortfall(self, line: int, event: str, n_found: int) -> str:
        return (
            f"line {line}: {event} after {n_found:,} of the {self.count:,} particles declared on "
            f"line {self.count_line}."
        )


def _particle_columns(names: Sequence[str], request: Request) -> dict[str, int]:
    columns = find_columns(names, request)
    return {role: index for role, index in columns.items() if role not in ("frame", "time")}


def _parse_chunk(chunk: list[Line], width: int, columns: dict[str, int]) -> Values:
    kinds = {index: "O" if role == "type" else "f8" for role, index in columns.items()}
    fields = [(str(index), kinds.get(index, "U1")) for index in range(width)]
    measures = {role: index for role, index in columns.items() if role != "type"}
    try:
        table = np.loadtxt([text for _, text in chunk], dtype=fields, comments=None, ndmin=1)
        values = {role: table[str(index)] for role, index in columns.items()}
        is_clean = all(np.isfinite(values[role]).all() for role in measures)
    except ValueError:
        is_clean = False
    if not is_clean:
        values = _parse_by_line(chunk, width, columns)
    number, text = chunk[-1]
    is_open = not text[-1].isspace() and width - 1 in measures.values()
    if is_open and looks_cut([text.split()[-1] for _, text in chunk[-LAST_ROWS:]]):
        raise ValueError(
            f"line {number}: The file seems to end in the middle of a number. If the number is "
            "whole, add a line break after it."
        )
    return values


def _parse_by_line(chunk: list[Line], width: int, columns: dict[str, int]) -> Values:
    """Find the line that NumPy refused, or read it if it only has Fortran's exponents."""
    cells: dict[str, list[str | float]] = {role: [] for role in columns}
    for number, text in chunk:
        words = text.split()
        if len(words) != width:
            raise ValueError(f"line {number}: Expected {width} values, but found {len(words)}.")
        for role, index in columns.items():
            word = words[index]
            cells[role].append(word if role == "type" else to_number(word, ".", role, number))
    return {role: np.array(cells[role], object if role == "type" else float) for role in cells}
