"""Saddle points with order parameters other than the threshold held at the user's values."""

from dataclasses import replace

import numpy as np
from sympy import Symbol

from derive.core.errors import NoSolution
from derive.core.forms import Point, Solution
from derive.replica.model import BELOW_CAPACITY
from derive.replica.observables import Reading
from derive.replica.questions import Question
from derive.replica.solver.newton import Lost, Residual, follow, newton
from derive.replica.solver.windows import Array
from derive.replica.symbols import Q_hat, alpha, m_i, x
from derive.replica.theory import Case, Theory


class Holding(Question):
    """The derived equations themselves are followed, from the physical saddle point to the held values."""

    def locate(self, point: Point, near: Solution | None) -> Solution:
        (phase,), setting = self.search.phases, self.setting(point)
        if reason := self.observable.missing(phase):
            raise NoSolution(reason)
        offset = (
            self.offset
            if self.offset_symbol in self.search.given or setting.theta is None
            else 0 * self.offset
        )
        case = self._case(point, offset)
        if set(Theory(self.model, case).order_parameters) <= set(self.search.given):
            return Solution(self.name(case))
        loads = self.solver.loads(phase, setting)[0]
        start = (
            setting
            if 1.05 * loads.lower < setting.alpha < 0.95 * loads.upper
            else replace(setting, alpha=loads.easy)
        )
        saddle = self.solver.below(start) if phase == BELOW_CAPACITY else self.solver.saddle(start)
        if saddle.phase != phase:
            raise NoSolution(f"the saddle point to start from is not in the regime '{phase}'.")
        case = self.case(saddle, point)
        origin = {**point, **Reading(saddle, point).unknowns(case)}
        try:
            unknowns = self._followed(case, origin, point)
        except Lost:
            raise NoSolution("the other order parameters have no saddle point at the values held.") from None
        if self._case({**point, **unknowns}, case.offset) != case:
            raise NoSolution(
                "at the values held, other pieces of the cost hold the minima than at the saddle point."
            )
        return Solution(self.name(case), unknowns)

    def _case(self, values: Point, offset: Symbol) -> Case:
        softness = float(values.get(x, 1) * (1 - values[m_i] ** 2))
        pieces = self.model.cost.pieces(values)
        return Case.at(self.model, self.search.phases[0], pieces, softness, offset, values.get(Q_hat, 1))

    def _followed(self, case: Case, origin: Point, point: Point) -> dict[Symbol, float]:
        from codegen.function import compile_function

        regime, moving = self.regime(case), (alpha, *self.search.given)
        if not regime.unknowns:
            return {}
        equations = compile_function((*regime.unknowns, *point), regime.equations, "math")
        start, stop = (
            np.array([float(values[each] if each in moving else point[each]) for each in point])
            for values in (origin, point)
        )
        positive = np.array(
            [self.model.domains[each].lower == 0 and each in self.model.domains for each in regime.unknowns]
        )

        def values(coordinates: Array) -> list[float]:
            return np.where(positive, np.exp(coordinates), coordinates).tolist()

        def residual(part: float) -> Residual:
            return lambda at: np.array(equations(*values(at), *(start + part * (stop - start)).tolist()))

        numbers = np.array([float(origin[each]) for each in regime.unknowns])
        root = newton(residual(0), np.log(numbers, where=positive, out=numbers))
        root = follow(residual, root, 0, 1, 0.25)
        return dict(zip(regime.unknowns, values(newton(residual(1), root.at, root.inverse).at), strict=True))
