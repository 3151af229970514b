"""The numerical solution of an implicit quantity on its way into a limit."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol

from derive.core.calculus import jacobian
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Regime
from derive.numeric.precise import evaluator, polish, to_point
from derive.numeric.values import LOCATING_DIGITS
from derive.series.expander import SMALL
from derive.series.limits import Limit, Setting
from derive.series.probing import determinant

MAX_STEPS = 80
#: Near a limit, the equations cancel to several powers of t. So many digits are kept for each decade of t.
LOCATING_PER_DECADE, POLISHING_PER_DECADE = 4, 14


@dataclass(frozen=True)
class Solved:
    """The regime, and the values of the parameters, of t and of the unknowns."""

    regime: str
    point: dict[Symbol, Any]
    digits: int


class Branch:
    """At fixed values of the other parameters. Each t is located once, and polished as often as needed.

    A solver that works in float64, or fails so close to the limit, is asked further from it, and its
    solution is followed from there.
    """

    def __init__(
        self,
        form: Implicit,
        limit: Limit,
        parameters: Point,
        setting: Setting,
        regime: Callable[[str], Regime],
    ) -> None:
        self.form, self.limit, self.setting, self.regime = form, limit, setting, regime
        self.parameters = {symbol: value for symbol, value in parameters.items() if symbol != limit.symbol}
        sizes = [abs(mp.log10(abs(value))) for value in to_point(self.parameters).values() if value]
        self._extreme = int(sum(size for size in sizes if size > 2))
        #: The k for which t = 10^(−k) is small beside the parameters, however large or small they are.
        self.depth = 18 + 4 * self._extreme
        self._solved: dict[float, Solved] = {}
        self._is_followed = False

    def at(self, decades: float, digits: int = 0) -> Solved:
        """The solution at t = 10^(−decades), to `digits` or more."""
        digits += self._digits(decades, POLISHING_PER_DECADE)
        if decades not in self._solved:
            self._solved[decades] = self._found(decades)
        if self._solved[decades].digits < digits:
            self._solved[decades] = self._polished(self._solved[decades], decades, digits)
        return self._solved[decades]

    def value(self, decades: float, digits: int) -> Any:
        solved = self.at(decades, digits)
        with mp.workdps(solved.digits):
            return evaluator(self.regime(solved.regime).value)(solved.point)[0]

    def _digits(self, decades: float, per_decade: int) -> int:
        return LOCATING_DIGITS + per_decade * (int(decades) + self._extreme)

    def _found(self, decades: float) -> Solved:
        starts = [each for each in (self.depth / 2, 6, 4, 3, 2, 1) if each < decades]
        if self._is_followed and (known := [each for each in self._solved if each < decades]):
            return self._followed(self._solved[max(known)], max(known), decades)
        failure = None
        for start in [decades, *starts]:
            self.setting.check_time()
            try:
                with mp.workdps(self._digits(start, LOCATING_PER_DECADE)):
                    solution = self.form.locate(point_near(self.limit, self.parameters, start), None)
                    located = Solved(solution.regime, to_point(solution.unknowns), 0)
            except (NoSolution, ArithmeticError) as error:
                failure = error
                continue
            if solution.value is None or start <= self.depth / 2:
                self._is_followed |= start < decades
                return self._followed(located, start, decades)
        raise NoSolution(f"no solution was found as {self.limit}: {failure or 'the equations are singular.'}")

    def _polished(self, guess: Solved, decades: float, digits: int) -> Solved:
        regime = self.regime(guess.regime)
        with mp.workdps(digits):
            point = point_near(self.limit, self.parameters, decades)
            point |= {unknown: guess.point[unknown] for unknown in regime.unknowns}
            try:
                return Solved(guess.regime, polish(regime.equations, regime.unknowns, point), digits)
            except (ArithmeticError, TypeError):  # mpmath 1.3 raises the latter for a zero column
                raise NoSolution(f"the equations are singular as {self.limit}.") from None

    def _followed(self, solved: Solved, start: float, end: float) -> Solved:
        """In steps along which each unknown is extrapolated as a power of t."""
        regime = self.regime(solved.regime)
        if start == end or not regime.unknowns:
            return replace(solved, digits=0)
        solved = self._polished(solved, start, self._digits(start, 2 * LOCATING_PER_DECADE))
        side, step = _orientation(regime, solved), 0.01
        growth = dict.fromkeys(regime.unknowns, mpf(0))
        for _ in range(MAX_STEPS):
            self.setting.check_time()
            step, found = min(step, end - start), None
            with mp.workdps(solved.digits), suppress(NoSolution):
                guess = {each: solved.point[each] * mp.exp(rate * step) for each, rate in growth.items()}
                digits = self._digits(start + step, 2 * LOCATING_PER_DECADE)
                found = self._polished(replace(solved, point=guess), start + step, digits)
                ratios = {each: found.point[each] / guess[each] for each in guess if guess[each]}
            if (
                not found
                or any(abs(r - 1) > 0.3 for r in ratios.values())
                or _orientation(regime, found) != side
            ):
                step /= 3
                continue
            if step == end - start:
                return found
            growth |= {each: growth[each] + mp.log(ratio) / step for each, ratio in ratios.items()}
            solved, start, step = found, start + step, 2 * step
        raise NoSolution(
            f"the solution could not be followed as {self.limit}. --measure shows how far it goes."
        )


def _orientation(regime: Regime, solved: Solved) -> Any:
    """The sign of the Jacobian's determinant, which differs between two roots that lie close together."""
    with mp.workdps(solved.digits):
        rows = [evaluator(*row)(solved.point) for row in _jacobian(regime)]
        scaled = [
            [x * (abs(solved.point[u]) or 1) for x, u in zip(row, regime.unknowns, strict=True)]
            for row in rows
        ]
        return mp.sign(mp.re(determinant([[x / max(map(abs, row)) for x in row] for row in scaled])))


@lru_cache(maxsize=8)
def _jacobian(regime: Regime) -> list[list[Expr]]:
    return jacobian(regime.equations, regime.unknowns)


def point_near(limit: Limit, parameters: Mapping[Symbol, Any], decades: float) -> dict[Symbol, Any]:
    """The parameters, t = 10^(−decades) and the limit's variable, at the working precision."""
    point = to_point(parameters) | {SMALL: mpf(10) ** -decades}
    return point | {limit.symbol: evaluator(limit.at(SMALL))(point)[0]}


def slope(first: Any, second: Any, first_small: Any, second_small: Any) -> float:
    """The exponent of t that leads from the first value to the second. An exact zero has no end of it."""
    if not first or not second:
        return float("inf")
    return float(mp.log(abs(second / first)) / mp.log(second_small / first_small))
