"""The order parameters that Robins and Turner derived for sphere packings."""

import numpy as np

from sktda_rank._checks import check_positive
from sktda_rank.diagram import Diagram


def order_parameters(diagram: Diagram, *, radius: float = 1.0) -> dict[str, float]:
    """Give the order parameters of a sphere packing from Robins and Turner, section 6.

    In units of the sphere radius, R1 = β1(1.05, 1.05) counts the triangles and longer rings of
    touching spheres, and R2 = β2(1.20, 1.20) the nearly regular tetrahedra and octahedra. They
    follow the first principal components. D1 = β1(1.028, 1.150) − β1(1.00, 1.13) and
    D2 = β2(1.167, 1.167) − β2(1.235, 1.235) were chosen to follow the second.

    Parameters
    ----------
    diagram : Diagram
        Of the spheres' centres, with H1 and H2.
    radius : float, default=1.0
        The mean radius of the spheres, in the diagram's unit.

    Returns
    -------
    dict
        "R1", "R2", "D1" and "D2": per radius³ if the diagram knows its volume, else counts.

    Examples
    --------
    >>> from sktda_rank import AlphaPersistence, order_parameters
    >>> tetrahedron = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    >>> (diagram,) = AlphaPersistence().transform([tetrahedron])
    >>> order_parameters(diagram, radius=1.41)
    {'R1': 3.0, 'R2': 1.0, 'D1': 3.0, 'D2': 1.0}
    """
    if not isinstance(diagram, Diagram):
        raise ValueError(f"order_parameters takes one Diagram, not a {type(diagram).__name__}.")
    radius = check_positive(radius, "radius")
    # Contacts are born at exactly 1 radius, where rounding must not decide whether they count.
    reach = radius * (1 + 1e-9)
    loops = diagram.rank(1, *reach * np.array([[1.05, 1.028, 1.00], [1.05, 1.150, 1.13]]))
    voids = diagram.betti(2, reach * np.array([1.20, 1.167, 1.235]))
    counts = {"R1": loops[0], "R2": voids[0], "D1": loops[1] - loops[2], "D2": voids[1] - voids[2]}
    volume = 1.0 if diagram.volume is None else diagram.volume / radius**3
    return {name: float(count / volume) for name, count in counts.items()}
