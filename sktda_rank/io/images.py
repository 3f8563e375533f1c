"""Images and volumes."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sktda_rank._checks import check_choice, check_count
from sktda_rank._extras import require
from sktda_rank.io._files import FilePath, naming_file, reading_as
from sktda_rank.io.npy import map_array

MAX_IMAGE_BYTES = 2**32


def read_image(
    path: FilePath, *, channel: int | None = None, key: str | None = None
) -> NDArray[Any]:
    """Read a 2D image or a 3D stack from TIFF, PNG, ``.npy`` or ``.npz``, keeping its values.

    Parameters
    ----------
    path : str or path-like
        The file.
    channel : int, optional
        The channel, from 0, of an image whose channels differ.
    key : str, optional
        The array, in a ``.npz`` file that holds several images.

    Returns
    -------
    ndarray of shape (rows, columns) or (slices, rows, columns)

    Examples
    --------
    >>> import numpy as np, tempfile
    >>> from sktda_rank.io import read_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/rock.npy", np.zeros((4, 5, 6), dtype=bool))
    ...     read_image(f"{folder}/rock.npy").shape
    (4, 5, 6)
    """
    file = Path(path)
    suffix = file.suffix.lower()
    with naming_file(path):
        check_choice(suffix, "An image's extension", (".tif", ".tiff", ".png", ".npy", ".npz"))
        if suffix == ".npy":
            mapped = map_array(file)
            _check_size(mapped.nbytes)
            channels = np.array(mapped)[None]
        elif suffix == ".npz":
            channels = _read_npz(file, key)[None]
        else:
            channels = _read_png(file) if suffix == ".png" else _read_tiff(file)
        image = _one_channel(channels, channel)
        if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "biuf":
            raise ValueError(
                f"An image is a 2D or 3D array of real numbers, but this has shape {image.shape} "
                f"and type {image.dtype}."
            )
        return image


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_IMAGE_BYTES:
        raise ValueError(
            f"The header declares {n_bytes / 2**30:,.1f} GiB; the limit is "
            f"{MAX_IMAGE_BYTES / 2**30:g} GiB."
        )


def _one_channel(channels: NDArray[Any], channel: int | None) -> NDArray[Any]:
    if channel is None:
        if any(not np.array_equal(other, channels[0]) for other in channels[1:]):
            raise ValueError(f"The image has {len(channels)} channels that differ. Pass channel.")
    elif check_count(channel, "channel", 0) >= len(channels):
        raise ValueError(f"There is no channel {channel}; the image has {len(channels)}.")
    return np.ascontiguousarray(channels[channel or 0])


def _read_npz(path: Path, key: str | None) -> NDArray[Any]:
    with reading_as(".npz"), np.load(path, allow_pickle=False) as archive:
        _check_size(sum(member.file_size for member in archive.zip.infolist()))
        names = [name for name in archive if key == name or (not key and archive[name].ndim > 1)]
        if len(names) != 1:
            raise ValueError(f"it holds {archive.files}. Pass the image's name as key.")
        return archive[names[0]]


def _read_png(path: Path) -> NDArray[Any]:
    pillow = require("PIL.Image", "io")
    with reading_as("PNG"), pillow.open(path, formats=["PNG"]) as image:
        # Opacity is no measurement, and a palette's indices are not its greys.
        mode = {"P": "RGB", "RGBA": "RGB", "LA": "L"}.get(image.mode)
        pixels = np.array(image.convert(mode) if mode else image)
    return np.moveaxis(np.atleast_3d(pixels), -1, 0)


def _read_tiff(path: Path) -> NDArray[Any]:
    tifffile = require("tifffile", "io")
    with reading_as("TIFF"), tifffile.TiffFile(path) as file:
        # A stack saved a slice at a time has one series for each.
        series = file.series
        if len({(part.shape, part.dtype) for part in series}) != 1:
            raise ValueError(
                f"it holds images of the shapes {[part.shape for part in series][:9]}."
            )
        _check_size(len(series) * prod(series[0].shape) * series[0].dtype.itemsize)
        stack = np.stack([part.asarray() for part in series])
        axes, extras = "I" + series[0].axes, series[0].keyframe.extrasamples
    # A last sample that is marked as opacity is no measurement.
    if extras and extras[-1] and "S" in axes:
        stack = np.delete(stack, -1, axis=axes.index("S"))
    if len(series) == 1:
        stack, axes = stack[0], axes[1:]
    colours = [index for index, axis in enumerate(axes) if axis in "CS"]
    moved = np.moveaxis(stack, colours, range(len(colours)))
    return moved.reshape(-1, *moved.shape[len(colours) :])
