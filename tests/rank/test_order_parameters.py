from itertools import permutations

import numpy as np
import pytest

from sktda_rank import AlphaPersistence, Diagram, find_order_parameter, order_parameters, simulate

WHOLE_RADII = {"dimension": 1, "resolution": 5, "grid_range": (0, 5), "random_state": 0}


@pytest.fixture(scope="module")
def diagrams():
    return [Diagram({1: b}) for b in np.sort(np.random.default_rng(0).uniform(0, 5, (60, 30, 2)))]


def test_finneys_packing_has_the_counts_that_gudhi_gives(shared_data):
    table = np.loadtxt(shared_data / "finney/finney_packing.csv", delimiter=",", skiprows=1)
    (diagram,) = AlphaPersistence().transform([table[:, 1:]])
    assert order_parameters(diagram) == {"R1": 10505, "R2": 1029, "D1": 8193, "D2": -2139}


@pytest.mark.parametrize("radius", [1, 2.5e-6])
def test_fcc_has_two_tetrahedra_and_an_octahedron_for_each_sphere(radius):
    crystal = simulate.lattice("fcc", 4, spacing=2 * radius, periodic=True)
    (diagram,) = AlphaPersistence().transform([crystal])
    volume = 256 * 32**0.5  # in radii³, for 256 spheres
    values = order_parameters(diagram, radius=radius)
    # Euler's formula: 6 edges a sphere, and a surface of 3 voids a sphere on a 3-torus.
    assert values["R1"] * volume == pytest.approx(5 * 256 + 1)
    assert values["R2"] * volume == pytest.approx(3 * 256 + 2)
    assert values["D2"] * volume == pytest.approx(2 * 256)


def test_search_recovers_a_planted_point(diagrams):
    target = [7 - 2 * diagram.rank(1, 1.5, 3.5) for diagram in diagrams]
    found = find_order_parameter(diagrams, target, **WHOLE_RADII)
    assert found.points == ((1.5, 3.5),)
    assert found.correlation == pytest.approx(-1)


def test_search_recovers_a_planted_difference(diagrams):
    target = [d.rank(1, 2.5, 2.5) - d.rank(1, 0.5, 3.5) for d in diagrams]
    found = find_order_parameter(diagrams, target, difference=True, **WHOLE_RADII)
    assert found.points == ((2.5, 2.5), (0.5, 3.5))
    np.testing.assert_array_equal(found(diagrams), target)


def test_search_equals_brute_force_on_the_training_samples(diagrams):
    target = np.random.default_rng(1).normal(size=60)
    found = find_order_parameter(diagrams, target, difference=True, **WHOLE_RADII)
    train = np.setdiff1d(range(60), found.held_out)
    ranks = np.array([diagrams[i].rank(1, *np.add(np.triu_indices(5), 0.5)) for i in train])
    best = max(np.corrcoef(x - y, target[train])[0, 1] for x, y in permutations(ranks.T, 2))
    assert found.training_correlation == pytest.approx(best)


def test_noise_is_followed_only_on_the_samples_that_chose_the_points(diagrams):
    settings = {"dimension": 1, "difference": True, "resolution": 24}
    found = [
        find_order_parameter(diagrams, target, random_state=seed, **settings)
        for seed, target in enumerate(np.random.default_rng(2).normal(size=(20, 60)))
    ]
    assert np.mean([one.training_correlation for one in found]) > 0.4
    assert abs(np.mean([one.correlation for one in found])) < 0.16  # three standard errors


def test_groups_are_held_out_whole(diagrams):
    groups = np.arange(60) // 10
    found = find_order_parameter(diagrams, range(60), groups=groups, **WHOLE_RADII)
    assert sorted(np.bincount(groups[list(found.held_out)], minlength=6)) == [0] * 4 + [10] * 2


def test_searches_that_cannot_work_are_refused(diagrams):
    with pytest.raises(ValueError, match="one finite number for each of 60"):
        find_order_parameter(diagrams, [1, 2], dimension=1)
    with pytest.raises(ValueError, match="constant"):
        find_order_parameter(diagrams, [0.1] * 60, dimension=1)
    with pytest.raises(ValueError, match="needs 3 samples"):
        find_order_parameter(diagrams[:5], range(5), dimension=1)
    with pytest.raises(ValueError, match="H2 was not computed"):
        order_parameters(diagrams[0])


@pytest.mark.parametrize("radius", [0.1, 0.5, 3, 7.3])
def test_all_contacts_of_a_perfect_crystal_count_in_any_unit(radius):
    crystal = simulate.lattice("fcc", 3, spacing=2 * radius, periodic=True)
    (diagram,) = AlphaPersistence().transform([crystal])
    assert order_parameters(diagram, radius=radius)["D1"] == 0
