import ase.io
import gsd.hoomd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sktda_rank.io import read_image, read_patterns


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("formats/ortho_10frames.dump", (10, 500, 3)),
        ("formats/ortho.dump.gz", (1, 500, 3)),
        ("formats/triclinic_bcc_27.dump", (1, 27, 3)),
        ("formats/scaled_2atoms.dump", (1, 2, 3)),
        ("formats/2d_unwrapped.dump", (10, 1000, 2)),
        ("formats/2d_triclinic.dump", (1, 8192, 2)),
        ("formats/3d_unwrapped.dump", (1, 8100, 3)),
        ("formats/ges2.xyz", (10, 258, 3)),
        ("formats/LJsampletraj.gsd", (4, 1000, 3)),
        ("formats/ase_3atoms.extxyz", (1, 3, 3)),
        ("formats/aSi_N8.extxyz", (1, 8, 3)),
        ("colloids_3d/AR-Res06A_scan2_t890.xyz", (1, 28082, 3)),
        ("finney/finney_packing.csv", (1, 4021, 3)),
    ],
)
def test_file_has_its_published_frames_and_counts(shared_data, name, shape):
    assert np.shape([pattern.points for pattern in read_patterns(shared_data / name)]) == shape


@pytest.mark.parametrize(
    "name",
    [
        "ortho_10frames.dump",
        "ortho.dump.gz",
        "triclinic.dump",
        "triclinic_bcc_27.dump",
        "3d_unwrapped.dump",
        "ase_3atoms.extxyz",
        "aSi_N8.extxyz",
    ],
)
@pytest.mark.filterwarnings("ignore:.*The file ends after")
def test_boxes_and_points_agree_with_ase(shared_data, name):
    path = shared_data / "formats" / name
    options = {"format": "lammps-dump-text", "order": False} if "dump" in name else {}
    patterns = read_patterns(path, skip_missing=True)
    for pattern, atoms in zip(patterns, ase.io.read(path, ":", **options), strict=True):
        assert_allclose(pattern.window.vectors, atoms.cell.array, atol=1e-12)
        assert_allclose(pattern.window.origin, atoms.get_celldisp().ravel(), atol=1e-12)
        assert_allclose(pattern.points, atoms.positions)
        assert pattern.window.periodic == tuple(atoms.pbc)


def test_tilted_2d_box_is_square_once_its_tilt_is_removed(shared_data):
    (pattern,) = read_patterns(shared_data / "formats/2d_triclinic.dump")
    side = 97.5990850129
    assert_allclose(pattern.window.vectors, [[side, 0], [0.002927972550387, side]])


def test_gsd_frames_agree_with_gsd(shared_data):
    path = shared_data / "formats/LJsampletraj.gsd"
    with gsd.hoomd.open(path) as frames:
        for pattern, frame in zip(read_patterns(path), frames, strict=True):
            assert_allclose(pattern.points, frame.particles.position)
            assert_allclose(pattern.window.upper, 10.772174 / 2)


@pytest.mark.parametrize(
    ("name", "message", "n_points"),
    [
        ("short_by_2_rows.dump", "line 2055: The file ends after 2,046 of the 2,048", 2046),
        ("triclinic.dump", "line 391: The file ends after 382 of the 384", 382),
        ("imagej_Results_first20.csv", "line 4: ", 19),
    ],
)
def test_incomplete_file_is_reported_by_line(shared_data, name, message, n_points):
    with pytest.raises(ValueError, match=message):
        read_patterns(shared_data / "formats" / name)
    with pytest.warns(UserWarning, match=message):
        (pattern,) = read_patterns(shared_data / "formats" / name, skip_missing=True)
    assert pattern.n_points == n_points


def test_trackpy_table_has_x_first_in_each_of_its_frames(shared_data):
    path = shared_data / "colloids_2d/bulk_water_trackpy.csv"
    patterns = read_patterns(path)
    assert len(patterns) == 20
    for pattern, (_, table) in zip(patterns, pd.read_csv(path).groupby("frame"), strict=True):
        assert_allclose(pattern.points, table[["x", "y"]])


@pytest.mark.filterwarnings("error")
def test_fourth_unnamed_column_is_not_a_coordinate(shared_data):
    path = shared_data / "colloids_3d/3d_6_0.54_0.dat"
    table = np.loadtxt(path)
    with pytest.warns(UserWarning, match="column 3 was left out"):
        assert_allclose(read_patterns(path)[0].points, table[:, :3])
    assert_allclose(read_patterns(path, columns={"radius": 3})[0].radii, table[:, 3])
    assert read_patterns(path, columns={"radius": 3}, radii=False)[0].points.shape == (16384, 3)


def test_sandstone_is_a_cube_of_100_voxels(shared_data):
    assert read_image(shared_data / "porous/leopard_100.npz").shape == (100, 100, 100)
