"""How often compare_groups rejects at the 5% level, on simulated groups and shuffled labels."""

import argparse
import csv
import time
from functools import partial
from pathlib import Path

import numpy as np

from sktda_rank import (
    AlphaPersistence,
    Box,
    PointPattern,
    RankFunctionVectorizer,
    compare_groups,
    simulate,
)

PYRAMIDAL = Path(__file__).resolve().parents[2] / "shared" / "data" / "pyramidal"
WAYS = [{}, {"match_counts": True}, {"match_counts": True, "n_thinnings": 10}]
compare = partial(
    compare_groups, vectorizer=RankFunctionVectorizer(resolution=16), n_permutations=199
)


def report(title, columns):
    """Print the rate of the overall test, and in brackets that at which the map marks any cell."""
    cells = []
    for results in columns:
        overall = np.mean([result.pvalue <= 0.05 for result in results])
        local = [min(v.min() for v in result.local_pvalues.values.values()) for result in results]
        cells.append(f"{100 * overall:.1f} ({100 * np.mean(np.array(local) <= 0.05):.1f})")
    print(f"| {title} | {len(columns[0])} | {' | '.join(cells)} |", flush=True)


def two_groups(title, first, second, n_trials, rng, sizes=(10, 10)):
    labels = np.repeat([0, 1], sizes)
    trials = [[(first, second)[k](random_state=rng) for k in labels] for _ in range(n_trials)]
    report(title, [[compare(x, labels, random_state=rng, **way) for x in trials] for way in WAYS])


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
    report("Nested, blocks ignored", [ignored])
    report("Nested, blocks given", [blocked])


def pyramidal(n_trials, rng):
    rows = list(csv.DictReader((PYRAMIDAL / "labels.csv").read_text().splitlines()))
    labels, square = [row["group"] for row in rows], Box([0, 0], [1, 1])
    patterns = [
        PointPattern(np.loadtxt(PYRAMIDAL / row["file"], delimiter=",", skiprows=1), square)
        for row in rows
    ]
    trials = [rng.permutation(labels) for _ in range(n_trials)]
    columns = [[compare(patterns, y, random_state=rng, **way) for y in trials] for way in WAYS]
    report("pyramidal, shuffled labels", columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    n, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("| Groups | Trials | As observed | Counts matched | Matched, 10 thinnings |")
    if PYRAMIDAL.is_dir():
        pyramidal(2 * n, rng)
    nested(n, rng)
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
