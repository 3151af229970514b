"""Quadrature over a field whose integrand has thin layers."""

from collections.abc import Iterable, Sequence

import numpy as np

from derive.replica.solver.windows import Array, gauss_legendre

MAX_PANELS = 400
#: The place and the thickness of a layer.
Layer = tuple[float, float]


class Unresolved(ArithmeticError):
    """The order parameters are too extreme for the quadrature."""


def graded_rule(
    stretches: Iterable[tuple[float, float]], widest: float, layers: Sequence[Layer], order: int
) -> tuple[Array, Array]:
    """Gauss–Legendre panels over the union of the stretches, shrinking geometrically towards each layer."""
    starts, widths = [], []
    at = -np.inf
    for lower, upper in sorted(stretches):
        at = max(at, lower)
        while at < upper:
            width = widest
            for place, thickness in layers:
                width = min(width, max(3 * thickness, 0.6 * (place - at), 1.5 * (at - place)))
            starts.append(at)
            widths.append(width)
            at += width
            if len(starts) > MAX_PANELS:
                raise Unresolved
    nodes, weights = gauss_legendre(order)
    sizes = np.array(widths)[:, None]
    return (np.array(starts)[:, None] + sizes * nodes).ravel(), (sizes * weights).ravel()
