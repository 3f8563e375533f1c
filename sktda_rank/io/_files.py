"""Opening files, and naming them in errors."""

import gzip
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from sktda_rank._extras import require

FilePath = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**30


@contextmanager
def naming_file(path: FilePath) -> Iterator[None]:
    """Put a file's name before any complaint about its content."""
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: The file is damaged or cut short ({error}).") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into a ValueError."""
    try:
        yield
    except (ImportError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(
            f"This cannot be read as {kind}: {str(error) or type(error).__name__}"
        ) from None


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, unpacking it on the way if it is gzipped."""
    # A file is opened more than once, which would lose the start of a pipe.
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("This is a folder, a pipe or a device. Name an ordinary file.")
    with path.open("rb") as stream:
        is_packed = stream.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def suffix_of(path: Path) -> str:
    """Give the extension in lower case, looking past ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """Read a whole text file."""
    with open_bytes(path) as stream:
        data = stream.read(MAX_TEXT_BYTES + 1)
    if not data:
        raise ValueError("The file is empty.")
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(
            f"The file holds more than {MAX_TEXT_BYTES / 2**30:g} GiB of text, the limit for a "
            "table that is not plain UTF-8 with clean rows. Split it, or save it as .npy."
        )
    return decode(data)


def decode(data: bytes) -> str:
    """Turn UTF-8, UTF-16 or a Western code page into text."""
    dammit = require("bs4", "io").UnicodeDammit
    return dammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
