"""Expressions and roots to a stated number of digits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol, erf, exp

from derive.core.calculus import free_symbols, jacobian, nodes
from derive.core.errors import NoSolution
from derive.core.forms import Point
from derive.core.special import GaussianIntegral, H, Orthant
from derive.numeric.solving import solve_scaled

GUARD_DIGITS = 8
#: Cancellation of more digits than this is taken to be exact.
MAX_CANCELLATION = 600
#: The same where quadrature is involved, whose cost grows quickly with the digits.
MAX_CANCELLATION_IN_INTEGRALS = 60
MAX_HIDDEN = 20_000

Evaluator = Callable[[Point], list[Any]]


@lru_cache(maxsize=256)
def evaluator(*expressions: Expr, target: str = "mpmath") -> Evaluator:
    """The expressions as one function of a point: in mpmath at the working precision, or in floats."""
    from codegen.function import compile_function

    symbols = free_symbols(*expressions)
    compiled = compile_function(symbols, expressions, target)
    convert = float if target == "math" else mp.convert

    def compute(point: Point) -> list[Any]:
        try:
            return list(compiled(*(convert(point[symbol]) for symbol in symbols)))
        except ZeroDivisionError:
            raise
        except ArithmeticError as error:
            raise NoSolution(f"{error}") from None

    return compute


def to_point(values: Mapping[Symbol, Any]) -> dict[Symbol, Any]:
    """Exact numbers, rounded to the working precision."""
    return {symbol: _to_mpf(value) for symbol, value in values.items()}


def _to_mpf(value: Any) -> Any:
    if not isinstance(value, Expr):
        return mpf(value)
    return mpf(value.p) / value.q if value.is_Rational else evaluator(value)({})[0]


def to_digits(compute: Callable[[], Any], digits: int, cancellation: int = MAX_CANCELLATION) -> Any:
    """`compute()` at rising precision, until two results agree to `digits`.

    A result that keeps shrinking with the rounding error is an exact zero.
    """
    extra, previous = GUARD_DIGITS, None  # the last result that was not zero
    while extra <= 2 * cancellation:
        with mp.workdps(digits + extra):
            try:
                value = compute()
            except ZeroDivisionError:
                value = mp.nan
            if value and previous and abs(value - previous) <= abs(value) * mpf(10) ** -digits < mp.inf:
                return value
            shrunk = not value or (
                previous and abs(value) <= abs(previous) * mpf(10) ** (-extra // 4) < mp.inf
            )
            if extra > cancellation / 2 and shrunk:
                return mpf(0)
        extra, previous = 2 * extra, value or previous
    raise NoSolution("the value is undefined or infinite there.")


def evaluate(expression: Expr, values: Mapping[Symbol, Any], digits: int = 17) -> Any:
    """The value at exact `values`, to `digits` significant digits however much cancels. It may be complex."""
    integrals = integral_depth(expression)
    cancellation = MAX_CANCELLATION_IN_INTEGRALS if integrals else MAX_CANCELLATION
    hidden = min(hidden_digits(values, expression), cancellation if integrals else MAX_HIDDEN)

    def compute() -> Any:
        with mp.extradps(hidden):
            return evaluator(expression)(to_point(values))[0]

    return to_digits(compute, digits, cancellation)


def hidden_digits(values: Mapping[Symbol, Any], *expressions: Expr) -> int:
    """Digits to add for very large or small parameters and exponentials.

    A term that rounding drops whole, as in (1 + T) − 1, is dropped at two precisions alike, so comparing
    them does not show it.
    """
    point = to_point(values)
    digits = sum(abs(mp.log10(abs(value))) for value in point.values() if value and mp.isfinite(value))
    with suppress(ZeroDivisionError):
        if exponents := _exponents(expressions):
            digits += max(map(abs, evaluator(*exponents)(point))) / mp.ln10
    return int(min(3 * digits, MAX_HIDDEN))


@lru_cache(maxsize=256)
def _exponents(expressions: tuple[Expr, ...]) -> tuple[Expr, ...]:
    free = set(free_symbols(*expressions))
    steep = (node for node in nodes(*expressions) if isinstance(node, exp | erf | H))
    exponents = (node.args[0] ** (1 if isinstance(node, exp) else 2) for node in steep)
    return tuple(each for each in exponents if free >= set(free_symbols(each)) and not integral_depth(each))


@lru_cache(maxsize=4096)
def integral_depth(expression: Expr) -> int:
    """The dimension of the quadrature that evaluating the expression takes."""
    own = int(isinstance(expression, GaussianIntegral))
    if isinstance(expression, Orthant):
        own = max(1, (expression.dimension - 1) // 2)
    return own + max(map(integral_depth, expression.args), default=0)


@lru_cache(maxsize=64)
def _linearised(equations: tuple[Expr, ...], unknowns: tuple[Symbol, ...]) -> Evaluator:
    return evaluator(*equations, *(slope for row in jacobian(equations, unknowns) for slope in row))


def polish(equations: Sequence[Expr], unknowns: Sequence[Symbol], point: Point) -> dict[Symbol, Any]:
    """Newton's method from `point`, until rounding stops it. Returns the point with the unknowns moved."""
    size, current = len(unknowns), dict(point)
    linearised = _linearised(tuple(equations), tuple(unknowns))
    last = mp.inf
    for _ in range(60 if size else 0):
        numbers = linearised(current)
        scales = [abs(current[unknown]) or mpf(1) for unknown in unknowns]
        rows = [[numbers[size * (row + 1) + n] * scales[n] for n in range(size)] for row in range(size)]
        step = solve_scaled(mp.matrix(rows), numbers[:size])
        for n, unknown in enumerate(unknowns):
            current[unknown] -= step[n] * scales[n]
        change = mp.norm(step, mp.inf)
        if change**2 < mp.eps / 1000 or last <= change < 1e-6:
            break
        last = change
    else:
        if size:
            raise NoSolution(f"Newton's method did not converge for {', '.join(map(str, unknowns))}.")
    return current
