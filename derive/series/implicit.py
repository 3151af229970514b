"""Expansions of roots, fixed points and optima.

In balanced coordinates c the equations read F(c, t) = t^v·(G(c) + small), and G has a regular Jacobian J
at its root. From that root, each step c ← c − J⁻¹·F/t^v gives the next term of c.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from mpmath import mp
from sympy import Expr, Symbol

from derive.core.algebra.conversion import substituted, to_element
from derive.core.algebra.field import Element, Field, with_field
from derive.core.algebra.writing import to_expression
from derive.core.calculus import free_symbols
from derive.core.domains import REAL
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Regime, Solution
from derive.numeric.precise import polish, to_point
from derive.series.balance import Balance, Chart, balance, in_coordinates
from derive.series.branch import Solved, depth, solve_near
from derive.series.expander import MAX_CANCELLATION, SMALL, Expander
from derive.series.expansion import Expansion, enough_terms, written
from derive.series.exponents import ZERO, Exponent
from derive.series.isolating import solve
from derive.series.limits import Limit, NoExpansion, Setting
from derive.series.probing import Probe
from derive.series.truncated import Series, TooShort

#: The values of an expansion's constants, given those of the parameters.
Constants = Callable[[Point], Mapping[Symbol, Any]]
PINNED_DIGITS = 200


@dataclass(frozen=True)
class Approach:
    """An implicit quantity on its way into a limit, at one generic value of the other parameters."""

    form: Implicit
    limit: Limit
    setting: Setting
    parameters: Mapping[Symbol, Expr]
    samples: tuple[Solved, ...]

    @staticmethod
    def sampled(form: Implicit, limit: Limit, setting: Setting) -> "Approach":
        symbols = set(free_symbols(*form.parameters, limit.point)) - {limit.symbol}
        parameters = next(iter(setting.samples(symbols)))
        decades = depth(parameters)
        samples = (solve_near(form, limit, parameters, decades * n, 0) for n in (1, 2))
        approach = Approach(form, limit, setting, parameters, tuple(samples))
        if approach.samples[0].regime != approach.samples[1].regime:
            raise NoExpansion(f"the solution still changes its regime as {limit}.")
        return approach

    @property
    def regime(self) -> Regime:
        return self.form.regimes[self.samples[0].regime]()

    def balanced(self, field: Field, with_value: bool) -> Balance:
        for symbol in reversed(self.parameters):
            to_element(field, symbol)
        return balance(field, self.regime, self.limit, self.samples, self.setting, with_value)

    def coordinates(self, chart: Chart, parameters: Point) -> dict[Symbol, Any]:
        """The chart's coordinates close to the limit, at other values of the parameters."""
        own = {symbol: parameters[symbol] for symbol in parameters if symbol != self.limit.symbol}
        solved = solve_near(self.form, self.limit, own, depth(own))
        if solved.regime != self.samples[0].regime:
            raise NoSolution(f"as {self.limit}, the solution's regime depends on the other parameters.")
        point = in_coordinates(chart.rescalings, solved)
        return {coordinate: point[coordinate] for coordinate in chart.coordinates}


def leading_form(approach: Approach) -> Implicit:
    """The leading term in the limit, as the root of the leading equations. They need no closed solution."""

    def compute(field: Field) -> tuple[Chart, Regime]:
        found = approach.balanced(field, with_value=True)
        assert found.value is not None
        value = written(found.value, approach.limit, 1, False).expression
        equations = tuple(to_expression(Element(field, each.numerator)) for each in found.leading)
        return found.chart, Regime(found.chart.coordinates, equations, value)

    chart, regime = with_field(approach.setting.domains, compute)
    return Implicit(
        free_symbols(*approach.parameters, approach.limit.symbol),
        {"leading": lambda: regime},
        lambda point, near: Solution("leading", approach.coordinates(chart, point)),
        approach.form.rule,
    )


@dataclass(frozen=True)
class _Start:
    """The balanced system at its root. `constants` are the coordinates that have no closed form."""

    chart: Chart
    root: Mapping[Symbol, Expr]
    orders: list[Exponent]
    jacobian: list[list[Expr]]
    constants: tuple[Symbol, ...]
    equations: tuple[Expr, ...]


def expand_implicit(approach: Approach, wanted: int) -> tuple[Expansion, Constants]:
    start = with_field(approach.setting.domains, lambda field: _start(approach, field))

    def constants(point: Point) -> Mapping[Symbol, Any]:
        if not start.constants:
            return {}
        guess = to_point(point) | approach.coordinates(start.chart, point)
        solved = polish(start.equations, start.constants, guess)
        return {constant: solved[constant] for constant in start.constants}

    with mp.workdps(PINNED_DIGITS):
        probe = Probe({**approach.parameters, **constants(approach.parameters)}, PINNED_DIGITS)

    def compute(field: Field) -> Expansion:
        for symbol in reversed(approach.parameters):
            to_element(field, symbol)
        lifting = _Lifting(_Pinned(field, approach, start, probe), approach.regime, start)
        return written(lifting.value(wanted), approach.limit, wanted, True)

    expansion = with_field(approach.setting.domains.extended(dict.fromkeys(start.constants, REAL)), compute)
    return replace(expansion, constants=start.constants, equations=start.equations), constants


def _start(approach: Approach, field: Field) -> _Start:
    found = approach.balanced(field, with_value=False)
    coordinates = found.chart.coordinates
    solved, left = solve(found.leading, coordinates, found.expander.fades)
    constants = tuple(each for each in coordinates if each not in solved)
    if len(left) != len(constants):
        raise NoExpansion("the leading equations have no solution in closed form.")
    return _Start(
        found.chart,
        {each: solved.get(each, each) for each in coordinates},
        [equation.valuation for equation in found.equations],
        [[to_expression(substituted(entry, solved)) for entry in row] for row in found.jacobian],
        constants,
        tuple(map(to_expression, left)),
    )


class _Pinned(Expander):
    """Knows the constants by their values: a coefficient that is zero by their equations is dropped."""

    def __init__(self, field: Field, approach: Approach, start: _Start, probe: Probe) -> None:
        self.constants, self.probe = start.constants, probe
        bindings = {approach.limit.symbol: approach.limit.at(SMALL), **start.chart.bindings}
        super().__init__(field, approach.setting, bindings)

    def vanishes(self, coefficient: Element) -> bool:
        if not self.constants or coefficient.symbols.isdisjoint(self.constants):
            return super().vanishes(coefficient)
        return not self.probe.value(coefficient)

    def told_sign(self, element: Element) -> int | None:
        if element.symbols.isdisjoint(self.constants):
            return super().told_sign(element)
        return int(mp.sign(mp.re(self.probe.value(element)))) or None


class _Lifting:
    """The coordinates as series, right below `self.order`, improved one term at a time."""

    def __init__(self, expander: Expander, regime: Regime, start: _Start) -> None:
        self.expander, self.regime, self.orders = expander, regime, start.orders
        field = expander.field
        self.inverse = _inverse(
            [[to_element(field, entry) for entry in row] for row in start.jacobian], expander
        )
        self.terms = {each: [(ZERO, to_element(field, value))] for each, value in start.root.items()}
        self.length = 2
        self.order, self.step = self._next_step()

    def value(self, wanted: int) -> Series:
        def attempt(length: int) -> Series:
            while True:
                try:
                    series = self._expander(length, self.order).series(self.regime.value)
                    limited = self._expander(length, inf).series(self.regime.value).order > series.order
                except TooShort:
                    series, limited = None, True
                count = 0 if series is None else sum(not self.expander.vanishes(c) for _, c in series.terms)
                if count > wanted or not limited or not self.step or self._spent(wanted):
                    if series is None:
                        raise TooShort
                    return series
                self._advance()

        return enough_terms(attempt, wanted, lambda series: False)

    def _spent(self, wanted: int) -> bool:
        return max(map(len, self.terms.values())) > 2 * wanted + MAX_CANCELLATION // 2

    def _expander(self, length: int, order: Exponent) -> Expander:
        expander = self.expander.restarted(length)
        expander.bindings |= {
            each: Series(expander, [term for term in terms if term[1]], order)
            for each, terms in self.terms.items()
        }
        return expander

    def _advance(self) -> None:
        for terms, coefficient in zip(self.terms.values(), self.step, strict=True):
            terms.append((self.order, coefficient))
        self.length += 1
        self.order, self.step = self._next_step()

    def _next_step(self) -> tuple[Exponent, list[Element]]:
        """The exponent and coefficients of the next terms. If none is in sight, how far the sight reaches."""
        first = self.length
        while True:
            try:
                expander = self._expander(self.length, inf)
                residuals = [
                    expander.series(equation).trimmed().scaled(expander.field.one, -order)
                    for equation, order in zip(self.regime.equations, self.orders, strict=True)
                ]
                exponent = min(residual.valuation for residual in residuals)
                if all(residual.order > exponent for residual in residuals):
                    break
                if exponent == inf or self.length > first + MAX_CANCELLATION // 2:
                    return exponent, []
            except TooShort:
                if self.length > first + MAX_CANCELLATION:
                    raise NoExpansion("the equations divide by zero on the solution.") from None
            self.length += 1 + (self.length - first) // 2
        if not exponent > max(e for terms in self.terms.values() for e, _ in terms):
            raise NoExpansion("the root of the leading equations does not carry on to higher orders.")
        errors = [dict(residual.terms).get(exponent, expander.field.zero) for residual in residuals]
        step = [-expander.field.dot(zip(row, errors, strict=True)) for row in self.inverse]
        return exponent, [expander.field.zero if expander.vanishes(each) else each for each in step]


def _inverse(matrix: list[list[Element]], expander: Expander) -> list[list[Element]]:
    """Gauss–Jordan elimination, on the simplest pivots."""
    field, size = expander.field, len(matrix)
    rows = [[*row, *(field.number(int(a == b)) for b in range(size))] for a, row in enumerate(matrix)]
    for column in range(size):
        usable = [
            n for n in range(column, size) if rows[n][column] and not expander.vanishes(rows[n][column])
        ]
        if not usable:
            raise NoExpansion("the equations are singular in the limit.")
        chosen = min(usable, key=lambda n: len(rows[n][column].numerator))
        rows[column], rows[chosen] = rows[chosen], rows[column]
        scale = rows[column][column] ** -1
        pivot = rows[column] = [entry * scale for entry in rows[column]]
        for n, row in enumerate(rows):
            if n != column and row[column]:
                rows[n] = [entry - row[column] * above for entry, above in zip(row, pivot, strict=True)]
    return [row[size:] for row in rows]
