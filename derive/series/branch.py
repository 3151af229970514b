"""The numerical solution of an implicit quantity on its way into a limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mpmath import mp, mpf
from sympy import Symbol

from derive.core.errors import NoSolution
from derive.core.forms import Implicit
from derive.numeric.precise import evaluator, polish, to_point
from derive.numeric.values import LOCATING_DIGITS
from derive.series.expander import SMALL
from derive.series.limits import Limit

#: Near a limit, the equations cancel to several powers of t. So many digits are kept for each decade of t.
LOCATING_PER_DECADE, POLISHING_PER_DECADE = 3, 14


@dataclass(frozen=True)
class Solved:
    """The regime, and the values of the parameters, of t and of the unknowns."""

    regime: str
    point: dict[Symbol, Any]
    digits: int


class Branch:
    """At fixed values of the other parameters. Each t is located once, and polished as often as needed."""

    def __init__(self, form: Implicit, limit: Limit, parameters: Mapping[Symbol, Any]) -> None:
        self.form, self.limit = form, limit
        self.parameters = {symbol: value for symbol, value in parameters.items() if symbol != limit.symbol}
        sizes = [abs(mp.log10(abs(value))) for value in to_point(self.parameters).values() if value]
        self._extreme = int(sum(size for size in sizes if size > 2))
        #: The k for which t = 10^(−k) is small beside the parameters, however large or small they are.
        self.depth = 18 + 4 * self._extreme
        self._solved: dict[float, Solved] = {}

    def at(self, decades: float, digits: int = 0) -> Solved:
        """The solution at t = 10^(−decades), to `digits` or more."""
        extent = int(decades) + self._extreme
        digits += LOCATING_DIGITS + POLISHING_PER_DECADE * extent
        try:
            if decades not in self._solved:
                with mp.workdps(LOCATING_DIGITS + LOCATING_PER_DECADE * extent):
                    solution = self.form.locate(self._point(decades), None)
                    self._solved[decades] = Solved(solution.regime, to_point(solution.unknowns), 0)
            if (known := self._solved[decades]).digits < digits:
                regime = self.form.regimes[known.regime]()
                with mp.workdps(digits):
                    guess = self._point(decades) | {each: known.point[each] for each in regime.unknowns}
                    point = polish(regime.equations, regime.unknowns, guess)
                self._solved[decades] = Solved(known.regime, point, digits)
        except ZeroDivisionError:
            raise NoSolution(f"the equations are singular as {self.limit}.") from None
        return self._solved[decades]

    def value(self, decades: float, digits: int) -> Any:
        solved = self.at(decades, digits)
        with mp.workdps(solved.digits):
            return evaluator(self.form.regimes[solved.regime]().value)(solved.point)[0]

    def _point(self, decades: float) -> dict[Symbol, Any]:
        return point_near(self.limit, self.parameters, decades)


def point_near(limit: Limit, parameters: Mapping[Symbol, Any], decades: float) -> dict[Symbol, Any]:
    """The parameters, t = 10^(−decades) and the limit's variable, at the working precision."""
    point = to_point(parameters) | {SMALL: mpf(10) ** -decades}
    return point | {limit.symbol: evaluator(limit.at(SMALL))(point)[0]}


def slope(first: Any, second: Any, first_small: Any, second_small: Any) -> float:
    """The exponent of t that leads from the first value to the second. An exact zero has no end of it."""
    if not first or not second:
        return float("inf")
    return float(mp.log(abs(second / first)) / mp.log(second_small / first_small))
