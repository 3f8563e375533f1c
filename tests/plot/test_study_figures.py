import numpy as np
import pytest

from sktda_rank import AlphaPersistence, Diagram, Interval, RankFunctionVectorizer, mean_band, plot


@pytest.fixture(scope="module")
def functions():
    vectorizer = RankFunctionVectorizer(resolution=4, grid_range=(0, 4))
    diagrams = [Diagram({1: [[1, 3]] * n}) for n in range(1, 8)]
    return vectorizer.inverse_transform(vectorizer.fit_transform(diagrams))


def test_histogram_counts_finite_bars_with_births_across():
    diagram = Diagram({1: [[0.5, 1.5], [0.6, 1.6], [0.1, 0.2], [0, np.inf]]})
    ax = plot.diagram_histogram(diagram, 1, bins=2, limits=(0, 2))
    assert ax.collections[0].get_array().filled(0).tolist() == [[1, 0], [2, 0]]


def test_marked_shapes_are_the_bars_of_touching_spheres():
    tetrahedron = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 2**0.5
    octahedron = np.r_[np.eye(3), -np.eye(3)] * 2**0.5
    diagrams = AlphaPersistence().transform([3 * tetrahedron, 3 * octahedron])
    marks = {text.get_text(): text.xy for text in plot.touching_spheres(2, radius=3).texts}
    assert marks["tetrahedron"] == pytest.approx(diagrams[0].bars[2][0])
    assert marks["octahedron"] == pytest.approx(diagrams[1].bars[2][0])
    assert plot.touching_spheres(1, radius=3).texts[0].xy == pytest.approx(diagrams[0].bars[1][0])


def test_contours_span_the_values(functions):
    levels = plot.rank_function(functions[-1], contours=4).collections[1].levels
    assert levels == pytest.approx(7 * np.array([1, 3, 5, 7]) / 8)


def test_scree_shows_shares_their_total_and_their_limits():
    ax = plot.scree(Interval(*np.array([[0.7, 0.2], [0.6, 0.1], [0.8, 0.3]])))
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([70, 20])
    assert ax.lines[0].get_ydata() == pytest.approx([70, 90])
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx([60, 80])


def test_relation_keeps_labels_as_text_and_omits_an_undefined_correlation():
    ax = plot.relation([1, 1], [2, 3], ["$a", "b"], labels=("$\\bad$", "y"))
    ax.figure.canvas.draw()
    assert (ax.get_title(), ax.get_xlabel()) == ("", "\\$\\bad\\$")


def test_band_follows_the_mean_along_its_line(functions):
    band = mean_band(functions, random_state=0)
    assert plot.band(band).lines[0].get_ydata() == pytest.approx([0, 4, 4, 0])
    assert plot.band(band, lifetime=1).lines[0].get_ydata()[:3] == pytest.approx([0, 4, 0])


@pytest.mark.parametrize("dimension", [2, 3])
def test_map_colours_each_place_by_its_score(dimension):
    ax = plot.score_map(np.eye(3)[:, :dimension], [5, 6, 7])
    assert ax.collections[0].get_array().tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.relation([1, 2], [1]), "one number a sample"),
        (lambda: plot.score_map([[0, 0]], [1, 2]), "one value for each"),
        (lambda: plot.touching_spheres(0), "H1 and H2"),
        (lambda: plot.diagram_histogram(Diagram({1: []}), 2), "not 2"),
        (lambda: plot.diagram_histogram(Diagram({1: []}), 1, limits=(2, 1)), "low < high"),
    ],
)
def test_mismatched_input_is_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
