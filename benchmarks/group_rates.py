"""How often compare_groups rejects at the 5% level, on simulated groups and shuffled labels."""

import argparse
import csv
import time
from functools import partial
from pathlib import Path

import numpy as np

from sktda_rank import AlphaPersistence, Box, PointPattern, RankFunctionVectorizer, simulate
from sktda_rank.inference.groups import compare_groups

PYRAMIDAL = Path(__file__).resolve().parents[2] / "shared" / "data" / "pyramidal"
compare = partial(
    compare_groups, vectorizer=RankFunctionVectorizer(resolution=16), n_permutations=199
)


def report(title, results):
    """Print the rate of the overall test, and that at which the map marks any cell."""
    overall = [result.pvalue for result in results]
    local = [min(v.min() for v in result.local_pvalues.values.values()) for result in results]
    rates = (f"{100 * np.mean(np.array(p) <= 0.05):.1f}" for p in (overall, local))
    print(f"| {title} | {len(results)} | {' | '.join(rates)} |", flush=True)


def two_groups(title, first, second, n_trials, rng, sizes=(10, 10)):
    labels, plain, matched = np.repeat([0, 1], sizes), [], []
    for _ in range(n_trials):
        patterns = [(first, second)[label](random_state=rng) for label in labels]
        plain.append(compare(patterns, labels, random_state=rng))
        matched.append(compare(patterns, labels, match_counts=True, random_state=rng))
    report(title, plain)
    report(f"{title}, match_counts", matched)


def nested(n_trials, rng):
    """Subjects differ in their intensity, and groups do not."""
    subjects = np.repeat(np.arange(10), 3)
    ignored, blocked = [], []
    for _ in range(n_trials):
        intensities = rng.uniform(30, 70, 10)[subjects]
        diagrams = AlphaPersistence().transform(
            [simulate.poisson(intensity, random_state=rng) for intensity in intensities]
        )
        ignored.append(compare(diagrams, subjects % 2, random_state=rng))
        blocked.append(compare(diagrams, subjects % 2, blocks=subjects, random_state=rng))
    report("Nested, blocks ignored", ignored)
    report("Nested, blocks given", blocked)


def pyramidal(n_trials, rng):
    rows = list(csv.DictReader((PYRAMIDAL / "labels.csv").read_text().splitlines()))
    labels, square = [row["group"] for row in rows], Box([0, 0], [1, 1])
    patterns = [
        PointPattern(np.loadtxt(PYRAMIDAL / row["file"], delimiter=",", skiprows=1), square)
        for row in rows
    ]
    diagrams = AlphaPersistence().transform(patterns)
    for title, samples, match in ("", diagrams, False), (", match_counts", patterns, True):
        results = [
            compare(samples, rng.permutation(labels), match_counts=match, random_state=rng)
            for _ in range(n_trials if match else 4 * n_trials)
        ]
        report(f"pyramidal, shuffled labels{title}", results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    n, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("| Groups | Trials | Rejected, % | Any cell marked, % |")
    if PYRAMIDAL.is_dir():
        pyramidal(n, rng)
    nested(2 * n, rng)
    sparse, dense = partial(simulate.poisson, 40), partial(simulate.poisson, 80)
    two_groups("Poisson 40 and Poisson 80", sparse, dense, n, rng)
    for sizes in (5, 15), (15, 5):
        two_groups(f"The same, in groups of {sizes}", sparse, dense, n, rng, sizes)
    few, many = (partial(simulate.thomas, 10, 0.05, size) for size in (4, 8))
    two_groups("Thomas, 4 and 8 points a cluster", few, many, n, rng)
    regular = partial(simulate.strauss, 80, 0.06, 0.4)
    two_groups("Poisson 40 and Strauss 80", sparse, regular, n // 5, rng)
    two_groups("Poisson 80 and Strauss 80", dense, regular, n // 5, rng)
    print(f"\nCPU time: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
