"""Elementary functions of series, and the calculus that gives all the others."""

from itertools import count
from math import factorial

import sympy
from gmpy2 import mpq

from derive.core.algebra import conversion
from derive.core.algebra.field import Element, coefficients
from derive.core.algebra.signs import sign
from derive.series.exponents import ZERO, Exponent, Exponential
from derive.series.limits import NoExpansion, NotInPowers, NotReal
from derive.series.truncated import Ring, Series, TooShort, total


def has_logarithm(ring: Ring, coefficient: Element) -> bool:
    return ring.logarithm.symbols <= coefficient.symbols


def powers_of_logarithm(ring: Ring, coefficient: Element) -> list[Element] | None:
    """The c_k of Σ c_k·L^k, if the coefficient is such a polynomial."""
    field, (generator,) = ring.field, ring.logarithm.generators
    parts = [
        field.fraction(part, coefficient.powers) for part in coefficients(coefficient.numerator, generator)
    ]
    return None if any(has_logarithm(ring, part) for part in parts) else parts


def by_size(x: Series) -> tuple[Series, Element, Series]:
    """The terms that grow, the constant, and the terms that vanish with the order."""
    if not x.order > 0:
        raise TooShort
    ring = x.ring
    large = Series(ring, [(e, conversion.opened(c)) for e, c in x.terms if e < 0]).trimmed()
    constant = next((conversion.opened(c) for e, c in x.terms if e == 0), ring.field.zero)
    return large, constant, Series(ring, [term for term in x.terms if term[0] > 0], x.order)


def exp(x: Series) -> Series:
    ring = x.ring
    large, constant, small = by_size(x)
    powers = powers_of_logarithm(ring, constant)
    if powers is None or any(isinstance(e, Exponential) for e, _ in large.terms):
        raise NotInPowers("it holds an exponential of an exponential, or of a function of a logarithm.")
    finite = powers[0] if powers else ring.field.zero
    parts = {e: -c for e, c in large.terms} | {ZERO: finite - constant}
    taylor = small.composed(mpq(1, factorial(k)) for k in count())
    return taylor.scaled(conversion.exponential(finite), Exponential.of(ZERO, parts, ring.logarithm))


def log(x: Series) -> Series:
    exponent, coefficient, small = x.split()
    if sign(coefficient := conversion.opened(coefficient), strict=False) == -1:
        raise NotReal("it takes the logarithm of a negative number, and is not real there.")
    if exponent != 0:
        x.ring.logarithms.append(exponent)
    taylor = small.composed(mpq((-1) ** (k + 1), k) if k else ZERO for k in count())
    return total([Series.term(x.ring, conversion.logarithm(coefficient)), _log_of(x.ring, exponent), taylor])


def _log_of(ring: Ring, exponent: Exponent) -> Series:
    if isinstance(exponent, Exponential):
        return -Series(ring, exponent.growth())
    return Series.term(ring, ring.logarithm * -exponent)


def sin(x: Series, quarter_turns: int = 0) -> Series:
    """sin(x + quarter_turns·π/2), by the addition theorem."""
    large, constant, small = by_size(x)
    if large.terms or has_logarithm(x.ring, constant):
        raise NoExpansion("it holds a sine or cosine that oscillates without end there, so it has no series.")
    s, c = (conversion.applied(function, constant) for function in (sympy.sin, sympy.cos))
    even, odd = (
        small.composed(mpq((-1) ** (k // 2) * (k % 2 == parity), factorial(k)) for k in count())
        for parity in (0, 1)
    )
    return even.scaled(c) - odd.scaled(s) if quarter_turns else even.scaled(s) + odd.scaled(c)


def derivative(x: Series) -> Series:
    """t·dx/dt."""
    ring = x.ring
    parts = [_rate(ring, e).scaled(c, e) + Series.term(ring, _drift(ring, c), e) for e, c in x.terms]
    steepest = _rate(ring, x.order).valuation if isinstance(x.order, Exponential) else ZERO
    return total([*parts, Series(ring, [], x.order + steepest)])


def _rate(ring: Ring, exponent: Exponent) -> Series:
    """t·d/dt of the logarithm of a term."""
    if isinstance(exponent, Exponential):
        return derivative(_log_of(ring, exponent))
    return Series.term(ring, ring.field.number(exponent))


def _drift(ring: Ring, coefficient: Element) -> Element:
    """t·d/dt of a coefficient, which is −d/dL."""
    return -conversion.partial(coefficient, *ring.logarithm.symbols)


def integral(x: Series) -> Series:
    """∫_0^t x dt/t, by parts: the leading term over its own rate, then the same for what that leaves."""
    ring = x.ring
    parts: list[Series] = []
    while x.terms and len({part.valuation for part in parts}) <= ring.length:
        exponent, coefficient = x.terms[0]
        if not exponent > 0 and ring.vanishes(coefficient):
            x = Series(ring, x.terms[1:], x.order)
            continue
        if not exponent > 0 or powers_of_logarithm(ring, coefficient) is None:
            raise NotInPowers("it approaches its limit like a function of a logarithm.")
        steepness, rate = _rate(ring, exponent).leading()
        parts.append(Series.term(ring, coefficient / rate, exponent - steepness))
        x -= derivative(parts[-1])
    if not (rest := x.valuation) > 0:
        raise TooShort
    order = rest - _rate(ring, rest).valuation if isinstance(rest, Exponential) else rest
    return total([*parts, Series(ring, [], order)])
