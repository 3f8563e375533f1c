"""From the rows of a table, in text or in a workbook, to frames."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sktda_rank._typing import IndexArray
from sktda_rank.io._columns import guess_coordinates
from sktda_rank.io._frames import Frame, LazyFrames, Request, Values, frame_of, without_flat_z
from sktda_rank.io._layout import Layout, Row
from sktda_rank.io._numbers import as_float, decimal_mark, is_missing, is_number, to_number

LAST_ROWS = 20
SUMMARY_MESSAGE = "This is a row of totals or statistics, not a point. Remove it."

_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd|std|min|max):?")


def table_decimal(rows: Iterable[Row], layout: Layout, request: Request, delimiter: str) -> str:
    """Give the decimal mark that the user set, or that the measurements use."""
    indices = layout.measures.values()
    cells = ((row.line, row.cell(index)) for row in rows for index in indices)
    return request.decimal or decimal_mark(cells, delimiter)


def parse_rows(rows: Sequence[Row], layout: Layout, request: Request, delimiter: str) -> Values:
    """Read rows of data one at a time, so that any fault is reported by its line."""
    decimal = table_decimal(rows, layout, request, delimiter)
    measures, min_width = layout.measures, layout.min_width
    required = {r: index for r, index in layout.columns.items() if r not in ("type", "time")}
    kept, numbers, skipped = [], [], []
    for row in rows:
        if len(row.cells) < min_width or any(row.cells[layout.width :]):
            raise ValueError(
                f"line {row.line}: Expected {layout.width} values, but found {len(row.cells)}."
            )
        absent = [role for role, index in required.items() if is_missing(row.cell(index))]
        if not absent:
            kept.append(row)
            numbers.append(
                [to_number(row.cells[i], decimal, r, row.line) for r, i in measures.items()]
            )
        elif request.skip_missing:
            skipped.append(row.line)
        else:
            raise ValueError(
                f"line {row.line}: This row has no value for {' or '.join(absent)}. Fill it in, "
                "or leave such rows out with skip_missing (--skip-missing)."
            )
    if not kept:
        raise ValueError(f"line {rows[0].line}: Every row from here on has a missing value.")
    if skipped:
        lines = ", ".join(map(str, skipped[:20])) + ", ..." * (len(skipped) > 20)
        plural = "s" * (len(skipped) > 1)
        request.warn(f"line{plural} {lines}: Left out {len(skipped)} row{plural} with no value.")
    values = dict(zip(measures, np.array(numbers).T, strict=True))
    for role in layout.columns.keys() - measures.keys():
        cells = [row.cell(layout.columns[role]) for row in kept]
        is_numeric = role != "type" and all(map(is_number, cells))
        values[role] = np.array(
            list(map(as_float, cells)) if is_numeric else cells, float if is_numeric else object
        )
    return values


def find_summary(foot: Sequence[Row], layout: Layout, values: Values) -> Row | None:
    """Find a row of totals or means at the foot of a table, which would pass for a point."""
    usual = {cell for row in layout.data[: max(len(layout.data) // 2, 1)] for cell in row.cells}
    for row in foot[-5:]:
        if any(_SUMMARY.fullmatch(cell) and cell not in usual for cell in row.cells):
            return row
    columns = [values[role] for role in layout.measures][:2]
    is_total = len(columns[0]) > 5 and all(
        np.isclose(column[-1], column[:-1].sum(), atol=0) and column[-1] > column[:-1].max()
        for column in map(np.abs, columns)
    )
    return foot[-1] if foot and is_total else None


def table_frames(values: Values, request: Request) -> LazyFrames:
    """Split the columns of a table by frame, keeping the order of the rows within each."""
    unnamed = {int(role[7:]): column for role, column in values.items() if role[:7] == "column "}
    if unnamed:
        values = values | guess_coordinates(unnamed, request)
    values = without_flat_z(values, request)
    labels = values.get("frame")
    if labels is None and "time" in values and _are_frame_times(values["time"]):
        labels = values["time"]
    if labels is None:
        yield 0, partial(frame_of, values)
        return
    distinct, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    numbers: Iterable[int] = range(len(distinct))
    if labels.dtype == object:
        members = [members[group] for group in np.argsort(first)]
    elif (
        "frame" in values
        and ((distinct >= 0) & (distinct < 2**53) & (distinct == distinct.round())).all()
    ):
        numbers = map(int, distinct)

    def load(rows: IndexArray) -> Frame:
        return frame_of({role: column[rows] for role, column in values.items()})

    for number, rows in zip(numbers, members, strict=True):
        yield number, partial(load, rows)


def _are_frame_times(times: NDArray[Any]) -> bool:
    """Tell the times of frames, which repeat, from those of the events in one pattern."""
    known = [time for time in times if not is_missing(time)] if times.dtype == object else times
    repeat = 0 < 2 * len(np.unique(known)) <= len(known)
    if repeat and len(known) < len(times):
        raise ValueError("The frames are told apart by their time, but some rows have none.")
    return repeat
