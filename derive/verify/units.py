"""Sums over hidden units, made scalar so that they are compared like any other formula.

The kernels are not evaluated. Each becomes a symbol for its mean over the units that are summed, so that
Σ_k I3(i, n, k) over K units is K times the symbol I3(i, n, [K]).
"""

from collections.abc import Mapping

from sympy import Add, Expr, Indexed, Mul, Sum, Symbol
from sympy.core.function import AppliedUndef

from derive.core.calculus import nodes
from derive.core.errors import Undecided


def over_means(expression: Expr, ranges: Mapping[Symbol, Expr] | None = None) -> Expr:
    ranges = ranges or {}
    if not any(isinstance(node, AppliedUndef | Sum | Indexed) for node in nodes(expression)):
        return expression
    if isinstance(expression, Sum):
        counts = {index: last - first + 1 for index, first, last in expression.limits}
        return Mul(*counts.values()) * over_means(expression.function, {**ranges, **counts})
    if isinstance(expression, AppliedUndef):
        # Summed units are interchangeable, so only their ranges are kept, in a fixed order.
        summed = iter(sorted(f"[{ranges[index]}]" for index in expression.args if index in ranges))
        labels = [next(summed) if index in ranges else str(index) for index in expression.args]
        return Symbol(f"{expression.name}({','.join(labels)})")
    varying = [part for part in expression.args if part.has(AppliedUndef, Indexed)]
    if isinstance(expression, Indexed) or (
        ranges and not isinstance(expression, Add) and (varying[1:] or not expression.is_Mul)
    ):
        raise Undecided("sums over units are compared only where they are linear in the kernels")
    return expression.func(*(over_means(part, ranges) for part in expression.args))
