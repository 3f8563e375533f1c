"""Where the header and the data of a table are, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sktda_rank.io._columns import HOW_TO_NAME, UNNAMED, find_columns, is_header, plain_name
from sktda_rank.io._frames import AXES, Request
from sktda_rank.io._numbers import is_missing, is_number

SAMPLE_ROWS = 200

# What R, MATLAB, Excel and pandas call columns that have no names.
_DEFAULT_NAME = re.compile(r"((v|x|c|var|col|column|dim|unnamed)?\d+)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


@dataclass
class Row:
    """The stripped cells that start on one line of a file."""

    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        """Whether the row starts with a comment sign."""
        return self.cells[0].startswith("#") and not _SPREADSHEET_ERROR.match(self.cells[0])

    @cached_property
    def numeric(self) -> list[int]:
        """The positions of the cells that are numbers."""
        return [] if self.is_comment else [i for i, c in enumerate(self.cells) if is_number(c)]

    @property
    def width(self) -> int:
        """The number of cells, without empty ones at the end."""
        return max(index for index, cell in enumerate(self.cells) if cell) + 1

    def cell(self, index: int) -> str:
        """Give a cell, or nothing if the row ends before it."""
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    """How to read the rows of a table."""

    data: list[Row]
    """The first rows of data."""
    width: int
    """The most cells that a row may have."""
    columns: dict[str, int]
    """The position of each role. Possible coordinates with no name are "column 0" and so on."""

    @cached_property
    def min_width(self) -> int:
        """The fewest cells that a row may have: only text may be left off its end."""
        return max(self.data[0].numeric, default=0) + 1

    @cached_property
    def measures(self) -> dict[str, int]:
        """The roles that must be numbers."""
        labels = ("frame", "time", "type")
        return {role: index for role, index in self.columns.items() if role not in labels}

    @cached_property
    def numeric_roles(self) -> set[str]:
        """The roles that are read as numbers: frames and times may be names instead."""
        first = self.data[0].numeric
        return {*self.measures} | {r for r in ("frame", "time") if self.columns.get(r) in first}

    @cached_property
    def required(self) -> list[str]:
        """The roles for which every row needs a value."""
        return [role for role in self.columns if role not in ("type", "time")]

    def measurements(self, rows: Iterable[Row]) -> Iterator[tuple[int, str]]:
        """Give each cell that must be a number, with its line."""
        return ((row.line, row.cell(index)) for row in rows for index in self.measures.values())


def find_header(rows: Sequence[Row], request: Request) -> int | None:
    """Give the index of the row that names the coordinates."""
    candidates = []
    for index, row in enumerate(rows):
        if is_header(_names(row), request):
            candidates.append(index)
        elif candidates and row.numeric:
            break
    # TrackMate follows its keys with rows of shorter names; a title may mention x and y.
    return max(candidates, key=lambda i: (_n_radii(rows[i]), i), default=None)


def find_layout(rows: Sequence[Row], request: Request, is_aligned: bool = False) -> Layout:
    """Lay out a table from its first rows that are not blank."""
    if not rows:
        raise ValueError("The file is empty.")
    header = find_header(rows, request)
    if header is None:
        return _unnamed_layout(rows, request)
    below = [row for row in rows[header + 1 :] if not row.is_comment]
    names = _aligned_names(rows[header], [row for row in below if row.numeric], is_aligned)
    columns = find_columns(names, request)
    if "x" not in columns or "y" not in columns:
        raise ValueError(
            f"line {rows[header].line}: No columns are left for x and y. {HOW_TO_NAME}"
        )
    coordinates = [columns[axis] for axis in AXES if axis in columns]
    start = next((i for i, row in enumerate(below) if not _is_units(row, coordinates)), None)
    if start is None:
        raise ValueError(f"line {rows[header].line}: The header has no rows of numbers below it.")
    for row in rows[:header]:
        if len(row.numeric) > 1 and row.numeric == below[start].numeric:
            raise ValueError(
                f"line {row.line}: This looks like data, but the header comes later, on line "
                f"{rows[header].line}. Move the header to the top, or remove this line."
            )
    return Layout(below[start:], len(names), columns)


def _n_radii(row: Row) -> int:
    return sum(plain_name(name) in ("radius", "diameter") for name in row.cells)


def _names(row: Row) -> list[str]:
    names = row.cells
    if row.is_comment and len(names) == 1:
        names = re.split(r"[\s,;]+", names[0])
    return names[1:] if names[0] in ("#", "%") else names


def _aligned_names(header: Row, data: Sequence[Row], is_aligned: bool) -> list[str]:
    """Give one name for each column of the data."""
    names = _names(header)
    if is_aligned:
        names = [name for name in names if not re.fullmatch(r"[(\[].*[)\]]", name)]
    if not data:
        return names
    width = _usual_width(data)
    if width == len(names) + 1 and _has_row_names(data):
        return ["", *names]
    # Spare names are harmless, unless spaces split a name or a row of data has joined the header.
    has_spare = max(len(row.cells) for row in data) < len(names)
    if width > len(names) or (has_spare and (is_aligned or header.numeric)):
        line = next(row.line for row in data if row.width == width)
        raise ValueError(
            f"line {line}: This row has {width} values, but the header on line {header.line} has "
            f"{len(names)} names. Name every column, and quote what contains the delimiter."
        )
    return names


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(row.width for row in rows).most_common(1)[0][0]


def _has_row_names(data: Sequence[Row]) -> bool:
    """Tell whether the first column holds row names, which R writes with no heading."""
    labels = [row.cells[0] for row in data]
    if len(set(labels)) < len(labels):
        return False
    if not all(label.isdecimal() for label in labels):
        return not any(map(is_number, labels))
    all_whole = all(row.cells[i].lstrip("-").isdecimal() for row in data for i in row.numeric)
    return not all_whole or labels == sorted(labels, key=float)


def _is_units(row: Row, coordinates: Sequence[int]) -> bool:
    cells = [row.cell(index) for index in coordinates]
    has_digits = any(re.match(r"[-+−.]?\d", cell) for cell in cells)
    # A dash is the unit of a pure number.
    is_absent = any(
        (is_missing(cell) and cell != "-") or _SPREADSHEET_ERROR.match(cell) for cell in cells[:2]
    )
    return not (row.numeric or has_digits or is_absent)


def _unnamed_layout(rows: Sequence[Row], request: Request) -> Layout:
    numeric = [row for row in rows if len(row.numeric) > 1]
    if not numeric:
        raise ValueError(
            f"line {rows[0].line}: This is not a table of coordinates, an XYZ file or a LAMMPS "
            f"dump. It starts with {' '.join(rows[0].cells)[:40]!r}."
        )
    width = _usual_width(numeric)
    start = next(index for index, row in enumerate(rows) if _could_be_data(row, width))
    data = [row for row in rows[start:] if not row.is_comment]
    names = [""] * max(width, len(data[0].cells))
    if len(data) > 1 and _is_pandas_header(data[0], data[1]):
        data = data[1:]
    elif start and (above := rows[start - 1]).width in (width, max(width - 1, 2)):
        names = names if above.is_comment else _aligned_names(above, data, False)
    columns = find_columns(names, request)
    if "x" in columns:
        return Layout(data, len(names), columns)
    votes = Counter(index for row in data for index in row.numeric)
    free = [i for i in range(width) if i not in columns.values()]
    numbers = [index for index in free if 2 * votes[index] >= len(data)]
    if len(numbers) < 2 or not all(_DEFAULT_NAME.fullmatch(plain_name(names[i])) for i in numbers):
        if any(names):
            problem = f"line {rows[start - 1].line}: None of {names[:30]} is known as x and y."
        else:
            problem = f"line {data[0].line}: No two columns hold numbers throughout."
        raise ValueError(f"{problem} {HOW_TO_NAME}")
    words = [index for index in free if index not in numbers]
    if request.types and words:
        columns.setdefault("type", words[0])
    return Layout(data, len(names), columns | {f"{UNNAMED}{index}": index for index in numbers})


def _could_be_data(row: Row, width: int) -> bool:
    """Tell data, even damaged, from a title, which must not swallow the first point."""
    if row.is_comment:
        return False
    if row.width == width:
        return bool(row.numeric) or all(map(is_missing, row.cells))
    return len(row.numeric) > 1 or re.fullmatch(r"[-+.]?\d\S*", row.cells[0]) is not None


def _is_pandas_header(first: Row, second: Row) -> bool:
    """Recognise the 0, 1, 2 that pandas writes above unnamed columns."""
    has_index = not first.cells[0]
    labels = first.cells[has_index:]
    if labels != [str(index) for index in range(len(labels))]:
        return False
    if not has_index and not all(cell.lstrip("-").isdecimal() for cell in second.cells):
        raise ValueError(
            f"line {first.line}: The row {', '.join(labels)} could be a point or the numbers of "
            "the columns. Put the names x and y on the first line."
        )
    return has_index
