"""Numerical values of exact coefficients, to notice a zero that the algebra cannot prove."""

from collections.abc import Mapping
from typing import Any

from mpmath import mp, mpf
from sympy import Symbol

from derive.core.algebra.field import Element, Generator, Polynomial
from derive.numeric.precise import evaluator, to_point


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

    def _polynomial(self, owner: Element, polynomial: Polynomial) -> Any:
        values = [(g.index, self._generator(g)) for g in owner.field.generators_of(polynomial)]
        terms = [
            mp.fprod(value ** int(exponents[index]) for index, value in values if exponents[index])
            * int(coefficient.p)
            / int(coefficient.q)
            for exponents, coefficient in polynomial.terms()
        ]
        total = mp.fsum(terms)
        return (
            total if abs(total) > mp.fsum(terms, absolute=True) * mpf(10) ** (-self.digits // 2) else mpf(0)
        )

    def _generator(self, generator: Generator) -> Any:
        if generator not in self._values:
            if generator.expression.is_Symbol:
                value = self.point[generator.expression]
            elif generator.base is not None:
                value = mp.root(self.value(generator.base), generator.share.denominator)
            else:
                value = evaluator(generator.expression)(self.point)[0]
            self._values[generator] = value
        return self._values[generator]
