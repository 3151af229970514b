"""Gaussian integrals of NumPy arrays, with error control."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

Integrand = Callable[..., Sequence[Any]]

NODES, WEIGHTS = leggauss(24)
# From values at the nodes to the last two coefficients of their Legendre series.
LAST_COEFFICIENTS = 23 * WEIGHTS[:, None] * legvander(NODES, 23)[:, -2:]
MAX_NODES_AT_ONCE = 2**15
MAX_PANELS = 1000
FARTHEST = 38.0  # the density underflows beyond


def GaussianIntegral(
    integrand: Integrand, parameters: Sequence[Any], layers: Sequence[Any], kinks: Sequence[Any], depth: int
) -> Any:
    """∫ Dt of each member of integrand(t, *parameters), broadcast over the parameters.

    `layers` and `kinks` are polynomials in t, as coefficients, near whose zeros the integrand changes
    quickly or is not smooth. `depth` counts the integrals nested with this one. The error aimed at is
    1e-13 of ∫ Dt |integrand|, and 1e-10 from depth 3.
    """
    shape = np.broadcast_shapes(*{np.shape(x) for group in (parameters, *layers, *kinks) for x in group})
    size, tolerance = int(np.prod(shape)), 1e-13 if depth < 3 else 1e-10

    def flat(values: Sequence[Any]) -> list[Any]:
        return [np.broadcast_to(x, shape).ravel() if np.ndim(x) else np.float64(x) for x in values]

    def weighted(t: Any, *values: Any) -> Any:
        return _stacked(integrand(t, *values), t, *values) * (np.exp(-t * t / 2) / np.sqrt(2 * np.pi))

    parameters, places = flat(parameters), [_centre_and_width(*flat(layer)) for layer in layers]
    narrowest = min([np.nanmin(width, initial=np.inf) for _, width in places], default=np.inf)
    total = None
    if depth > 1 and not kinks and narrowest > 0.1:
        step = min(0.35, narrowest * (0.25 if depth < 3 else 0.36))
        total = _trapezoid(integrand, parameters, size, step, tolerance)
    if total is None:
        breaks = [zero for kink in kinks for zero in _zeros(*flat(kink))]
        centres = _columns([*breaks, *(centre for centre, _ in places)], size)
        widths = _columns([*(np.inf for _ in breaks), *(width for _, width in places)], size)
        parts = [
            _panels(weighted, _take(parameters, rows), centres[rows], widths[rows], len(breaks), tolerance)
            for rows in _chunks(size, 1024)
        ]
        total = np.concatenate(parts, axis=1)
    return total.reshape((len(total), *shape))


def _centre_and_width(a: Any, b: Any, c: Any = 0.0) -> tuple[Any, Any]:
    return np.where(c == 0, -a / b, -b / (2 * c)), np.where(c == 0, 1 / abs(b), 1 / np.sqrt(abs(2 * c)))


def _zeros(a: Any, b: Any, c: Any = None) -> list[Any]:
    if c is None:
        return [-a / b]
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    return [q / c, a / q]


def _columns(values: Sequence[Any], size: int) -> Any:
    table = np.empty((size, len(values)))
    for n, value in enumerate(values):
        table[:, n] = value
    return table


def _chunks(size: int, length: int) -> list[slice]:
    return [slice(start, start + length) for start in range(0, size or 1, length)]


def _take(parameters: Sequence[Any], rows: Any) -> list[Any]:
    return [x[rows] if np.ndim(x) else x for x in parameters]


def _stacked(members: Sequence[Any], *arguments: Any) -> Any:
    values = np.empty((len(members), *np.broadcast_shapes(*{np.shape(x) for x in arguments})))
    for n, member in enumerate(members):
        values[n] = member
    return values


def _trapezoid(integrand: Integrand, parameters: list[Any], size: int, step: float, tolerance: float) -> Any:
    """The trapezoid rule, whose error squares when the step halves. None if it does not settle."""
    reach = np.sqrt(-2 * np.log(tolerance)) + 1
    for _ in range(4):
        n = np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
        t = step * n[None, :]
        weights = step * np.exp(-t[0] * t[0] / 2) / np.sqrt(2 * np.pi)
        parts, alternating = [], weights * (-1) ** n
        for rows in _chunks(size, MAX_NODES_AT_ONCE // len(n)):
            values = _take(parameters, (rows, None))
            values = _stacked(integrand(t, *values), t, *values, np.empty((len(range(size)[rows]), 1)))
            sizes = abs(values)
            scale = sizes @ weights + 1e-5 * sizes.max(initial=0) * tolerance
            if np.any((sizes[..., 0] + sizes[..., -1]) * weights[0] > tolerance * scale):
                return None
            if np.any(abs(values @ alternating) > np.sqrt(tolerance) * scale):
                break
            parts.append(values @ weights)
        else:
            return np.concatenate(parts, axis=1)
        step /= 1.4
    return None


def _panels(
    integrand: Integrand, parameters: list[Any], centres: Any, widths: Any, kinks: int, tolerance: float
) -> Any:
    """Panels that end at each kink and shrink towards each layer, as far out as the integrand matters."""
    centres = np.where(abs(centres) < FARTHEST, centres, 0.0)
    narrow = np.where(widths < 0.4, np.maximum(widths, 1e-14), 1.0)
    steps = 4.0 ** np.arange(np.ceil(np.log2(2 * narrow.min(initial=1.0)) / 2), 1)
    # On a common grid, layers that lie close together share their panels.
    graded = (np.round(centres[..., None, None] / steps) + np.array([[-1], [0], [1]])) * steps
    graded = np.where(steps >= 2 * narrow[..., None, None], graded, 0.0).reshape(len(centres), -1)
    coarse = np.array([-FARTHEST, -28, -20, -14, -9, -6, -3, 0, 3, 6, 9, 14, 20, 28, FARTHEST])
    edges = np.sort(np.hstack([np.tile(coarse, (len(centres), 1)), graded, centres[:, :kinks]]))
    reach = np.hypot(abs(centres).max(axis=1, initial=0.0, keepdims=True), 10)
    for limit in (np.minimum(reach, FARTHEST), np.full_like(reach, FARTHEST)):
        total, scale, rim = adaptive(integrand, parameters, np.clip(edges, -limit, limit), tolerance)
        if not np.any(rim > tolerance * scale + 1e-300):
            return np.where(np.isinf(rim), np.nan, total)  # the integrand overflowed
    raise ArithmeticError("a Gaussian integral does not converge within the range of float64.")


def adaptive(
    integrand: Callable[..., Any], parameters: list[Any], edges: Any, tolerance: float, least: float = 0.0
) -> tuple[Any, Any, Any]:
    """Gauss–Legendre panels between the `edges` of each row, halved until they are accurate.

    A panel whose Legendre series has fallen by a factor δ has a relative error near δ², taken as δ^1.7.
    Returns ∫ f, ∫ |f| (at least `least`) and |f| at the ends, each by member of the integrand and by row.
    """
    size = len(edges)
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    low, high = edges[row, column], edges[row, column + 1]
    value, mass, tail, first, last = _legendre(integrand, parameters, row, low, high)
    rim = _by_row(first * (low == edges[row, 0]) + last * (high == edges[row, -1]), row, size)
    total = settled = np.zeros((len(value), size))
    for halvings in range(60):
        scale = np.maximum(settled + _by_row(mass, row, size), least)
        # A member that is rounding noise throughout never settles on its own scale.
        floor = 1e-16 * scale.max(axis=0) if halvings > 2 else 0.0
        rough = np.any(tail * (tail / mass) ** 0.7 > (tolerance * scale + floor + 1e-300)[:, row], axis=0)
        total = total + _by_row(value[:, ~rough], row[~rough], size)
        if not rough.any():
            return total, scale, rim
        if np.bincount(row[rough]).max() > MAX_PANELS:
            break
        settled = settled + _by_row(mass[:, ~rough], row[~rough], size)
        row, low, high = np.tile(row[rough], 2), low[rough], high[rough]
        low, high = np.append(low, (low + high) / 2), np.append((low + high) / 2, high)
        value, mass, tail, _, _ = _legendre(integrand, parameters, row, low, high)
    raise ArithmeticError("an integral did not converge.")


def _legendre(integrand: Callable[..., Any], parameters: list[Any], row: Any, low: Any, high: Any) -> Any:
    """For each panel: ∫ f, ∫ |f|, the size of the last Legendre terms, and |f| at the outermost nodes."""
    parts = []
    for panels in _chunks(len(row), MAX_NODES_AT_ONCE // len(NODES)):
        half = (high[panels] - low[panels]) / 2
        values = integrand(
            low[panels, None] + half[:, None] * (1 + NODES), *_take(parameters, row[panels, None])
        )
        sizes, tail = abs(values), abs(values @ LAST_COEFFICIENTS).sum(axis=-1)
        parts.append(
            [values @ WEIGHTS * half, sizes @ WEIGHTS * half, tail * half, sizes[..., 0], sizes[..., -1]]
        )
    return np.concatenate(parts, axis=-1)


def _by_row(values: Any, row: Any, size: int) -> Any:
    slots = row + size * np.arange(len(values))[:, None]
    return np.bincount(slots.ravel(), values.ravel(), size * len(values)).reshape(len(values), size)
