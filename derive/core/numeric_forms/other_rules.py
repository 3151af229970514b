"""Second opinions on integrals of several dimensions, for the check of a generated module."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, isqrt
from typing import Any

import numpy as np

from derive.core.numeric_forms import orthants, quadrature

__all__ = ["GaussianIntegral", "Orthant"]

SHIFT, STRETCH = 0.21, 1.07


def GaussianIntegral(
    integrand: quadrature.Integrand, parameters: Sequence[Any], layers: Any, kinks: Any, depth: int
) -> Any:
    """By the substitution t = SHIFT + STRETCH·s, which shares no node and no weight with the first rule."""

    def substituted(s: Any, *values: Any) -> list[Any]:
        t = SHIFT + STRETCH * s
        return [STRETCH * np.exp((s * s - t * t) / 2) * member for member in integrand(t, *values)]

    def moved(polynomial: Sequence[Any]) -> list[Any]:
        return [
            sum(c * comb(m, n) * SHIFT ** (m - n) * STRETCH**n for m, c in enumerate(polynomial) if m >= n)
            for n in range(len(polynomial))
        ]

    return quadrature.GaussianIntegral(
        substituted, parameters, [*map(moved, layers)], [*map(moved, kinks)], depth
    )


def Orthant(*arguments: Any) -> Any:
    """By integrating over the first variable, with the others conditioned on it."""
    n = (isqrt(8 * len(arguments) + 1) - 1) // 2
    h, r = arguments[:n], dict(zip(combinations(range(n), 2), arguments[n:], strict=True))
    spread = {a: np.sqrt(np.maximum(1 - r[0, a] ** 2, 1e-16)) for a in range(1, n)}
    lines = [(h[a] / spread[a], -r[0, a] / spread[a]) for a in spread]
    partial = [
        np.clip((r[a, b] - r[0, a] * r[0, b]) / (spread[a] * spread[b]), -1, 1)
        for a, b in combinations(spread, 2)
    ]

    def conditioned(t: Any, bound: Any, *values: Any) -> list[Any]:
        bounds = [values[2 * a] + values[2 * a + 1] * t for a in range(n - 1)]
        return [(t < bound) * (1 + orthants.Orthant(*bounds, *values[2 * n - 2 :]))]

    parameters = [h[0], *(c for line in lines for c in line), *partial]
    # The added 1 makes the tolerance absolute, as that of the inner probability is.
    return quadrature.GaussianIntegral(conditioned, parameters, lines, [(h[0], -1.0)], 3)[0] - orthants.H(
        -h[0]
    )
