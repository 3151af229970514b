"""Roots and maxima in mpmath, for the searches that come before Newton's method on exact equations.

SciPy's solvers work in float64 only, and these searches run where hundreds of digits cancel.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from mpmath import mp, mpf

from derive.core.domains import Domain
from derive.core.errors import NoSolution


def bracketed_root(function: Callable[[Any], Any], a: Any, b: Any, tolerance: Any = None) -> Any:
    """A root between `a` and `b`, to an absolute tolerance, by Chandrupatla's method (1997)."""
    tolerance = tolerance or mp.eps**0.6
    fa, fb, t = function(a), function(b), mpf(0.5)
    if fa * fb > 0:
        raise NoSolution("the root could not be bracketed.")
    while fa and fb and abs(b - a) > 2 * tolerance:
        margin = tolerance / abs(b - a)
        trial = a + min(max(t, margin), 1 - margin) * (b - a)
        value = function(trial)
        if (value > 0) == (fa > 0):
            c, fc = a, fa
        else:
            c, fc, b, fb = b, fb, a, fa
        a, fa = trial, value
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        t = mpf(0.5)
        if phi**2 < xi and (1 - phi) ** 2 < 1 - xi:
            t = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    return a if abs(fa) < abs(fb) else b


def nearest_root(function: Callable[[Any], Any], reach: Any, failure: str) -> Any:
    """The root nearest to 0 that steps of growing length, to both sides in turn, can bracket."""
    positive, ends, distance = function(mpf(0)) > 0, {1: mpf(0), -1: mpf(0)}, mpf(0.5)
    while ends and distance < reach:
        for side, inner in list(ends.items()):
            try:
                if (function(side * distance) > 0) != positive:
                    return bracketed_root(function, inner, side * distance, mp.eps**0.4)
                ends[side] = side * distance
            except NoSolution:
                del ends[side]
        distance += max(mpf(0.5), distance / 3)
    raise NoSolution(failure)


def within(domain: Domain, position: Any) -> Any:
    """Maps the whole line smoothly onto the inside of a domain, so that searches need no bounds."""
    lower, upper = mpf(float(domain.lower)), mpf(float(domain.upper))
    if mp.isfinite(lower):
        return lower + ((upper - lower) / (1 + mp.exp(-position)) if mp.isfinite(upper) else mp.exp(position))
    return upper - mp.exp(position) if mp.isfinite(upper) else mp.sinh(position + 0.25)


def maximise(function: Callable[..., Any], start: Sequence[Any], spacing: Any, failure: str) -> list[Any]:
    """A local maximum, by Newton's method on differences `spacing` apart, within a trust radius.

    The position is good to about spacing², if the function is good to spacing³.
    """
    position, radius = mp.matrix(start), mpf(1)
    height = function(*position)
    for _ in range(60):
        gradient, curvature = _differences(function, position, height, spacing)
        bends, axes = mp.eigsy(curvature)
        if min(abs(bend) for bend in bends) < spacing**2 / 100 and mp.norm(gradient) < spacing**3:
            break
        slopes = axes.T * gradient
        step = axes * mp.matrix(
            [slope / (abs(bend) or mp.eps) for slope, bend in zip(slopes, bends, strict=True)]
        )
        if mp.norm(step) < spacing and max(bends) < 0:
            return list(position + step)
        while radius > spacing**2:
            trial = position + step * min(1, radius / mp.norm(step))
            if (value := _attempt(function, trial)) > height:
                position, height, radius = trial, value, max(radius, 2 * mp.norm(trial - position))
                break
            radius = mp.norm(trial - position) / 4
        if radius <= spacing**2 or mp.norm(position) > 2 * mp.dps:
            break
    raise NoSolution(failure)


def _attempt(function: Callable[..., Any], position: Any) -> Any:
    try:
        return function(*position)
    except (NoSolution, ZeroDivisionError):
        return -mp.inf


def _differences(function: Callable[..., Any], position: Any, height: Any, spacing: Any) -> tuple[Any, Any]:
    size = len(position)
    steps = [mp.eye(size).column(n) * spacing for n in range(size)]
    ahead, behind = ([function(*(position + side * step)) for step in steps] for side in (1, -1))
    gradient = mp.matrix([(a - b) / (2 * spacing) for a, b in zip(ahead, behind, strict=True)])
    curvature = mp.diag([(a - 2 * height + b) / spacing**2 for a, b in zip(ahead, behind, strict=True)])
    for m, n in combinations(range(size), 2):
        corner = function(*(position + steps[m] + steps[n]))
        curvature[m, n] = curvature[n, m] = (corner - ahead[m] - ahead[n] + height) / spacing**2
    return gradient, curvature


def settle(
    velocity: Callable[[Any], Any], start: Sequence[Any], digits: float, patient: bool = False
) -> tuple[list[Any], Any]:
    """A zero of a velocity that is good to `digits`, and the Jacobian there.

    Newton's method with bounded steps. If `patient`, it starts as implicit Euler steps of growing length,
    so that it follows the flow to the fixed point that attracts `start`.
    """
    position, size = mp.matrix(start), len(start)
    spacing, last, slopes = mpf(10) ** (-digits / 2), mp.inf, None
    damping: Any = None if patient else 0
    for _ in range(150 if patient else 25):
        value = velocity(position)
        if slopes is None or last > 1e-4:
            slopes = mp.matrix(size)
            for n in range(size):
                slopes[:, n] = (velocity(position + spacing * mp.eye(size).column(n)) - value) / spacing
        damping = mp.mnorm(slopes, 1) if damping is None else damping
        step = solve_scaled(damping * mp.eye(size) - slopes, value)
        before, last = last, mp.norm(step, mp.inf)
        position += step / max(1, last)
        if mp.norm(position - mp.matrix(start), mp.inf) > digits if patient else last > max(before, 0.1):
            break
        stalled = before / 2 < last < spacing
        if not damping and (stalled or last < mpf(10) ** (-0.7 * digits)):
            return list(position), slopes
        negligible = damping < min(abs(slopes[n, n]) for n in range(size)) / 1000
        damping = 0 if negligible and last < 0.1 else damping / (2 if last > 1 else 30)
    raise NoSolution("the search for the fixed point did not converge.")


def solve_scaled(matrix: Any, vector: Sequence[Any]) -> Any:
    """matrix⁻¹ vector. Rows are scaled first, or mpmath would take a small one for a singularity."""
    rows = [[*row, entry] for row, entry in zip(matrix.tolist(), vector, strict=True)]
    rows = [[entry / norm for entry in row] for row in rows for norm in [max(map(abs, row[:-1]))]]
    return mp.lu_solve([row[:-1] for row in rows], [row[-1] for row in rows])


def real_root(coefficients: Sequence[Any], rank: int = 0) -> Any:
    """The root of a monic polynomial whose real part comes `rank`-th from the top. It has to be real."""
    root = sorted(_roots(coefficients), key=mp.re, reverse=True)[rank]
    if abs(mp.im(root)) > abs(root) * mp.eps**0.4:
        raise NoSolution(f"an eigenvalue is complex there: {mp.nstr(root, 8)}.")
    return mp.re(root)


def _roots(coefficients: Sequence[Any]) -> list[Any]:
    """Newton's method from 0 descends to the top root if all are real and negative; then it deflates."""
    if len(coefficients) == 2:
        return [-coefficients[1]]
    if len(coefficients) == 3:
        _, linear, constant = coefficients
        large = -(linear + (1 if mp.re(linear) > 0 else -1) * mp.sqrt(linear**2 - 4 * constant)) / 2
        return [large, constant / large if large else large]
    root = mp.zero
    for _ in range(100):
        value, slope = mp.polyval(coefficients, root, derivative=True)
        step = value / slope if slope > 0 else -mp.inf
        if abs(step) <= abs(root) * mp.eps**0.5:
            quotient = [mp.one]
            for coefficient in coefficients[1:-1]:
                quotient.append(coefficient + quotient[-1] * (root - step))
            return [root - step, *_roots(quotient)]
        if step < 0:
            break
        root -= step
    try:
        return list(mp.polyroots(coefficients, maxsteps=1000, extraprec=2 * mp.prec))
    except mp.NoConvergence:
        raise NoSolution("the eigenvalues did not converge.") from None
