"""Closed-form solutions of the leading equations, on the branch that the numerical solution takes."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from math import gcd
from typing import Any

from sympy import Expr, Symbol

from derive.core.algebra.conversion import substituted, to_element
from derive.core.algebra.field import Element, Generator, coefficients
from derive.core.algebra.roots import HALF, power
from derive.core.algebra.signs import sign
from derive.core.algebra.writing import to_expression
from derive.core.calculus import substitute

#: Whether an element tends to zero along the numerical solution.
Fades = Callable[[Element], bool]
#: Roots are cleared and resultants taken only of polynomials with fewer terms than this.
MAX_TERMS = 600


def fading_factors(element: Element, fades: Fades) -> list[Element]:
    factors = (Element(element.field, factor) for factor, _ in element.numerator.factor()[1])
    return [factor for factor in factors if fades(factor)]


def isolate(
    equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades
) -> tuple[Symbol, Element] | None:
    """One unknown in terms of the others, from whichever equation gives it most simply."""
    options = [
        (max(degrees) // gcd(*degrees), gcd(*degrees), len(equation.numerator), unknown, parts)
        for equation, unknown, parts in _as_polynomials(equations, unknowns, fades)
        if any(degrees := [degree for degree, part in enumerate(parts) if part])
    ]
    for degree, step, _, unknown, parts in sorted(options, key=lambda option: option[:3]):
        x = to_element(parts[0].field, unknown)
        for root in _roots(parts[::step], step) if degree <= 2 else ():
            if fades(x - root):
                return unknown, root
    return None


def _as_polynomials(
    equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades
) -> Iterator[tuple[Element, Symbol, list[Element]]]:
    """The equations as polynomials in one unknown, of which the solution is a simple root."""
    for equation in (factor for each in equations for factor in fading_factors(each, fades)):
        field = equation.field
        for unknown in (each for each in unknowns if each in equation.symbols):
            (generator,) = to_element(field, unknown).generators
            cleared = [equation]
            if _hides(equation, generator) and len(equation.numerator) < MAX_TERMS:
                cleared = fading_factors(
                    Element(field, field.rationalised(equation.numerator, unknown)[1]), fades
                )
            for each in cleared:
                if not _hides(each, generator) and not fades(
                    Element(field, each.numerator.derivative(generator.index))
                ):
                    yield (
                        each,
                        unknown,
                        [Element(field, part) for part in coefficients(each.numerator, generator)],
                    )


def _hides(element: Element, unknown: Generator) -> bool:
    """Whether the unknown stands under a root or in a function."""
    return any(other is not unknown and other.symbols >= unknown.symbols for other in element.generators)


def _roots(parts: list[Element], step: int) -> Iterator[Element]:
    """Of a polynomial that is linear or quadratic in x^step."""
    if len(parts) == 2:
        values = [-parts[0] / parts[1]]
    else:
        c, b, a = parts
        root = power(b * b - a * c * 4, HALF)
        values = [(root * side - b) / (a * 2) for side in (1, -1)]
    for value in values:
        if step == 1:
            yield value
            continue
        for side in (1, -1):
            if (found := _real_root(value, step, side)) is not None:
                yield found


def _real_root(value: Element, degree: int, side: int) -> Element | None:
    radicand = value * side**degree
    return None if sign(radicand, strict=False) == -1 else power(radicand, Fraction(1, degree)) * side


def solve(
    equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades
) -> tuple[dict[Symbol, Expr], list[Element]]:
    """The unknowns that have closed forms, in terms of those that have none, and the equations for those."""
    solved: dict[Symbol, Any] = {}
    left = list(equations)
    while rest := [unknown for unknown in unknowns if unknown not in solved]:
        found = isolate(left, rest, fades) or isolate(list(_resultants(left, rest, fades)), rest, fades)
        if found is None:
            break
        value = {found[0]: to_expression(found[1])}
        solved = {unknown: substitute(known, value) for unknown, known in solved.items()} | value
        numerators = (Element(each.field, each.numerator) for each in left)
        left = [moved for each in numerators if (moved := substituted(each, value))]
    return solved, [factor for each in left for factor in fading_factors(each, fades)[:1]]


def _resultants(equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades) -> Iterator[Element]:
    polynomials = list(_as_polynomials(equations, unknowns, fades))
    for (first, unknown, _), (second, other, _) in combinations(polynomials, 2):
        if unknown == other and len(first.numerator) * len(second.numerator) < MAX_TERMS:
            (generator,) = to_element(first.field, unknown).generators
            if resultant := first.field.fraction(
                first.numerator.resultant(second.numerator, generator.index)
            ):
                yield resultant
