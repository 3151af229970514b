"""Limits in which an unknown u goes as a power of Λ = log(1/t), as a threshold does in a Gaussian tail.

No power of t balances such a system. But if the equations can be solved for t and the other unknowns in
terms of u, what is left is log t(u) + Λ = 0, and there u does go as a power of the new variable Λ.
"""

from dataclasses import replace

from mpmath import mp
from sympy import Dummy, Expr, S, Symbol, erf, log, oo, sqrt

from derive.core.algebra.conversion import to_element
from derive.core.algebra.field import Field
from derive.core.calculus import rewrite, substitute
from derive.core.domains import REAL
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Regime, Solution
from derive.core.special import H
from derive.numeric.precise import evaluate
from derive.series.branch import slope
from derive.series.expander import SMALL
from derive.series.expansion import Expansion
from derive.series.implicit import Approach
from derive.series.isolating import solve
from derive.series.limits import Limit
from derive.series.probing import Probe

LOGARITHM = Dummy("Lambda")
#: Between two samples, an unknown that goes as a logarithm shows an exponent in this range.
SLOW = (0.002, 0.04)
#: The original system is solved up to this Λ, and the new one is followed from there.
REACH = 150


def in_logarithm(approach: Approach) -> Approach | None:
    """The same quantity as Λ → ∞, if an unknown is slow and the others follow from it."""
    points = [sample.point for sample in approach.samples]
    for unknown in approach.regime.unknowns:
        exponent = slope(*(point[symbol] for symbol in (unknown, SMALL) for point in points))
        if SLOW[0] < abs(exponent) < SLOW[1] and (regime := _turned(approach, unknown)):
            return Approach(
                _located(approach, regime), Limit(LOGARITHM, oo, -1), approach.setting, approach.terms
            )
    return None


def in_variable(expansion: Expansion, limit: Limit) -> Expansion:
    back = {LOGARITHM: log(limit.small(S.NegativeOne))}
    terms = tuple((coefficient, substitute(power, back)) for coefficient, power in expansion.terms)
    return replace(expansion, limit=limit, terms=terms, order=substitute(expansion.order, back))


def _turned(approach: Approach, slow: Symbol) -> Regime | None:
    regime, limit, sample = approach.regime, approach.limit, approach.samples[-1]
    probe, others = Probe(sample.point, sample.digits), [SMALL, *(u for u in regime.unknowns if u != slow)]

    def tail(node: Expr) -> Expr:
        """Probabilities near 1 in terms of their tails, so that the algebra cancels the 1."""
        if isinstance(node, erf):
            return 1 - 2 * tail(H(sqrt(2) * node.args[0]))
        negative = isinstance(node, H) and evaluate(node.args[0], sample.point, 3).real < 0
        return 1 - H(-node.args[0]) if negative else node

    def prepared(expression: Expr) -> Expr:
        return substitute(rewrite(expression, tail), {limit.symbol: limit.at(SMALL)})

    def compute(field: Field) -> Regime | None:
        field.domains = field.domains.extended({u: REAL for u in regime.unknowns if probe.point[u] <= 0})
        equations = [to_element(field, prepared(equation)) for equation in regime.equations]
        solved = solve(equations, others, lambda element: not probe.value(element))
        if len(solved) < len(others):
            return None
        return Regime((slow,), (log(solved[SMALL]) + LOGARITHM,), substitute(prepared(regime.value), solved))

    return approach.solve(compute)


def _located(approach: Approach, regime: Regime) -> Implicit:
    def locate(point: Point, near: Solution | None) -> Solution:
        if point[LOGARITHM] > REACH:
            raise NoSolution("t is too small to be written down.")
        exact = {symbol: point[symbol] for symbol in approach.parameters}
        solved = approach.branch(exact).at(float(point[LOGARITHM] / mp.ln10))
        if solved.regime != approach.samples[0].regime:
            raise NoSolution(f"as {approach.limit}, the solution's regime depends on the other parameters.")
        return Solution("turned", {unknown: solved.point[unknown] for unknown in regime.unknowns})

    return Implicit((*approach.parameters, LOGARITHM), {"turned": lambda: regime}, locate, approach.form.rule)
