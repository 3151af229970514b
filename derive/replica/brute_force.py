"""Minima, integrals and derivatives by plain numerical means, for the checks against the definitions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

from derive.replica.solver.windows import Array

Values = Mapping[str, Any]
NODES, WEIGHTS = leggauss(10)
#: Fields are integrated over this range, in panels no wider than this.
FIELD_RANGE, WIDEST = 24.0, 0.25
#: A scan finds a margin this closely, so one that rests on a step is within this of it.
RESOLUTION = 1e-7
STEP = 1e-3


def minimum(cost: Callable[[Array], Array], knots: Iterable[float], field: Array, x: float) -> Array:
    """min V(λ) + (λ − h)²/2x and the λ that takes it, by a scan that narrows between each two knots."""
    best, where = np.full_like(field, np.inf), np.zeros_like(field)
    for lower, upper in pairwise([-40 * FIELD_RANGE, *knots, 40 * FIELD_RANGE]):
        low, high = np.full((*field.shape, 1), lower + 1e-14), upper - 1e-14
        for _ in range(14):
            trial = np.clip(low + (high - low) * np.linspace(0, 1, 17), lower + 1e-14, upper - 1e-14)
            energy = cost(trial) + (trial - field[..., None]) ** 2 / (2 * x)
            least = np.take_along_axis(trial, energy.argmin(axis=-1)[..., None], -1)
            reach = (high - low) / 16
            low, high = np.maximum(least - reach, lower), np.minimum(least + reach, upper)
        better = energy.min(axis=-1) < best
        best, where = np.where(better, energy.min(axis=-1), best), np.where(better, least[..., 0], where)
    return np.array([best, where])


def tabulated(function: Callable[[Array], Sequence[Array]]) -> tuple[Array, ...]:
    """Nodes, weights and the function's rows, on panels that are halved until no kink or jump is left.

    The first row is an energy, which is continuous. The second counts something, and may jump.
    """
    starts, width, parts = np.arange(-FIELD_RANGE, FIELD_RANGE, WIDEST), WIDEST, []
    probes = np.array([0, *(NODES + 1) / 2, 1])
    ends = legvander([-1, 1], 9) @ np.linalg.inv(legvander(NODES, 9))
    while len(starts):
        tables = np.array(function(starts[:, None] + width * probes))
        kink, jump, *_ = abs(tables[..., 1:-1] @ ends.T - tables[..., [0, -1]]).max(axis=2) * width
        smooth = (kink < 1e-13 * (1 + abs(tables[0]).max(axis=1))) & (jump < 1e-9)
        parts.append([each[smooth].ravel() for each in (*panels(starts, width), *tables[..., 1:-1])])
        width /= 2
        starts = np.concatenate([starts[~smooth], starts[~smooth] + width])
    return tuple(np.concatenate(parts, axis=1))


def panels(starts: Array, width: float) -> tuple[Array, Array]:
    nodes = starts[:, None] + width * (NODES + 1) / 2
    return nodes, width * WEIGHTS / 2 + 0 * nodes


def slopes(function: Callable[[Values], Any], point: Values, names: Sequence[str]) -> Array:
    """Central differences of fourth order. The last axis is that of the names."""

    def slope(name: str) -> Any:
        step = STEP * min(abs(point[name]) + 0.05, 0.3)
        a, b, c, d = (function({**point, name: point[name] + k * step}) for k in (-2, -1, 1, 2))
        return (a - d + 8 * (c - b)) / (12 * step)

    return np.array([slope(name) for name in names]).T
