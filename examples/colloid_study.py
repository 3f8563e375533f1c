"""
Colloids through their melting point
====================================

Section 5 of Robins and Turner, on simulated colloids: seven snapshots of about 800 particles at
each of four effective temperatures. It takes about two minutes, nearly all of it simulation. An
optional argument is the first of the four seeds.
"""

# %%
# Each system has 7,360 particles at unit density. The bond order ψ6 tells which have melted.
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import spearmanr
from sklearn.pipeline import make_pipeline

from sktda_rank import (
    AlphaPersistence,
    RankFunction,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    bond_order,
    component_functions,
    explained_variance_interval,
    plot,
    simulate,
    sub_boxes,
)

TEMPERATURES = (0.013, 0.014, 0.015, 0.016)
first_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
snapshots = []
for seed, temperature in enumerate(TEMPERATURES, first_seed):
    system = simulate.colloids(temperature, side=85, n_moves=200, random_state=seed)
    psi = bond_order(system)
    print(f"T = {temperature}: global ψ6 {abs(psi.mean()):.2f}, local ψ6 {abs(psi).mean():.2f}")
    snapshots += sub_boxes(system, side=800**0.5)[:7]
temperatures = np.repeat(TEMPERATURES, 7)
groups = [f"T = {temperature}" for temperature in temperatures]
diagrams = AlphaPersistence().transform(snapshots)

# %%
# As in the paper, each homology dimension gets its own principal components.
figure, axes = plt.subplots(4, 4, figsize=(17, 14), layout="constrained")
first_scores = {}
for k, in_paper in ((0, 96.7), (1, 86.4)):
    vectorizer = RankFunctionVectorizer(k, resolution=64, balance=False)
    pipeline = make_pipeline(vectorizer, WeightedFunctionalPCA(5))
    scores, rows = pipeline.fit_transform(diagrams), vectorizer.transform(diagrams)
    shares = explained_variance_interval(rows, 5, strata=temperatures, random_state=0)
    first_scores[k] = scores[:, 0]
    print(
        f"H{k}: PC1 explains {shares.ratio[0]:.1%} ({shares.lower[0]:.1%} to {shares.upper[0]:.1%})"
        f", in the paper {in_paper}%; rank correlation with T "
        f"{spearmanr(scores[:, 0], temperatures).statistic:.3f}"
    )
    plot.scree(shares, ax=axes[2 + k, 0]).set_title(f"H{k}")
    plot.relation(temperatures, scores[:, 0], labels=("T", f"H{k} PC1"), ax=axes[2 + k, 1])
    plot.scores(scores, groups, ax=axes[2 + k, 2]).set_title(f"H{k}")

# %%
# The coldest and the hottest snapshot, and the mean, variance and first component in H1.
for column, index in ((0, 0), (2, -1)):
    plot.pattern(snapshots[index], ax=axes[0, column]).set_title(groups[index])
    plot.diagram(diagrams[index], 1, ax=axes[0, column + 1]).set(xlim=(0.4, 1), ylim=(0.4, 1))
functions = vectorizer.inverse_transform(rows)
summaries = [RankFunction.mean(functions), RankFunction.variance(functions)]
summaries += list(component_functions(pipeline)[:2])
for ax, function, name in zip(axes[1], summaries, ("mean", "variance", "PC1", "PC2"), strict=True):
    plot.rank_function(function, contours=8, label=f"H1 {name}", ax=ax)
    ax.set(xlim=(0.45, 0.9), ylim=(0.45, 0.9))
plot.relation(*first_scores.values(), groups, labels=("H0 PC1", "H1 PC1"), ax=axes[2, 3])
local_order = [abs(bond_order(snapshot)).mean() for snapshot in snapshots]
plot.relation(local_order, first_scores[1], groups, labels=("local ψ6", "H1 PC1"), ax=axes[3, 3])
figure.suptitle("Simulated colloids")
Path("output").mkdir(exist_ok=True)
figure.savefig("output/colloid_study.png", dpi=90)
