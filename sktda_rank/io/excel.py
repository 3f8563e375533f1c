"""Workbooks from Excel and LibreOffice."""

from typing import Any

from sktda_rank._extras import require
from sktda_rank.io._files import reading_as
from sktda_rank.io._frames import LazyFrames, Request
from sktda_rank.io._grouping import table_frames
from sktda_rank.io._layout import SAMPLE_ROWS, Row, find_header, find_layout
from sktda_rank.io._numbers import decimal_mark
from sktda_rank.io._rows import SUMMARY_MESSAGE, RowParser, find_summary

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(request: Request) -> LazyFrames:
    """Read the table on one sheet. A line in a message is a row of that sheet."""
    sheets = sheet_rows(request)
    named = [
        name for name in sheets if find_header(sheets[name][:SAMPLE_ROWS], request) is not None
    ]
    choices = named or list(sheets)
    if len(choices) > 1:
        raise ValueError(f"The sheets {choices} all hold data. Choose one with the sheet option.")
    rows = sheets[choices[0]] if choices else []
    layout = find_layout(rows[:SAMPLE_ROWS], request)
    data = [row for row in rows if row.line >= layout.data[0].line and not row.is_comment]
    decimal = request.decimal or decimal_mark(layout.measurements(data), delimiter="") or "."
    parser = RowParser(layout, request, decimal)
    values = parser.finish([parser.parse(data)])
    if summary := find_summary(data, layout, values):
        raise ValueError(f"line {summary.line}: {SUMMARY_MESSAGE}")
    return table_frames(values, request)


def sheet_rows(request: Request) -> dict[str, list[Row]]:
    """Give the rows of the sheet asked for, or of all that are not empty."""
    calamine = require("python_calamine", "io")
    with reading_as("a workbook"), calamine.CalamineWorkbook.from_path(request.path) as book:
        names = book.sheet_names
        wanted = [name for name in names if request.sheet in (None, name)]
        grids = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in wanted
        ]
    if not wanted:
        raise ValueError(f"There is no sheet {request.sheet!r}; the sheets are {names}.")
    sheets = {}
    for name, grid in zip(wanted, grids, strict=True):
        rows = (Row(line, [_text(cell) for cell in cells]) for line, cells in enumerate(grid, 1))
        if filled := [row for row in rows if any(row.cells)]:
            sheets[name] = filled
    return sheets


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
