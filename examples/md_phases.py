"""
Phases of molecular dynamics snapshots
======================================

Cubes of about 250 atoms are classified as bcc, fcc, hcp or liquid from their principal component
scores. The snapshots come from pyscal (Menon, Díaz Leines and Rogal). The optional argument is
their folder. It takes under a minute.
"""

# %%
# All snapshots are scaled to one density, so that only their structure can tell them apart.
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline

import sktda_rank as sr
from sktda_rank import scale_to_unit_density, sub_boxes

default = Path(__file__).parents[2] / "shared" / "data" / "md_phases"
folder = Path(sys.argv[1] if len(sys.argv) > 1 else default)
windows = json.loads((folder / "windows.json").read_text())
labels = pd.read_csv(folder / "labels.csv").query("phase in ['bcc', 'fcc', 'hcp', 'liquid']")
cubes, origins = [], []
for row, name in labels["file"].items():
    box = sr.Box(*np.transpose(windows[Path(name).stem]["box"]), periodic=True)
    snapshot = scale_to_unit_density(sr.PointPattern(pd.read_csv(folder / name), box))
    pieces = sub_boxes(snapshot, side=250 ** (1 / 3))
    cubes += pieces
    origins += [row] * len(pieces)
phases, files = (labels.loc[origins, column].to_numpy(str) for column in ("phase", "file"))

# %%
# Persistence learns nothing from the data, so it can be computed once, before the search.
diagrams = sr.AlphaPersistence().transform(cubes)
pipeline = make_pipeline(
    sr.RankFunctionVectorizer(), sr.WeightedFunctionalPCA(6), LinearDiscriminantAnalysis()
)
choices = {
    "rankfunctionvectorizer__weight": [sr.Uniform(), sr.Exponential(0.1), sr.Exponential(0.02)],
    "rankfunctionvectorizer__resolution": [16, 32],
}
folds = StratifiedKFold(3, shuffle=True, random_state=0)
search = GridSearchCV(pipeline, choices, cv=folds, n_jobs=2)

# %%
# The whole search is repeated within each training set, for ten shuffles into five folds.
on_cubes = [
    cross_val_predict(search, diagrams, phases, cv=StratifiedKFold(5, shuffle=True, random_state=s))
    for s in range(10)
]
right = pd.DataFrame(np.transpose(on_cubes) == phases[:, None])
print(f"Unseen cubes: {right.mean(axis=None):.1%}; right of {len(phases)}:", *right.sum())
print(right.mean(axis=1).groupby(phases).agg(["size", "mean"]).round(2))

# %%
# Holding out whole files is harder: what is left of a phase may be one cube of another metal.
warnings.filterwarnings("ignore", "The least populated class")
on_files = cross_val_predict(search, diagrams, phases, groups=files, cv=LeaveOneGroupOut())
print(f"\nUnseen files: {np.mean(on_files == phases):.1%}")
print(pd.crosstab(pd.Series(files, name="file"), pd.Series(on_files, name="predicted")))

# %%
scores = search.fit(diagrams, phases).best_estimator_[:-1].transform(diagrams)
ax = sr.plot.scores(scores, phases)
ax.set_title("Snapshots from pyscal (Menon, Díaz Leines and Rogal)")
Path("output").mkdir(exist_ok=True)
ax.figure.savefig("output/md_phases.png")
