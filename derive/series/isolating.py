"""Closed-form solutions of the leading equations, on the branch that the numerical solution takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from math import gcd

from sympy import Expr, Symbol

from derive.core.algebra.conversion import partial, substituted, to_element
from derive.core.algebra.field import Element, Generator, coefficients
from derive.core.algebra.roots import HALF, power
from derive.core.algebra.signs import sign
from derive.core.algebra.writing import to_expression
from derive.core.calculus import free_symbols, substitute

#: Whether an element tends to zero along the numerical solution.
Fades = Callable[[Element], bool]
#: Roots are cleared and resultants taken only where about this many terms or fewer are to be expected.
MAX_TERMS = 4000


def fading_factors(element: Element, fades: Fades) -> list[Element]:
    factors = (Element(element.field, factor) for factor, _ in element.field.factored(element.numerator)[1])
    return [factor for factor in factors if fades(factor)]


def isolate(
    equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades
) -> tuple[Symbol, Element] | None:
    """One unknown in terms of the others, from whichever equation gives it most simply."""
    for cleared in (False, True):
        options = []
        for equation, unknown, parts in _as_polynomials(equations, unknowns, fades, cleared):
            step = gcd(*(degree for degree, part in enumerate(parts) if part))
            options.append(
                ((len(parts[::step]) - 1, step, len(equation.numerator)), equation, unknown, parts)
            )
        for (degree, step, _), equation, unknown, parts in sorted(options, key=lambda option: option[0]):
            if degree <= 2 and not fades(partial(equation, unknown)):
                x = to_element(equation.field, unknown)
                if roots := [root for root in _roots(parts[::step], step) if fades(x - root)]:
                    return unknown, roots[0]
    return None


def _as_polynomials(
    equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades, cleared: bool
) -> Iterator[tuple[Element, Symbol, list[Element]]]:
    """The equations that are polynomials in an unknown, or that are so once they are `cleared` of roots."""
    for equation in (factor for each in equations for factor in fading_factors(each, fades)):
        field = equation.field
        for unknown in (each for each in unknowns if each in equation.symbols):
            (generator,) = to_element(field, unknown).generators
            hiding = _hiding(equation, generator)
            if not hiding:
                candidates = [] if cleared else [equation]
            elif (
                cleared
                and all(g.degree for g in hiding)
                and len(equation.numerator) << 2 * len(hiding) < MAX_TERMS
            ):
                candidates = fading_factors(
                    Element(field, field.rationalised(equation.numerator, unknown)[1]), fades
                )
            else:
                continue
            for each in candidates:
                if generator in each.generators and not _hiding(each, generator):
                    yield (
                        each,
                        unknown,
                        [Element(field, part) for part in coefficients(each.numerator, generator)],
                    )


def _hiding(element: Element, unknown: Generator) -> list[Generator]:
    """The roots and functions in which the unknown stands."""
    return [
        other for other in element.generators if other is not unknown and other.symbols >= unknown.symbols
    ]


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


def solve(equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades) -> dict[Symbol, Expr]:
    """The unknowns that have closed forms, found by elimination."""
    solved: dict[Symbol, Expr] = {}
    left = list(equations)
    while (rest := [u for u in unknowns if u not in solved]) and all(
        len(e.numerator) < MAX_TERMS for e in left
    ):
        found = isolate(left, rest, fades) or isolate(list(_resultants(left, rest, fades)), rest, fades)
        if found is None:
            break
        value = {found[0]: to_expression(found[1])}
        solved = {unknown: substitute(known, value) for unknown, known in solved.items()} | value
        left = reduced(left, value)
    return {unknown: value for unknown, value in solved.items() if not {*free_symbols(value)} & {*unknowns}}


def reduced(equations: Sequence[Element], values: Mapping[Symbol, Expr]) -> list[Element]:
    """The equations that remain once some unknowns have their values."""
    return [
        moved for each in equations if (moved := substituted(Element(each.field, each.numerator), values))
    ]


def _resultants(equations: Sequence[Element], unknowns: Sequence[Symbol], fades: Fades) -> Iterator[Element]:
    polynomials = [
        each for cleared in (False, True) for each in _as_polynomials(equations, unknowns, fades, cleared)
    ]
    for (first, unknown, _), (second, other, _) in combinations(polynomials, 2):
        if unknown == other and len(first.numerator) * len(second.numerator) < MAX_TERMS:
            (generator,) = to_element(first.field, unknown).generators
            if resultant := first.field.fraction(
                first.numerator.resultant(second.numerator, generator.index)
            ):
                yield resultant
