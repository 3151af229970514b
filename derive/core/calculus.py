"""Differentiation and substitution that visit each distinct subexpression once.

SymPy's `diff`, `subs` and `free_symbols` walk an expression as a tree. Ours are graphs with heavy
sharing, so the tree is exponentially larger.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from math import prod

from sympy import Add, Basic, DiracDelta, Expr, Function, Heaviside, Mul, S, Symbol, log, sign

from derive.core.special import GaussianIntegral


def nodes(*expressions: Basic) -> Iterator[Basic]:
    """Every distinct subexpression, in a fixed order."""
    seen: set[Basic] = set()
    stack = list(reversed(expressions))
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack.extend(reversed(node.args))


def free_symbols(*expressions: Expr) -> tuple[Symbol, ...]:
    """The symbols that the expressions depend on, sorted by name."""

    @cache
    def free(node: Basic) -> frozenset[Symbol]:
        if node.is_Symbol:
            return frozenset([node])
        return frozenset().union(*map(free, node.args)) - set(getattr(node, "bound_symbols", ()))

    return tuple(sorted(frozenset().union(*map(free, expressions)), key=lambda symbol: symbol.name))


def expanded_size(expression: Expr) -> float:
    """A bound on the number of terms that multiplying the expression out would give."""

    @cache
    def size(node: Expr) -> float:
        if node.is_Add or node.is_Mul:
            sizes = [min(size(argument), 1e30) for argument in node.args]
            return sum(sizes) if node.is_Add else prod(sizes)
        return (
            min(size(node.base), 1e6) ** min(abs(int(node.exp)), 40)
            if node.is_Pow and node.exp.is_Rational
            else 1
        )

    return size(expression)


def rewrite(expression: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Applies `rule` to every node, from the leaves up."""

    @cache
    def walk(node: Expr) -> Expr:
        arguments = tuple(map(walk, node.args))
        return rule(node if arguments == node.args else node.func(*arguments))

    return walk(expression)


def substitute(expression: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Replaces whole nodes, all at once. The variable of a Gaussian integral is left alone."""

    @cache
    def walk(node: Expr) -> Expr:
        if node in values:
            return S(values[node])
        if isinstance(node, GaussianIntegral) and node.variable in values:
            return substitute(node, {old: new for old, new in values.items() if old != node.variable})
        arguments = tuple(map(walk, node.args))
        return node if arguments == node.args else node.func(*arguments)

    return walk(expression) if values else expression


def differentiator(symbol: Symbol) -> Callable[[Expr], Expr]:
    """∂/∂symbol for real arguments, remembering its results between calls."""

    @cache
    def walk(node: Expr) -> Expr:
        if not node.args:
            return S.One if node == symbol else S.Zero
        if isinstance(node, GaussianIntegral):
            return (
                S.Zero if node.variable == symbol else GaussianIntegral(walk(node.integrand), node.variable)
            )
        slopes = enumerate(map(walk, node.args))
        return Add(*(_partial(node, position) * slope for position, slope in slopes if slope != 0))

    return walk


def differentiate(expression: Expr, *symbols: Symbol) -> Expr:
    for symbol in symbols:
        expression = differentiator(symbol)(expression)
    return expression


def jacobian(expressions: Iterable[Expr], symbols: Iterable[Symbol]) -> list[list[Expr]]:
    slopes = [differentiator(symbol) for symbol in symbols]
    return [[slope(expression) for slope in slopes] for expression in expressions]


def _partial(node: Expr, position: int) -> Expr:
    """The derivative of a node in its argument at `position`."""
    if node.is_Add:
        return S.One
    if node.is_Mul:
        return Mul(*node.args[:position], *node.args[position + 1 :])
    if node.is_Pow:
        return node.exp * node.base ** (node.exp - 1) if position == 0 else node * log(node.base)
    if isinstance(node, sign | Heaviside):
        return (2 if isinstance(node, sign) else 1) * DiracDelta(node.args[0])
    if isinstance(node, Function):
        return node.fdiff(position + 1)
    raise TypeError(f"no derivative of {type(node).__name__}")


def hoist(expressions: Iterable[Expr], variable: Symbol) -> tuple[list[Expr], dict[Symbol, Expr]]:
    """The expressions with a new symbol for each part that is free of `variable`, and those parts."""
    names: dict[Expr, Symbol] = {}

    @cache
    def varies(node: Expr) -> bool:
        return node == variable or any(map(varies, node.args))

    @cache
    def walk(node: Expr) -> Expr:
        if node.is_Atom and node.is_number or node == variable:
            return node
        if not varies(node):
            return names.setdefault(node, Symbol(f"_fixed{len(names)}"))
        if node.is_Add or node.is_Mul:
            fixed = node.func(*(argument for argument in node.args if not varies(argument)))
            return node.func(walk(fixed), *(walk(argument) for argument in node.args if varies(argument)))
        return node.func(*map(walk, node.args))

    skeletons = list(map(walk, expressions))
    return skeletons, {name: part for part, name in names.items()}
