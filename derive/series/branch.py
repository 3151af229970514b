"""The numerical solution of an implicit quantity close to a limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mpmath import mp, mpf
from sympy import Symbol

from derive.core.errors import NoSolution
from derive.core.forms import Implicit
from derive.numeric.precise import evaluator, polish, to_point
from derive.series.expander import SMALL
from derive.series.limits import Limit

#: Near a limit, the equations cancel to several powers of t. So many digits are kept for each decade of t.
DIGITS_PER_DECADE = 14


@dataclass(frozen=True)
class Solved:
    """The regime, and the values of the parameters, of t and of the unknowns."""

    regime: str
    point: dict[Symbol, Any]
    digits: int


def depth(parameters: Mapping[Symbol, Any]) -> int:
    """The k for which t = 10^(−k) is small beside the parameters, however large or small they are."""
    sizes = [abs(mp.log10(abs(value))) for value in to_point(parameters).values() if value]
    return 18 + 5 * int(sum(size for size in sizes if size > 2))


def solve_near(
    form: Implicit, limit: Limit, parameters: Mapping[Symbol, Any], decades: float, digits: int = 0
) -> Solved:
    """The solution at t = 10^(−decades), to `digits` or more."""
    digits += int(DIGITS_PER_DECADE * max(decades, depth(parameters) / 3))
    with mp.workdps(digits):
        point = to_point(parameters) | {SMALL: mpf(10) ** -decades}
        point[limit.symbol] = evaluator(limit.at(SMALL))(point)[0]
        try:
            solution = form.locate(point, None)
            regime = form.regimes[solution.regime]()
            point = polish(regime.equations, regime.unknowns, point | to_point(solution.unknowns))
        except ZeroDivisionError:
            raise NoSolution(f"the equations are singular as {limit}.") from None
    return Solved(solution.regime, point, digits)


def slope(first: Any, second: Any, first_small: Any, second_small: Any) -> float:
    """The exponent of t that leads from the first value to the second. An exact zero has no end of it."""
    if not first or not second:
        return float("inf")
    return float(mp.log(abs(second / first)) / mp.log(second_small / first_small))
