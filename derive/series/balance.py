"""Dominant balance: coordinates in which a system of equations stays regular in the limit.

Each unknown is first written as t^w·c, with w measured on the numerical solution. The leading terms of
the equations are then functions of the c. While their Jacobian is singular in the limit, one of them is
solved for a coordinate, and what the solution leaves is scaled again: c = φ(others) + t^w·c′. This is
the method of Newton and Puiseux for systems, with the numerical solution choosing at every fork.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, count
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Rational, S, Symbol

from derive.core.algebra.conversion import partial
from derive.core.algebra.field import Element, Field
from derive.core.algebra.writing import to_expression
from derive.core.domains import REAL
from derive.core.forms import Regime
from derive.numeric.precise import evaluator
from derive.series.branch import Solved, slope
from derive.series.expander import SMALL, Expander
from derive.series.isolating import fading_factors, isolate
from derive.series.limits import Limit, NoExpansion, Setting
from derive.series.probing import Probe, determinant
from derive.series.truncated import Series

#: The largest denominator of an exponent that is recognised.
MAX_RAMIFICATION = 12
MAX_RESCALINGS = 16


@dataclass(frozen=True)
class Rescaling:
    """old = centre + t^power · new"""

    old: Symbol
    centre: Expr
    power: Rational
    new: Symbol

    def applied(self, point: dict[Symbol, Any]) -> dict[Symbol, Any]:
        return point | {
            self.new: _offset(self.old, self.centre, point) / evaluator(SMALL**self.power)(point)[0]
        }


def _offset(old: Symbol, centre: Expr, point: Mapping[Symbol, Any]) -> Any:
    offset = point[old] - mp.re(evaluator(centre)(point)[0])
    return offset if abs(offset) > mpf(10) ** (-mp.dps // 2) else mpf(0)


@dataclass(frozen=True)
class Chart:
    """The present coordinates, how they arose, and their values at two small t."""

    coordinates: tuple[Symbol, ...]
    samples: tuple[Solved, ...]
    rescalings: tuple[Rescaling, ...] = ()

    @property
    def bindings(self) -> dict[Symbol, Expr]:
        return {step.old: step.centre + SMALL**step.power * step.new for step in self.rescalings}

    def rescaled(self, old: Symbol, centre: Expr) -> "Chart":
        offsets = []
        for sample in self.samples:
            with mp.workdps(sample.digits):
                offsets.append(_offset(old, centre, sample.point))
        step = Rescaling(old, centre, self._exponent(offsets, old), name_after(old, self.samples[0].point))
        coordinates = tuple(step.new if each == old else each for each in self.coordinates)
        samples = tuple(replace(sample, point=in_coordinates([step], sample)) for sample in self.samples)
        return Chart(coordinates, samples, (*self.rescalings, step))

    def slope(self, values: Sequence[Any]) -> float:
        return slope(*values, *(sample.point[SMALL] for sample in self.samples))  # type: ignore[call-arg]

    def fades(self, values: Sequence[Any]) -> bool:
        return self.slope(values) > 1 / (2 * MAX_RAMIFICATION)

    def _exponent(self, offsets: Sequence[Any], unknown: Symbol) -> Rational:
        if not all(offsets):
            return S.One  # zero is as small as any power
        measured = self.slope(offsets)
        nearest = Fraction(measured).limit_denominator(MAX_RAMIFICATION)
        first, second = (sample.point[SMALL] for sample in self.samples)
        if abs((measured - nearest) * mp.log(first / second)) > 0.05 or offsets[0] * offsets[1] < 0:
            raise NoExpansion(
                f"{_stem(unknown)} does not follow a power law there: its local exponent is "
                f"{measured:.4g}. Logarithms may enter. --measure shows the local exponents."
            )
        return Rational(nearest.numerator, nearest.denominator)


def name_after(symbol: Symbol, taken: Container[Symbol]) -> Symbol:
    """eta_0, eta_1, …"""
    return next(name for n in count() if (name := Symbol(f"{_stem(symbol)}_{n}")) not in taken)


def _stem(symbol: Symbol) -> str:
    return re.sub(r"_\d+$", "", symbol.name)


def in_coordinates(rescalings: Sequence[Rescaling], solved: Solved) -> dict[Symbol, Any]:
    point = solved.point
    with mp.workdps(solved.digits):
        for step in rescalings:
            point = step.applied(point)
    return point


class _Degenerate(Exception):
    """A series divides by a function of the coordinates that vanishes in the limit."""

    def __init__(self, coefficient: Element) -> None:
        self.coefficient = coefficient


class Charted(Expander):
    """Expands at fixed coordinates, whose signs are read off the numerical solution."""

    def __init__(self, field: Field, setting: Setting, limit: Limit, chart: Chart) -> None:
        field.domains = field.domains.extended(dict.fromkeys(chart.coordinates, REAL))
        self.chart, self.probes = chart, [Probe(sample.point, sample.digits) for sample in chart.samples]
        super().__init__(field, setting, {limit.symbol: limit.at(SMALL), **chart.bindings})

    def fades(self, element: Element) -> bool:
        self.check_time()
        return self.chart.fades([probe.value(element) for probe in self.probes])

    def told_sign(self, element: Element) -> int | None:
        if element.symbols.isdisjoint(self.chart.coordinates):
            return super().told_sign(element)
        return self.probes[-1].sign(element)

    def rely_on(self, coefficient: Element) -> None:
        if not coefficient.symbols.isdisjoint(self.chart.coordinates) and self.fades(coefficient):
            raise _Degenerate(coefficient)


@dataclass(frozen=True)
class Balance:
    """A chart in which the leading terms of the `equations` have a regular Jacobian."""

    expander: Charted
    equations: list[Series]
    jacobian: list[list[Element]]
    value: Series | None

    @property
    def chart(self) -> Chart:
        return self.expander.chart

    @property
    def leading(self) -> list[Element]:
        return [equation.terms[0][1] for equation in self.equations]


def balance(
    field: Field, regime: Regime, limit: Limit, samples: Sequence[Solved], setting: Setting, with_value: bool
) -> Balance:
    """`with_value`, the leading term of the regime's value does not vanish in the limit either."""
    chart = Chart(regime.unknowns, tuple(samples))
    for unknown in regime.unknowns:
        chart = chart.rescaled(unknown, S.Zero)
    for _ in range(MAX_RESCALINGS):
        expander = Charted(field, setting, limit, chart)
        try:
            equations = expander.leading(*regime.equations)
            leading = _consistent(equations, expander)
            jacobian = [[partial(each, c) for c in chart.coordinates] for each in leading]
            singular = [leading[row] for row in _dependent_rows(jacobian, expander)]
            if not singular:
                value = expander.leading(regime.value)[0] if with_value else None
                if value is not None and value.terms:
                    value.leading()
                return Balance(expander, equations, jacobian, value)
        except _Degenerate as degenerate:
            singular = [degenerate.coefficient]
        old, centre = _centre(singular, expander)
        chart = chart.rescaled(old, to_expression(centre))
    raise NoExpansion("the equations stay singular in the limit, however the unknowns are scaled.")


def _consistent(equations: list[Series], expander: Charted) -> list[Element]:
    if not all(equation.terms for equation in equations):
        raise NoExpansion("one of the equations holds identically, so they do not fix the solution.")
    leading = [equation.terms[0][1] for equation in equations]
    if any(expander.logarithm.symbols <= each.symbols for each in leading) or not all(
        map(expander.fades, leading)
    ):
        raise NoExpansion(
            "no balance of powers fits the numerical solution. --measure shows its local exponents."
        )
    return leading


def _dependent_rows(jacobian: list[list[Element]], expander: Charted) -> tuple[int, ...]:
    """A smallest set of rows whose Gram determinant vanishes in the limit."""
    numbers = [[[probe.value(entry) for entry in row] for row in jacobian] for probe in expander.probes]
    for size in range(1, len(jacobian) + 1):
        for rows in combinations(range(len(jacobian)), size):
            volumes = []
            for matrix, probe in zip(numbers, expander.probes, strict=True):
                with mp.workdps(probe.digits):
                    gram = [[mp.fdot(matrix[a], matrix[b]) for b in rows] for a in rows]
                    volume, bound = abs(determinant(gram)), mp.fprod(abs(gram[a][a]) for a in range(size))
                    volumes.append(mp.sqrt(volume) if volume > bound * mpf(10) ** (-probe.digits // 2) else 0)
            if expander.chart.fades(volumes):
                return rows
    return ()


def _centre(fading: list[Element], expander: Charted) -> tuple[Symbol, Element]:
    """A surface through the limit on which to rescale. Where these have a corner, their derivatives serve."""
    coordinates = expander.chart.coordinates
    for _ in range(3):
        if found := isolate(fading, coordinates, expander.fades):
            return found
        factors = [factor for each in fading for factor in fading_factors(each, expander.fades)]
        slopes = (partial(factor, coordinate) for factor in factors for coordinate in coordinates)
        fading = [each for each in slopes if each and expander.fades(each)]
    raise NoExpansion("the equations are singular in the limit, on a surface that has no closed form.")
