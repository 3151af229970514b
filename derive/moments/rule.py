"""A `moments` model file, read into a rule w → w + Δw(w, x)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

from sympy import Expr, Symbol

from derive.core.calculus import free_symbols, substitute
from derive.core.domains import NON_NEGATIVE, REAL, Domains
from derive.core.model_file import ModelFile

MAX_WEIGHTS = 8
MAX_NOISES = 12
MAX_DEGREE = 12
#: Names that `derive run` takes for itself.
RESERVED = ("Normal", "seed")


@dataclass(frozen=True)
class Rule:
    """`inputs` are expressions in `noises`, which are independent standard normals."""

    weights: tuple[Symbol, ...]
    updates: tuple[Expr, ...]
    inputs: dict[Symbol, Expr]
    noises: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    rate: Symbol | None
    domains: Domains

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations_with_replacement(range(len(self.weights)), 2))

    @cached_property
    def means(self) -> tuple[Symbol, ...]:
        return tuple(_moment("mu", self.weights, i) for i in range(len(self.weights)))

    @cached_property
    def covariances(self) -> tuple[Symbol, ...]:
        """One for each of `pairs`."""
        return tuple(_moment("C", self.weights, *pair) for pair in self.pairs)

    def covariance(self, i: int, j: int) -> Symbol:
        return _moment("C", self.weights, min(i, j), max(i, j))

    @cached_property
    def changes(self) -> tuple[Expr, ...]:
        """The updates in the weights and the noises."""
        return tuple(substitute(update, self.inputs) for update in self.updates)

    @cached_property
    def degree(self) -> int | None:
        """Of the updates in the weights, at most; None if they are no polynomials."""
        return degree_in(self.updates, frozenset(self.weights))

    @property
    def linear(self) -> bool:
        return self.degree is not None and self.degree <= 1


def _moment(letter: str, weights: tuple[Symbol, ...], *indices: int) -> Symbol:
    """mu1 and C12 for the weights w1, w2, …; mu_a and C_a_b for any others."""
    if all(re.fullmatch(r"w\d", weight.name) for weight in weights):
        return Symbol(letter + "".join(weights[i].name[1] for i in indices))
    return Symbol("_".join([letter, *(weights[i].name for i in indices)]))


def degree_in(terms: Iterable[Expr], symbols: frozenset[Symbol], combine: Any = max) -> int | None:
    """A bound on the degree of a sum of the terms, or with `sum` of their product. None if no polynomial."""

    def degree(node: Expr) -> int | None:
        if node in symbols or symbols.isdisjoint(free_symbols(node)):
            return int(node in symbols)
        if node.is_Pow and node.exp.is_Integer and node.exp > 0:
            base = degree(node.base)
            return base and base * int(node.exp)
        return (
            degree_in(node.args, symbols, max if node.is_Add else sum) if node.is_Add or node.is_Mul else None
        )

    degrees = list(map(degree, terms))
    return None if None in degrees else combine(degrees)


def read_rule(file: ModelFile) -> Rule:
    file.allow(("inputs", "update", "rate"))
    parameters = file.parameters(RESERVED)
    taken = [*RESERVED, *map(str, parameters)]
    inputs, noises = _read_inputs(file, taken)
    taken += map(str, inputs)
    table = file.table("update")
    if not 1 <= len(table.content) <= MAX_WEIGHTS:
        file.fail("update", f'expected a table of 1 to {MAX_WEIGHTS} weights, each as w1 = "its change".')
    weights = tuple(table.symbol(key, key, taken) for key in table.content)
    names = [*taken[len(RESERVED) :], *map(str, weights)]
    updates = tuple(table.expression(key, names) for key in table.content)
    rule = Rule(
        weights,
        updates,
        inputs,
        noises,
        tuple(parameters),
        _read_rate(file, [*parameters], updates),
        Domains(parameters),
    )
    moments = (*rule.means, *rule.covariances)
    if clashes := [name for name in names if Symbol(name) in moments]:
        file.fail("update", f"the name {clashes[0]!r} is taken by a moment of the weights. Choose another.")
    if (rule.degree or 0) > MAX_DEGREE:
        file.fail("update", f"the degree in the weights is past the limit of {MAX_DEGREE}.")
    rule.domains.update(dict.fromkeys((*weights, *moments), REAL))
    rule.domains.update({rule.covariance(i, i): NON_NEGATIVE for i in range(len(weights))})
    return rule


def _read_inputs(file: ModelFile, taken: list[str]) -> tuple[dict[Symbol, Expr], tuple[Symbol, ...]]:
    """Each `Normal(mean, deviation)` is a fresh draw. An input may use those before it."""
    table = file.table("inputs")
    noises: list[Symbol] = []
    deviations: list[Expr] = []
    inputs: dict[Symbol, Expr] = {}

    def normal(mean: Expr, deviation: Expr) -> Expr:
        deviations.append(deviation)
        noises.append(Symbol(f"z_{len(noises) + 1}_"))
        return mean + deviation * noises[-1]

    for key in table.content:
        names = [*taken[len(RESERVED) :], *map(str, inputs)]
        expression = table.expression(key, names, functions={"Normal": normal})
        if any(deviation.is_negative for deviation in deviations):
            table.fail(key, "a standard deviation is negative.")
        if len(noises) > MAX_NOISES:
            table.fail(key, f"more than the limit of {MAX_NOISES} normal variables.")
        inputs[table.symbol(key, key, taken)] = substitute(expression, inputs)
    if not noises:
        file.fail("inputs", 'expected a table of random inputs, such as { x = "Normal(0, 1)" }.')
    return inputs, tuple(noises)


def _read_rate(file: ModelFile, parameters: list[Symbol], updates: tuple[Expr, ...]) -> Symbol | None:
    """By default the first parameter at whose zero nothing moves."""
    if "rate" in file.content:
        rate = file.expression("rate", [*map(str, parameters)])
        return rate if rate in parameters else file.fail("rate", "expected the name of a parameter.")
    stops = (name for name in parameters if all(substitute(update, {name: 0}) == 0 for update in updates))
    return next(stops, None)
