"""How accuracy and the first scores depend on the vectorizer's settings, changed one at a time.

The 2D patterns were simulated with spatstat, and the packings with this package.
"""

import numpy as np
from phase_data import DATA, MARGIN, cut, spoilt_snapshots, tuned_accuracy

from sktda_rank import (
    AlphaPersistence,
    EdgeCorrectedPersistence,
    Exponential,
    PointPattern,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    simulate,
    sub_boxes,
)

N_DRAWS = 10


def phases(noise, removed, seed):
    cubes, labels = cut(spoilt_snapshots(noise, removed, seed))
    return EdgeCorrectedPersistence(margin=MARGIN).transform(cubes), labels


def processes(seed):
    """Tell nine point processes apart, from 50 patterns of each."""
    files = sorted((DATA / "power_panel").glob("*.npy"))
    patterns = np.concatenate([np.load(file)[50 * seed : 50 * (seed + 1)] for file in files])
    return AlphaPersistence().transform(patterns), np.repeat(range(len(files)), 50)


def packings(seed):
    """Tell four close packing fractions apart, from 64 cubes of each."""
    fractions, rng, cubes = (0.58, 0.59, 0.6, 0.61), np.random.default_rng(seed), []
    for fraction in fractions:
        packing = simulate.sphere_packing(fraction, 40, random_state=rng)
        cubes += sub_boxes(PointPattern(packing.points, packing.window), 10)
    return AlphaPersistence().transform(cubes), np.repeat(fractions, 64)


def settings(diagrams):
    named = RankFunctionVectorizer(weight="exponential").fit(diagrams)
    lifetime = named.weight_.scale
    spans = [grid.edges[[0, -1]] for grid in named.grids_.values()]
    return {
        "defaults": {},
        '`weight="exponential"`': {"weight": "exponential"},
        '`weight="gaussian"`': {"weight": "gaussian"},
        '`weight="cutoff"`': {"weight": "cutoff"},
        "exponential, a tenth of that scale": {"weight": Exponential(lifetime / 10)},
        "exponential, a hundredth": {"weight": Exponential(lifetime / 100)},
        **{f"`resolution={count}`": {"resolution": count} for count in (4, 8, 16, 64)},
        "equal cells on the same range": {"grid_range": spans},
        "equal cells, `resolution=8`": {"grid_range": spans, "resolution": 8},
        '`sampling="point"`': {"sampling": "point"},
        "`balance=False`": {"balance": False},
        "`normalize=None`": {"normalize": None},
    }


TASKS = {
    "phases, noise 0.1": lambda seed: phases(0.1, 0, seed),
    "phases, half removed": lambda seed: phases(0, 0.5, seed),
    "2D processes": processes,
    "packings": packings,
}
accuracies, agreements = {}, {}
for task, draw in TASKS.items():
    for seed in range(N_DRAWS):
        diagrams, labels = draw(seed)
        reference = None
        for name, options in settings(diagrams).items():
            rows = RankFunctionVectorizer(**options).fit_transform(diagrams)
            first = WeightedFunctionalPCA(1).fit_transform(rows)[:, 0]
            reference = first if reference is None else reference
            accuracy = tuned_accuracy([rows], labels, seed)
            accuracies.setdefault(name, {}).setdefault(task, []).append(accuracy)
            agreements.setdefault(name, []).append(abs(np.corrcoef(first, reference)[0, 1]))

print(f"| setting | {' | '.join(TASKS)} | change from defaults | least PC1 agreement |")
defaults = np.array(list(accuracies["defaults"].values()))
for name, by_task in accuracies.items():
    table = np.array(list(by_task.values()))
    changes = (table - defaults).ravel()
    error = changes.std(ddof=1) / np.sqrt(changes.size)
    cells = " | ".join(f"{mean:.1f}" for mean in table.mean(axis=1))
    print(
        f"| {name} | {cells} | {changes.mean():+.1f} ± {error:.1f} | {min(agreements[name]):.3f} |"
    )
