import numpy as np
import pytest

from sktda_rank import PointPattern, bond_order, packing_fraction, simulate, sub_boxes


def test_touching_fcc_spheres_fill_pi_over_root_eighteen():
    crystal = simulate.lattice("fcc", 8, spacing=2, periodic=True)
    spheres = PointPattern(crystal.points, crystal.window, 1)
    assert packing_fraction(spheres) == pytest.approx(np.pi / 18**0.5)
    # Four cells a side, whose faces pass through spheres.
    cube = sub_boxes(spheres, 4 * 8**0.5, margin=1)[0]
    assert packing_fraction(cube, margin=1) == pytest.approx(np.pi / 18**0.5, abs=0.008)


def test_bond_order_equals_freuds():
    freud = pytest.importorskip("freud")
    pattern = simulate.lattice("hexagonal", (12, 7), noise=0.2, periodic=True, random_state=0)
    box = freud.Box(*pattern.window.upper)
    points = box.wrap(np.c_[pattern.points, np.zeros(pattern.n_points)])
    expected = freud.order.Hexatic(6).compute((box, points), {"num_neighbors": 6}).particle_order
    np.testing.assert_allclose(bond_order(pattern), expected, atol=1e-4)


def test_measures_refuse_patterns_that_lack_what_they_need():
    with pytest.raises(ValueError, match="no radii"):
        packing_fraction(simulate.binomial(5))
    with pytest.raises(ValueError, match="more than 6 points in 2D"):
        bond_order(simulate.lattice("fcc", 2))
