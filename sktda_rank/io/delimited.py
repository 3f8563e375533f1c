"""Tables in text: CSV, TSV and aligned columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from sktda_rank._extras import require
from sktda_rank.io._files import read_utf8
from sktda_rank.io._frames import LazyFrames, Request, Values
from sktda_rank.io._layout import SAMPLE_ROWS, Layout, Row, find_header, find_layout
from sktda_rank.io._numbers import MISSING, is_missing, is_number, looks_cut
from sktda_rank.io._rows import (
    LAST_ROWS,
    SUMMARY_MESSAGE,
    find_summary,
    parse_rows,
    table_decimal,
    table_frames,
)

# A space stands for any run of spaces and tabs.
DELIMITERS = ("\t", ";", "|", ",", " ")

_COMMENT = re.compile(rb'[\r\n][ \t"]*#')


def read_delimited(request: Request) -> LazyFrames:
    """Read a table, which is held whole because its frames may come in any order."""
    text = read_utf8(request.path)
    samples = {delimiter: first_rows(text, delimiter) for delimiter in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda choice: _merit(choice, samples, request))
    layout = find_layout(samples[delimiter], request, is_aligned=delimiter == " ")
    start = layout.data[0].line
    offset = sum(len(line.encode()) for line in islice(lines_of(text), start - 1))

    values = _parse_at_once(text, offset, delimiter, layout, request)
    if values is None:
        rows = split_rows(lines_of(text, offset), delimiter, start)
        values = parse_rows([row for row in rows if not row.is_comment], layout, request, delimiter)
    foot = _last_rows(text, offset, delimiter)
    if summary := find_summary(foot, layout, values):
        line = _count_lines(text) + summary.line
        raise ValueError(f"line {line}: {SUMMARY_MESSAGE}")
    if foot and not text[-1:].isspace() and _ends_in_short_number(foot, layout):
        request.warn(
            f"line {_count_lines(text)}: The file ends with no line break, on a number that is "
            "shorter than those above it. Check that it was not cut short."
        )
    return table_frames(values, request)


def lines_of(text: bytes, offset: int = 0) -> Iterator[str]:
    """Iterate over the lines of UTF-8 text, with any kind of line end."""
    stream = io.BytesIO(text)
    stream.seek(offset)
    return io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="")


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


def first_rows(text: bytes, delimiter: str) -> list[Row]:
    """Split the start of a table, forgiving what a wrong delimiter makes of it."""
    rows = []
    with suppress(ValueError):
        for row in islice(split_rows(lines_of(text), delimiter, strict=False), SAMPLE_ROWS):
            rows.append(row)
    return rows


def _merit(delimiter: str, samples: dict[str, list[Row]], request: Request) -> tuple[bool, ...]:
    """Rank a delimiter by how much of a table it reveals. Ties go to the earlier one."""
    rows, header = samples[delimiter], find_header(samples[delimiter], request)
    data, spaced = _data_rows(rows), _data_rows(samples[" "])
    finds_data = 2 * len(data) > max(len(_data_rows(others)) for others in samples.values())
    if header is None and delimiter == ",":
        # 1,5;2,5 splits into two numbers at its commas too.
        finds_data &= 2 * sum(";" in "".join(row.cells) for row in data) < len(data)

    # Tabs that pad to a tab stop, and decimal commas between spaces, are aligned columns.
    widths = {row.width for row in spaced}
    is_aligned = len(spaced) >= len(data) and len(widths) == 1
    if delimiter == "\t":
        table = data if header is None else [rows[header], *data]
        gaps = {tuple(map(bool, row.cells)) for row in table}
        is_aligned &= len(gaps) > 1 and set(map(sum, gaps)) == widths
    else:
        is_aligned &= delimiter == "," and all(len(row.numeric) == row.width for row in spaced)
    return finds_data, header is not None, not is_aligned


def _data_rows(rows: list[Row]) -> list[Row]:
    return [row for row in rows if len(row.numeric) > 1]


def _parse_at_once(
    text: bytes, offset: int, delimiter: str, layout: Layout, request: Request
) -> Values | None:
    """Read the data with pandas, or give None if any row needs a closer look."""
    has_comments = text.find(b"#", offset) >= 0 and _COMMENT.search(text, offset)
    if has_comments or b"\0" in text:
        return None
    width = max(layout.width, *(len(row.cells) for row in layout.data))
    numeric = {*layout.data[0].numeric, *layout.measures.values()} - {layout.columns.get("type")}
    stream = io.BytesIO(text)
    stream.seek(offset)
    pandas = require("pandas", "io")
    try:
        table = pandas.read_csv(
            stream,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=table_decimal(layout.data, layout, request, delimiter),
            names=range(width),
            dtype={index: float if index in numeric else object for index in range(width)},
            na_values={index: MISSING if index in numeric else [""] for index in range(width)},
            keep_default_na=False,
            skipinitialspace=True,
        )
    except ValueError:
        return None
    if table.iloc[:, layout.width :].notna().any(axis=None):
        return None
    # pandas pads a short row with NaN, so only the delimiters tell it from one with empty cells.
    if table[layout.min_width - 1].isna().any() and (
        delimiter == " " or text.count(delimiter.encode(), offset) != len(table) * (width - 1)
    ):
        return None
    values = {}
    for role, index in layout.columns.items():
        if index in numeric:
            values[role] = table[index].to_numpy()
            is_complete = np.isfinite(values[role]).all()
        else:
            values[role] = table[index].fillna("").str.strip().to_numpy(dtype=object)
            is_complete = role != "frame" or not any(map(is_missing, set(values[role])))
        if not is_complete:
            return None
    return values


def _last_rows(text: bytes, offset: int, delimiter: str) -> list[Row]:
    """Split the foot of a table, numbering its lines so that the last is 0."""
    lines = text[max(offset, len(text) - 2**16) :].splitlines()[-LAST_ROWS:]
    decoded = (line.decode(errors="replace") for line in lines)
    rows = split_rows(decoded, delimiter, 1 - len(lines), strict=False)
    return [row for row in rows if not row.is_comment]


def _count_lines(text: bytes) -> int:
    return sum(1 for _ in lines_of(text))


def _ends_in_short_number(foot: list[Row], layout: Layout) -> bool:
    last = len(foot[-1].cells) - 1
    column = [row.cell(last) for row in foot]
    return last in layout.measures.values() and looks_cut(
        [*filter(is_number, column[:-1]), column[-1]]
    )
