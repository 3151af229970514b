"""Numbers that carry the sum of the magnitudes of their terms, against which rounding errors are judged."""

from collections.abc import Callable, Sequence
from functools import cache, total_ordering
from itertools import pairwise
from typing import Any

from gmpy2 import exp2, mpfr
from mpmath import mp


@total_ordering
class Sized:
    """`size` is what `value` would be if no sum in it cancelled. A function's value is a term of its own."""

    __slots__ = ("value", "size")

    def __init__(self, value: Any, size: Any) -> None:
        self.value, self.size = value, size

    def __add__(self, other: Any) -> "Sized":
        if type(other) is int:
            return Sized(self.value + other, self.size + abs(other))
        return Sized(self.value + other.value, self.size + other.size)

    def __mul__(self, other: Any) -> "Sized":
        if type(other) is int:
            return Sized(self.value * other, self.size * abs(other))
        return Sized(self.value * other.value, self.size * other.size)

    def __truediv__(self, other: Any) -> "Sized":
        divisor = sized(other).value
        return Sized(self.value / divisor, self.size / _magnitude(divisor))

    def __neg__(self) -> "Sized":
        return Sized(-self.value, self.size)

    def __sub__(self, other: Any) -> "Sized":
        return self + -other

    def __rsub__(self, other: Any) -> "Sized":
        return -self + other

    def __rtruediv__(self, other: Any) -> "Sized":
        return sized(other) / self

    def __eq__(self, other: Any) -> bool:
        return self.value == sized(other).value

    def __lt__(self, other: Any) -> bool:
        return self.value < sized(other).value

    def __int__(self) -> int:
        return int(self.value)

    __radd__, __rmul__ = __add__, __mul__


def sized(number: Any) -> Sized:
    if isinstance(number, Sized):
        return number
    value = +mp.convert(number)
    return Sized(value, _magnitude(value))


def _magnitude(value: Any) -> Any:
    """|value| in a type that is as quick as a float, and does not overflow."""
    if not mp.isfinite(value):
        return mpfr("nan")
    mantissa, exponent = abs(value).man_exp
    return mpfr(mantissa) * exp2(int(exponent))


def sized_function(function: Callable[..., Any]) -> Callable[..., Sized]:
    """The function for Sized numbers. It remembers its values, because plain loops repeat them."""
    remembered = cache(function)
    return lambda *arguments: sized(remembered(*(sized(argument).value for argument in arguments)))


def sized_quadrature(rule: Callable[..., Sequence[Any]]) -> Callable[..., list[Sized]]:
    """The rule for Sized numbers. Sizes are integrated roughly, through the points that the values needed."""

    def integrate(
        integrand: Callable[..., Sequence[Any]], parameters: Sequence[Any], *features: Any
    ) -> list[Sized]:
        samples = {}

        def values(t: Any) -> list[Any]:
            members = [sized(member) for member in integrand(sized(t), *parameters)]
            samples[t] = [member.size * _magnitude(mp.npdf(t)) for member in members]
            return [member.value for member in members]

        *polynomials, depth = features
        plain = ([[sized(c).value for c in each] for each in kind] for kind in polynomials)
        totals, steps = rule(values, (), *plain, depth), list(pairwise(sorted(samples)))
        return [
            Sized(total, sum(float(b - a) * (samples[a][n] + samples[b][n]) / 2 for a, b in steps))
            for n, total in enumerate(totals)
        ]

    return integrate
