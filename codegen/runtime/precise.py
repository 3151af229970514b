"""Elementary functions in mpmath, at the ambient precision."""

from collections.abc import Callable
from typing import Any

from mpmath import (  # noqa: F401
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
    mp,
    mpf,
    nan,
    pi,
    power,
    sign,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from mpmath import fabs as Abs  # noqa: F401
from mpmath import lambertw as LambertW  # noqa: F401


def adapt(function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
    return lambda *arguments: tuple(+mp.convert(value) for value in function(*map(mp.convert, arguments)))


def Heaviside(x: Any) -> Any:
    return (1 + sign(x)) / 2


def DiracDelta(x: Any) -> Any:
    return mpf(0) if x else inf


def logaddexp(u: Any, v: Any) -> Any:
    return max(u, v) + log1p(exp(-abs(u - v)))
