"""Messages, tables and files, in which users' text stays text."""

import csv
import io
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from secrets import token_hex
from typing import Any, TextIO

from tqdm import tqdm

Record = dict[str, Any]

# Control codes, and the surrogates that stand for undecodable bytes in a file's name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)\s*[-+=@]")


class ExitCode(IntEnum):
    """How a run ended. click gives 2 for a wrong option."""

    OK = 0
    FAILED = 1
    FLAGGED = 3
    INTERRUPTED = 130


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(message: str) -> None:
    """Write a line to standard error, above any progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def describe(error: BaseException) -> str:
    """Say what went wrong in one line."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)


def csv_line(cells: Iterable[Any]) -> str:
    """Write a row of CSV. An apostrophe keeps a spreadsheet from running text as a formula."""
    buffer = io.StringIO()
    texts = (printable(cell) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(buffer, lineterminator="\n").writerow(
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in texts
    )
    return buffer.getvalue()


def aligned(rows: Sequence[Sequence[str]], n_left: int) -> str:
    """Lay out a table for the terminal, with its first `n_left` columns flush left."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < n_left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    )


def as_json(result: Any) -> str:
    """Write a result as JSON."""
    return json.dumps(result, indent=2, allow_nan=False)


def save_result(path: Path, records: Sequence[Mapping[str, Any]], whole: Any) -> None:
    """Save the records as CSV or, under a name that ends in .json, the whole result."""
    with whole_file(path) as stream:
        if path.suffix.lower() == ".json":
            stream.write(as_json(whole) + "\n")
        else:
            stream.write(csv_line(records[0]))
            stream.writelines(csv_line(record.values()) for record in records)


@contextmanager
def whole_file(path: Path) -> Iterator[TextIO]:
    """Write a file that appears, or replaces an old one, only once it is complete."""
    path = path.resolve()
    draft = path.with_name(f".sktda-rank-{token_hex(4)}.part")
    try:
        with draft.open("x", encoding="utf-8", newline="") as stream:
            yield stream
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
