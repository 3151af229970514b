"""Limits in which the unknowns go as powers of Λ = log(1/t), as well as of t.

No power of t alone balances such a system. Once t is taken out of it, in one of the ways of `slowing`, what
is left has an ordinary expansion as Λ → ∞, and powers of t are smaller than all its terms.
"""

from dataclasses import dataclass, replace

from mpmath import mp
from sympy import Expr, S, log, oo

from derive.core.calculus import substitute
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Solution
from derive.numeric.precise import evaluator
from derive.series.expansion import Expansion
from derive.series.implicit import Approach
from derive.series.limits import Limit, NoExpansion
from derive.series.slowing import LOGARITHM, SlowSystem, slow_system

#: The original system is solved up to this Λ, and the new one is followed from there.
REACH = 150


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
            return limit.small(system.power) * substitute(slow, {LOGARITHM: log(limit.small(S.NegativeOne))})

        terms = [(coefficient, limit.small(power)) for coefficient, power in system.head]
        terms += [(coefficient, size(slow)) for coefficient, slow in found.terms]
        order = terms[wanted][1] if len(terms) > wanted else size(found.order)
        return replace(found, limit=limit, terms=tuple(terms[:wanted]), order=order)


def in_logarithm(approach: Approach) -> InLogarithm | None:
    """The same quantity as Λ → ∞, if logarithms enter and t can be taken out."""
    if (system := slow_system(approach)) is None:
        return None
    slow = Approach(_located(approach, system), Limit(LOGARITHM, oo, -1), approach.setting, approach.terms)
    return InLogarithm(slow, system, approach.limit)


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
