"""Polynomials collected by loop level, so that coefficients are computed in outer loops.

A polynomial is grouped by its monomials in the innermost variables. Each coefficient is factored, and each
factor collected in turn. Outside all sums this becomes Horner's scheme.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from codegen.graph import Graph, Node
from codegen.indices import ENTRY

#: A coefficient, and the power of each variable.
Term = tuple[Fraction, dict[Node, int]]


def collected(graph: Graph, terms: Sequence[Term], level: Callable[[Node], tuple[int, ...]]) -> Node:
    variables = sorted({node for _, powers in terms for node in powers}, key=lambda n: (level(n), n.serial))
    ring = fmpq_mpoly_ctx.get(("v", len(variables)))
    coefficients: dict[tuple[int, ...], fmpq] = {}
    for coefficient, powers in terms:
        monomial = tuple(powers.get(node, 0) for node in variables)
        coefficients[monomial] = coefficients.get(monomial, 0) + fmpq(*coefficient.as_integer_ratio())
    depths = [max(level(node), default=0) for node in variables]
    known: dict[str, Node] = {}

    def product(nodes: list[Node]) -> Node:
        return reduce(graph.multiply, sorted(nodes, key=level), graph.one)

    def factored(polynomial: fmpq_mpoly, others: list[Node]) -> Node:
        content, factors = polynomial.factor()
        nodes = []
        for factor, power in factors:
            # With its lowest term positive, a factor seldom needs a negation.
            sign = 1 if min(factor.terms(), key=lambda term: sum(term[0]))[1] > 0 else -1
            content *= sign**power
            nodes.append(graph.power(grouped(sign * factor), int(power)))
        value = product([graph.number(abs(Fraction(int(content.p), int(content.q)))), *nodes, *others])
        return graph.negate(value) if content < 0 else value

    def grouped(polynomial: fmpq_mpoly) -> Node:
        if (key := str(polynomial)) not in known:
            present = [n for n, degree in enumerate(polynomial.degrees()) if degree]
            last = present[-1]
            chosen = [n for n in present if depths[n] == depths[last]] if depths[last] > ENTRY else [last]
            parts = [
                factored(
                    ring.from_dict(rest),
                    [product([*map(graph.power, (variables[n] for n in chosen), powers)])],
                )
                for powers, rest in _by_monomial(polynomial, chosen).items()
            ]
            known[key] = reduce(graph.add, sorted(parts, key=level))
        return known[key]

    return factored(ring.from_dict(coefficients), [])


def _by_monomial(
    polynomial: fmpq_mpoly, chosen: list[int]
) -> dict[tuple[int, ...], dict[tuple[int, ...], fmpq]]:
    groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
    for monomial, coefficient in polynomial.terms():
        rest = list(monomial)
        for n in chosen:
            rest[n] = 0
        groups.setdefault(tuple(int(monomial[n]) for n in chosen), {})[tuple(rest)] = coefficient
    return groups
