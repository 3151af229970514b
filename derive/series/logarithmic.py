"""Limits in which the unknowns go as powers of Λ = log(1/t), as well as of t.

No power of t alone balances such a system. Once t is taken out of it, in one of the ways of `slowing`, what
is left has an ordinary expansion as Λ → ∞, and powers of t are smaller than all its terms.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from mpmath import mp
from sympy import Expr, Symbol, exp, log, oo

from derive.core.calculus import nodes, substitute
from derive.core.errors import NoSolution
from derive.core.forms import ClosedForm, Implicit, Point, Solution
from derive.numeric.assigning import assign
from derive.numeric.precise import evaluator
from derive.series.expansion import Expansion
from derive.series.implicit import Approach
from derive.series.limits import Limit, NoExpansion, NotInPowers
from derive.series.slowing import LOGARITHM, SlowSystem, slow_system

#: The original system is solved up to this Λ, and the new one is followed from there.
REACH = 150
SLOWLY = Limit(LOGARITHM, oo, -1)


@dataclass(frozen=True)
class InLogarithm:
    """`approach` is that of the slow system, as Λ → ∞. `limit` is the one that was asked for."""

    approach: Approach
    system: SlowSystem
    limit: Limit

    def terms_needed(self, wanted: int) -> int:
        """With one more, which tells the power of log Λ in the order."""
        return max(1, wanted - len(self.system.head)) + 1

    def in_variable(self, found: Expansion, wanted: int) -> Expansion:
        """The quantity's expansion, given that of the slow system."""
        limit, system = self.limit, self.system
        if not found.order:
            raise NoExpansion("its series in the logarithm ends, and the powers beyond it are not derived.")

        def size(slow: Expr) -> Expr:
            return limit.small(system.power) * substitute(slow, {LOGARITHM: limit.logarithm})

        terms = [(coefficient, limit.small(power)) for coefficient, power in system.head]
        terms += [(coefficient, size(slow)) for coefficient, slow in found.terms]
        order = terms[wanted][1] if len(terms) > wanted else size(found.order)
        return replace(found, limit=limit, terms=tuple(terms[:wanted]), order=order)


def in_logarithm(approach: Approach) -> InLogarithm | None:
    """The same quantity as Λ → ∞, if logarithms enter and t can be taken out."""
    if (system := slow_system(approach)) is None:
        return None
    slow = Approach(_located(approach, system), SLOWLY, approach.setting, approach.terms)
    return InLogarithm(slow, system, approach.limit)


def in_powers_or_logarithm(
    form: ClosedForm, limit: Limit, expand: Callable[[ClosedForm, Limit], Expansion]
) -> Expansion:
    """In t, unless the first term has a series of its own in Λ, as 1/(1 + Λ) and H(√Λ) have."""
    with suppress(NotInPowers):
        found = expand(form, limit)
        if not any(_is_sum_with_logarithm(n, limit.symbol) for _, t in found.terms[:1] for n in nodes(t)):
            return found
    slow = assign(form, {limit.symbol: limit.at(exp(-LOGARITHM))})
    assert isinstance(slow, ClosedForm)
    found, back = expand(slow, SLOWLY), {LOGARITHM: limit.logarithm}
    return replace(
        found,
        limit=limit,
        terms=tuple((coefficient, substitute(power, back)) for coefficient, power in found.terms),
        order=substitute(found.order, back),
        rates=tuple(replace(rate, stated=None) for rate in found.rates),
    )


def _is_sum_with_logarithm(node: Expr, variable: Symbol) -> bool:
    return node.is_Add and any(each.has(variable) for each in node.atoms(log))


def _located(approach: Approach, system: SlowSystem) -> Implicit:
    def locate(point: Point, near: Solution | None) -> Solution:
        if point[LOGARITHM] > REACH:
            raise NoSolution("t is too small to be written down.")
        exact = {symbol: point[symbol] for symbol in approach.parameters}
        solved = approach.branch(exact).at(float(point[LOGARITHM] / mp.ln10))
        if solved.regime != approach.samples[0].regime:
            raise NoSolution(f"as {approach.limit}, the solution's regime depends on the other parameters.")
        return Solution("slow", {u: evaluator(new)(solved.point)[0] for u, new in system.coordinates.items()})

    parameters = (*approach.parameters, LOGARITHM)
    return Implicit(parameters, {"slow": lambda: system.regime}, locate, approach.form.rule)
