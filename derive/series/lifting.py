"""The root of a balanced system, order by order.

In balanced coordinates c the equations read F(c, t) = t^v·(G(c) + small), and G has a regular Jacobian J
at its root. From that root, each step c ← c − J⁻¹·F/t^v gives the next term of c.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Any

from mpmath import mp, mpf
from sympy import Add, Expr, Symbol

from derive.core.algebra.conversion import to_element
from derive.core.algebra.field import Element, Field
from derive.core.algebra.writing import to_expression
from derive.core.domains import REAL
from derive.core.forms import Point, Regime
from derive.numeric.precise import evaluator
from derive.series.balance import name_after
from derive.series.expander import MAX_CANCELLATION, Expander
from derive.series.expansion import enough_terms, is_enough, significant
from derive.series.exponents import ZERO, Exponent
from derive.series.limits import NoExpansion, Setting
from derive.series.probing import Probe
from derive.series.truncated import Series, TooShort


@dataclass(frozen=True)
class Start:
    """The balanced system at its root. `equations` fix the `constants`, which have no closed form."""

    root: Mapping[Symbol, Expr]
    #: The exponents of the equations' leading terms, and the least step from one to the next term.
    orders: list[Exponent]
    gap: Exponent
    jacobian: list[list[Expr]]
    constants: tuple[Symbol, ...]
    equations: tuple[Expr, ...]


@dataclass(frozen=True)
class Correction:
    """The coefficients of one order, where the root has no closed form: jacobian·constants + errors = 0."""

    constants: tuple[Symbol, ...]
    jacobian: list[list[Expr]]
    errors: list[Expr]

    @property
    def equations(self) -> tuple[Expr, ...]:
        return tuple(
            Add(error, *(entry * constant for entry, constant in zip(row, self.constants, strict=True)))
            for row, error in zip(self.jacobian, self.errors, strict=True)
        )

    def solved(self, point: Point) -> dict[Symbol, Any]:
        matrix = mp.matrix([evaluator(*row)(point) for row in self.jacobian])
        values = list(mp.lu_solve(matrix, [-error for error in evaluator(*self.errors)(point)]))
        noise = max(map(abs, values)) * mp.sqrt(mp.eps)
        return {c: v if abs(v) > noise else mpf(0) for c, v in zip(self.constants, values, strict=True)}


class Pinned(Expander):
    """Knows the constants by their values: a coefficient that is zero by their equations is dropped."""

    def __init__(
        self,
        field: Field,
        setting: Setting,
        bindings: Mapping[Symbol, Expr],
        probe: Probe,
        constants: Iterable[Symbol],
    ) -> None:
        self.constants: set[Symbol] = set()
        self.probe = probe
        super().__init__(field, setting, bindings)
        self.pin({constant: probe.point[constant] for constant in constants})

    def pin(self, values: Point) -> None:
        self.constants |= values.keys()
        self.probe.point |= values
        self.field.domains = self.field.domains.extended(dict.fromkeys(values, REAL))

    def vanishes(self, coefficient: Element) -> bool:
        if not self.constants or coefficient.symbols.isdisjoint(self.constants):
            return super().vanishes(coefficient)
        return not self.probe.value(coefficient)

    def told_sign(self, element: Element) -> int | None:
        if element.symbols.isdisjoint(self.constants):
            return super().told_sign(element)
        return self.probe.sign(element)


class Lifting:
    """The coordinates as series, right below `self.order`, improved one term at a time."""

    def __init__(self, expander: Pinned, regime: Regime, start: Start) -> None:
        self.expander, self.regime, self.start = expander, regime, start
        field = expander.field
        self.terms = {each: [(ZERO, to_element(field, value))] for each, value in start.root.items()}
        self.corrections: list[Correction] = []
        if not start.constants:
            self.inverse = _inverse(
                [[to_element(field, entry) for entry in row] for row in start.jacobian], expander
            )
        self.length, self.order, self.stuck = 1, start.gap, False

    def value(self, wanted: int) -> Series:
        def attempt(length: int) -> Series:
            return self._expander(max(length, self.length), self.order).series(self.regime.value)

        for _ in range(2 * wanted + MAX_CANCELLATION // 2):
            with suppress(TooShort):
                if is_enough(series := significant(attempt(1)), wanted):
                    return series
            if self.order == inf or self.stuck:
                break
            self._advance()
        return enough_terms(attempt, wanted, lambda series: False)

    def _expander(self, length: int, order: Exponent) -> Expander:
        expander = self.expander.restarted(length)
        for coordinate, terms in self.terms.items():
            expander.bindings[coordinate] = Series(expander, [term for term in terms if term[1]], order)
        return expander

    def _advance(self) -> None:
        self.length += 1
        residuals, zero = self._residuals(), self.expander.field.zero
        exponent = min(residual.valuation for residual in residuals)
        if not exponent > max(e for terms in self.terms.values() for e, _ in terms):
            raise NoExpansion("the root of the leading equations does not carry on to higher orders.")
        if not all(residual.order > exponent for residual in residuals):
            self.order, self.stuck = exponent, True
            return
        step = self._step([dict(residual.terms).get(exponent, zero) for residual in residuals])
        for terms, coefficient in zip(self.terms.values(), step, strict=True):
            terms.append((exponent, zero if self.expander.vanishes(coefficient) else coefficient))
        later = (e for each in residuals for e in (*dict(each.terms), each.order) if e > exponent)
        self.order = min(exponent + self.start.gap, *later)

    def _step(self, errors: list[Element]) -> list[Element]:
        """−J⁻¹·errors. In terms of constants it would be too long to be of use, so it becomes new ones."""
        expander, field = self.expander, self.expander.field
        if not self.start.constants:
            return [-field.dot(zip(row, errors, strict=True)) for row in self.inverse]
        names = tuple(
            name_after(coordinate, expander.probe.point.keys() | self.terms) for coordinate in self.terms
        )
        self.corrections.append(Correction(names, self.start.jacobian, list(map(to_expression, errors))))
        with mp.workdps(expander.probe.digits):
            expander.pin(self.corrections[-1].solved(expander.probe.point))
        return [to_element(field, name) for name in names]

    def _residuals(self) -> list[Series]:
        """F/t^v at the present coordinates, long enough to show the first error if there is one in sight."""
        first = self.length
        while True:
            expander = self._expander(self.length, inf)
            try:
                residuals = [
                    expander.series(equation).trimmed().scaled(expander.field.one, -order)
                    for equation, order in zip(self.regime.equations, self.start.orders, strict=True)
                ]
            except TooShort:
                residuals = [Series(expander, [], ZERO)]
            exponent = min(residual.valuation for residual in residuals)
            found = exponent == inf or all(residual.order > exponent for residual in residuals)
            if found or self.length > first + MAX_CANCELLATION // 2:
                return residuals
            self.length += 1 + (self.length - first) // 2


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
