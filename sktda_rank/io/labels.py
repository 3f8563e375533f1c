"""Tables that give each file, or each frame, a label."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sktda_rank.io import excel
from sktda_rank.io._columns import plain_name
from sktda_rank.io._dialect import DELIMITERS, first_rows, lines_of, split_rows
from sktda_rank.io._files import FilePath, naming_file, read_text, suffix_of
from sktda_rank.io._frames import Request
from sktda_rank.io._layout import Row
from sktda_rank.io._selection import type_name

_FILE_NAMES = ("file", "filename", "source", "path")
_LABEL_NAMES = ("label", "group", "class", "phase", "condition")


class Label(NamedTuple):
    """One row of a table of labels."""

    line: int
    file: str
    frame: int | None
    label: str


def read_labels(path: FilePath, column: str | None = None) -> list[Label]:
    """Read a table with a column "file", perhaps one "frame", and the labels in `column`."""
    with naming_file(path):
        header, *rows = _rows_from_header(Path(path))
        names = [plain_name(name) for name in header.cells]
        file = next(names.index(name) for name in _FILE_NAMES if name in names)
        frame = names.index("frame") if "frame" in names else None
        others = [name for i, name in enumerate(names) if name and i not in (file, frame)]
        choices = [plain_name(column)] if column else [n for n in others if n in _LABEL_NAMES]
        choices = choices or others
        if len(choices) != 1 or choices[0] not in others:
            raise ValueError(
                f"line {header.line}: Choose the column of labels among {others} (--label-column)."
            )
        labels = []
        for row in rows:
            number = "" if frame is None else type_name(row.cell(frame))
            if row.width > len(names) or not (number or "0").isdecimal():
                raise ValueError(f"line {row.line}: This row does not fit the header {names}.")
            label = type_name(row.cell(names.index(choices[0])))
            labels.append(Label(row.line, row.cell(file), int(number) if number else None, label))
        return labels


def _rows_from_header(path: Path) -> list[Row]:
    if suffix_of(path) in excel.SUFFIXES:
        for rows in excel.sheet_rows(Request(path)).values():
            if (start := _header_index(rows)) is not None:
                return rows[start:]
    else:
        text = read_text(path)
        for delimiter in DELIMITERS:
            if (start := _header_index(first_rows(text, delimiter))) is not None:
                return list(split_rows(lines_of(text), delimiter))[start:]
    raise ValueError("A table of labels needs a header, such as: file,label")


def _header_index(rows: Sequence[Row]) -> int | None:
    """Find the row that names a column of files, and holds no file name itself."""
    headers = [
        index
        for index, row in enumerate(rows)
        if row.width > 1 and set(map(plain_name, row.cells)) & set(_FILE_NAMES)
        if not any("." in cell for cell in row.cells)
    ]
    return headers[0] if headers else None
