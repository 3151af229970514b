"""Elementary functions of Python floats."""

from math import (  # noqa: F401
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    erf,
    erfc,
    exp,
    expm1,
    gamma,
    inf,
    log,
    log1p,
    nan,
    pi,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from math import fabs as Abs  # noqa: F401
from math import pow as power  # noqa: F401


def sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else x


def Heaviside(x: float) -> float:
    return (1 + sign(x)) / 2


def DiracDelta(x: float) -> float:
    return 0.0 if x else inf


def logaddexp(u: float, v: float) -> float:
    return max(u, v) + log1p(exp(-abs(u - v)))


def logcosh(x: float) -> float:
    return log1p(2 * sinh(x / 2) ** 2) if abs(x) < 40 else abs(x) - log(2)


def logistic(x: float) -> float:
    return 1 / (1 + exp(-x))


def excess(difference: float, scale: float) -> float:
    return 0.0 if -1e-13 * abs(scale) < difference < 0 else difference
