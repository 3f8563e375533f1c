"""
Where do two groups of patterns differ?
=======================================

Two simulated groups differ both in their counts and in their arrangement. Matching the counts
leaves the arrangement: the repelling points join later, and close their loops at a common radius.
"""

import matplotlib.pyplot as plt
import numpy as np

from sktda_rank import compare_groups, simulate
from sktda_rank.plot import group_differences

rng = np.random.default_rng(0)
patterns = [simulate.poisson(80, random_state=rng) for _ in range(20)]
patterns += [simulate.strauss(100, 0.06, 0.3, random_state=rng) for _ in range(20)]
labels = ["random"] * 20 + ["repelling"] * 20

comparison = compare_groups(patterns, labels, match_counts=True, random_state=0)
print(comparison)

# %%
# Shading and dots mark the cells that differ, corrected for looking at all of them.
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
group_differences(comparison, 0, ax=left)
group_differences(comparison, 1, group="repelling", ax=right)
plt.show()
