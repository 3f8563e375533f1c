"""Choosing frames and particle types."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sktda_rank._typing import BoolArray
from sktda_rank.io._frames import Frame, LazyFrames, Request

FrameChoice = int | slice | Iterable[int] | None


def check_frames(frames: Any) -> slice | list[int]:
    """Turn the `frames` option into a slice or a list."""
    if frames is None:
        return slice(None)
    if isinstance(frames, slice):
        parts = [part for part in (frames.start, frames.stop, frames.step) if part is not None]
        if all(isinstance(part, Integral) for part in parts) and (
            frames.step is None or frames.step > 0
        ):
            return frames
    else:
        listed = list(frames) if isinstance(frames, Iterable) else [frames]
        if listed and all(isinstance(n, Integral) and not isinstance(n, bool) for n in listed):
            return [int(number) for number in listed]
    raise ValueError(f"frames must be whole numbers or a forward slice, not {frames!r}.")


def chosen_frames(
    read: Callable[[], LazyFrames], choice: slice | list[int]
) -> Iterator[tuple[int, Frame]]:
    """Parse the frames that are chosen, and read no further than the last of them."""
    ends = [choice.start or 0, choice.stop or 0] if isinstance(choice, slice) else choice
    # Counting from the end takes a pass over the file, but parses nothing.
    total = max((number + 1 for number, _ in read()), default=0) if min(ends) < 0 else 2**63 - 1
    wanted: range | set[int]
    if isinstance(choice, slice):
        wanted = range(total)[choice]
        last = wanted.stop - 1
    else:
        wanted = {number + total if number < 0 else number for number in choice}
        last = max(wanted)
    seen, found = [], set()
    for number, load in read():
        seen.append(number)
        if number in wanted:
            found.add(number)
            yield number, load()
        if number >= last and found and (isinstance(wanted, range) or found == wanted):
            return
    if not seen:
        raise ValueError("The file has no frames.")
    if isinstance(wanted, set) or not found:
        absent = f" {min(wanted - found)}" if isinstance(wanted, set) else " in that range"
        raise ValueError(
            f"There is no frame{absent}; the file has {len(seen)}, from {seen[0]} to {seen[-1]}."
        )


def type_name(value: Any) -> str:
    """Spell a type as text, so that 1, 1.0 and "1" are the same."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text).strip()
    return text.removesuffix(".0") if text.removesuffix(".0").isdecimal() else text


def loose_name(name: str) -> str:
    """Reduce a name so that slips in typing it compare equal."""
    return re.sub(r"[\s\x00.]", "", unicodedata.normalize("NFKC", name).casefold())


def of_types(types: NDArray[Any] | None, request: Request, seen: set[str]) -> BoolArray:
    """Mark the particles of the types asked for, and add the types that occur to `seen`."""
    if types is None:
        raise ValueError("There is no type or mark to select by. Name it in the columns option.")
    listed = types.tolist()
    names = {value: type_name(value) for value in set(listed)}
    alike = set(map(loose_name, request.types))
    for name in sorted(set(names.values()) - seen - set(request.types)):
        if loose_name(name) in alike:
            request.warn(f"Left out the type {name!r}, which resembles one that was asked for.")
    seen.update(names.values())
    return np.array([names[value] in request.types for value in listed], dtype=bool)
