"""Generic points at which both sides of a claim are defined."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from random import Random
from typing import Any

from mpmath import mp
from sympy import Expr, Rational, S, Symbol, oo

from codegen.function import compile_function
from derive.core.calculus import free_symbols
from derive.core.domains import Domain
from derive.core.forms import Point
from derive.numeric.precise import to_point
from derive.series.limits import Setting
from derive.verify.verdicts import Counterexample

Values = dict[Symbol, Expr]

#: The size of each point. A formula may hold in one regime only, so two of them lie far out.
SCALES = (S.One, S.One, S(7), Rational(1, 7))
#: A formula with a step, a modulus or an extremum may turn wrong anywhere, so it is tried at these too.
FAR_SCALES = tuple(S(10) ** power for power in (-4, -3, -2, -1, 1, 2, 2, 3, 3, 4))
ATTEMPTS = 60


def candidates(symbols: Sequence[Symbol], setting: Setting, scale: Expr, seed: int) -> Iterator[Values]:
    """Points of about that size. The same claim always gets the same ones."""
    random = Random(seed)
    for attempt in range(ATTEMPTS if symbols else 1):
        # An assumption such as a > 100 b needs parameters of different sizes.
        spread = 2 * (attempt > ATTEMPTS / 4 and bool(setting.facts))
        scales = (scale * S(10) ** random.randint(-spread, spread) for _ in symbols)
        point = {
            symbol: _sample(setting.domains[symbol], size, random)
            for symbol, size in zip(symbols, scales, strict=True)
        }
        if setting.admits(point):
            yield point


def _sample(domain: Domain, scale: Expr, random: Random) -> Expr:
    """A short decimal, so that a counterexample is easy to type."""
    value = domain.sample(random)
    if domain.integer:
        return value * scale + 1 if scale > max(SCALES) and value * scale + 1 in domain else value
    if domain.lower == -oo and domain.upper == oo:
        # Overlaps and correlations are real, and most likely physical when small.
        value *= min(scale, 3) / 3
    elif -oo in (domain.lower, -domain.upper):
        bound = domain.upper if domain.lower == -oo else domain.lower
        value = bound + (value - bound) * scale
    short = Rational(f"{float(value):.3g}")
    return short if short in domain and short.q > 2 else value


class Screen:
    """Tells quickly, in floats, whether every root, logarithm and arcsine in an expression is real."""

    def __init__(self, *expressions: Expr) -> None:
        self.symbols = free_symbols(*expressions)
        self.function = compile_function(self.symbols, expressions, "math")

    def values(self, point: Point) -> tuple[float, ...]:
        return self.function(*(float(point[symbol]) for symbol in self.symbols))

    def admits(self, point: Point) -> bool:
        try:
            return all(isinstance(value, float | int) and isfinite(value) for value in self.values(point))
        except ArithmeticError:
            return False


def counterexample(point: Mapping[Symbol, Expr], left: Any, right: Any) -> Counterexample:
    """The point as it would be typed on the command line, and enough digits to see the difference."""

    def typed(value: Expr) -> str:
        short = mp.nstr(to_point({value: value})[value], 6, strip_zeros=True).removesuffix(".0")
        return short if Rational(short) == value else str(value)

    scale = max(abs(left), abs(right))
    digits = max(8, 3 + int(mp.log10(scale / abs(left - right))))
    derived, claimed = (
        mp.nstr(side if abs(side) > scale * 1e-40 else mp.zero, digits) for side in (left, right)
    )
    return Counterexample({str(name): typed(value) for name, value in point.items()}, derived, claimed)
