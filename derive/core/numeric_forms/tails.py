"""The Gaussian tail for NumPy arrays."""

from typing import Any

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr


def H(x: Any) -> Any:
    """The tail of the standard normal."""
    return ndtr(-x)


def logH(x: Any) -> Any:
    return log_ndtr(-x)


def H_scaled(x: Any) -> Any:
    """H(x)·exp(x²/2) for x > 0, and H(x) otherwise."""
    scaled = erfcx(abs(x) * np.sqrt(0.5)) / 2
    return np.where(x > 0, scaled, 1 - scaled * np.exp(-x * x / 2))


def H_between(a: Any, b: Any) -> Any:
    """H(a) − H(b), from the side on which both tails are small."""
    side = np.where(a + b > 0, 1.0, -1.0)
    return side * (H(side * a) - H(side * b))


def by_sign(x: Any, positive: Any, otherwise: Any) -> Any:
    return np.where(x > 0, positive, otherwise)
