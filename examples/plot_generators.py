"""
The particles behind a feature
==============================

A simulated crystal in a periodic box has lost four atoms. Its ordinary loops die near a radius of
0.58, and those around the vacancies near 1. Selecting that region of the diagram finds them.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from sktda_rank import AlphaPersistence, PointPattern, plot, simulate

crystal = simulate.lattice("hexagonal", (14, 8), noise=0.03, periodic=True, random_state=0)
pattern = PointPattern(np.delete(crystal.points, [40, 77, 150, 201], axis=0), crystal.window)
(diagram,) = AlphaPersistence(generators=True).transform([pattern])

# %%
# On a torus the largest void is the last to fill, so it is the birth of the one bar in H2.
rows = np.union1d(diagram.particles(1, death=(0.8, 1.2), role="death"), diagram.particles(2))

figure, axes = plt.subplots(1, 2, figsize=(9, 4.3), layout="constrained")
plot.diagram(diagram, ax=axes[0]).axhspan(0.8, 1.02, color="C3", alpha=0.1)
plot.pattern(pattern, radius=0.45, highlight=rows, ax=axes[1])
