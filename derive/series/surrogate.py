"""Integrals replaced by their own long series, so that a system can be solved to hundreds of digits."""

from sympy import Expr, Rational

from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.forms import ClosedForm, Regime
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.precise import evaluate
from derive.series.explicit import expand_closed
from derive.series.limits import Limit, NoExpansion, Setting

#: Each series has this many more terms than are wanted of the solution, for those that cancel.
SPARE_TERMS = 8


def without_integrals(regime: Regime, limit: Limit, terms: int, setting: Setting) -> Regime:
    """The same solution close to the limit. Only its numerical side uses this."""

    def series(integral: Expr) -> Expr:
        symbols = free_symbols(integral)
        if limit.symbol in symbols and set(regime.unknowns).isdisjoint(symbols):
            total = expand_closed(ClosedForm(integral), limit, terms + SPARE_TERMS, setting).expression
            point = next(iter(setting.samples(free_symbols(integral, limit.point))))
            point[limit.symbol] = substitute(limit.at(Rational(1, 10**4)), point)
            if not _integrals(total) and abs(evaluate(total, point) / evaluate(integral, point) - 1) < 1e-12:
                return total
        raise NoExpansion(
            "its equations hold integrals with no series of their own there, and cannot be solved to the "
            "hundreds of digits that finding the scalings takes. --measure shows its local exponents, and "
            "a replica model can state a [scaling]."
        )

    found = _integrals(*regime.equations, regime.value)
    inner = set(_integrals(*(argument for each in found for argument in each.args)))
    values = {each: series(each) for each in found if each not in inner}
    equations = tuple(substitute(equation, values) for equation in regime.equations)
    return Regime(regime.unknowns, equations, substitute(regime.value, values))


def _integrals(*expressions: Expr) -> list[Expr]:
    return [node for node in nodes(*expressions) if type(node) in (GaussianIntegral, Orthant)]
