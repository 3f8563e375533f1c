import pickle
from collections.abc import Sized
from dataclasses import FrozenInstanceError

import gudhi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sktda_rank import Diagram, RankFunctionVectorizer, as_diagrams
from tests.support import RECTANGLE, diagram_of

LEVELS = st.integers(-3, 6).map(float)
BARS = st.lists(st.tuples(LEVELS, LEVELS | st.just(np.inf)).map(sorted), max_size=40)


def test_an_infinite_bar_counts_at_every_b():
    diagram = Diagram({0: [[0, 1], [0, np.inf]]})
    assert [diagram.rank(0, 0.2, b) for b in (0.5, 1, 3, np.inf)] == [2, 1, 1, 1]


@given(BARS, st.lists(st.tuples(LEVELS, LEVELS).map(sorted), min_size=1))
def test_rank_is_a_brute_force_count(bars, queries):
    expected = [sum(birth <= a and death > b for birth, death in bars) for a, b in queries]
    assert Diagram({1: bars}).rank(1, *np.transpose(queries)).tolist() == expected


def test_arguments_broadcast():
    diagram = Diagram({1: [[1, 4], [2, 5]]})
    assert diagram.rank(1, [[1], [2]], [3, 4, 5]).tolist() == [[1, 0, 0], [2, 1, 0]]
    assert diagram.betti(1, [0, 1, 2, 4]).tolist() == [0, 1, 2, 1]


def test_a_diagram_is_frozen_even_after_pickling():
    original = diagram_of(RECTANGLE, generators=True)
    diagram = pickle.loads(pickle.dumps(original))
    assert diagram == original
    assert not isinstance(diagram, Sized)
    np.testing.assert_array_equal(diagram.particles(1), original.particles(1))
    with pytest.raises(FrozenInstanceError):
        diagram.n_points = 3
    with pytest.raises(TypeError):
        diagram.bars[1] = []
    for frozen in (diagram, original):
        with pytest.raises(ValueError, match="read-only"):
            frozen.bars[1][0, 0] = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Diagram({1: [[2, 1]]}), "death before its birth"),
        (lambda: Diagram({1: [[0, np.nan]]}), "NaN"),
        (lambda: Diagram({1: [1, 2]}), r"shape \(m, 2\)"),
        (lambda: Diagram({-1: []}), "homology dimension"),
        (lambda: Diagram({1: []}).rank(1, 2, 1), "a ≤ b"),
        (lambda: Diagram({1: []}).rank(2, 1, 2), "H2 was not computed"),
        (lambda: Diagram({1: []}).particles(1), "generators=True"),
        (lambda: as_diagrams([{0: []}, {1: [[2, 1]]}]), "Diagram 1: .*death before"),
        (lambda: as_diagrams([np.array(RECTANGLE)]), "Diagram 0: .*AlphaPersistence"),
        (lambda: as_diagrams([np.full((4, 3), 0.5)]), "Diagram 0: .*AlphaPersistence"),
        (lambda: as_diagrams(Diagram({})), "wrap it in a list"),
    ],
)
def test_bad_diagrams_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_gudhis_squared_radii_become_radii():
    pairs = gudhi.AlphaComplex(points=RECTANGLE).create_simplex_tree().persistence()
    assert as_diagrams([pairs], units="squared")[0].bars[1].tolist() == [[4, 5]]


@pytest.mark.parametrize(
    "foreign",
    [
        [(1, (2.0, 6.0)), (0, (0.0, 4.0))],
        {"dgms": [np.array([[0, 4.0]]), np.array([[2, 6.0]])], "num_edges": 3},
        [np.array([[0, 4.0]]), np.array([[2, 6.0]])],
        np.array([[0, 4, 0], [2, 6, 1], [2, 2, 1.0]]),
    ],
    ids=["gudhi", "ripser", "arrays", "giotto"],
)
def test_foreign_formats_give_one_diagram_and_one_row(foreign):
    assert as_diagrams([foreign], units="diameter")[0] == Diagram({0: [[0, 2]], 1: [[1, 3]]})
    np.testing.assert_array_equal(
        RankFunctionVectorizer().fit_transform([foreign]),
        RankFunctionVectorizer().fit_transform([Diagram({0: [[0, 4]], 1: [[2, 6]]})]),
    )


def test_bare_arrays_take_the_dimension_that_is_named():
    assert as_diagrams([np.array([[1, 2]])], 2)[0] == Diagram({2: [[1, 2]]})
