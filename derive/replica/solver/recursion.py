"""The Parisi recursion for one pattern, in numbers, with the means that are its derivatives.

From the envelope e(h) outwards, a level of variance Δ and tilt v gives
    e(μ) ← −(1/v) log ∫Dz exp(−v e(μ + √Δ z)),
and the outermost level is a plain average. Let ⟨·⟩ be the mean under all the tilted weights. Integration
by parts turns every derivative of the result into a mean of something positive:
    ∂/∂q_l = (v_(l+1) − v_l) ⟨e_l′²⟩/2,    ∂/∂x = −⟨e′²⟩/2,    ∂/∂v_l = −⟨D_l⟩/v_l²,
where D_l is the Kullback–Leibler divergence of the level's tilted weight from its Gaussian. Differentiated
under the integral instead, they cancel to nothing at large α and near capacity.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import nan, pi, sqrt
from typing import NamedTuple

import numpy as np

from derive.replica.envelope import Pieces, Segment, envelope, has_jump
from derive.replica.solver.panels import Layer, graded_rule
from derive.replica.solver.windows import Array, tilted_windows

#: Deviations that hold all of a Gaussian, and the widest panel in deviations.
REACH, PANEL = 8.6, 3.5
ORDER = 14


class Level(NamedTuple):
    variance: float
    tilt: float


class Means(NamedTuple):
    """Tilted means as functions of a field; after the outermost level, one number for each target."""

    energy: Array
    slope: Array
    #: e″. After the outermost level, its mean.
    curvature: Array
    #: Rows: COST, ERROR, PINNED, DENSITY, REPLICON; then each level's variance of e′ and divergence.
    carried: Array

    @property
    def variances(self) -> Array:
        """⟨e_l′²⟩ − ⟨e_(l−1)′²⟩ from the outermost level in."""
        return self.carried[-2:REPLICON:-2]

    @property
    def divergences(self) -> Array:
        return self.carried[-1:REPLICON:-2]


COST, ERROR, PINNED, DENSITY, REPLICON = range(5)


@dataclass(frozen=True)
class Recursion:
    """`levels` starts at the outermost, with tilt 0. `probe` is a margin whose density is wanted."""

    pieces: Pieces
    x: float
    levels: tuple[Level, ...]
    order: int = ORDER
    probe: float = nan

    @property
    def segments(self) -> tuple[Segment, ...]:
        return envelope(self.pieces, self.x)

    def means(self, centres: Array, depth: int = 0) -> Means:
        """The level `depth` and all inside it, at these fields."""
        with np.errstate(all="ignore"):
            if depth == len(self.levels) - 1:
                return self._innermost(centres)
            nodes, weights = self._rule(centres, depth)
            return _tilted(self.means(nodes, depth + 1), nodes, weights, centres, self.levels[depth])

    def _innermost(self, centres: Array) -> Means:
        (variance, tilt), x, segments = self.levels[-1], self.x, self.segments
        sigma = sqrt(variance)
        windows = tilted_windows(segments, x, centres, sigma, tilt, self.order)
        # Everything is counted from the heaviest segment, which keeps small corrections exact.
        heaviest = (windows.log_mass - tilt * windows.base).argmax(axis=0), np.arange(len(centres))
        base = windows.base[heaviest[0], 0]
        lift = windows.base - base
        weight = np.exp(windows.log_mass - windows.log_mass[heaviest] - tilt * lift)
        weight[heaviest] = 0
        others = weight.sum(axis=0)
        weight[heaviest] = 1
        weight /= 1 + others
        log_total = windows.log_mass[heaviest] + np.log1p(others)

        energy, slope, z = (weight * np.array([windows.energy + lift, windows.slope, windows.z])).sum(axis=1)
        slopes, zs = windows.slope - slope, windows.z - z
        spreads = [windows.slope_variance + slopes**2, windows.z_variance + zs**2]
        spreads += [windows.slope_z_covariance + slopes * zs, windows.curvature_squared]
        slope_variance, z_variance, covariance, replicon = (weight * np.array(spreads)).sum(axis=1)
        curvature = (1 - z_variance) / (tilt * variance) if tilt else (covariance + slope * z) / sigma
        sliding = windows.energy - x * (windows.slope**2 + windows.slope_variance) / 2
        marks = np.array([[each.is_error for each in segments], [bool(each.knot) for each in segments]])
        cost = (weight * (windows.base + np.where(marks[1, :, None], 0, sliding))).sum(axis=0)
        if x == 0:
            slope, replicon = -z / (tilt * sigma), curvature**2
        elif has_jump(segments):
            replicon = np.full_like(centres, 1e100)
        density = self._density(centres, log_total - tilt * base)
        carried = [cost, *(marks @ weight), density, replicon, slope_variance, -tilt * energy - log_total]
        return Means(base - log_total / tilt if tilt else base + energy, slope, curvature, np.array(carried))

    def _probed(self) -> tuple[float, float, float] | None:
        """The field that takes the probed margin, its energy, and dh/dλ. None in a gap."""
        for segment in self.segments:
            if segment.first <= (at := self.probe) < segment.last:
                cost, x = segment.piece, self.x
                return at + x * cost(at, 1), cost(at) + x * cost(at, 1) ** 2 / 2, 1 + x * cost(at, 2)
        return None

    def _density(self, centres: Array, log_total: Array) -> Array:
        if (probed := self._probed()) is None:
            return np.zeros_like(centres)
        (field, energy, stretch), (variance, tilt) = probed, self.levels[-1]
        exponent = -((field - centres) ** 2) / (2 * variance) - tilt * energy - log_total
        return stretch * np.exp(exponent) / sqrt(2 * pi * variance)

    def _softness(self, depth: int) -> float:
        """The levels inside `depth` act, where their variances are small, as one envelope with this x."""
        return self.x + sum(level.variance * level.tilt for level in self.levels[depth + 1 :])

    def _layers(self, depth: int) -> list[Layer]:
        """Where the heaviest segment changes. The longer the jump of the margin, the sharper it does."""
        sigma = sqrt(sum(level.variance for level in self.levels[depth + 1 :]))
        softness = self._softness(depth)
        layers = []
        for left, right in pairwise(envelope(self.pieces, softness)):
            jump = (right.first - left.last) * (1 - self.x / softness)
            layers.append((left.upper, sigma / (1 + jump / sigma / 2)))
        if probed := self._probed():
            at, cost = self.probe, next(each for each in self.pieces if each.upper.at > self.probe)
            layers.append((probed[0] + (softness - self.x) * cost(at, 1), sigma))
        return layers

    def _rule(self, centres: Array, depth: int) -> tuple[Array, Array]:
        (variance, tilt), layers = self.levels[depth], self._layers(depth)
        sigma, places = sqrt(variance), [place for place, _ in layers]
        if tilt:  # the weight can be drawn all the way to a layer, and squeezed there
            ends = [centres.min(), centres.max(), *(min(max(at, -40), 40) for at in places)]
            widest = PANEL * sigma / sqrt(1 + tilt * variance / self._softness(depth))
            return graded_rule(
                [(min(ends) - REACH * sigma, max(ends) + REACH * sigma)], widest, layers, self.order
            )
        # Rare events count: a class far from every layer pulls on the weights through its tail alone.
        share = 2 * variance / (variance + sum(level.variance for level in self.levels))
        stretches = []
        for centre in centres.tolist():
            nearest = min((place - centre for place in places), key=abs, default=0.0)
            draw = min(max(share * nearest, -12 * sigma), 12 * sigma)
            stretches.append((centre + min(draw, 0) - REACH * sigma, centre + max(draw, 0) + REACH * sigma))
        return graded_rule(stretches, PANEL * sigma, layers, self.order)


def _tilted(inner: Means, nodes: Array, weights: Array, centres: Array, level: Level) -> Means:
    """One more level, by quadrature on nodes that all centres share."""
    variance, tilt = level
    z = (nodes - centres[:, None]) / sqrt(variance)
    log_prior = np.log(weights) - z**2 / 2
    weight = prior = np.exp(log_prior - log_prior.max(axis=1, keepdims=True))
    prior /= prior.sum(axis=1, keepdims=True)
    if tilt:
        log_prior -= np.logaddexp.reduce(log_prior, axis=1, keepdims=True)
        base = inner.energy[(log_prior - tilt * inner.energy).argmax(axis=1)]
        gain = -tilt * (inner.energy - base[:, None])
        log_total = np.logaddexp.reduce(log_prior + gain, axis=1)
        gain -= log_total[:, None]
        weight = np.exp(log_prior + gain)
        # Σ p (r log r − r + 1) has no first-order term to cancel.
        excess = np.where(gain < 1, prior * np.expm1(np.minimum(gain, 1)), weight - prior)
        energy, divergence = base - log_total / tilt, (weight * gain - excess).sum(axis=1)
    else:
        energy, divergence = weight @ inner.energy, np.zeros_like(centres)
    slope = weight @ inner.slope
    deviation = weight * (inner.slope - slope[:, None])
    spread = (deviation * (inner.slope - slope[:, None])).sum(axis=1)
    curvature = (deviation * z).sum(axis=1) / sqrt(variance)
    return Means(energy, slope, curvature, np.vstack([inner.carried @ weight.T, spread, divergence]))
