"""Classify spoilt md_phases cubes by rank functions and by what a physicist would use instead.

Every method sees the same cubes and the atoms around them, has six settings to choose from, and is
scored by the same classifier on the same splits. No feature uses the labels.
"""

import time
from collections import Counter, defaultdict
from itertools import product

import freud
import numpy as np
from gudhi.representations import PersistenceImage
from phase_data import MARGIN, SIDE, cut, spoilt_snapshots, tuned_accuracy
from sklearn.preprocessing import scale

from sktda_rank import EdgeCorrectedPersistence, Exponential, RankFunctionVectorizer, sub_boxes

# The deviation of the noise in mean spacings, and the share of atoms removed.
CONDITIONS = [(0, 0), (0.05, 0), (0.1, 0), (0.15, 0), (0, 0.25), (0, 0.5), (0, 0.7), (0.05, 0.25)]
N_DRAWS = 3


def freud_systems(snapshots):
    """Yield each whole snapshot as freud takes it, with a mask of the atoms in each cube."""
    for snapshot, _ in snapshots:
        box = freud.Box(*np.diag(snapshot.window.vectors))
        masks = [cube.window.contains(snapshot.points) for cube in sub_boxes(snapshot, SIDE)]
        yield freud.AABBQuery(box, box.wrap(snapshot.points)), masks


def steinhardt(snapshots):
    """Means and deviations of q4 and q6, both plain and averaged over neighbours."""
    rows = defaultdict(list)
    for (system, masks), count in product(freud_systems(snapshots), (4, 6, 8, 12, 14, 18)):
        query = {"num_neighbors": count, "exclude_ii": True, "r_guess": 1.8}
        bonds = system.query(system.points, query).toNeighborList()
        orders = [freud.order.Steinhardt([4, 6], average=mean) for mean in (False, True)]
        q = np.hstack([order.compute(system, bonds).particle_order for order in orders])
        rows[count] += [np.r_[q[mask].mean(axis=0), q[mask].std(axis=0)] for mask in masks]
    return [scale(np.array(features, dtype=float)) for features in rows.values()]


def pair_correlation(snapshots):
    """g(r) around the atoms of each cube, out to the margin, as it is and standardised."""
    rows = defaultdict(list)
    for (system, masks), bins in product(freud_systems(snapshots), (15, 30, 60)):
        rdf = freud.density.RDF(bins, r_max=MARGIN, r_min=1e-3)
        rows[bins] += [rdf.compute(system, system.points[mask]).rdf.astype(float) for mask in masks]
    return [form(features) for features in rows.values() for form in (np.array, scale)]


def persistence_images(diagrams):
    """Images of H0, H1 and H2 per point, each scaled to a total variance of 1."""
    counts, blocks = np.array([[d.n_points] for d in diagrams]), defaultdict(list)
    for k, width, power in product(range(3), (0.01, 0.03, 0.08), (0, 1)):
        image = PersistenceImage(width, lambda bar, p=power: bar[1] ** p, [24 if k else 1, 16])
        block = image.fit_transform([diagram.bars[k] for diagram in diagrams]) / counts
        blocks[width, power].append(block / np.sqrt(block.var(axis=0).sum()))
    return [np.hstack(parts) for parts in blocks.values()]


def rank_functions(diagrams):
    return [
        RankFunctionVectorizer(weight=weight, resolution=resolution).fit_transform(diagrams)
        for resolution, weight in product((32, 16), ("uniform", "exponential", Exponential(0.02)))
    ]


def timed(seconds, name, function, argument):
    start = time.process_time()
    result = function(argument)
    seconds[name] += time.process_time() - start
    return result


freud.parallel.set_num_threads(1)
seconds = defaultdict(float)
print("| noise | removed | rank, defaults | rank, tuned | q4 and q6 | g(r) | images |")
for noise, removed in CONDITIONS:
    accuracies = []
    for seed in range(N_DRAWS):
        snapshots = spoilt_snapshots(noise, removed, seed)
        cubes, phases = cut(snapshots)
        persistence = EdgeCorrectedPersistence(margin=MARGIN)
        diagrams = timed(seconds, "diagrams", persistence.transform, cubes)
        ranks = timed(seconds, "rank functions", rank_functions, diagrams)
        methods = [
            ranks[:1],
            ranks,
            timed(seconds, "q4 and q6", steinhardt, snapshots),
            timed(seconds, "g(r)", pair_correlation, snapshots),
            timed(seconds, "images", persistence_images, diagrams),
        ]
        accuracies.append([tuned_accuracy(features, phases, seed) for features in methods])
    cells = [f"{a.mean():.0f} ± {a.std():.0f}" for a in np.transpose(accuracies)]
    print(f"| {noise} | {removed:.0%} | {' | '.join(cells)} |", flush=True)
print("Cubes:", dict(Counter(phases.tolist())))
print("CPU seconds:", {name: round(spent, 1) for name, spent in seconds.items()})
