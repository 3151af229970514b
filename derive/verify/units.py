"""Sums over hidden units, made scalar so that they are compared like any other formula.

A sum over K units is K times the mean of its summand, and the summand is written for typical units: k' and l'
of the student, m' and n' of the teacher. Kernels and entries become symbols, so that Σ_k v_k I3(i, n, k) is
K times the mean of v(k') I3(i,n,k') and v(l') I3(i,n,l'). Sums are equal for all states where these are.
"""

from collections.abc import Iterable, Mapping

from sympy import Add, Expr, Indexed, Rational, S, Sum, Symbol
from sympy.core.function import AppliedUndef

from derive.core.calculus import nodes, rewrite
from derive.core.domains import REAL, Domain
from derive.core.errors import Undecided

STUDENTS, TEACHERS = Symbol("K"), Symbol("M")
_TYPICAL = {STUDENTS: ("k'", "l'"), TEACHERS: ("m'", "n'")}
#: Overlaps in these ranges belong to real vectors.
_LENGTH, _OVERLAP = Domain(S.One, S(3)), Domain(Rational(-1, 4), Rational(1, 4))


def usual_range(index: str) -> Symbol:
    """As in the field, m and n count the teacher's units."""
    return TEACHERS if index in ("m", "n") else STUDENTS


def over_means(expression: Expr, free: Mapping[Symbol, str] | None = None) -> Expr:
    """`free` renames the indices that are not summed."""
    is_scalar = not any(isinstance(node, AppliedUndef | Sum | Indexed) for node in nodes(expression))
    return expression if is_scalar else _mean(expression, free or {})


def _mean(expression: Expr, labels: Mapping[Symbol, str]) -> Expr:
    if isinstance(expression, Sum):
        *inner, (index, first, last) = expression.limits
        summand = Sum(expression.function, *inner) if inner else expression.function
        side = TEACHERS if last == TEACHERS else usual_range(index.name)
        if not (units := [unit for unit in _TYPICAL[side] if unit not in labels.values()]):
            raise Undecided("sums over units are compared only two deep")
        total = Add(*(_mean(summand, {**labels, index: unit}) for unit in units))
        return (last - first + 1) * total / len(units)
    sums = [part for part in expression.args if any(isinstance(node, Sum) for node in nodes(part))]
    if not sums:
        return rewrite(expression, lambda node: _as_symbol(node, labels))
    if not expression.is_Add and (sums[1:] or not expression.is_Mul):
        raise Undecided("a formula is compared only where it is linear in its sums over units")
    return expression.func(*(_mean(part, labels) for part in expression.args))


def _as_symbol(node: Expr, labels: Mapping[Symbol, str]) -> Expr:
    if isinstance(node, Indexed):
        return Symbol(
            f"{node.base}[{','.join(sorted(labels.get(each, str(each)) for each in node.indices))}]"
        )
    if isinstance(node, AppliedUndef):
        # A kernel is symmetric in the units that are summed.
        units = [labels.get(index, str(index)) for index in node.args]
        summed = iter(sorted(unit for unit in units if "'" in unit))
        ordered = (next(summed) if "'" in unit else unit for unit in units)
        return Symbol(f"{node.name}({','.join(ordered)})")
    return node


def domains_of_entries(symbols: Iterable[Symbol]) -> dict[Symbol, Domain]:
    units = {each: each.name[:-1].partition("[")[2].split(",") for each in symbols if each.name.endswith("]")}
    return {
        symbol: REAL if len(own) == 1 else _LENGTH if own[0] == own[1] else _OVERLAP
        for symbol, own in units.items()
    }
