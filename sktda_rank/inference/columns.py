"""The columns of a vectorizer's rows."""

import numpy as np

from sktda_rank._typing import FloatArray
from sktda_rank.rank.vectorizer import RankFunctionVectorizer


def split_by_dimension(rows: FloatArray, vectorizer: RankFunctionVectorizer) -> list[FloatArray]:
    """Split one row or many into the columns of each homology dimension."""
    sizes = [grid.n_cells for grid in vectorizer.grids_.values()]
    return np.split(rows, np.cumsum(sizes)[:-1], axis=-1)
