"""Numbers as files spell them."""

import math
import re
from collections.abc import Iterable, Sequence

LAST_ROWS = 20
MISSING = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "None", "-", "?")

_MISSING = {word.casefold() for word in MISSING}
_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eEdD][-+−]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")
_AS_PYTHON = str.maketrans(",−dD", ".-ee")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Tell whether a cell says that it has no value."""
    return cell.casefold() in _MISSING


def as_float(number: str) -> float:
    """Read a cell that `is_number` accepts."""
    return float(number.translate(_AS_PYTHON))


def to_number(cell: str, decimal: str, name: str, line: int) -> float:
    """Read the finite number in column `name`, or say why the cell is not one."""
    if not is_number(cell):
        cause = "is not a number"
        if _THOUSANDS.fullmatch(cell):
            cause = "has a thousands separator. Save the numbers without one"
    elif ("," if decimal == "." else ".") in cell:
        cause = (
            f"does not use the decimal mark {decimal!r}. Use one decimal mark throughout, and no "
            "thousands separators, or set the decimal option"
        )
    elif math.isfinite(value := as_float(cell)):
        return value
    else:
        cause = "is too large"
    raise ValueError(f"line {line}: The value {cell[:40]!r} for {name} {cause}.")


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str) -> str | None:
    """Find the decimal mark of the cells, each given with its line, if any has one."""
    numbers = [(line, cell) for line, cell in cells if is_number(cell)]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    n_points = sum("." in cell for _, cell in numbers)
    if len(commas) <= n_points:
        return "." if n_points else None
    # Semicolons are the delimiter where the comma is the decimal mark.
    if delimiter != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise ValueError(
            f"line {line}: The comma in {cell!r} could be a decimal mark or a thousands separator. "
            "Set the decimal option to ',', or save the numbers without thousands separators."
        )
    return ","


def looks_cut(column: Sequence[str]) -> bool:
    """Tell whether the last number of a column has fewer decimals than all those before it."""
    *before, last = (len(re.sub(r"^[^.,]*", "", cell)) for cell in column)
    return last < min(before, default=0)
