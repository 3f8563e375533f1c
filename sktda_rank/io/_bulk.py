"""Reading many rows of a table at once, with pandas, where nothing in them is odd."""

import io
import mmap
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sktda_rank._extras import require
from sktda_rank.io._dialect import LINE, Table, lines_of, split_rows
from sktda_rank.io._frames import Values
from sktda_rank.io._numbers import MISSING, as_float, is_missing, is_number

# Characters given to pandas at once. A piece that it cannot vouch for is cut to the next size,
# and at last read by row, so that a few odd rows do not slow down the rest.
PIECE_SIZES = (2**21, 2**17, 2**13)

_COMMENT = re.compile(r'(?:^|[\r\n])[ \t"]*#')
# The space tells it from a spreadsheet's #N/A.
_PLAIN_COMMENT = re.compile(r"\n#+ [^\r\n]*")


def parse_file(path: Path, content: mmap.mmap, table: Table) -> Values | None:
    """Give the values of a whole file, or None if any row needs a closer look."""
    above, delimiter = table.preamble, table.delimiter
    if content.find(b"#", len(above)) >= 0:
        return None
    first = table.layout.data[0]
    values = _parse(
        table,
        lambda: content[:].count(delimiter.encode()) - above.count(delimiter),
        path.resolve(),
        skiprows=first.line - 1,
        compression=None,
    )
    # pandas counts lines differently after stray quotes or carriage returns in a title.
    starts_right = values is not None and all(
        is_number(first.cell(index))
        and np.allclose(values[role][0], as_float(first.cell(index)), 1e-12, 0)
        for role, index in table.layout.measures.items()
    )
    return values if starts_right else None


def parse_pieces(
    text: str, start: int, stop: int, table: Table, level: int = 0
) -> Iterator[tuple[int, int, Values | None]]:
    """Yield the bounds of each piece of text, with its values or, if it is odd, None."""
    for begin, end in _pieces(text, start, stop, PIECE_SIZES[level]):
        values = _parse_piece(text[begin:end], table)
        if values is None and level + 1 < len(PIECE_SIZES):
            yield from parse_pieces(text, begin, end, table, level + 1)
        else:
            yield begin, end, values


def _pieces(text: str, start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    """Cut text at line ends that are outside quotes."""
    end, n_quotes = start, 0
    while end < stop:
        rest_of_line = LINE.match(text, end + size, stop)
        previous, end = end, rest_of_line.end() if rest_of_line else stop
        n_quotes += text.count('"', previous, end)
        if n_quotes % 2 == 0 or end == stop:
            yield start, end
            start = end


def _parse_piece(piece: str, table: Table) -> Values | None:
    if "#" in piece and '"' not in piece:
        piece = _PLAIN_COMMENT.sub("\n", f"\n{piece}")
    # pandas ends a cell at a NUL, and takes the start of a long first row for an index.
    if "\0" in piece or ("#" in piece and _COMMENT.search(piece)):
        return None
    first = next(split_rows(lines_of(piece), table.delimiter, strict=False), None)
    if first is None or len(first.cells) > table.n_cells:
        return None
    return _parse(table, lambda: piece.count(table.delimiter), io.BytesIO(piece.encode()))


def _parse(
    table: Table, count_delimiters: Callable[[], int], source: Any, **options: Any
) -> Values | None:
    layout, width = table.layout, table.n_cells
    numeric = set(layout.data[0].numeric) - set(layout.columns.values())
    numeric |= {layout.columns[role] for role in layout.numeric_roles}
    pandas = require("pandas", "io")
    try:
        cells = pandas.read_csv(
            source,
            sep=r"\s+" if table.delimiter == " " else table.delimiter,
            decimal=table.decimal,
            names=range(width),
            dtype={index: float if index in numeric else object for index in range(width)},
            na_values={index: MISSING if index in numeric else [""] for index in range(width)},
            keep_default_na=False,
            skipinitialspace=True,
            **options,
        )
    except ValueError:
        return None
    if any(cells[index].notna().any() for index in range(layout.width, width)):
        return None
    # pandas pads a short row with NaN, so only the delimiters tell it from one with empty cells.
    if cells[layout.min_width - 1].hasnans and (
        table.delimiter == " " or count_delimiters() != len(cells) * (width - 1)
    ):
        return None
    values = {}
    for role, index in layout.columns.items():
        if index in numeric:
            values[role] = cells[index].to_numpy()
            is_complete = np.isfinite(values[role]).all()
        else:
            values[role] = cells[index].fillna("").str.strip().to_numpy(dtype=object)
            is_complete = not any(map(is_missing, set(values[role])))
        if role in layout.required and not is_complete:
            return None
    return values
