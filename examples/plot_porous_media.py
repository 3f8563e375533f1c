"""
Two porous media of equal porosity
==================================

Simulated overlapping discs, and Gaussian fields matched to them, share their porosity and their
two-point correlation. The rank functions of their signed distances tell them apart.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sktda_rank import (
    DistanceTransformPersistence,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    component_functions,
    plot,
)
from sktda_rank.simulate import matched_field, overlapping_spheres

discs = [overlapping_spheres((128, 128), 4, 0.5, random_state=seed) for seed in range(20)]
fields = [matched_field(image, random_state=seed) for seed, image in enumerate(discs)]

pipeline = make_pipeline(
    DistanceTransformPersistence(), RankFunctionVectorizer(), WeightedFunctionalPCA(2)
)
scores = pipeline.fit_transform(discs + fields)

# %%
# Distances are negative in the pores (white) and positive in the solid.
figure, axes = plt.subplots(2, 2, figsize=(9, 8), layout="constrained")
for ax, image, title in zip(axes[0], (discs[0], fields[0]), ("Discs", "Field"), strict=True):
    ax.imshow(image, cmap="gray")
    ax.set(title=title, xticks=[], yticks=[])
axes[1, 0].scatter(*scores[:20].T, label="discs")
axes[1, 0].scatter(*scores[20:].T, label="fields")
axes[1, 0].set(xlabel="PC1", ylabel="PC2")
axes[1, 0].legend()
plot.rank_function(component_functions(pipeline)[0], dimension=1, ax=axes[1, 1])
axes[1, 1].set_title("PC1")
plt.show()
