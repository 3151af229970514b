"""Expansions of roots, fixed points and optima: sample the solution, balance the equations, then lift."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from mpmath import mp
from sympy import Symbol

from derive.core.algebra.conversion import substituted, to_element
from derive.core.algebra.field import Element, Field, Result, TooLarge, with_field
from derive.core.algebra.writing import to_expression
from derive.core.calculus import free_symbols
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Regime, Solution
from derive.numeric.precise import polish, to_point
from derive.series.balance import Balance, Chart, balance, in_coordinates
from derive.series.branch import Branch
from derive.series.expander import SMALL
from derive.series.expansion import Expansion, written
from derive.series.isolating import fading_factors, reduced, solve
from derive.series.lifting import Correction, Lifting, Pinned, Start
from derive.series.limits import Limit, NoExpansion, Setting
from derive.series.probing import Probe
from derive.series.surrogate import without_integrals
from derive.series.truncated import Series

#: The values of an expansion's constants, given those of the parameters.
Constants = Callable[[Point], Mapping[Symbol, Any]]
PINNED_DIGITS = 200


class Approach:
    """An implicit quantity on its way into a limit, sampled at one generic value of the other parameters."""

    def __init__(self, form: Implicit, limit: Limit, setting: Setting, terms: int) -> None:
        self.form, self.limit, self.setting, self.terms = form, limit, setting, terms
        self._numerical = cache(lambda name: without_integrals(form.regimes[name](), limit, terms, setting))
        symbols = set(free_symbols(*form.parameters, limit.point)) - {limit.symbol}
        self.parameters = next(iter(setting.samples(symbols)))
        self._branches: dict[tuple, Branch] = {}
        branch = self.branch(self.parameters)
        self.samples = (branch.at(branch.depth), branch.at(2 * branch.depth))
        if self.samples[0].regime != self.samples[1].regime:
            raise NoExpansion(f"the solution still changes its regime as {limit}.")
        self.regime = form.regimes[self.samples[0].regime]()

    def branch(self, parameters: Point) -> Branch:
        key = tuple(parameters[symbol] for symbol in self.parameters)
        if key not in self._branches:
            self._branches[key] = Branch(
                self.form,
                self.limit,
                dict(zip(self.parameters, key, strict=True)),
                self.setting,
                self._numerical,
            )
        return self._branches[key]

    def solve(self, compute: Callable[[Field], Result]) -> Result:
        def ordered(field: Field) -> Result:
            for symbol in reversed(self.parameters):  # their order decides how factors are turned
                to_element(field, symbol)
            return compute(field)

        return with_field(self.setting.domains, ordered, at_least=48)

    def balanced(self, field: Field, with_value: bool) -> Balance:
        return balance(field, self.regime, self.limit, self.samples, self.setting, with_value)

    def coordinates(self, chart: Chart, parameters: Point) -> dict[Symbol, Any]:
        """The chart's coordinates close to the limit, at other values of the parameters."""
        branch = self.branch(parameters)
        if (solved := branch.at(branch.depth)).regime != self.samples[0].regime:
            raise NoSolution(f"as {self.limit}, the solution's regime depends on the other parameters.")
        point = in_coordinates(chart.rescalings, solved)
        return {coordinate: point[coordinate] for coordinate in chart.coordinates}


def leading_form(approach: Approach) -> Implicit:
    """The leading term in the limit, as the root of the leading equations. They need no closed solution."""

    def compute(field: Field) -> tuple[Chart, Regime]:
        found = approach.balanced(field, with_value=True)
        assert found.value is not None
        value = written(found.value, approach.limit, 1).expression
        equations = tuple(to_expression(Element(field, each.numerator)) for each in found.leading)
        return found.chart, Regime(found.chart.coordinates, equations, value)

    chart, regime = approach.solve(compute)
    return Implicit(
        free_symbols(*approach.parameters, approach.limit.symbol),
        {"leading": lambda: regime},
        lambda point, near: Solution("leading", approach.coordinates(chart, point)),
        approach.form.rule,
    )


def expand_implicit(approach: Approach, wanted: int, spare: int) -> tuple[Expansion, Constants]:
    """In closed form, or where that grows too large, in constants that are left to their equations."""
    try:
        return _lifted(approach, wanted, spare, closed=True)
    except TooLarge:
        return _lifted(approach, wanted, spare, closed=False)


def _lifted(approach: Approach, wanted: int, spare: int, closed: bool) -> tuple[Expansion, Constants]:
    chart, start = approach.solve(lambda field: _start(approach, field, closed))

    def leading_constants(point: Point) -> dict[Symbol, Any]:
        guess = to_point(point) | (approach.coordinates(chart, point) if start.constants else {})
        return polish(start.equations, start.constants, guess)

    with mp.workdps(PINNED_DIGITS):
        pinned = leading_constants(approach.parameters)

    def compute(field: Field) -> tuple[Expansion, list[Correction]]:
        bindings = {approach.limit.symbol: approach.limit.at(SMALL), **chart.bindings}
        expander = Pinned(field, approach.setting, bindings, Probe(pinned, PINNED_DIGITS), start.constants)
        lifting = Lifting(expander, approach.regime, start)
        return written(lifting.value(wanted + spare), approach.limit, wanted), lifting.corrections

    expansion, corrections = approach.solve(compute)

    def constants(point: Point) -> Mapping[Symbol, Any]:
        values = leading_constants(point)
        for correction in corrections:
            values |= correction.solved(values)
        return {symbol: value for symbol, value in values.items() if symbol not in point}

    shown, names, equations = set(free_symbols(expansion.expression)), start.constants, start.equations
    for position, correction in enumerate(corrections):
        if any(shown & {*later.constants} for later in corrections[position:]):
            names, equations = names + correction.constants, equations + correction.equations
    used = bool(shown & {*names})
    return replace(expansion, constants=names * used, equations=equations * used), constants


def _start(approach: Approach, field: Field, closed: bool) -> tuple[Chart, Start]:
    found = approach.balanced(field, with_value=False)
    coordinates, fades = found.chart.coordinates, found.expander.fades
    solved = solve(found.leading, coordinates, fades) if closed else {}
    left = reduced(found.leading, solved) if len(solved) < len(coordinates) else []
    if len(left) + len(solved) != len(coordinates):
        solved, left = {}, found.leading
    return found.chart, Start(
        {each: solved.get(each, each) for each in coordinates},
        [equation.valuation for equation in found.equations],
        min(
            Series(each.ring, each.terms[1:], each.order).valuation - each.valuation
            for each in found.equations
        ),
        [[to_expression(substituted(entry, solved)) for entry in row] for row in found.jacobian],
        tuple(each for each in coordinates if each not in solved),
        tuple(to_expression(fading_factors(each, fades)[0]) for each in left),
    )
