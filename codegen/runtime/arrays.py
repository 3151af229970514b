"""Elementary functions of NumPy arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import abs as Abs  # noqa: F401
from numpy import (  # noqa: F401
    acosh,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    exp,
    expm1,
    inf,
    log,
    log1p,
    logaddexp,
    nan,
    pi,
    sign,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    where,
)
from numpy import float_power as power  # noqa: F401
from scipy.special import erf, erfc, gamma, lambertw  # noqa: F401
from scipy.special import expit as logistic  # noqa: F401


def adapt(function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
    """The function, for anything like arrays, with every result in the common shape of the arguments."""

    def broadcasting(*arguments: Any) -> tuple[Any, ...]:
        arrays = [np.asarray(argument, dtype=float)[()] for argument in arguments]
        shape = np.broadcast_shapes(*{array.shape for array in arrays})
        with np.errstate(all="ignore"):
            return tuple(np.full(shape, value, dtype=float)[()] for value in function(*arrays))

    return broadcasting


def within_one(x: Any) -> Any:
    """A correlation, put back into [−1, 1] where rounding pushed it out. NaN if it lies further out."""
    return np.where(abs(x) < 1 + 1e-6, np.clip(x, -1, 1), np.nan)


def asin(x: Any) -> Any:
    angle = np.arcsin(x)
    return np.arcsin(within_one(x)) if np.isnan(np.vdot(angle, angle)) else angle


def acos(x: Any) -> Any:
    return np.arccos(within_one(x))


def excess(difference: Any, scale: Any) -> Any:
    """A difference, or 0 if it is negative by no more than the rounding error of `scale`."""
    return np.where(difference > -1e-13 * abs(scale), np.maximum(difference, 0), difference)


def Heaviside(x: Any) -> Any:
    return np.heaviside(x, 0.5)


def DiracDelta(x: Any) -> Any:
    return np.where(x == 0, np.inf, 0.0)


def logcosh(x: Any) -> Any:
    return np.where(abs(x) < 40, np.log1p(2 * np.sinh(x / 2) ** 2), abs(x) - np.log(2))


def LambertW(x: Any, branch: Any = 0) -> Any:
    w = lambertw(x, branch, tol=1e-15)
    return np.where(w.imag == 0, w.real, np.nan)
