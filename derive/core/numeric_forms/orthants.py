"""Orthant probabilities of NumPy arrays, as integrals of Plackett's identity ∂P/∂r_ab = ∂²P/∂h_a∂h_b."""

from itertools import combinations
from math import isqrt
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from codegen.runtime.arrays import within_one
from derive.core.numeric_forms.quadrature import NODES, WEIGHTS, adaptive
from derive.core.numeric_forms.tails import H, H_between

SHORT_RULES = {0.3: leggauss(8), 0.6: leggauss(12), 0.85: leggauss(20)}


def Phi2(h: Any, k: Any, r: Any) -> Any:
    """The bivariate normal distribution function, with relative accuracy in the tails.

    Φ2 = Φ(h)Φ(k) + (1/2π) ∫_0^arcsin(r) exp(−(h² + k² − 2hk sin θ)/(2 cos² θ)) dθ (Sheppard 1900).
    One short rule in tan(θ/2) serves unless the integrand is peaked, or the two terms cancel.
    """
    independent, r = H(-h) * H(-k), within_one(r)
    largest = np.max(abs(r), initial=0.0, where=abs(r) <= max(SHORT_RULES))
    nodes, weights = SHORT_RULES[min(limit for limit in SHORT_RULES if limit >= largest)]
    end, mean_square, product, total = r / (1 + np.sqrt(1 - r * r)), (h * h + k * k) / 2, h * k, 0.0
    for node, weight in zip((1 + nodes) / 2, weights, strict=True):
        t = end * node
        jacobian = 1 / (1 + t * t)
        sine = 2 * t * jacobian
        total = total + weight * jacobian * np.exp((product * sine - mean_square) / (1 - sine * sine))
    value = np.array(independent + total * end / (2 * np.pi))
    hard = ~((abs(r) <= max(SHORT_RULES)) & (mean_square < 9) & (value > independent / 30))
    if hard.any():
        value[hard] = _Phi2_in_tails(*(np.broadcast_to(x, value.shape)[hard] for x in (h, k, r)))
    return value[()]


def _Phi2_in_tails(h: Any, k: Any, r: Any) -> Any:
    """Φ2 as a sum of positive terms, integrated up from correlation 0, or from −1 if r < 0.

    With ρ = tanh z the integrand is exp(−(h² + k²)/4 − a e^(−2z) − b e^(2z)) sech(z)/2π, where
    a, b = (h ± k)²/8. The rule covers the window in which it is within e^−40 of its peak.
    """
    h, k = np.clip(h, -40, 40), np.clip(k, -40, 40)
    a, b = (h + k) ** 2 / 8 + 1e-100, (h - k) ** 2 / 8 + 1e-100
    end = np.clip(np.arctanh(r), -40, 40)
    start = np.where(r < 0, end - 38, 0.0)
    peak = np.clip(np.log(a / b) / 4, start, end)
    level = a * np.exp(-2 * peak) + b * np.exp(2 * peak) + 40
    root = level + np.sqrt(np.maximum(level * level - 4 * a * b, 0))
    start = np.clip(np.log(2 * a / root) / 2, start, end)
    length = np.clip(np.log(root / (2 * b)) / 2, start, end) - start
    counts = 3 + np.nan_to_num(length / 1.5).astype(int)
    total = np.zeros_like(length)
    for panel in range(counts.max()):
        live = np.nonzero(counts > panel)[0][:, None]
        half = length[live] / counts[live] / 2
        growth = np.exp(start[live] + half * (2 * panel + 1 + NODES))
        exponent = -a[live] * (1 + growth**-2) - b[live] * (1 + growth**2)
        total[live[:, 0]] += (half * np.exp(exponent) / (growth + 1 / growth)) @ WEIGHTS
    base = np.where(r < 0, np.maximum(H_between(-h, k), 0), H(-h) * H(-k))
    return base + np.where(r == -1, 0.0, total / np.pi)


def Orthant(*arguments: Any) -> Any:
    """P(z_1 < h_1, …, z_n < h_n) to 1e-10, from h_1, …, h_n, r_12, r_13, …, which may be singular.

    The correlations grow from 0 as (1 − u²) r. Panels shrink towards u = 0, down to the square root of
    the least eigenvalue, which is the distance to the integrand's nearest singularity.
    """
    n = (isqrt(8 * len(arguments) + 1) - 1) // 2
    if n < 3:
        return H(-arguments[0]) if n == 1 else Phi2(*arguments)
    shape = np.broadcast(*arguments).shape
    flat = [np.broadcast_to(x, shape).ravel() for x in arguments]
    flat = [*(np.clip(h, -40, 40) for h in flat[:n]), *map(within_one, flat[n:])]
    matrix, (upper, lower) = np.tile(np.eye(n), (len(flat[0]), 1, 1)), np.triu_indices(n, 1)
    matrix[:, lower, upper] = np.nan_to_num(np.transpose(flat[n:]))
    least = np.linalg.eigvalsh(matrix)[:, :1]
    graded = 4.0 ** np.arange(-17, 1)
    edges = np.where(graded**2 > least / 4, graded, 0.0)
    edges[:, 0], edges[least[:, 0] < -1e-6, :-1] = 0.0, 0.0
    flat[0] = np.where(least[:, 0] < -1e-6, np.nan, flat[0])
    independent = np.prod([H(-h) for h in flat[:n]], axis=0)
    slope = adaptive(lambda u, *values: _orthant_slope(n, u, *values)[None], flat, edges, 1e-13, least=1.0)
    return np.maximum(independent + slope[0][0], 0).reshape(shape)[()]


def _orthant_slope(n: int, u: Any, *arguments: Any) -> Any:
    """−dP/du: each pair in turn is pinned at its bounds, through its independent sum and difference."""
    s = 1 - u * u
    noise, h = u * u / s, [bound / np.sqrt(s) for bound in arguments[:n]]
    r = {(a, a): 1.0 for a in range(n)}
    for (a, b), value in zip(combinations(range(n), 2), arguments[n:], strict=True):
        r[a, b] = r[b, a] = value
    centred, total = not any(np.any(bound) for bound in arguments[:n]), 0.0
    for a, b in combinations(range(n), 2):
        rest = [c for c in range(n) if c not in (a, b)]
        side = np.where(r[a, b] < 0, -1.0, 1.0)
        wide, thin = 2 * (1 + abs(r[a, b])), 2 * (1 - abs(r[a, b]) + noise)
        plus, minus = ({c: r[a, c] + sign * side * r[b, c] for c in rest} for sign in (1, -1))
        left = {
            (c, d): (r[c, d] * wide - plus[c] * plus[d] + 2 * noise * r[c, d]) / (wide + 2 * noise)
            - minus[c] * minus[d] / thin
            for c in rest
            for d in rest
            if c <= d
        }
        spread = {c: np.sqrt(np.maximum(left[c, c], 0) + noise) for c in rest}
        partial = [np.clip(left[c, d] / (spread[c] * spread[d]), -1, 1) for c, d in combinations(rest, 2)]
        wide = wide + 2 * noise
        if centred and n == 4:
            pinned = 0.25 + np.arcsin(partial[0]) / (2 * np.pi)
        else:
            both, apart = h[a] + side * h[b], h[a] - side * h[b]
            bounds = [(h[c] - plus[c] * both / wide - minus[c] * apart / thin) / spread[c] for c in rest]
            pinned = np.exp(-(both**2 / wide + apart**2 / thin) / 2) * Orthant(*bounds, *partial)
        total = total + r[a, b] * pinned / np.sqrt(wide * thin)
    return total * 2 * u / (np.pi * s)
