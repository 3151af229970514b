"""Gaussian integrals in mpmath, at the ambient precision."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from flint import arb, ctx
from mpmath import mp, mpf

GUARD_BITS = 20
MAX_PANELS = 3000


def GaussianIntegral(
    integrand: Callable[..., Sequence[Any]],
    parameters: Sequence[Any],
    layers: Sequence[Any],
    kinks: Sequence[Any],
    depth: int,
) -> list[Any]:
    """∫ Dt of each member of integrand(t, *parameters). The arguments are those of the NumPy form."""

    def weighted(t: Any) -> list[Any]:
        density = mp.exp(-t * t / 2)
        return [density * value for value in integrand(t, *parameters)]

    edges = {zero for kink in kinks for zero in _zeros(*map(mp.convert, kink))}
    for layer in layers:
        edges.update(_graded(*map(mp.convert, layer)))
    edges = {edge for edge in edges if abs(edge) < 1e4}
    reach = mp.sqrt(1.4 * mp.prec + 30 + max((edge**2 for edge in edges), default=0))
    for _ in range(8):
        coarse = [side * min(3 * 2**n, reach) for n in range(int(mp.log(reach, 2)) + 1) for side in (1, -1)]
        totals, scales = adaptive(weighted, {0, *coarse, *edges})
        rims = zip(weighted(-reach), weighted(reach), scales, strict=True)
        if all(abs(left) + abs(right) <= mp.eps * scale for left, right, scale in rims):
            return [total / mp.sqrt(2 * mp.pi) for total in totals]
        reach *= 2
    raise ArithmeticError("a Gaussian integral does not converge.")


def _zeros(a: Any, b: Any, c: Any = 0) -> list[Any]:
    if not c:
        return [-a / b] if b else []
    return [(side * mp.sqrt(b * b - 4 * a * c) - b) / (2 * c) for side in (1, -1) if b * b >= 4 * a * c]


def _graded(a: Any, b: Any, c: Any = 0) -> Iterable[Any]:
    """Edges that close in on a layer, on a grid that neighbouring layers share."""
    if b or c:
        centre, width = (-b / (2 * c), 1 / mp.sqrt(abs(2 * c))) if c else (-a / b, 1 / abs(b))
        step = mpf(1)
        while step >= 2 * width and step > mp.eps:
            yield from ((mp.nint(centre.real / step) + side) * step for side in (-1, 0, 1))
            step /= 4


def adaptive(integrand: Callable[[Any], Sequence[Any]], edges: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """∫ f and ∫ |f| for each member, by Gauss–Legendre panels that are halved until they are accurate."""
    tolerance = +mp.eps
    with mp.extraprec(GUARD_BITS):
        pending = list(pairwise(sorted(map(mpf, edges))))
        settled: list[list[tuple[Any, Any, Any]]] = []
        for halvings in range(2 * mp.prec):
            panels = [_legendre(integrand, low, high) for low, high in pending]
            members = list(zip(*settled, *panels, strict=True))
            scales = [mp.fsum(mass for _, mass, _ in member) for member in members]
            # A member that is rounding noise throughout never settles on its own scale.
            floor = max(scales) * tolerance / 1000 if halvings > 2 else 0
            halved = []
            for (low, high), panel in zip(pending, panels, strict=True):
                if any(e > tolerance * s + floor for (_, _, e), s in zip(panel, scales, strict=True)):
                    halved += [(low, (low + high) / 2), ((low + high) / 2, high)]
                else:
                    settled.append(panel)
            if not halved:
                return [mp.fsum(value for value, _, _ in member) for member in members], scales
            if len(pending := halved) > MAX_PANELS:
                break
    raise ArithmeticError("an integral did not converge.")


def _legendre(integrand: Callable[[Any], Sequence[Any]], low: Any, high: Any) -> list[tuple[Any, Any, Any]]:
    """For each member: ∫ f, ∫ |f| and the error, judged by the last terms of the Legendre series."""
    nodes, weights, *last = _rule(mp.prec)
    half, middle, results = (high - low) / 2, (high + low) / 2, []
    for values in zip(*(integrand(middle + half * node) for node in nodes), strict=True):
        mass = mp.fdot(weights, map(abs, values))
        tail = sum(abs(mp.fdot(row, values)) for row in last)
        error = tail * (tail / mass) ** 0.8 if mass else 0
        results.append((half * mp.fdot(weights, values), half * mass, half * error))
    return results


@lru_cache(maxsize=16)
def _rule(precision: int) -> tuple[list[Any], ...]:
    """Nodes, weights, and the rows that give the last two Legendre coefficients."""
    n = 8 + precision // 4
    with ctx.workprec(precision + 30):
        roots = [arb.legendre_p_root(n, k, weight=True) for k in range(n)]
        rows = [(x, w, n * w * x.legendre_p(n - 1), n * w * x.legendre_p(n - 2)) for x, w in roots]
    return tuple(list(map(from_arb, column)) for column in zip(*rows, strict=True))


def from_arb(ball: arb) -> Any:
    return mpf(tuple(map(int, ball.mid().man_exp())))
