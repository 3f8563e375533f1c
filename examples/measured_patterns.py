"""
Classic measured patterns
=========================

Each pattern is tested in its own window: a box, a polygon or a ball. The data are read from
``../shared/data``. They are those of spatstat.data (Baddeley, Turner and Rubak): cells by Crick and
Ripley, redwoods by Strauss, pines by Numata, the trees of ``bei`` by Hubbell, Foster and Condit,
ants' nests by Harkness and Isham, and Chorley's cancer cases by Diggle. Finney's packing is from
the Digital Rocks Portal, through porespy.
"""

# %%
import json
from pathlib import Path

import numpy as np

from sktda_rank import Ball, Box, PointPattern, Polygon, RankCSRTest
from sktda_rank.io import read_patterns

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
windows = json.loads((DATA / "patterns_2d" / "windows.json").read_text())

patterns = {}
for name in ["cells", "redwood", "japanesepines", "bei", "ants", "chorley"]:
    rings = [ring["vertices"] for ring in windows[name].get("rings", [])]
    window = Polygon(rings[0], rings[1:]) if rings else Box(*np.transpose(windows[name]["box"]))
    points = read_patterns(DATA / "patterns_2d" / f"{name}.csv")[0].points
    patterns[name] = PointPattern(points, window)

centers = read_patterns(DATA / "finney" / "finney_packing.csv")[0].points
patterns["finney"] = PointPattern(centers, Ball([0, 0, 0], np.linalg.norm(centers, axis=1).max()))

for name, pattern in patterns.items():
    (result,) = RankCSRTest(random_state=0, n_jobs=2).fit([pattern]).test([pattern])
    print(f"| {name} | {result.n_points} | {result.pvalue} | {result.explanation} |")
