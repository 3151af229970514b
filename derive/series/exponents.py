"""The sizes of terms. A term with exponent e is t^e, and a larger exponent is a smaller term.

Exponents are rational numbers, or `Exponential`s: these add and compare in the same way.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce, total_ordering
from math import inf
from operator import mul
from typing import Any

from gmpy2 import mpq
from sympy import Expr, Symbol

from derive.core.algebra.field import Element
from derive.core.algebra.signs import polynomial_sign, sign
from derive.core.algebra.writing import to_expression
from derive.core.errors import Undecided

Exponent = Any  # mpq, Exponential, or inf for the order of an exact series
ZERO, ONE = mpq(0), mpq(1)


class UnknownSign(Undecided):
    """`hard` is the expression, if it holds roots or functions: those can have a sign that escapes proof."""

    hard: Expr | None = None
    symbols: frozenset[Symbol] = frozenset()


def undecided(element: Element) -> UnknownSign:
    """The request for the assumption that decides this sign."""
    field = element.field
    factors = [
        factor for factor, count in (*element.numerator.factor()[1], *element.denominator) if count % 2
    ]
    element = reduce(
        mul, (Element(field, f) for f in factors if not polynomial_sign(field, f, False)), field.one
    )
    expression = to_expression(element)
    text = str(expression).replace("**", "^")
    error = UnknownSign(
        f'the sign of {text} does not follow from the domains. Add --assume "{text} > 0", or "< 0".'
        if len(text) <= 300
        else "a sign does not follow from the domains. Narrow them with --assume, or give values."
    )
    error.symbols = element.symbols
    if any(generator.symbols and not generator.expression.is_Symbol for generator in element.generators):
        error.hard = expression
    return error


def decided_sign(element: Element) -> int:
    if (side := sign(element, strict=False)) is None:
        raise undecided(element)
    return side


@total_ordering
@dataclass(frozen=True, eq=False)
class Exponential:
    """The term t^power · exp(−Σ c·t^q) over the `parts` {q: c}, which all grow as t → 0.

    With L = `logarithm` = log(1/t), the part {0: a·L} is a symbolic power t^a.
    """

    power: mpq
    parts: Mapping[mpq, Element]
    logarithm: Element

    @staticmethod
    def of(power: mpq, parts: Mapping[mpq, Element], logarithm: Element) -> Exponent:
        """A plain power, if it is one."""
        parts = {q: c for q, c in parts.items() if c}
        if ZERO in parts and (shift := (parts[ZERO] / logarithm).rational) is not None:
            del parts[ZERO]
            power += mpq(shift)
        return Exponential(power, parts, logarithm) if parts else power

    def __add__(self, other: Exponent) -> Exponent:
        if not isinstance(other, Exponential):
            return inf if other == inf else Exponential(self.power + other, self.parts, self.logarithm)
        zero = self.logarithm.field.zero
        parts = {q: self.parts.get(q, zero) + other.parts.get(q, zero) for q in {*self.parts, *other.parts}}
        return Exponential.of(self.power + other.power, parts, self.logarithm)

    def __mul__(self, factor: mpq | int) -> Exponent:
        parts = {q: c * factor for q, c in self.parts.items()}
        return Exponential.of(self.power * factor, parts, self.logarithm)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Exponent:
        return self * -1

    def __sub__(self, other: Exponent) -> Exponent:
        if isinstance(other, Exponential) and other.parts is self.parts:
            return self.power - other.power
        return self + -other

    def __rsub__(self, other: Exponent) -> Exponent:
        return -self + other

    def __hash__(self) -> int:
        return hash(None if ZERO in self.parts else self.power)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Exponential):
            return False
        difference = self - other
        return not isinstance(difference, Exponential) and difference == 0

    def __lt__(self, other: Exponent) -> bool:
        if not isinstance(other, Exponential) and other == inf:
            return True
        difference = self - other
        if not isinstance(difference, Exponential):
            return bool(difference < 0)
        q, c = min(difference.growth(), key=lambda part: part[0])
        return decided_sign(c / self.logarithm if q == 0 else c) < 0

    def growth(self) -> list[tuple[mpq, Element]]:
        """The terms of −log(term), largest first."""
        parts = dict(self.parts)
        parts[ZERO] = parts.get(ZERO, self.logarithm.field.zero) + self.logarithm * self.power
        return sorted(((q, c) for q, c in parts.items() if c), key=lambda part: part[0])
