"""From the rows of a table, in text or in a workbook, to columns of values."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from sktda_rank.io._frames import Request, Values, joined
from sktda_rank.io._layout import Layout, Row
from sktda_rank.io._numbers import as_float, is_missing, is_number, to_number

SUMMARY_MESSAGE = "This is a row of totals or statistics, not a point. Remove it."

_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd|std|min|max):?")


class RowParser:
    """Reads rows one at a time, so that any fault is reported by its line."""

    def __init__(self, layout: Layout, request: Request, decimal: str) -> None:
        self.layout, self.request, self.decimal = layout, request, decimal
        self.skipped: list[int] = []

    def parse(self, rows: Iterable[Row]) -> Values:
        """Give the columns of some of the table's rows."""
        columns, numeric = self.layout.columns, self.layout.numeric_roles
        values: dict[str, list[float | str]] = {role: [] for role in columns}
        for row in filter(self._is_complete, rows):
            for role, index in columns.items():
                cell = row.cell(index)
                values[role].append(self._number(cell, role, row.line) if role in numeric else cell)
        return {
            role: np.array(values[role], float if role in numeric else object) for role in values
        }

    def finish(self, parts: Sequence[Values]) -> Values:
        """Join the parts of the table, and report the rows that were left out."""
        values, count = joined(parts), len(self.skipped)
        if not any(map(len, values.values())):
            raise ValueError(f"line {self.layout.data[0].line}: Every row has a missing value.")
        if count:
            lines = ", ".join(map(str, self.skipped[:20])) + ", ..." * (count > 20)
            plural = "s" * (count > 1)
            self.request.warn(f"line{plural} {lines}: Left out {count} row{plural} with no value.")
        return values

    def _is_complete(self, row: Row) -> bool:
        layout = self.layout
        if row.is_comment:
            return False
        if len(row.cells) < layout.min_width or any(row.cells[layout.width :]):
            raise ValueError(
                f"line {row.line}: Expected {layout.width} values, but found {len(row.cells)}."
            )
        absent = [role for role in layout.required if is_missing(row.cell(layout.columns[role]))]
        if absent and not self.request.skip_missing:
            raise ValueError(
                f"line {row.line}: This row has no value for {' or '.join(absent)}. Fill it in, "
                "or leave such rows out with skip_missing (--skip-missing)."
            )
        if absent:
            self.skipped.append(row.line)
        return not absent

    def _number(self, cell: str, role: str, line: int) -> float:
        if role == "time":
            return as_float(cell) if is_number(cell) else np.nan
        return to_number(cell, self.decimal, role, line)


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
