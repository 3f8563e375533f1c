import datetime
import json

import numpy as np
import openpyxl
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from sktda_rank.io import read_image, read_patterns, read_polygon

STACK = np.arange(5 * 6 * 7, dtype=np.uint16).reshape(5, 6, 7) * 300


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_workbook_is_read_from_the_sheet_with_coordinates(tmp_path):
    table = [["Plot 7"], [], [None, "Y", "X"], [None, 0.1, 2], [], [None, "1.5", 1e-9]]
    (pattern,) = read_patterns(workbook(tmp_path, notes=[["hello"]], data=table))
    assert pattern.points.tolist() == [[2, 0.1], [1e-9, 1.5]]


def test_two_sheets_of_coordinates_need_a_choice(tmp_path):
    path = workbook(tmp_path, a=[["x", "y"], [1, 2]], b=[["x", "y"], [3, 4]])
    with pytest.raises(ValueError, match=r"sheets \['a', 'b'\] all hold data"):
        read_patterns(path)
    assert read_patterns(path, sheet="b")[0].points.tolist() == [[3, 4]]


def test_number_that_excel_turned_into_a_date_is_refused_by_row(tmp_path):
    path = workbook(tmp_path, a=[[], ["x", "y"], [1, 2], [datetime.date(2024, 5, 1), 3]])
    with pytest.raises(ValueError, match="line 4: The value '2024-05-01"):
        read_patterns(path)


def test_text_under_the_name_xls_is_read_as_text(saved):
    assert read_patterns(saved("X\tY\n1\t2\n", "Results.xls"))[0].points.tolist() == [[1, 2]]


def test_npy_holds_one_frame_many_frames_or_records(tmp_path):
    path, frames = tmp_path / "a.npy", np.random.default_rng(0).random((3, 5, 2))
    np.save(path, frames)
    assert_array_equal([p.points for p in read_patterns(path)], frames)
    np.save(path, np.asfortranarray(frames[0]))
    assert_array_equal(read_patterns(path)[0].points, frames[0])
    np.save(path, np.rec.fromarrays([[1, 2], [3, 4], [b"a", b"b"]], names="Y,X,type"))
    assert read_patterns(path, types="b")[0].points.tolist() == [[4, 2]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((2, 50)), "transpose"),
        (np.ones(5), "not .n, d."),
        (np.ones((5, 2), complex), "real numbers"),
        (np.array([[0, 1], [2, np.nan]]), "Row 1 has a NaN"),
    ],
)
def test_npy_that_holds_no_pattern_is_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=f"a.npy: .*{message}"):
        read_patterns(tmp_path / "a.npy")


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


@pytest.mark.parametrize(
    ("read", "save", "name"),
    [
        (read_patterns, np.save, "a.npy"),
        (read_image, np.save, "a.npy"),
        (read_image, np.savez, "a.npz"),
    ],
)
def test_pickled_array_is_never_loaded(tmp_path, read, save, name):
    save(tmp_path / name, np.full((2, 2), Tripwire()))
    with pytest.raises(ValueError, match="pickle"):
        read(tmp_path / name)


@pytest.mark.parametrize("read", [read_patterns, read_image])
def test_npy_that_declares_an_absurd_shape_is_refused(tmp_path, read):
    with (tmp_path / "a.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**13, 3)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(ValueError, match="cannot be read as a complete"):
        read(tmp_path / "a.npy")


def test_images_keep_their_values_in_every_format(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    for plane in STACK:
        tifffile.imwrite(tmp_path / "b.TIFF", plane, append=True)
    np.save(tmp_path / "a.npy", STACK)
    np.savez(tmp_path / "a.npz", image=STACK, voxel_size=2.25)
    for name in ("a.tif", "b.TIFF", "a.npy", "a.npz"):
        assert_array_equal(read_image(tmp_path / name), STACK, strict=True)
    Image.fromarray(STACK[4]).save(tmp_path / "a.png")
    assert_array_equal(read_image(tmp_path / "a.png"), STACK[4])


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_colour_is_never_taken_for_depth(tmp_path, name):
    colours = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    Image.fromarray(colours).save(tmp_path / name)
    with pytest.raises(ValueError, match="3 channels that differ"):
        read_image(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name, channel=1), colours[..., 1])
    Image.fromarray(colours[..., 0]).convert("RGBA").save(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name), colours[..., 0])


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npz", "a.jpg"])
def test_file_that_is_no_image_is_refused_by_name(saved, name):
    with pytest.raises(ValueError, match=name):
        read_image(saved("x,y\n1,2\n", name))


SHELL, HOLE = [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]], [[1, 1], [2, 1], [2, 2], [1, 1]]
GEOMETRY = {"type": "Polygon", "coordinates": [SHELL, HOLE]}
FEATURE = {"type": "Feature", "properties": {}, "geometry": GEOMETRY}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "ring;x;y\n"
            + "".join(f"{i};{x};{y}\n" for i, r in enumerate([HOLE, SHELL]) for x, y in r),
        ),
        ("a.wkt", "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 1))"),
        ("a.json", json.dumps(GEOMETRY)),
        ("a.geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]})),
    ],
)
def test_polygon_file_keeps_its_hole(saved, name, text):
    assert read_polygon(saved(text, name)).volume == 15.5


def test_polygon_that_crosses_itself_is_refused_by_name(saved):
    with pytest.raises(ValueError, match=r"points.csv: The polygon is not valid"):
        read_polygon(saved("x,y\n0,0\n2,2\n2,0\n0,2\n"))
