"""
From files to an answer on the command line
===========================================

Simulated patterns are saved as files, and then analysed by ``sktda-rank test`` and
``sktda-rank pca`` as a user's own would be. ``make demo`` runs this script. It leaves two reports
and a figure in ``output/demo``.
"""

# %%
# Simulate the files
# ------------------
# Three tables of 100 points in the unit square: random, repelling each other, and in clusters.
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sktda_rank import Box, plot, simulate

folder = Path("output/demo")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)

patterns = {
    "random": simulate.binomial(100, random_state=rng),
    "regular": simulate.strauss(100, 0.06, 0.2, random_state=rng),
    "clustered": simulate.thomas(12, 0.04, 8, n_points=100, random_state=rng),
}
for name, pattern in patterns.items():
    pd.DataFrame(pattern.points, columns=["x", "y"]).to_csv(folder / f"{name}.csv", index=False)

# %%
# Six snapshots of each of four phases, in extended XYZ files with periodic boxes. The crystals
# are noisy lattices, and the "liquid" is a pattern of repelling points. All have one particle per
# unit volume, so that only their structure differs. hcp is left out: it has the same voids as fcc,
# and at this size and noise the leading components do not tell the two apart.


def snapshot(phase):
    if phase == "liquid":
        cube = Box([0, 0, 0], [6, 6, 6], periodic=True)
        return simulate.strauss(216, 0.85, 0.01, cube, random_state=rng)
    n_cells = {"fcc": 4, "bcc": 5, "cubic": 6}[phase]
    noise = rng.uniform(0.03, 0.06)
    return simulate.lattice(phase, n_cells, noise=noise, periodic=True, random_state=rng)


def save_xyz(path, pattern):
    scale = np.cbrt(pattern.n_points / pattern.window.volume)
    lattice = " ".join(f"{value:.6f}" for value in scale * pattern.window.vectors.ravel())
    header = f'{pattern.n_points}\nLattice="{lattice}"'
    np.savetxt(path, scale * pattern.points, fmt="X %.6f %.6f %.6f", header=header, comments="")


phases = ("fcc", "bcc", "cubic", "liquid")
labels = {f"{phase}_{number}.xyz": phase for phase in phases for number in range(6)}
for name, phase in labels.items():
    save_xyz(folder / name, snapshot(phase))
pd.Series(labels, name="label").to_csv(folder / "labels.csv", index_label="file")

# %%
# Run the commands
# ----------------


def run(command):
    """Run a command in the demo's folder, expanding wildcards as a shell would."""
    print(f"\n$ sktda-rank {command}", flush=True)
    arguments = []
    for word in shlex.split(command):
        arguments += sorted(path.name for path in folder.glob(word)) if "*" in word else [word]
    subprocess.run([sys.executable, "-m", "sktda_rank.cli", *arguments], cwd=folder, check=True)


print(f"All data here are simulated. The files are in {folder}.")
run("test random.csv regular.csv clustered.csv --window 0,1,0,1 -o test.csv --report test.html")
run("pca *.xyz --labels labels.csv -o scores.csv --report pca.html")

# %%
# Draw the results
# ----------------
verdicts, scores = (pd.read_csv(folder / name) for name in ("test.csv", "scores.csv"))
figure, axes = plt.subplots(1, 4, figsize=(13, 3.4), layout="constrained")
for ax, (name, pattern), pvalue in zip(axes[:3], patterns.items(), verdicts["pvalue"], strict=True):
    plot.pattern(pattern, ax=ax).set_title(f"Simulated, {name}: p = {pvalue:g}")
plot.scores(scores[["PC1", "PC2", "PC3"]], scores["label"], components=(1, 2), ax=axes[3])
axes[3].set_title("Simulated phases")
figure.savefig(folder / "demo.png", dpi=110)
print(f"\nOpen {folder / 'test.html'}, {folder / 'pca.html'} and {folder / 'demo.png'}.")
