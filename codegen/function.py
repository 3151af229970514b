"""Expressions as one Python function, compiled in this process."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from sympy import Expr, S, Symbol

from codegen import library
from codegen.graph import Graph
from codegen.lowering import Lowering
from codegen.printing import Source

Compiled = Callable[..., tuple[Any, ...]]


def compile_function(symbols: Iterable[Symbol], expressions: Iterable[Expr], target: str) -> Compiled:
    """A function of one number for each symbol, which returns the values of the expressions as a tuple.

    - "mpmath" works at the ambient precision. Values may be complex, and division by zero raises.
    - "numpy" broadcasts: every result has the common shape of all arguments. Undefined values are NaN.
    - "math" is "numpy" for Python floats, and much faster for them.

    An integral that does not converge raises ArithmeticError.
    """
    symbols, expressions = tuple(symbols), tuple(map(S, expressions))
    if target == "math":
        return _for_floats(symbols, expressions)
    return library.home("adapt", target).adapt(_compile(symbols, expressions, target))


def _compile(symbols: tuple[Symbol, ...], expressions: tuple[Expr, ...], target: str) -> Compiled:
    lowering, source = Lowering(library.rules(target), Graph()), Source(target)
    parameters = {lowering.lower(symbol): f"a{n}" for n, symbol in enumerate(symbols)}
    source.define("function", parameters, lowering.lower_all(expressions))
    namespace = library.namespace(source.needs, target)
    exec(compile("\n".join(source.functions), f"<{target} function>", "exec"), namespace)
    return namespace["function"]


def _for_floats(symbols: tuple[Symbol, ...], expressions: tuple[Expr, ...]) -> Compiled:
    """NumPy takes over where `math` lacks a function, or raises in place of giving inf or NaN."""
    vectorised = cache(lambda: compile_function(symbols, expressions, "numpy"))

    def through_numpy(*arguments: float) -> tuple[float, ...]:
        return tuple(map(float, vectorised()(*arguments)))

    try:
        fast = _compile(symbols, expressions, "math")
    except library.Unsupported:
        return through_numpy

    def function(*arguments: float) -> tuple[float, ...]:
        try:
            return fast(*map(float, arguments))
        except (ArithmeticError, ValueError):
            return through_numpy(*arguments)

    return function
