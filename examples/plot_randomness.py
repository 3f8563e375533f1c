"""
Is a pattern random?
====================

Three simulated patterns of 100 points are tested. Each result says whether, in which direction
and at what radii the pattern departs from complete spatial randomness.
"""

# %%
import matplotlib.pyplot as plt

from sktda_rank import RankCSRTest, plot, simulate

patterns = {
    "random": simulate.binomial(100, random_state=0),
    "Strauss": simulate.strauss(100, 0.05, 0.2, random_state=0),
    "Thomas": simulate.thomas(25, 0.04, 4, n_points=100, random_state=0),
}
test = RankCSRTest(random_state=0).fit(patterns.values())
results = dict(zip(patterns, test.test(patterns.values()), strict=True))
for name, result in results.items():
    print(f"{name}: p = {result.pvalue}. {result.explanation}")

# %%
# The middle row places the statistic among its simulations. The bottom row shows where the number
# of components leaves its global envelope: repulsion delays merging, and clustering hastens it.
figure, axes = plt.subplots(3, 3, figsize=(11, 9), layout="constrained")
for column, name in zip(axes.T, patterns, strict=True):
    plot.pattern(patterns[name], ax=column[0]).set_title(f"{name}, p = {results[name].pvalue}")
    plot.null_distribution(results[name], ax=column[1])
    plot.envelope(results[name], 0, ax=column[2])
