"""Numerical values of exact coefficients, to notice a zero that the algebra cannot prove."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, repeat
from math import prod
from operator import mul
from typing import Any

from flint import acb, arb, ctx
from mpmath import mp, mpf
from sympy import Expr, Symbol

from derive.core.algebra.field import Element, Generator, Polynomial
from derive.core.calculus import nodes
from derive.numeric.precise import MAX_HIDDEN, evaluator, hidden_digits, integral_depth, to_point
from derive.series.budget import GENEROUS, require_within

#: Quadrature is too slow for more digits than this.
MAX_HIDDEN_IN_INTEGRALS = 200


class Probe:
    """One point. A sum that cancels to half of the working `digits` counts as zero."""

    def __init__(self, point: Mapping[Symbol, Any], digits: int) -> None:
        self.digits = digits
        with mp.workdps(digits):
            self.point = to_point(point)
        self._values: dict[Generator, Any] = {}

    def value(self, element: Element) -> Any:
        with mp.workdps(self.digits):
            value = self._polynomial(element, element.numerator)
            for factor, power in element.denominator:
                value /= self._polynomial(element, factor) ** power
            return value

    def sign(self, element: Element) -> int | None:
        return int(mp.sign(mp.re(self.value(element)))) or None

    def _polynomial(self, owner: Element, polynomial: Polynomial) -> Any:
        """In FLINT's complex numbers, which are faster than mpmath's."""
        require_within(len(polynomial), GENEROUS.coefficient)
        degrees, powers = polynomial.degrees(), []
        with ctx.workprec(mp.prec):
            for generator in owner.field.generators_of(polynomial):
                repeated = repeat(acb(self._generator(generator)), int(degrees[generator.index]))
                powers.append((generator.index, list(accumulate(repeated, mul, initial=1))))
            terms = [
                prod((table[exponents[n]] for n, table in powers if exponents[n]), start=acb(number))
                for exponents, number in polynomial.terms()
            ]
            total, scale = sum(terms, acb(0)), mpf(sum(map(abs, terms), arb(0)))
        value = mp.mpc(total) if total.imag.mid() != 0 else mpf(total.real)
        return value if abs(value) > scale * mpf(10) ** (-self.digits // 2) else mpf(0)

    def _generator(self, generator: Generator) -> Any:
        if generator not in self._values:
            if generator.expression.is_Symbol:
                value = self.point[generator.expression]
            elif generator.meaning is not None:
                value = self.value(generator.meaning)
            elif generator.base is not None:
                value = mp.root(self.value(generator.base), generator.share.denominator)
            else:
                value = evaluator(generator.expression)(self.point)[0]
            self._values[generator] = value
        return self._values[generator]


def resolving_digits(functions: Sequence[Expr], point: Mapping[Symbol, Any]) -> int | None:
    """The digits at which a probe tells zero from the tails of these functions. None if they are too many.

    A function may differ from its simplest value by an exponential, or by a power of a small number in it.
    """
    numbers = (node for node in nodes(*functions) if node.is_Rational)
    hidden = hidden_digits(point, *functions) + 2 * sum((n.p * n.q).bit_length() for n in numbers)
    if any(map(integral_depth, functions)):
        return 120 + 2 * hidden if hidden < MAX_HIDDEN_IN_INTEGRALS else None
    return 500 * (2 + hidden // 250) if hidden < MAX_HIDDEN else None


def determinant(rows: list[list[Any]]) -> Any:
    try:
        return mp.det(rows)
    except TypeError:  # mpmath 1.3 finds no pivot in a zero column
        return mpf(0)
