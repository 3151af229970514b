"""Newton's method and continuation for a few smooth equations, whose Jacobian is not given."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from derive.replica.solver.windows import Array

Residual = Callable[[Array], Array]

#: The steps of finite differences, and the size of the inverse Jacobian from which the central ones are used.
FORWARD, CENTRAL, FLAT = 3e-7, 3e-5, 1e4
LONGEST_STEP = 1.5
#: Steps that stop shrinking below this size are rounding noise.
NOISE = 2e-5


class Lost(ArithmeticError):
    """The iteration did not converge."""


@dataclass(frozen=True)
class Root:
    at: Array
    #: The inverse of the Jacobian there, as far as it is known.
    inverse: Array
    #: The step that was not taken any more: it measures the error.
    step: Array


def newton(
    residual: Residual,
    start: Array,
    inverse: Array | None = None,
    tolerance: float = 1e-12,
    patience: int = 30,
) -> Root:
    """A root, with Broyden's updates between finite-difference Jacobians.

    Only the length of the step decides progress and convergence, never the size of the residual. The
    replica-symmetric solution makes the residuals of broken symmetry small, but it lies at infinity in
    logarithmic coordinates, and the steps towards it do not shrink.
    """
    at, value = start, _evaluated(residual, start)
    if not np.isfinite(value).all():
        raise Lost
    fresh = False
    for _ in range(patience):
        if inverse is None:
            inverse, fresh = _inverse_jacobian(residual, at, value), True
        step = -inverse @ value
        size = _length(step)
        if size < tolerance:
            return Root(at, inverse, step)
        damping = min(1.0, LONGEST_STEP / size)
        for _ in range(5 if fresh and size > NOISE else 1):
            trial = _evaluated(residual, at + damping * step)
            left = _length(inverse @ trial) if np.isfinite(trial).all() else inf
            if left < size * (1 - damping / 4):
                break
            damping /= 3
        else:
            if size < (NOISE if fresh else NOISE / 20_000):
                return Root(at, inverse, step)
            if fresh:
                raise Lost
            inverse = None
            continue
        step, change = damping * step, inverse @ (trial - value)
        at, value, fresh = at + step, trial, False
        slow = left > size / 2 and size > NOISE
        inverse = None if slow else inverse + np.outer(step - change, step @ inverse) / (step @ change)
    raise Lost


def follow(residual: Callable[[float], Residual], root: Root, start: float, stop: float, step: float) -> Root:
    """Carries a root of `residual(start)` to `stop`, roughly. It never strays far from its prediction."""
    at, slope, smallest = start, np.zeros_like(root.at), step / 300
    for _ in range(300):
        if at == stop:
            return root
        ahead = min(at + step, stop) if stop > at else max(at - step, stop)
        guess = root.at + slope * (ahead - at)
        try:
            found = newton(residual(ahead), guess, root.inverse, 1e-3, 10)
            miss = _length(found.at - guess)
        except Lost:
            miss = inf
        if miss < 1:
            at, root, slope = ahead, found, (found.at - root.at) / (ahead - at)
            step *= 2 if miss < 0.15 else 1
        elif (step := min(step, abs(stop - at)) / 3) < smallest:
            break
    raise Lost


def _length(vector: Array) -> float:
    return max(map(abs, vector.tolist()), default=0.0)


def _evaluated(residual: Residual, at: Array) -> Array:
    """NaN where the equations cannot be evaluated."""
    try:
        with np.errstate(all="ignore"):
            return residual(at)
    except (ArithmeticError, ValueError):
        return np.full_like(at, np.nan)


def _inverse_jacobian(residual: Residual, at: Array, value: Array) -> Array:
    """By forward differences; by central ones if a direction is so flat that their error would hide it."""

    def shifted(step: float) -> Array:
        return np.array([_evaluated(residual, at + offset) for offset in step * np.eye(len(at))])

    inverse = _inverted((shifted(FORWARD) - value).T / FORWARD)
    if abs(inverse).max(initial=0) < FLAT:
        return inverse
    return _inverted((shifted(CENTRAL) - shifted(-CENTRAL)).T / (2 * CENTRAL))


def _inverted(jacobian: Array) -> Array:
    if not np.isfinite(jacobian).all():
        raise Lost
    try:
        return np.linalg.inv(jacobian)
    except np.linalg.LinAlgError:
        raise Lost from None
