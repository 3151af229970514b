"""The number that a form stands for at given values of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mpmath import mp, mpf
from sympy import Add, Expr, Symbol, oo

from derive.core.errors import InputError, NoSolution
from derive.core.forms import ClosedForm, Form, Implicit, IndexedArray, Point, Procedure, Solution
from derive.numeric.precise import (
    evaluate,
    evaluator,
    hidden_digits,
    integral_depth,
    polish,
    to_digits,
    to_point,
)

MAX_DIGITS = 1000
FLOAT_DIGITS = 17
LOCATING_DIGITS = 40
QUADRATURE_ERROR = 1e-9
MAX_DECADES = 700


@dataclass(frozen=True)
class Value:
    """An mpmath number, with the solution behind it and the solver's estimate of its error, if any."""

    number: Any
    solution: Solution | None = None
    error: float | None = None


def value_at(
    form: Form, values: Mapping[Symbol, Expr], digits: int | None = None, near: Solution | None = None
) -> Value:
    """The real value at exact `values`: to `digits`, or as a float. An infinite value is a limit."""
    if digits is not None and not 1 <= digits <= MAX_DIGITS:
        raise InputError(f"digits must be between 1 and {MAX_DIGITS}.")
    if isinstance(form, IndexedArray):
        raise InputError("it is an array over hidden units. Use `derive show`, or the generated module.")
    if infinite := [symbol for symbol, value in values.items() if value in (oo, -oo)]:
        return _limit(form, values, infinite[-1], digits)
    if isinstance(form, Procedure):
        if digits is not None:
            raise InputError("it is computed in float64 only. Leave out --digits.")
        with mp.workdps(LOCATING_DIGITS):
            return Value(mpf(form.compute(to_point(values))))
    if isinstance(form, ClosedForm):
        require_conditions(form, values)
        if digits is None and integral_depth(form.expression) > 1:
            return _by_quadrature(form.expression, values)
        return Value(_real(evaluate(form.expression, values, digits or FLOAT_DIGITS), digits))
    return _solve(form, values, digits, near)


def require_conditions(form: ClosedForm, values: Point) -> None:
    for condition in form.conditions:
        value = evaluate(condition.positive, values, 3)
        if mp.im(value) or not mp.re(value) > 0:
            raise NoSolution(condition.otherwise)


def _by_quadrature(expression: Expr, values: Mapping[Symbol, Expr]) -> Value:
    """Integrals of several dimensions take minutes in arbitrary precision, so they are done in floats."""
    terms = evaluator(*Add.make_args(expression), target="math")(to_point(values))
    if not mp.isfinite(total := mp.fsum(terms)):
        raise NoSolution("the formula is singular there.")
    return Value(total, error=QUADRATURE_ERROR * float(mp.fsum(terms, absolute=True)))


def _solve(form: Implicit, values: Mapping[Symbol, Expr], digits: int | None, near: Solution | None) -> Value:
    if hidden_digits(values) > 3 * MAX_DECADES:
        raise InputError(f"the parameters are past the limit of {MAX_DECADES} powers of ten from 1, in all.")
    with mp.workdps(LOCATING_DIGITS + hidden_digits(values)):
        solution = form.locate(to_point(values), near)
    if digits is None and solution.value is not None:
        return Value(mpf(solution.value), solution, solution.error)
    regime = form.regimes[solution.regime]()
    unknowns = dict(solution.unknowns)
    parts = (*regime.equations, regime.value)
    integrals = any(map(integral_depth, parts))
    hidden = hidden_digits(values) if integrals else hidden_digits({**values, **unknowns}, *parts)

    def compute() -> Any:
        with mp.extradps(hidden):
            solved = polish(regime.equations, regime.unknowns, to_point({**values, **unknowns}))
            unknowns.update({unknown: solved[unknown] for unknown in regime.unknowns})
            return evaluator(regime.value)(solved)[0]

    return Value(_real(to_digits(compute, digits or FLOAT_DIGITS), digits), solution)


def _real(number: Any, digits: int | None) -> Any:
    if abs(mp.im(number)) > abs(number) * mpf(10) ** -(digits or FLOAT_DIGITS):
        raise NoSolution(f"the value is not real there: {mp.nstr(number, 10)}.")
    return number.real


def _limit(form: Form, values: Mapping[Symbol, Expr], symbol: Symbol, digits: int | None) -> Value:
    """The limit as `symbol` → ±∞, from values at 10^24, 10^48, … that settle, or fall as a power."""
    wanted = digits or FLOAT_DIGITS
    sign = 1 if values[symbol] == oo else -1
    numbers: list[Any] = []
    for exponent in [(wanted + 7) * 2**n for n in range(4)]:
        numbers.append(value_at(form, {**values, symbol: sign * 10**exponent}, digits).number)
        if len(numbers) > 1 and abs(numbers[-1] - numbers[-2]) <= abs(numbers[-1]) * mpf(10) ** -wanted:
            return Value(numbers[-1])
    if all(abs(later) < abs(earlier) / 1000 for earlier, later in zip(numbers, numbers[1:], strict=False)):
        return Value(mpf(0))
    raise NoSolution(f"no finite limit was found as {symbol} → {values[symbol]}. Try `derive expand`.")
