"""Sums over indices, brought to one form: fixed names, no nesting, invariant factors outside."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sympy import Add, Basic, Expr, Indexed, KroneckerDelta, Mul, S, Sum, Symbol

from codegen.library import Unsupported
from codegen.program import Distinct

#: The depths of loops: over an output's entries, then the outer and the inner index of a sum.
ENTRY, OUTER, INNER = 1, 2, 3


class Index(Symbol):
    """An index of the emitted code, named by its loop and its size. No user's symbol equals it."""

    @staticmethod
    def of_entry(axis: int) -> "Index":
        return Index(f"i{axis}")

    @staticmethod
    def of_sum(depth: int, size: Symbol | str) -> "Index":
        return Index(f"{'l' if depth == INNER else 'k'}_{size}")

    @property
    def depth(self) -> int:
        return {"i": ENTRY, "k": OUTER, "l": INNER}[self.name[0]]

    @property
    def size(self) -> str:
        return self.name[2:]


class Total(Expr):
    """Σ args[0] over the indices that follow it: an inner one, or an outer and an inner one."""

    is_commutative = True


def index_finder() -> Callable[[Basic], frozenset[Index]]:
    """A function that gives the free indices of an expression, and remembers them."""

    @cache
    def indices(node: Basic) -> frozenset[Index]:
        if isinstance(node, Index):
            return frozenset([node])
        found = frozenset().union(*map(indices, node.args))
        return found.difference(node.args[1:]) if isinstance(node, Total) else found

    return indices


def renamed(expression: Expr, names: Mapping[Symbol, Symbol]) -> Expr:
    @cache
    def visit(node: Basic) -> Basic:
        arguments = tuple(map(visit, node.args))
        return names.get(node, node) if arguments == node.args else node.func(*arguments)

    return visit(expression)


def with_totals(expression: Expr, entry: Sequence[Symbol], rearrange: bool) -> Expr:
    """The expression with every Sum as Totals. With `rearrange`, sums that a δ picks one term from are gone."""

    @cache
    def visit(node: Expr) -> Expr:
        if isinstance(node, Sum):
            return _total(node.function, node.limits, rearrange)
        arguments = node.args if isinstance(node, Indexed) else tuple(map(visit, node.args))
        return node if arguments == node.args else node.func(*arguments)

    return renamed(visit(expression), {index: Index.of_entry(axis) for axis, index in enumerate(entry)})


def _total(body: Expr, limits: Sequence[Sequence[Expr]], rearrange: bool) -> Expr:
    if any(low != 1 or not size.is_Symbol for _, low, size in limits):
        raise Unsupported("a sum must run from 1 to a size.")
    factors, bound = Mul.make_args(body), [index for index, _, _ in limits]
    if not limits:
        return with_totals(body, (), rearrange)
    for factor in factors:
        if isinstance(factor, Sum):
            return _total(_without(factors, factor) * factor.function, [*factor.limits, *limits], rearrange)
        if factor.is_Add and factor.has(Sum, *[KroneckerDelta] * (rearrange and len(factors) == 1)):
            special = [term for term in factor.args if term.has(Sum, KroneckerDelta)]
            parts = [*special, Add(*(term for term in factor.args if term not in special))]
            return Add(*(_total(_without(factors, factor) * part, limits, rearrange) for part in parts))
        if rearrange and isinstance(factor, KroneckerDelta):
            for index, other in (factor.args, factor.args[::-1]):
                if index in bound:
                    rest = [limit for limit in limits if limit[0] != index]
                    return _total(_picked(_without(factors, factor), index, other), rest, rearrange)
    outside = [factor for factor in factors if not factor.has(*bound)]
    if outside and body != 1:
        return Mul(*outside) * _total(_without(factors, *outside), limits, rearrange)
    if idle := [limit for limit in limits if not body.has(limit[0])]:
        return idle[0][2] * _total(body, [limit for limit in limits if limit is not idle[0]], rearrange)
    if len(limits) > 2 or body.has(Sum):
        raise Unsupported("sums may nest two deep, and not inside a function.")
    ordered = sorted(limits, key=lambda limit: limit[2].name, reverse=True)
    names = {
        index: Index.of_sum(depth, size)
        for depth, (index, _, size) in zip((INNER, OUTER), ordered, strict=False)
    }
    return Total(renamed(body, names), *reversed(names.values()))


def _without(factors: Sequence[Expr], *dropped: Expr) -> Expr:
    return Mul(*(factor for factor in factors if factor not in dropped))


def _picked(body: Expr, index: Symbol, other: Symbol) -> Expr:
    """The term of a sum at index = other. A mask that this makes 0 hides factors that may be undefined."""
    masks = [factor for factor in Mul.make_args(body) if isinstance(factor, Distinct)]
    return (
        S.Zero if any({index, other} <= set(mask.args) for mask in masks) else renamed(body, {index: other})
    )
