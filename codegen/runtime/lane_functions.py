"""Elementary functions of lanes. In those that sums over units are made of, all lanes take the same path."""

import math
from math import inf, nan, pi  # noqa: F401
from typing import Any

from llvmlite import ir

from codegen.runtime.lanes import (
    VECTOR,
    WIDTH,
    any_lane,
    inlined,
    instruction,
    lane_by_lane,
    polynomial,
    vectorised,
    where,
)

sqrt, Abs, copysign, rint = (vectorised(instruction(name)) for name in ("sqrt", "fabs", "copysign", "rint"))
log, log1p, expm1, power = map(lane_by_lane, (math.log, math.log1p, math.expm1, math.pow))
sin, cos, tan, atan, atan2 = map(lane_by_lane, (math.sin, math.cos, math.tan, math.atan, math.atan2))
sinh, cosh, tanh = map(lane_by_lane, (math.sinh, math.cosh, math.tanh))
asinh, acosh, atanh = map(lane_by_lane, (math.asinh, math.acosh, math.atanh))

# Chebyshev interpolant of (asin(√z)/√z − 1)/z on [0, 1/4].
_arcsine_series = polynomial(
    0.1666666666666665, 0.07500000000020764, 0.044642857103423646, 0.03038194736709848, 0.02237204763174451,
    0.017355259955786323, 0.013929652902326633, 0.011875494382636922, 0.0078029494773533175,
    0.01603551434914882, -0.010749050339697808, 0.028169218060881414,
)  # fmt: skip
_exponential_series = polynomial(*(1 / math.factorial(n) for n in range(14)))


@vectorised
def _two_to_the(builder: Any, n: Any) -> Any:
    """2^n for whole n within the range of exponents: n + 1023 is moved into the exponent's bits."""
    integers = ir.VectorType(ir.IntType(64), WIDTH)
    biased = builder.bitcast(builder.fadd(n, VECTOR([2.0**52 + 1023] * WIDTH)), integers)
    return builder.bitcast(builder.shl(biased, integers([52] * WIDTH)), VECTOR)


@inlined
def clip(x: Any, low: Any, high: Any) -> Any:
    return where(x < low, low, where(x > high, high, x))


@inlined
def within_one(x: Any) -> Any:
    """A correlation, put back into [−1, 1] where rounding pushed it out. NaN if it lies further out."""
    return where(Abs(x) < 1 + 1e-6, clip(x, -1.0, 1.0), nan)


@inlined
def asin(x: Any) -> Any:
    """Above 1/2, asin x = π/2 − 2 asin √((1 − x)/2). Rounding may have pushed x just past 1."""
    size = Abs(x)
    if not any_lane(size >= 0.5):  # as for most pairs of units: it spares the root
        return x + x * (x * x) * _arcsine_series(x * x)
    small, gap = size < 0.5, 0.5 - 0.5 * size
    z = where(small, x * x, gap)
    root = where(small, size, sqrt(where(Abs(gap + 2.5e-7) < 2.5e-7, 0.0, gap)))
    angle = root + root * z * _arcsine_series(z)
    return copysign(where(small, angle, pi / 2 - 2 * angle), x)


@inlined
def acos(x: Any) -> Any:
    return where(x > 0.5, 2 * asin(sqrt((1 - within_one(x)) / 2)), pi / 2 - asin(x))


@inlined
def exp(x: Any) -> Any:
    """2^n exp(x − n log 2), with log 2 in two parts, and 2^n in two halves to underflow gradually."""
    x = clip(x, -800.0, 800.0)
    n = rint(x * 1.4426950408889634)
    half = rint(n * 0.5)
    rest = x - n * 0.6931471803691238 - n * 1.9082149292705877e-10
    return _exponential_series(rest) * _two_to_the(half) * _two_to_the(n - half)


@inlined
def sign(x: Any) -> Any:
    return where(x > 0, 1.0, where(x < 0, -1.0, x))


@inlined
def Heaviside(x: Any) -> Any:
    return (1 + sign(x)) / 2


@inlined
def DiracDelta(x: Any) -> Any:
    return where(x == 0, inf, 0.0)


@inlined
def logaddexp(u: Any, v: Any) -> Any:
    return where(u < v, v, u) + log1p(exp(-Abs(u - v)))


@inlined
def logcosh(x: Any) -> Any:
    half = sinh(x / 2)
    return where(Abs(x) < 40, log1p(2 * half * half), Abs(x) - log(2.0))


@inlined
def logistic(x: Any) -> Any:
    return 1 / (1 + exp(-x))


@inlined
def excess(difference: Any, scale: Any) -> Any:
    """A difference, or 0 if it is negative by no more than the rounding error of `scale`."""
    return where((difference < 0) & (difference > -1e-13 * Abs(scale)), 0.0, difference)
