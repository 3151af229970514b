"""The Gaussian tail for Python floats."""

from math import erfc, exp, log, log1p, pi, sqrt


def H(x: float) -> float:
    return erfc(x * sqrt(0.5)) / 2


def H_scaled(x: float) -> float:
    """H(x)·exp(x²/2) for x > 0, and H(x) otherwise."""
    if x < 8:
        return H(x) * exp(x * x / 2) if x > 0 else H(x)
    fraction = x
    for n in range(20, 0, -1):  # Laplace's continued fraction
        fraction = x + n / fraction
    return 1 / (sqrt(2 * pi) * fraction)


def logH(x: float) -> float:
    return log(H_scaled(x)) - x * x / 2 if x > 0 else log1p(-H(-x))


def H_between(a: float, b: float) -> float:
    return H(a) - H(b) if a + b > 0 else H(-b) - H(-a)


def by_sign(x: float, positive: float, otherwise: float) -> float:
    return positive if x > 0 else otherwise
