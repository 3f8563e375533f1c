import numpy as np
import pytest
from scipy import stats

from sktda_rank import (
    Diagram,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    explained_variance_interval,
    mean_band,
)


def functions_of(bar_sets, **options):
    vectorizer = RankFunctionVectorizer(
        resolution=4, grid_range=(0, 1), sampling="point", **options
    )
    return vectorizer.inverse_transform(vectorizer.fit_transform([{1: b} for b in bar_sets]))


def test_simultaneous_band_covers_the_true_mean_at_its_level():
    rng = np.random.default_rng(0)
    functions = functions_of(np.sort(rng.random((200 * 20, 30, 2)))).reshape(200, 20)
    a, b = (np.array(np.triu_indices(4)) + 0.5) / 4
    truth = 30 * 2 * a * (1 - b)
    bands = [mean_band(f, confidence=0.8, n_resamples=199, random_state=rng) for f in functions]
    covered = [((lo.values[1] <= truth) & (truth <= hi.values[1])).all() for _, lo, hi in bands]
    assert np.mean(covered) == pytest.approx(0.8, abs=0.085)  # three standard errors


def test_pointwise_band_has_the_width_of_the_normal_interval():
    counts = np.random.default_rng(0).poisson(50, 100)
    functions = functions_of([[[0, 1]] * count for count in counts])
    band = mean_band(functions, simultaneous=False, n_resamples=9999, random_state=0)
    limits = [function.evaluate(1, 0.2, 0.8) - counts.mean() for function in band]
    np.testing.assert_allclose(limits, np.array([0, -1.96, 1.96]) * stats.sem(counts), 0.06, 1e-9)


def test_strata_remove_the_spread_between_groups_and_masks_are_kept():
    functions = functions_of([[[0, 1]] * n for n in (1, 1, 1, 9, 9)], weight=lambda t: t < 0.4)
    band = mean_band(functions, strata=list("aaabb"), random_state=0)
    assert [function.evaluate(1, 0.1, 0.2) for function in band] == pytest.approx([4.2] * 3)
    assert np.isnan(band.upper.evaluate(1, 0.1, 0.9))


def test_variance_interval_matches_the_pca_and_the_normal_theory():
    rows = np.random.default_rng(0).normal(size=(400, 2)) * [2, 1]
    interval = explained_variance_interval(rows, 2, random_state=0)
    pca = WeightedFunctionalPCA().fit(rows)
    np.testing.assert_allclose(interval.ratio, pca.explained_variance_ratio_)
    # Each eigenvalue has a relative variance of 2 / n, so a share p has a deviation 2 p q / √n.
    width = 2 * 1.96 * 2 * interval.ratio.prod() / 20
    np.testing.assert_allclose(interval.upper - interval.lower, width, rtol=0.2)
    assert ((interval.lower < interval.ratio) & (interval.ratio < interval.upper)).all()


def test_variance_interval_allows_for_the_bias_of_a_weak_first_component():
    deviations, rng = 1 / np.sqrt(np.arange(2, 22)), np.random.default_rng(0)
    truth = deviations[0] ** 2 / (deviations**2).sum()
    intervals = [
        explained_variance_interval(rows, n_resamples=99, random_state=rng)
        for rows in rng.normal(size=(40, 25, 20)) * deviations
    ]
    assert np.mean([i.lower[0] <= truth <= i.upper[0] for i in intervals]) >= 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "between 0 and 1"),
        ({"n_resamples": 10}, "too few"),
        ({"strata": [0, 0, 1]}, "at least 2 samples"),
        ({"strata": [0, 0]}, "3 samples but strata"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mean_band(functions_of([[[0, 1]]] * 3), **options)
    with pytest.raises(ValueError, match=message):
        explained_variance_interval(np.eye(3), **options)


def test_diagrams_are_not_taken_for_functions():
    with pytest.raises(ValueError, match="inverse_transform"):
        mean_band([Diagram({1: [[0, 1]]})] * 3)
