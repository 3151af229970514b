"""The Gaussian tail, erf and Φ2 for the vector type of the Numba target."""

from math import nan, pi
from typing import Any

from numba import njit
from numpy.polynomial.legendre import leggauss

from codegen.runtime.lane_functions import Abs, clip, copysign, exp, log, log1p, sqrt, within_one
from codegen.runtime.lanes import any_lane, inlined, lanes, polynomial, where

# Chebyshev interpolant of erf(√z)/√z on [0, 1].
_erf_series = polynomial(
    1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
    0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
    1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10,
)  # fmt: skip
# Chebyshev interpolant of (1 + x)·H(x)·exp(x²/2) in (x − 5)/(x + 5), for x ≥ 0.
_tail_series = polynomial(
    0.46151582985003775, -0.09155228183400893, 0.03103036842596369, 0.010002352385220747,
    -0.02640104296630763, 0.02453696324390185, -0.015170415402525146, 0.006522000665119207,
    -0.0016760723444742157, 7.79161509574746e-06, 0.00018233414474988366, -5.3607652870422455e-05,
    -9.896096712884405e-06, 9.060011716331426e-06, -7.034836922558877e-08, -1.3077682743993349e-06,
    1.278804945396261e-07, 1.9663442631364518e-07, -2.6287875968778985e-08, -3.120147211147667e-08,
    3.6280682399194867e-09, 4.500725392479864e-09, -2.8233272215141205e-10, -3.9886338590692045e-10,
)  # fmt: skip
SHORT_RULE, MIDDLE_RULE, LONG_RULE, PANEL_RULE = map(leggauss, (8, 12, 20, 24))
called = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inlined
def _scaled_tail(x: Any) -> Any:
    return _tail_series(1 - 10 / (x + 5)) / (1 + x)


@called
def H(x: Any) -> Any:
    """The tail of the standard normal."""
    tail = _scaled_tail(Abs(x)) * exp(-0.5 * x * x)
    return where(x > 0, tail, 1 - tail)


@called
def H_scaled(x: Any) -> Any:
    """H(x)·exp(x²/2) for x > 0, and H(x) otherwise."""
    scaled = _scaled_tail(Abs(x))
    return where(x > 0, scaled, 1 - scaled * exp(-0.5 * x * x))


@called
def logH(x: Any) -> Any:
    return where(x > 0, log(H_scaled(x)) - x * x / 2, log1p(-H(-x)))


@called
def H_between(a: Any, b: Any) -> Any:
    """H(a) − H(b), from the side on which both tails are small."""
    side = where(a + b > 0, 1.0, -1.0)
    return side * (H(side * a) - H(side * b))


@inlined
def by_sign(x: Any, positive: Any, otherwise: Any) -> Any:
    return where(x > 0, positive, otherwise)


@called
def erf(x: Any) -> Any:
    return where(Abs(x) < 1, x * _erf_series(x * x), copysign(1 - 2 * H(Abs(x) * sqrt(2.0)), x))


@called
def Phi2(h: Any, k: Any, r: Any) -> Any:
    """The bivariate normal distribution function, with relative accuracy in the tails.

    Φ2 = Φ(h)Φ(k) + (1/2π) ∫_0^arcsin(r) exp(−(h² + k² − 2hk sin θ)/(2 cos² θ)) dθ (Sheppard 1900).
    One short rule in tan(θ/2) serves unless the integrand is peaked, or the two terms cancel.
    """
    independent, r = H(-h) * H(-k), within_one(r)
    nodes, weights = (
        LONG_RULE if any_lane(Abs(r) > 0.6) else MIDDLE_RULE if any_lane(Abs(r) > 0.3) else SHORT_RULE
    )
    end, mean_square, product, total = r / (1 + sqrt(1 - r * r)), (h * h + k * k) / 2, h * k, lanes(0.0)
    for n in range(len(nodes)):
        t = end * ((1 + nodes[n]) / 2)
        plus, minus = 1 + t * t, (1 - t * t) * (1 - t * t)
        inverse = 1 / (plus * minus)
        total += (
            weights[n] * minus * inverse * exp((2 * t * product - mean_square * plus) * plus * plus * inverse)
        )
    value = independent + total * end / (2 * pi)
    hard = (Abs(r) > 0.85) | (mean_square > 9) | (value < independent / 30)
    if any_lane(hard):
        value = where(hard, _Phi2_in_tails(h, k, where(hard, r, 0.0), independent), value)
    return value


@called
def _Phi2_in_tails(h: Any, k: Any, r: Any, independent: Any) -> Any:
    """Φ2 as a sum of positive terms, integrated up from correlation 0, or from −1 if r < 0.

    With ρ = tanh z the integrand is exp(−(h² + k²)/4 − a e^(−2z) − b e^(2z)) sech(z)/2π, where
    a, b = (h ± k)²/8. The rule covers the window in which it is within e^−40 of its peak.
    """
    h, k = clip(h, -40.0, 40.0), clip(k, -40.0, 40.0)
    a, b = (h + k) * (h + k) / 8 + 1e-100, (h - k) * (h - k) / 8 + 1e-100
    end = clip(log((1 + r) / (1 - r)) / 2, -40.0, 40.0)
    start = where(r < 0, end - 38, 0.0)
    peak = exp(2 * clip(log(a / b) / 4, start, end))
    level = a / peak + b * peak + 40
    root = level + sqrt(Abs(level * level - 4 * a * b))
    start = clip(log(2 * a / root) / 2, start, end)
    length = clip(log(root / (2 * b)) / 2, start, end) - start
    count = 3
    while any_lane(length > 1.5 * (count - 2)):
        count += 1
    (nodes, weights), half, total = PANEL_RULE, length / count / 2, lanes(0.0)
    for panel in range(count):
        for n in range(len(nodes)):
            growth = exp(start + half * (2 * panel + 1 + nodes[n]))
            decay = 1 / growth
            total += weights[n] * exp(-a * (1 + decay * decay) - b * (1 + growth * growth)) / (growth + decay)
    between = H_between(-h, k)
    base = where(r < 0, where(between < 0, 0.0, between), independent)
    return where(r == r, base + where(r == -1, 0.0, total * half / pi), nan)
