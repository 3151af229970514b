"""The innermost average: a Gaussian field, tilted by exp(−v e(h)), over each segment of the envelope."""

from functools import cache, lru_cache
from math import pi, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx, log_ndtr

from derive.replica.envelope import Segment

Array = NDArray[np.floating]

#: Stands for an infinite field; its square is still a float.
FAR = 1e30
#: A weight this many e-folds below the largest is nothing.
NEGLIGIBLE = 42.0
#: Moments over a window narrower than this many deviations cancel in closed form.
NARROW = 0.7


class Windows(NamedTuple):
    """Means under the tilted weight, one row a segment and one column a centre μ, with h = μ + σz.

    Energies are counted from each segment's own `base`, so that flat stretches cancel exactly.
    """

    log_mass: Array
    energy: Array
    slope: Array
    slope_variance: Array
    z: Array
    z_variance: Array
    slope_z_covariance: Array
    curvature_squared: Array
    base: Array


@cache
def gauss_legendre(order: int) -> tuple[Array, Array]:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def tilted_windows(
    segments: tuple[Segment, ...], x: float, centres: Array, sigma: float, tilt: float, order: int
) -> Windows:
    """Where e(h) is quadratic the tilted weight is a Gaussian again, and the means are closed."""
    lower, upper, base, slope, curvature, degree = _parabolas(segments, x)
    pull = tilt * sigma**2
    precision = 1 + pull * curvature
    closed = (degree < 3) & (precision > 0.01)
    precision = np.where(closed, precision, 1.0)
    width = sigma / np.sqrt(precision)
    anchor = np.array([[segment.first if segment.knot else 0.0] for segment in segments])
    offset = centres - anchor
    mode = (offset - pull * slope) / precision
    log_mass, mean, variance = _truncated((lower - anchor - mode) / width, (upper - anchor - mode) / width)
    lowest = (offset * (slope + curvature * offset / 2) - pull * slope**2 / 2) / precision
    shift, spread = mode + width * mean, width**2 * variance
    windows = Windows(
        log_mass - tilt * lowest - np.log(precision) / 2,
        slope * shift + curvature * (shift**2 + spread) / 2,
        slope + curvature * shift,
        curvature**2 * spread,
        (width * mean - pull * (slope + curvature * offset) / precision) / sigma,
        variance / precision,
        curvature * spread / sigma,
        curvature**2 + np.zeros_like(centres),
        base,
    )
    narrow = upper - lower < NARROW * width
    for row in np.flatnonzero(~closed | narrow):
        rule = _Rule(segments[row], x, centres[:, None], sigma, tilt, base[row, 0])
        for table, values in zip(windows, rule.means(order, narrow[row, 0] & closed[row, 0]), strict=False):
            table[row] = values
    return windows


@lru_cache(maxsize=16)
def _parabolas(segments: tuple[Segment, ...], x: float) -> Array:
    """Columns of each segment's bounds, of e, e′ and e″ at its knot or at h = 0, and of its degree."""
    rows = []
    for segment in segments:
        cost, bounds = segment.piece, (max(segment.lower, -FAR), min(segment.upper, FAR))
        if segment.knot:
            rows.append((*bounds, cost(segment.first), 0.0, 1 / x, 2))
        elif cost.degree > 2:
            rows.append((*bounds, 0.0, 0.0, 0.0, cost.degree))
        else:
            slope, stretch = cost(0.0, 1), 1 + x * cost(0.0, 2)
            energy = cost(0.0) - x * slope**2 / stretch / 2
            rows.append((*bounds, energy, slope / stretch, cost(0.0, 2) / stretch, 2))
    return np.array(rows).T[:, :, None]


def _truncated(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Log mass, mean and variance of a standard normal on (a, b), with relative accuracy in the tails."""
    side = np.where(a + b < 0, -1.0, 1.0)
    ends = np.array([np.minimum(side * a, side * b), np.maximum(side * a, side * b)])
    log_tails, hazards = log_ndtr(-ends), sqrt(2 / pi) / erfcx(ends / sqrt(2))
    beyond = np.exp(np.minimum(log_tails[1] - log_tails[0], -1e-15))
    hazards[1] *= beyond
    mean = (hazards[0] - hazards[1]) / (1 - beyond)
    moments = (ends - mean) * hazards
    variance = 1 + (moments[0] - moments[1]) / (1 - beyond)
    return log_tails[0] + np.log1p(-beyond), side * mean, np.minimum(np.maximum(variance, 0), 1)


class _Rule(NamedTuple):
    """Quadrature over one segment: in the field where the margin rests, and in the margin where it slides."""

    segment: Segment
    x: float
    centres: Array
    sigma: float
    tilt: float
    base: float

    def at(self, nodes: Array) -> tuple[Any, ...]:
        """The log weight, z, e − base, e′, e″ and dh/d(node)."""
        cost, x = self.segment.piece, self.x
        if self.segment.knot:
            field, slope, curvature, stretch = nodes, (nodes - self.segment.first) / x, 1 / x, 1.0
            energy = x * slope**2 / 2
        else:
            slope, stretch = cost(nodes, 1) + 0 * nodes, 1 + x * cost(nodes, 2)
            field, curvature = nodes + x * slope, cost(nodes, 2) / stretch
            energy = cost(nodes) - self.base + x * slope**2 / 2
        z = (field - self.centres) / self.sigma
        return -self.tilt * energy - z**2 / 2, z, energy, slope, curvature, stretch

    def means(self, order: int, narrow: bool) -> tuple[Array, ...]:
        segment = self.segment
        ends = (segment.lower, segment.upper) if segment.knot else (segment.first, segment.last)
        start, stop = ends if narrow else self._support(*ends)
        nodes, weights = gauss_legendre(order if narrow else 6 * order)
        exponent, z, energy, slope, curvature, stretch = self.at(start + (stop - start) * nodes)
        peak = exponent.max(axis=1, keepdims=True)
        weight = np.exp(exponent - peak) * (weights * stretch)
        mass = weight.sum(axis=1, keepdims=True)
        weight /= mass

        def mean(values: Array) -> Array:
            return (weight * values).sum(axis=1)

        mean_slope, mean_z = mean(slope), mean(z)
        slope, z = slope - mean_slope[:, None], z - mean_z[:, None]
        log_mass = (peak + np.log(mass * (stop - start) / (self.sigma * sqrt(2 * pi))))[:, 0]
        spreads = mean(slope**2), mean_z, mean(z**2), mean(slope * z)
        return log_mass, mean(energy), mean_slope, *spreads, mean(curvature**2)

    def _support(self, first: float, last: float) -> tuple[Array, Array]:
        """For each centre, the margins that hold all the weight: a coarse scan, narrowed again and again."""
        coefficients = np.abs(self.segment.piece.coefficients)
        reach = coefficients.max() / coefficients[-1] + np.abs(self.centres) + 10 * self.sigma
        start = np.maximum(first, np.minimum(last, 0) - reach)
        stop = np.minimum(last, np.maximum(first, 0) + reach)
        scan = np.linspace(0, 1, 17)
        for _ in range(12):
            nodes = start + (stop - start) * scan
            exponent = self.at(nodes)[0]
            heavy = exponent >= exponent.max(axis=1, keepdims=True) - NEGLIGIBLE
            low = np.maximum(heavy.argmax(axis=1) - 1, 0)[:, None]
            high = np.minimum(len(scan) - heavy[:, ::-1].argmax(axis=1), len(scan) - 1)[:, None]
            start, stop = np.take_along_axis(nodes, low, 1), np.take_along_axis(nodes, high, 1)
            if (high - low).min() > 10:
                break
        return start, stop
