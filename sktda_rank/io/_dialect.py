"""Splitting text into cells, and finding the delimiter that does it."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sktda_rank.io._frames import Request
from sktda_rank.io._layout import SAMPLE_ROWS, Layout, Row, find_header, find_layout
from sktda_rank.io._numbers import decimal_mark

# In order of preference. A space stands for any run of spaces and tabs.
DELIMITERS = ("\t", ";", "|", ",", " ")
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class Table(NamedTuple):
    """How a table in text is written."""

    delimiter: str
    decimal: str
    layout: Layout
    preamble: str
    """All the text above the first row of data."""
    n_cells: int
    """The cells in a row, with the empty ones that trailing delimiters make."""


def lines_of(text: str) -> Iterator[str]:
    """Iterate over lines with any kind of line end, without copying the text."""
    return (match[0] for match in LINE.finditer(text))


def split_rows(
    lines: Iterable[str], delimiter: str, first_line: int = 1, strict: bool = True
) -> Iterator[Row]:
    """Split lines into cells, passing over the rows that are blank."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: A quote is not closed, or misplaced ({error}).") from None


def first_rows(text: str, delimiter: str) -> list[Row]:
    """Split the start of a table, forgiving what a wrong delimiter makes of it."""
    rows = []
    with suppress(ValueError):
        for row in islice(split_rows(lines_of(text), delimiter, strict=False), SAMPLE_ROWS):
            rows.append(row)
    return rows


def find_table(text: str, request: Request) -> Table:
    """Work out how a table is written, from the start of its text."""
    delimiter, rows = _find_delimiter(text, request)
    layout = find_layout(rows, request, is_aligned=delimiter == " ")
    preamble = "".join(islice(lines_of(text), layout.data[0].line - 1))
    decimal = request.decimal or decimal_mark(layout.measurements(layout.data), delimiter)
    if decimal is None:
        decimal = "," if delimiter == ";" and text.find(",", len(preamble)) >= 0 else "."
    n_cells = max(layout.width, *(len(row.cells) for row in layout.data))
    return Table(delimiter, decimal, layout, preamble, n_cells)


def _find_delimiter(text: str, request: Request) -> tuple[str, list[Row]]:
    """Choose the delimiter that reveals most of a table, and give the first rows that it makes."""
    samples = {delimiter: first_rows(text, delimiter) for delimiter in DELIMITERS}
    data = {
        delimiter: [row for row in rows if len(row.cells) > 1 and len(row.numeric) > 1]
        for delimiter, rows in samples.items()
    }
    most = max(map(len, data.values()))

    def merit(delimiter: str) -> tuple[bool, ...]:
        rows = data[delimiter]
        if most and 2 * len(rows) <= most:
            return (False,)
        header = find_header(samples[delimiter], request)
        if not rows:
            return False, header is not None
        # 1,5;2,5 splits into two numbers at its commas too.
        if header is None and delimiter == "," and all(";" in "".join(row.cells) for row in rows):
            return ()
        table = rows if header is None else [samples[delimiter][header], *rows]
        is_aligned = len(data[" "]) >= len(rows) and _is_aligned(delimiter, table, data[" "])
        return True, header is not None, not is_aligned

    best = max(DELIMITERS, key=merit)
    return best, samples[best]


def _is_aligned(delimiter: str, table: list[Row], spaced: list[Row]) -> bool:
    """Recognise tabs that only pad to a tab stop, and decimal commas between spaces."""
    widths = {row.width for row in spaced}
    if len(widths) != 1:
        return False
    if delimiter == "\t":
        gaps = {tuple(map(bool, row.cells)) for row in table}
        return len(gaps) > 1 and set(map(sum, gaps)) == widths
    return delimiter == "," and all(len(row.numeric) == row.width for row in spaced)
