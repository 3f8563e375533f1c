"""
Pores and throats of a sandstone
================================

A micro-CT image of Leopard sandstone, 100³ voxels of 2.25 µm: the sizes of its pores and throats,
a PCA of its sub-volumes, and a test against a matched Gaussian field. The test takes five minutes.

The image is from project 317 of the Digital Rocks Portal, as distributed with PoreSpy. Give the
path of its file, if that is not ``../shared/data/porous/leopard_100.npz``.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sktda_rank import (
    DistanceTransformPersistence,
    RankFieldTest,
    RankFunctionVectorizer,
    WeightedFunctionalPCA,
    plot,
)
from sktda_rank.simulate import matched_field

VOXEL = 2.25  # µm
ROOT = Path(__file__).resolve().parents[1]
path = sys.argv[1] if len(sys.argv) > 1 else ROOT.parent / "shared/data/porous/leopard_100.npz"
rock = np.load(path)["image"]
persistence = DistanceTransformPersistence(voxel_size=VOXEL)
print(f"Porosity: {rock.mean():.3f}")

# %%
# An H0 bar is born at minus a pore's radius. If it dies below zero, it does so at minus the radius
# of the throat to a larger pore. Bars shorter than a voxel are the roughness of the grid.
(diagram,) = persistence.transform([rock])
births, deaths = diagram.bars[0][np.diff(diagram.bars[0])[:, 0] > VOXEL].T
radii = {"pores": -births, "throats": -deaths[deaths < 0]}
for name, values in radii.items():
    quartiles = np.quantile(values, [0.25, 0.5, 0.75]).round(2)
    print(f"{len(values)} {name}: radii with quartiles {quartiles} µm, up to {values.max():.1f}")

# %%
# Sub-volumes of 33³ voxels. One that is all solid has no distances to measure.
cubes = rock[:99, :99, :99].reshape(3, 33, 3, 33, 3, 33).transpose(0, 2, 4, 1, 3, 5)
cubes = [cube for cube in cubes.reshape(27, 33, 33, 33) if cube.any()]
porosities = [cube.mean() for cube in cubes]
pipeline = make_pipeline(persistence, RankFunctionVectorizer(), WeightedFunctionalPCA(3))
scores = pipeline.fit_transform(cubes)
print(
    f"{len(cubes)} sub-volumes; variance explained:",
    pipeline[-1].explained_variance_ratio_.round(2),
)
print("Correlation of each score with porosity:", np.corrcoef(porosities, scores.T)[0, 1:].round(2))

# %%
# Could the rock be a thresholded Gaussian field of the same porosity and two-point correlation?
test = RankFieldTest(persistence=persistence, n_mean=40, n_simulations=99, random_state=0)
(result,) = test.fit([rock]).test([rock])
print(result)

# %%
figure, axes = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")
slices = {
    "Sandstone": rock[50],
    "Matched field (simulated)": matched_field(rock, random_state=0)[50],
}
for ax, (title, image) in zip(axes[0], slices.items(), strict=False):
    ax.imshow(image, cmap="gray", extent=(0, 100 * VOXEL) * 2)
    ax.set(title=f"{title}, pores white", xlabel="µm")
plot.null_distribution(result, ax=axes[0, 2])
plot.diagram(diagram, ax=axes[1, 0]).set(xlabel="birth, µm", ylabel="death, µm")
axes[1, 1].hist(list(radii.values()), bins=12, label=list(radii))
axes[1, 1].set(xlabel="radius, µm", ylabel="count")
axes[1, 1].legend()
figure.colorbar(axes[1, 2].scatter(*scores[:, :2].T, c=porosities), label="porosity")
axes[1, 2].set(xlabel="PC1", ylabel="PC2", title="Sub-volumes")
figure.suptitle("Leopard sandstone (Digital Rocks Portal project 317, through PoreSpy)")
(ROOT / "output").mkdir(exist_ok=True)
figure.savefig(ROOT / "output" / "sandstone.png")
