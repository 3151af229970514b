"""Numbers that carry the sum of the magnitudes of their terms, against which rounding errors are judged.

Functions and integrals are mpmath's. The four operations are done in MPFR, which is ten times faster.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, total_ordering
from itertools import pairwise
from typing import Any

import gmpy2
from mpmath import mp

#: The accuracy to which integrals are taken. Their integrands keep the full precision.
QUADRATURE_DIGITS = 17


@contextmanager
def working_digits(digits: int) -> Iterator[None]:
    with (
        mp.workdps(digits),
        gmpy2.context(precision=mp.prec, emin=gmpy2.get_emin_min(), emax=gmpy2.get_emax_max()),
    ):
        yield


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

    def __sub__(self, other: Any) -> "Sized":
        if type(other) is int:
            return self + -other
        return Sized(self.value - other.value, self.size + other.size)

    def __mul__(self, other: Any) -> "Sized":
        if type(other) is int:
            return Sized(self.value * other, self.size * abs(other))
        return Sized(self.value * other.value, self.size * other.size)

    def __truediv__(self, other: Any) -> "Sized":
        divisor = sized(other).value
        return Sized(self.value / divisor, self.size / abs(divisor))

    def __neg__(self) -> "Sized":
        return Sized(-self.value, self.size)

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
    value = _to_mpfr(+mp.convert(number))
    return Sized(value, abs(value))


def _to_mpfr(number: Any) -> Any:
    if not hasattr(number, "_mpf_") or not mp.isfinite(number):
        return gmpy2.mpfr("nan" if number.imag else float(number.real))
    negative, mantissa, exponent, _ = number._mpf_
    return gmpy2.exp2(exponent) * (-mantissa if negative else mantissa)


def _to_mpf(number: Any) -> Any:
    value = sized(number).value
    if not gmpy2.is_regular(value):
        return mp.convert(float(value))
    mantissa, exponent = value.as_mantissa_exp()
    return mp.ldexp(mantissa, int(exponent))


def sized_function(function: Callable[..., Any]) -> Callable[..., Sized]:
    """The function for Sized numbers. It remembers its values, because plain loops repeat them."""
    digits = QUADRATURE_DIGITS if getattr(function, "is_integral", False) else mp.dps

    @lru_cache(maxsize=4096)
    def remembered(*values: Any) -> Sized:
        arguments = [_to_mpf(Sized(value, None)) for value in values]
        with mp.workdps(digits):
            return sized(function(*arguments))

    return lambda *arguments: remembered(*(sized(argument).value for argument in arguments))


def sized_quadrature(rule: Callable[..., Sequence[Any]]) -> Callable[..., list[Sized]]:
    """The rule for Sized numbers. Sizes are integrated roughly, through the points that the values needed."""

    def integrate(
        integrand: Callable[..., Sequence[Any]], parameters: Sequence[Any], *features: Any
    ) -> list[Sized]:
        samples = {}

        def values(t: Any) -> list[Any]:
            node = sized(t)
            members = [sized(member) for member in integrand(node, *parameters)]
            density = gmpy2.exp(-(node.value**2) / 2) / gmpy2.sqrt(2 * gmpy2.const_pi())
            samples[node.value] = [member.size * density for member in members]
            return list(map(_to_mpf, members))

        *polynomials, depth = features
        plain = [[list(map(_to_mpf, each)) for each in kind] for kind in polynomials]
        with mp.workdps(QUADRATURE_DIGITS):
            totals = rule(values, (), *plain, depth)
        steps = [(b - a, samples[a], samples[b]) for a, b in pairwise(sorted(samples))]
        sizes = [sum(step * (a[n] + b[n]) for step, a, b in steps) / 2 for n in range(len(totals))]
        return [Sized(_to_mpfr(total), size) for total, size in zip(totals, sizes, strict=True)]

    return integrate
