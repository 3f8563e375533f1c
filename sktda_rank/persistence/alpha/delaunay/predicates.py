"""The two questions that a triangulation asks, answered with the exact sign.

Each determinant is trusted if it exceeds Shewchuk's bound on its rounding error. That bound is a
multiple of the permanent, which is in turn bounded here by the lengths of the rows.
"""

from sktda_rank._compile import inlined
from sktda_rank.persistence.alpha.delaunay.exact import exact_sign
from sktda_rank.persistence.alpha.vectors import Point, cross, dot, minus, wedge

_SQUARED_ERROR = 5e-15**2


@inlined
def orientation(facet: tuple[Point, ...], p: Point) -> float:
    """Be positive if the simplex (facet, p) is positively oriented, and zero if it is flat."""
    a, b = minus(facet[0], p), minus(facet[1], p)
    if len(p) == 2:
        value, size = wedge(a, b), dot(a, a) * dot(b, b)
    else:
        c = minus(facet[2], p)
        value, size = dot(cross(a, b), c), dot(a, a) * dot(b, b) * dot(c, c)
    return value if value * value > _SQUARED_ERROR * size else exact_sign(facet, p)


@inlined
def in_sphere(corners: tuple[Point, ...], p: Point) -> float:
    """Be positive if `p` is inside the sphere through a positively oriented simplex."""
    a, b, c = minus(corners[0], p), minus(corners[1], p), minus(corners[2], p)
    aa, bb, cc = dot(a, a), dot(b, b), dot(c, c)
    ab, bc, ca = wedge(a, b), wedge(b, c), wedge(c, a)
    if len(p) == 2:
        value, size = aa * bc + bb * ca + cc * ab, aa * bb * cc * (aa + bb + cc)
    else:
        d = minus(corners[3], p)
        dd, ad, bd, cd = dot(d, d), wedge(a, d), wedge(b, d), wedge(c, d)
        abc, abd = a[2] * bc + b[2] * ca + c[2] * ab, a[2] * bd - b[2] * ad + d[2] * ab
        acd, bcd = a[2] * cd - c[2] * ad - d[2] * ca, b[2] * cd - c[2] * bd + d[2] * bc
        value = (dd * abc - cc * abd) + (bb * acd - aa * bcd)
        size = aa * bb * cc * dd * (aa + bb + cc + dd)
    return value if value * value > _SQUARED_ERROR * size else exact_sign(corners, p)
