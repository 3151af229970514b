"""The Gaussian tail and orthant probabilities in mpmath, at the ambient precision."""

from functools import lru_cache
from itertools import combinations
from math import isqrt
from typing import Any

from flint import arb, ctx
from mpmath import mp, mpf

from derive.core.numeric_forms.precise_quadrature import adaptive, from_arb


def H(x: Any) -> Any:
    """Arb's erfc is several times faster than mpmath's, and says how many bits are right."""
    x = mp.convert(x)
    if mp.im(x) or not mp.isfinite(x):
        return mp.erfc(x / mp.sqrt(2)) / 2
    if abs(x := x.real) > 1e9:
        return mp.gammainc(0.5, mp.fmul(x, x, exact=True) / 2) / mp.sqrt(4 * mp.pi) if x > 0 else mpf(1)
    for factor in (1, 2, 4, 8):
        with ctx.workprec(factor * (mp.prec + 70)):
            value = (arb(x) / arb(2).sqrt()).mid().erfc()
        if value.rel_accuracy_bits() > mp.prec:
            return from_arb(value) / 2
    raise ArithmeticError(f"H({x}) did not reach the working precision.")


def logH(x: Any) -> Any:
    return mp.log(H(x)) if mp.re(x) > 0 else mp.log1p(-H(-x))


def H_between(a: Any, b: Any) -> Any:
    return H(a) - H(b) if mp.re(a + b) > 0 else H(-b) - H(-a)


def _correlation(r: Any) -> Any:
    """r, put back into [−1, 1] where rounding pushed it out."""
    return max(mpf(-1), min(mpf(1), mp.re(r))) if abs(r) < 1 + mp.cbrt(mp.eps) else mp.nan


def Phi2(h: Any, k: Any, r: Any) -> Any:
    """Φ2 as a sum of positive terms: ∂Φ2/∂r integrated up from r = 0, or from −1 if r < 0.

    With r = ∓cos 2φ and t = tan φ the integrand is exp(−a(1 + 1/t²) − b(1 + t²))/(π(1 + t²)).
    """
    h, k, r = mp.convert(h), mp.convert(k), _correlation(r)
    if mp.isnan(h + k + r) or mp.im(h) or mp.im(k):
        return mp.nan
    if abs(r) == 1:
        return H(-min(h, k)) if r > 0 else max(H_between(-h, k), mpf(0))
    if not r or mp.isinf(h + k):
        return H(-h) * H(-k)
    base = H(-h) * H(-k) if r > 0 else max(H_between(-h, k), mpf(0))
    with mp.extraprec(10 + max(0, mp.mag(h * h + k * k + 1))):
        a, b = (h - mp.sign(r) * k) ** 2 / 8, (h + mp.sign(r) * k) ** 2 / 8
        edge = mp.sqrt((1 - abs(r)) / (1 + abs(r)))
        if h == k and r > 0.5 and b * edge**2 < 1:
            return H(-h) - _beside_diagonal(b, edge)
        low, high = (edge, mpf(1)) if r > 0 else (mpf(0), edge)
        peak = min(high, max(low, mp.root(a / b, 4))) if b else high
        level = (a / peak**2 if a else 0) + b * peak**2 + mp.prec
        root = level + mp.sqrt(level**2 - 4 * a * b)
        low, high = max(low, mp.sqrt(2 * a / root)), min(high, mp.sqrt(root / (2 * b)) if b else high)
    if low >= high:
        return base
    graded = [high / 4**n for n in range(int(mp.log(high / max(low, mp.eps), 4)) + 1)] if low else [high]
    [integral], _ = adaptive(
        lambda t: [mp.exp(-a / (t * t) - b * t * t - a - b) / (1 + t * t)], {low, high, *graded}
    )
    return base + integral / mp.pi


def _beside_diagonal(b: Any, edge: Any) -> Any:
    """∫ exp(−b(1 + t²))/(π(1 + t²)) from 0 to `edge`, by its Taylor series: twice Owen's T."""
    total, power, term, partial, n = edge, edge, mpf(1), mpf(1), 0
    while abs(power * partial) > mp.eps * total:
        n += 1
        power *= -edge * edge
        term *= b / n
        partial += term
        total += power * partial / (2 * n + 1)
    return mp.exp(-b) * total / mp.pi


def Orthant(*arguments: Any) -> Any:
    """P(z_1 < h_1, …, z_n < h_n): Plackett's identity, integrated as the correlations grow as (1 − u²) r."""
    n = (isqrt(8 * len(arguments) + 1) - 1) // 2
    if n < 3:
        return H(-arguments[0]) if n == 1 else Phi2(*arguments)
    h, r = [+mp.convert(bound) for bound in arguments[:n]], [[mpf(1)] * n for _ in range(n)]
    for (a, b), value in zip(combinations(range(n), 2), arguments[n:], strict=True):
        r[a][b] = r[b][a] = _correlation(value)
    if mp.isnan(sum(h) + sum(map(sum, r))):
        return mp.nan
    # Sums over hidden units meet one probability in many orders of its variables.
    order = sorted(range(n), key=lambda a: [float(x) for x in (h[a], *sorted(r[a]))])
    with mp.workprec(2 * mp.prec):  # near a singular matrix, P varies as the root of r
        correlations = tuple(tuple(+r[a][b] for b in order) for a in order)
    return _plackett(tuple(h[a] for a in order), correlations, mp.prec)


@lru_cache(maxsize=1024)
def _plackett(h: tuple[Any, ...], r: tuple[tuple[Any, ...], ...], _precision: int) -> Any:
    n, least = len(h), min(mp.eigsy(mp.matrix(r), eigvals_only=True))
    if least < -mp.cbrt(mp.eps):
        return mp.nan
    graded = [mpf(4) ** -m for m in range(int(-mp.log(max(least, mp.eps), 16)) + 2)]
    bounds, rows = list(map(arb, h)), [list(map(arb, row)) for row in r]

    def slope(u: Any) -> list[Any]:
        """In Arb, whose arithmetic is ten times faster. The second member makes the tolerance absolute."""
        with mp.extraprec(-4 * mp.mag(u) + 4), ctx.workprec(mp.prec):
            shrink = 1 - arb(u) ** 2
            c = [[arb(1) if a == b else shrink * rows[a][b] for b in range(n)] for a in range(n)]
            total = sum(rows[a][b] * _pinned(bounds, c, a, b) for a, b in combinations(range(n), 2))
            return [2 * u * from_arb(total), 1]

    return mp.fprod(H(-bound) for bound in h) + adaptive(slope, [0, *graded])[0][0]


Phi2.is_integral = Orthant.is_integral = True  # type: ignore[attr-defined]


def _pinned(h: list[arb], c: list[list[arb]], *pair: int) -> arb:
    """The density of a pair at its bounds, times the probability of the others given that."""
    order = [*(a for a in range(len(h)) if a not in pair), *pair]
    rows = [[c[a][b] for b in order[: n + 1]] for n, a in enumerate(order)]
    h, variances, exponent = [h[a] for a in order], arb(1), arb(0)
    for _ in pair:
        (*links, variance), bound = rows.pop(), h.pop()
        variance = _positive(variance)
        pulls = [link / variance for link in links]
        rows = [
            [x - pull * link for x, link in zip(row, links, strict=False)]
            for row, pull in zip(rows, pulls, strict=True)
        ]
        h = [x - pull * bound for x, pull in zip(h, pulls, strict=True)]
        variances, exponent = variances * variance, exponent - bound * bound / variance
    density = (exponent / 2).mid().exp() / (2 * arb.pi() * variances.sqrt())
    spread = [_positive(row[-1]).sqrt() for row in rows]
    partial = [
        max(arb(-1), min(arb(1), (rows[b][a] / (spread[a] * spread[b])).mid()))
        for a, b in combinations(range(len(h)), 2)
    ]
    if len(h) == 2 and all(bound.is_zero() for bound in h):
        return density * (0.25 + partial[0].asin() / (2 * arb.pi()))
    scaled = [bound / each for bound, each in zip(h, spread, strict=True)]
    return density * arb(Orthant(*map(from_arb, [*scaled, *partial])))


def _positive(variance: arb) -> arb:
    """The middle of the ball, or the rounding error if that is more."""
    return max(variance.mid(), arb((1, -ctx.prec)))
