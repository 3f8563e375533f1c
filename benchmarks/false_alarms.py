"""Percent of patterns from the null that RankCSRTest flags at alpha = 0.05.

Usage: python benchmarks/false_alarms.py [WORD ...], for the cases whose names hold a word.

Every test is fitted for 100 points in the unit square, and has to calibrate again for the rest.
"""

import sys
from functools import partial

import numpy as np

from sktda_rank import Ball, Box, PointPattern, Polygon, RankCSRTest, simulate

N_CALIBRATIONS, N_PATTERNS = 20, 200
SQUARE, CUBE = Box([0, 0], [1, 1]), Box([0, 0, 0], [1, 1, 1])
COURTYARD = Polygon([[0, 0], [5, 0], [5, 2], [2, 2], [2, 5], [0, 5]], [[[1, 1], [1.5, 1], [1, 3]]])


def uniform(n, window, *, stated=True, rounded=False):
    def draw(random_state):
        points = window.sample(n, random_state)
        if rounded:
            step = 0.1 * (window.volume / n) ** (1 / window.dimension)
            points = np.rint(points / step) * step
            if stated and not window.contains(points).all():
                return draw(random_state)
        return PointPattern(points, window if stated else None)

    return draw


def voxel_indices(random_state):
    return PointPattern(random_state.integers(0, 12, (100, 3)), Box([0, 0, 0], [12, 12, 12]))


def inhomogeneous(intensity):
    return partial(simulate.inhomogeneous_poisson, intensity, n_points=100), {
        "intensity": intensity
    }


STRAUSS = partial(simulate.strauss, radius=0.08, gamma=0.3, n_sweeps=10)
CASES = {
    "100 points, as fitted": (uniform(100, SQUARE), {}),
    "10 points": (uniform(10, SQUARE), {}),
    "30 points": (uniform(30, SQUARE), {}),
    "80 points": (uniform(80, SQUARE), {}),
    "1,000 points": (uniform(1000, SQUARE), {}),
    "4 x 0.25 box": (uniform(100, Box([0, 0], [4, 0.25])), {}),
    "100 x 0.01 box": (uniform(100, Box([0, 0], [100, 0.01])), {}),
    "polygon with a hole": (uniform(100, COURTYARD), {}),
    "disc": (uniform(100, Ball([0, 0], 1)), {}),
    "torus": (uniform(100, Box([0, 0], [1, 1], periodic=True)), {}),
    "3D cube": (uniform(100, CUBE), {}),
    "3D ball": (uniform(100, Ball([0, 0, 0], 1)), {}),
    "3D torus, 50 points": (uniform(50, Box([0, 0, 0], [1, 1, 1], periodic=True)), {}),
    "no window, 10 points": (uniform(10, SQUARE, stated=False), {}),
    "no window, 30 points": (uniform(30, SQUARE, stated=False), {}),
    "no window, 3 x 1 box": (uniform(100, Box([0, 0], [3, 1]), stated=False), {}),
    "no window, 3D": (uniform(100, CUBE, stated=False), {}),
    "intensity function": inhomogeneous(lambda x, y: np.exp(-3 * x)),
    "intensity image": inhomogeneous([[1, 4], [0, 2]]),
    "Strauss simulator, 50 points": (partial(STRAUSS, 50), {"null": STRAUSS}),
    "rounded, 100 points": (uniform(100, SQUARE, rounded=True), {}),
    "rounded, 1,000 points": (uniform(1000, SQUARE, rounded=True), {}),
    "rounded, disc": (uniform(100, Ball([0, 0], 1), rounded=True), {}),
    "rounded, no window": (uniform(100, SQUARE, stated=False, rounded=True), {}),
    'statistic="rank"': (uniform(100, SQUARE), {"statistic": "rank"}),
    'statistic="paper"': (uniform(100, SQUARE), {"statistic": "paper"}),
}


def rate(number, draw, options, flag):
    rates = []
    for calibration in range(N_CALIBRATIONS):
        rng = np.random.default_rng([number, calibration])
        test = RankCSRTest(random_state=rng, **options).fit(
            [simulate.binomial(100, random_state=rng)]
        )
        results = test.test([draw(random_state=rng) for _ in range(N_PATTERNS)])
        rates.append(100 * np.mean([flag(result) for result in results]))
    return f"{np.mean(rates):.1f} ± {np.std(rates, ddof=1) / np.sqrt(N_CALIBRATIONS):.1f}"


if __name__ == "__main__":
    rows = [(name, *case, lambda result: result.flagged) for name, case in CASES.items()]
    rows.append(("global envelope", uniform(100, SQUARE), {}, lambda r: r.envelope.pvalue <= 0.05))
    # Each of these patterns needs a calibration of its own.
    few = {"n_mean": 40, "n_simulations": 99}
    rows.append(("voxel indices in 12³, 99 simulations", voxel_indices, few, lambda r: r.flagged))
    for number, (name, *arguments) in enumerate(rows):
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"| {name} | {rate(number, *arguments)} |", flush=True)
