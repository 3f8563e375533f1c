"""Tables in text: CSV, TSV and aligned columns."""

import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from sktda_rank._extras import require
from sktda_rank.io._dialect import LINE, find_delimiter, lines_of, split_rows
from sktda_rank.io._files import read_text
from sktda_rank.io._frames import LazyFrames, Request, Values
from sktda_rank.io._grouping import table_frames
from sktda_rank.io._layout import Layout, find_layout
from sktda_rank.io._numbers import (
    LAST_ROWS,
    MISSING,
    decimal_mark,
    is_missing,
    is_number,
    looks_cut,
)
from sktda_rank.io._rows import SUMMARY_MESSAGE, RowParser, find_summary

# Characters given to pandas at once. A piece that it cannot vouch for is cut to the next size,
# and at last read by row, so that a few odd rows do not slow down the rest.
_PIECE_SIZES = (2**23, 2**17, 2**13)
_COMMENT = re.compile(r'(?:^|[\r\n])[ \t"]*#')


def read_delimited(request: Request) -> LazyFrames:
    """Read a table, which is held whole because its frames may come in any order."""
    text = read_text(request.path)
    delimiter, sample = find_delimiter(text, request)
    layout = find_layout(sample, request, is_aligned=delimiter == " ")
    start = sum(map(len, islice(lines_of(text), layout.data[0].line - 1)))
    decimal = request.decimal or decimal_mark(layout.measurements(layout.data), delimiter)
    if decimal is None:
        decimal = "," if delimiter == ";" and text.find(",", start) >= 0 else "."

    parser, parts = RowParser(layout, request, decimal), []
    counted, line = 0, 1
    for (begin, end), part in _parse_pieces(text, start, len(text), delimiter, parser):
        if part is None:
            counted, line = begin, line + _count_line_ends(text, counted, begin)
            part = parser.parse(split_rows(lines_of(text[begin:end]), delimiter, line))
        parts.append(part)
    values = parser.finish(parts)
    _check_foot(text, start, delimiter, parser, values)
    return table_frames(values, request)


def _parse_pieces(
    text: str, start: int, stop: int, delimiter: str, parser: RowParser, level: int = 0
) -> Iterator[tuple[tuple[int, int], Values | None]]:
    """Yield the bounds of each piece, with its values or, if it must be read by row, None."""
    for begin, end in _pieces(text, start, stop, _PIECE_SIZES[level]):
        values = _parse_at_once(text[begin:end], delimiter, parser.layout, parser.decimal)
        if values is None and level + 1 < len(_PIECE_SIZES):
            yield from _parse_pieces(text, begin, end, delimiter, parser, level + 1)
        else:
            yield (begin, end), values


def _pieces(text: str, start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    """Cut text at line ends that are outside quotes."""
    end, n_quotes = start, 0
    while end < stop:
        rest_of_line = LINE.match(text, end + size, stop)
        previous, end = end, rest_of_line.end() if rest_of_line else stop
        if text.find('"', previous, end) >= 0:
            n_quotes += text.count('"', previous, end)
        if n_quotes % 2 == 0 or end == stop:
            yield start, end
            start = end


def _parse_at_once(piece: str, delimiter: str, layout: Layout, decimal: str) -> Values | None:
    """Read rows with pandas, or give None if any needs a closer look."""
    if "\0" in piece or ("#" in piece and _COMMENT.search(piece)):
        return None
    width = max(layout.width, *(len(row.cells) for row in layout.data))
    numeric = set(layout.data[0].numeric) - set(layout.columns.values())
    numeric |= {layout.columns[role] for role in layout.numeric_roles}
    pandas = require("pandas", "io")
    try:
        table = pandas.read_csv(
            io.BytesIO(piece.encode()),
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=decimal,
            names=range(width),
            dtype={index: float if index in numeric else object for index in range(width)},
            na_values={index: MISSING if index in numeric else [""] for index in range(width)},
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError:
        return None
    # pandas takes the start of a long first row for an index, and pads a short row with NaN.
    if (
        len(next(split_rows(lines_of(piece), delimiter, strict=False), layout.data[0]).cells)
        > width
    ):
        return None
    if any(table[index].notna().any() for index in range(layout.width, width)):
        return None
    if table[layout.min_width - 1].hasnans and (
        delimiter == " " or piece.count(delimiter) != len(table) * (width - 1)
    ):
        return None
    values = {}
    for role, index in layout.columns.items():
        if index in numeric:
            values[role] = table[index].to_numpy()
            is_complete = np.isfinite(values[role]).all()
        else:
            values[role] = table[index].fillna("").str.strip().to_numpy(dtype=object)
            is_complete = not any(map(is_missing, set(values[role])))
        if role in layout.required and not is_complete:
            return None
    return values


def _check_foot(text: str, start: int, delimiter: str, parser: RowParser, values: Values) -> None:
    """Refuse a row of totals, and warn of a last number that seems to be cut short."""
    lines = list(lines_of(text[max(start, len(text) - 2**14) :]))[-LAST_ROWS:]
    # Numbered back from 0, so that the whole text is counted only for a message.
    rows = split_rows(lines, delimiter, 1 - len(lines), strict=False)
    foot, layout = [row for row in rows if not row.is_comment], parser.layout
    if summary := find_summary(foot, layout, values):
        raise ValueError(f"line {_last_line(text) + summary.line}: {SUMMARY_MESSAGE}")
    if foot and not text[-1].isspace() and len(foot[-1].cells) - 1 in layout.measures.values():
        *above, last = (row.cell(len(foot[-1].cells) - 1) for row in foot)
        if looks_cut([*filter(is_number, above), last]):
            parser.request.warn(
                f"line {_last_line(text)}: The file ends with no line break, on a number that is "
                "shorter than those above it. Check that it was not cut short."
            )


def _count_line_ends(text: str, start: int, stop: int) -> int:
    feeds, returns, pairs = (text.count(end, start, stop) for end in ("\n", "\r", "\r\n"))
    return feeds + returns - pairs


def _last_line(text: str) -> int:
    return _count_line_ends(text, 0, len(text)) + (text[-1] not in "\r\n")
