"""Percent of patterns rejected at the 5% level, beside tests on spatstat's summary functions.

Usage: python benchmarks/power.py [panel] [25] [400] [3d]

"panel" reads the patterns in ../shared/data/power_panel; the others are simulated here. The rows
for spatstat need Rscript with that package, and take a few minutes for each table.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from sktda_rank import Box, RankCSRTest, simulate

PANEL = Path(__file__).resolve().parents[2] / "shared" / "data" / "power_panel"
N_CALIBRATIONS, N_PATTERNS, N_PEER_NULL = 10, 300, 1999


def models(n, d):
    """The panel's models, with the ranges of their interactions scaled to the mean spacing."""
    spacing, box = n ** (-1 / d), Box([0] * d, [1] * d)

    def reach(spacings_in_2d):
        """A radius that holds as many neighbours as in 2D."""
        ball = np.pi * spacings_in_2d**2
        return spacing * (spacings_in_2d if d == 2 else (ball / (4 / 3 * np.pi)) ** (1 / 3))

    def hole(*axes):
        return 1.0 * (np.linalg.norm(np.array(axes) - 0.5, axis=0) > reach(2.2))

    strauss = partial(simulate.strauss, n, n_sweeps=40)
    draws = {
        "strauss": partial(strauss, reach(0.5), 0.5),
        "strauss_weak": partial(strauss, reach(0.5), 0.7),
        "strauss_short": partial(strauss, reach(0.25), 0.2),
        "strauss_long": partial(strauss, reach(1), 0.7),
        "baddeley_silverman": partial(simulate.baddeley_silverman, round(1 / spacing), n_points=n),
        "matern_wide": partial(simulate.matern_cluster, n / 10, reach(2), 10, n_points=n),
        "matern_tiny": partial(simulate.matern_cluster, 2 * n, reach(0.5), 0.5, n_points=n),
        "hole": partial(simulate.inhomogeneous_poisson, hole, n_points=n),
        "gradient": partial(
            simulate.inhomogeneous_poisson, lambda x, *_: np.exp(-1.5 * x), n_points=n
        ),
    }
    return {name: partial(draw, window=box) for name, draw in draws.items()}


def our_rates(samples, **options):
    _, n, d = next(iter(samples.values())).shape
    rates = []
    for seed in range(N_CALIBRATIONS):
        box = Box([0] * d, [1] * d)
        test = RankCSRTest(window=box, n_points=n, random_state=seed, n_jobs=2, **options).fit()
        rates.append([100 * test.predict(patterns).mean() for patterns in samples.values()])
    return np.mean(rates, axis=0)


def spatstat_summaries(patterns):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "points"), Path(folder, "summaries")
        patterns.astype(np.float64).tofile(source)
        script = Path(__file__).with_name("spatstat_summaries.R")
        subprocess.run(["Rscript", script, source, target, str(patterns.shape[1])], check=True)
        return np.fromfile(target).reshape(len(patterns), -1)


def extreme_rank_order(curves):
    """Score curves by extreme rank length among the first N_PEER_NULL, larger for more extreme."""
    ranks = np.empty(curves.shape, dtype=">u2")
    for column, values in enumerate(curves.T):
        null = np.sort(values[:N_PEER_NULL])
        doubled = np.searchsorted(null, values, "left") + np.searchsorted(null, values, "right")
        own = np.arange(len(values)) < N_PEER_NULL
        ranks[:, column] = np.minimum(doubled, 2 * N_PEER_NULL - doubled) - own + 1
    return -np.unique(np.sort(ranks, axis=1), axis=0, return_inverse=True)[1].ravel()


def peer_rates(samples):
    n = next(iter(samples.values())).shape[1]
    null = np.random.default_rng(0).random((N_PEER_NULL, n, 2))
    summaries = spatstat_summaries(np.concatenate([null, *samples.values()]))
    clark_evans, quadrat = summaries[:, :2].T
    K, G, F = np.split(summaries[:, 2:], 3, axis=1)
    L, J = np.sqrt(K / np.pi), (1 - G) / np.maximum(1 - F, 1e-9)

    def centered(values):
        return values - values[:N_PEER_NULL].mean(axis=0)

    scores = {
        "DCLF on K": (centered(K) ** 2).sum(axis=1),
        "DCLF on L": (centered(L) ** 2).sum(axis=1),
        "MAD on L": np.abs(centered(L)).max(axis=1),
        "quadrat": extreme_rank_order(quadrat[:, None]),
        "Clark-Evans": extreme_rank_order(clark_evans[:, None]),
        "ERL on L": extreme_rank_order(L),
        "ERL on G": extreme_rank_order(G),
        "ERL on L, G, F, J": extreme_rank_order(np.c_[L, G, F, J]),
    }
    rates = {}
    for name, score in scores.items():
        rejected = score[N_PEER_NULL:] > np.quantile(score[:N_PEER_NULL], 0.95, method="higher")
        rates[name] = 100 * rejected.reshape(len(samples), -1).mean(axis=1)
    return rates | {"best of these, per model": np.max(list(rates.values()), axis=0)}


def table(name):
    n, d = {"panel": (100, 2), "25": (25, 2), "400": (400, 2), "3d": (125, 3)}[name]
    rng = np.random.default_rng(1)
    samples = {
        model: np.load(PANEL / f"{model}.npy")
        if name == "panel"
        else np.array([draw(random_state=rng).points for _ in range(N_PATTERNS)])
        for model, draw in models(n, d).items()
    }
    rows = {f'"{s}"': our_rates(samples, statistic=s) for s in ("multiscale", "rank", "paper")}
    if d == 2 and shutil.which("Rscript"):
        rows |= peer_rates(samples)
    print(f"\n{n} points in {d}D\n\n| test | {' | '.join(samples)} | mean |")
    print("|---" * (len(samples) + 2) + "|")
    for label, rates in rows.items():
        print(f"| {label} | {' | '.join(f'{rate:.0f}' for rate in rates)} | {rates.mean():.1f} |")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["panel", "25", "400", "3d"]:
        table(name)
