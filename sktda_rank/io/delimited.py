"""Tables in text: CSV, TSV and aligned columns."""

import mmap

from sktda_rank.io._bulk import parse_file, parse_pieces
from sktda_rank.io._dialect import Table, find_table, lines_of, split_rows
from sktda_rank.io._files import decode, read_text
from sktda_rank.io._frames import LazyFrames, Request, Values
from sktda_rank.io._grouping import table_frames
from sktda_rank.io._layout import SAMPLE_ROWS, Row
from sktda_rank.io._numbers import LAST_ROWS, is_number, looks_cut
from sktda_rank.io._rows import SUMMARY_MESSAGE, RowParser, find_summary

# Enough of each end of a large file to lay it out, and to check its last rows.
HEAD_BYTES = 2**19
FOOT_BYTES = 2**14


def read_delimited(request: Request) -> LazyFrames:
    """Read a table, which is held whole because its frames may come in any order."""
    return table_frames(_read_in_place(request) or _read_from_text(request), request)


def _read_in_place(request: Request) -> Values | None:
    """Let pandas read a large, clean file itself: holding its text would double the time."""
    if request.path.stat().st_size <= HEAD_BYTES:
        return None
    with (
        request.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        head = content[: content.rfind(b"\n", 0, HEAD_BYTES) + 1]
        # pandas ends a cell at a NUL. Gzipped files have them too.
        if head.count(b"\n") < 2 * SAMPLE_ROWS or content.find(b"\0") >= 0:
            return None
        table, end = find_table(decode(head), request), decode(content[-FOOT_BYTES:])
        values = parse_file(request.path, content, table)
    foot = _last_rows(end, table)
    if values is None or find_summary(foot, table.layout, values) or _is_cut(end, foot, table):
        return None
    return values


def _read_from_text(request: Request) -> Values:
    """Read any table, and report each fault by its line."""
    text = read_text(request.path)
    table = find_table(text, request)
    parser, parts = RowParser(table.layout, request, table.decimal), []
    counted, line = 0, 1
    for begin, end, part in parse_pieces(text, len(table.preamble), len(text), table):
        if part is None:
            counted, line = begin, line + _count_line_ends(text, counted, begin)
            part = parser.parse(split_rows(lines_of(text[begin:end]), table.delimiter, line))
        parts.append(part)
    values = parser.finish(parts)

    foot = _last_rows(text[max(len(table.preamble), len(text) - FOOT_BYTES) :], table)
    if summary := find_summary(foot, table.layout, values):
        raise ValueError(f"line {_last_line(text) + summary.line}: {SUMMARY_MESSAGE}")
    if _is_cut(text, foot, table):
        request.warn(
            f"line {_last_line(text)}: The file ends with no line break, on a number that is "
            "shorter than those above it. Check that it was not cut short."
        )
    return values


def _last_rows(end: str, table: Table) -> list[Row]:
    """Split the end of a table, numbering its lines so that the last is 0."""
    lines = list(lines_of(end))[-LAST_ROWS:]
    rows = split_rows(lines, table.delimiter, 1 - len(lines), strict=False)
    return [row for row in rows if not row.is_comment]


def _is_cut(text: str, foot: list[Row], table: Table) -> bool:
    if not foot or text[-1].isspace():
        return False
    column = len(foot[-1].cells) - 1
    *above, last = (row.cell(column) for row in foot)
    return column in table.layout.measures.values() and looks_cut([*filter(is_number, above), last])


def _count_line_ends(text: str, start: int, stop: int) -> int:
    feeds, returns, pairs = (text.count(end, start, stop) for end in ("\n", "\r", "\r\n"))
    return feeds + returns - pairs


def _last_line(text: str) -> int:
    return _count_line_ends(text, 0, len(text)) + (text[-1] not in "\r\n")
