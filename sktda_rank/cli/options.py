"""The options that the commands share, and their translation for the library."""

import os
import re
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sktda_rank.cli.inputs import Inputs
from sktda_rank.geometry import Box, Window
from sktda_rank.io import read_polygon
from sktda_rank.io._columns import check_columns
from sktda_rank.io._selection import check_frames

Command = Callable[..., int]

_NEW_FILE = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="The seed of all random numbers.",
)
json_option = click.option("--json", "print_json", is_flag=True, help="Print JSON instead of text.")
report_option = click.option(
    "--report",
    type=_NEW_FILE,
    metavar="FILE.html",
    help="Write one self-contained page with the figures, the settings and the versions.",
)
radii_option = click.option(
    "--radii", is_flag=True, help="Use the particles' radii as weights. By default, only centres."
)
dimensions_option = click.option(
    "--dimensions",
    metavar="K,...",
    callback=lambda _, __, text: _parse_dimensions(text),
    help="The homology dimensions, such as 0,1.",
)


def output_option(description: str) -> Callable[[Command], Command]:
    """Make the option that names the file of results."""
    return click.option("-o", "--output", type=_NEW_FILE, help=description)


_INPUT_OPTIONS = [
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    click.option(
        "--window",
        metavar="BOUNDS|FILE",
        help="xmin,xmax,ymin,ymax[,zmin,zmax], or a polygon: a table of vertices, GeoJSON or WKT. "
        "It replaces a file's own box.",
    ),
    click.option("--periodic", is_flag=True, help="The box of --window wraps around."),
    click.option("--periodic-axes", metavar="AXES", help="It wraps along these only, such as xy."),
    click.option("--crop", is_flag=True, help="Leave out the points outside the window."),
    click.option(
        "--frames",
        metavar="N,...|A:B[:STEP]",
        help="The frames to read, as in 0,5 or 10:50:2. The last is -1.",
    ),
    click.option(
        "--type",
        "--mark",
        "types",
        multiple=True,
        metavar="NAME",
        help="Keep only this type, species or mark. Repeat it to keep several.",
    ),
    click.option(
        "--columns",
        metavar="X,Y[,Z]|ROLE=COLUMN,...",
        help="Columns by name or by position from 0, as in XM,YM or x=0,y=1,z=2,radius=3. The "
        "other roles are diameter, frame and type; frame= leaves a role out.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--decimal", type=click.Choice([".", ","]), help="A table's decimal mark."),
    click.option(
        "--skip-missing",
        is_flag=True,
        help="Warn of rows with no coordinates, or a last frame cut short, rather than stop.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=int,
        default=1,
        show_default=True,
        metavar="N",
        help="Threads to use; -1 is one for each core.",
    ),
    click.option(
        "--progress/--no-progress",
        default=None,
        help="Show progress bars. By default, on a terminal.",
    ),
]


def with_inputs(command: Command) -> Command:
    """Give a command the files and the options for reading them, as one argument `inputs`."""

    @wraps(command)
    def wrapper(**options: Any) -> int:
        files, window = list(dict.fromkeys(options.pop("files"))), options.pop("window")
        _check_destinations(options, [*files, window, options.get("labels")])
        axes = options.pop("periodic_axes")
        reading = {
            "window": _parse_window(window, options.pop("periodic"), axes),
            "frames": _parse_frames(options.pop("frames")),
            "columns": _parse_columns(options.pop("columns")),
            "types": options.pop("types") or None,
            "radii": options.pop("radii", False),
        } | {name: options.pop(name) for name in ("sheet", "decimal", "skip_missing")}
        jobs, progress = options.pop("jobs"), options.pop("progress")
        if jobs == 0:
            raise click.BadParameter("Give 1 or more, or -1 for all cores.", param_hint="--jobs")
        progress = sys.stderr.isatty() if progress is None else progress
        return command(Inputs(files, reading, options.pop("crop"), jobs, progress), **options)

    decorated: Command = wrapper
    for option in reversed(_INPUT_OPTIONS):
        decorated = option(decorated)
    return decorated


def _check_destinations(options: dict[str, Any], sources: list[Any]) -> None:
    """Refuse now what would fail, or destroy data, after a long run."""
    taken = [Path(source) for source in sources if source]
    for name in ("output", "report"):
        if (path := options.get(name)) is None:
            continue
        if name == "report" and path.suffix.lower() not in (".html", ".htm"):
            problem = "must end in .html"
        elif any(_is_same(path, other) for other in taken):
            problem = "is also named as another file of this run, which it would overwrite"
        elif path.exists() and not path.is_file():
            problem = "is not an ordinary file"
        elif not os.access(path.resolve().parent / ".", os.W_OK) or path.parent.is_file():
            problem = "is in a folder that is missing or cannot be written"
        else:
            taken.append(path)
            continue
        raise click.BadParameter(f"{str(path)!r} {problem}.", param_hint=f"--{name}")


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def _parse_window(text: str | None, periodic: bool, axes: str | None) -> Window | None:
    is_file = text is not None and os.path.isfile(text)
    if text is None or is_file:
        if periodic or axes:
            raise click.UsageError("A periodic box needs its bounds in --window.")
        return None if text is None else read_polygon(text)
    try:
        bounds = [float(part) for part in text.split(",")]
        Box(bounds[::2], bounds[1::2])
    except ValueError:
        bounds = []
    if len(bounds) not in (4, 6):
        raise click.BadParameter(
            f"{text!r} is neither a file nor xmin,xmax,ymin,ymax[,zmin,zmax] with min < max.",
            param_hint="--window",
        )
    names = "xyz"[: len(bounds) // 2]
    if axes and not set(axes) <= {*names, ","}:
        raise click.BadParameter(f"The axes are {names}.", param_hint="--periodic-axes")
    return Box(bounds[::2], bounds[1::2], [name in axes for name in names] if axes else periodic)


def _parse_frames(text: str | None) -> slice | list[int] | None:
    if text is None:
        return None
    try:
        if ":" in text:
            return check_frames(slice(*(int(part) if part else None for part in text.split(":"))))
        return [int(part) for part in text.split(",")]
    except (ValueError, TypeError):
        message = f"{text!r} is neither a list such as 0,5 nor a forward range such as 10:50:2."
        raise click.BadParameter(message, param_hint="--frames") from None


def _parse_columns(text: str | None) -> dict[str, str | int | None] | None:
    if text is None:
        return None
    parts = [[word.strip() for word in part.partition("=")] for part in text.split(",")]
    plain = [_column(name) for name, sign, _ in parts if not sign]
    roles = {role.lower(): _column(name) for role, sign, name in parts if sign}
    try:
        return check_columns(check_columns(plain or None) | roles)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--columns") from None


def _column(text: str) -> str | int | None:
    return int(text) if text.isdecimal() else text or None


def _parse_dimensions(text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r"[0-3](, ?[0-3])*", text):
        raise click.BadParameter(f"{text!r} is not a list of dimensions from 0 to 3, such as 0,1.")
    return None if text is None else sorted({int(part) for part in text.split(",")})
