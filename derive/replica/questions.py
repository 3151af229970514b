"""A quantity of a perceptron as an implicit form: its regimes, and the solver that picks one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from math import isfinite
from typing import Any

from sympy import Expr, S, Symbol

from derive.core.calculus import free_symbols, substitute
from derive.core.errors import NoSolution
from derive.core.forms import Given, Implicit, Point, Regime, Solution
from derive.numeric.cache import cached
from derive.numeric.precise import evaluator
from derive.replica.envelope import Pieces
from derive.replica.model import BELOW_CAPACITY, Perceptron, Phase
from derive.replica.observables import Observable, Reading
from derive.replica.solver.phases import Solver
from derive.replica.solver.saddle import Saddle, Setting
from derive.replica.solver.transitions import Found
from derive.replica.storage import require_valid
from derive.replica.symbols import M, Q_hat, alpha, kappa, m_i, m_o, temperature, theta
from derive.replica.theory import Case, Theory, likely_cases


@dataclass(frozen=True)
class Located(Solution):
    saddle: Saddle | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[type, tuple]:
        """The saddle point only speeds the next solution, and stays in this process."""
        return Solution, (self.regime, self.unknowns, self.value, self.error)


@dataclass(frozen=True)
class Search:
    """How the saddle point is picked. With a `condition`, or at capacity, α is an unknown."""

    rule: str
    phases: tuple[Phase, ...]
    find: Callable[[Setting, Point, Saddle | None], Found]
    #: One more equation, with a name for the cache.
    condition: tuple[str, Callable[[Theory], Expr]] | None = None
    #: Order parameters that are parameters here.
    given: tuple[Symbol, ...] = ()
    #: Whether the solver holds them, and does not just look for their values.
    holds: bool = True
    symmetric: bool = False

    @property
    def solves_load(self) -> bool:
        return self.condition is not None or self.phases[0].at_capacity


class Question:
    """One observable under one search. `given` is what the user assigned."""

    def __init__(self, solver: Solver, observable: Observable, search: Search, given: Given) -> None:
        self.solver, self.model = solver, solver.model
        self.observable, self.search, self.given = observable, search, given
        condition = search.condition and search.condition[0]
        #: All but the case that decides a regime, for the cache.
        self.key: tuple = ("replica regime", self.model.fingerprint, observable.name, condition, search.given)
        self.offset = theta if self.model.threshold else -m_i * M
        self.offset_symbol = theta if self.model.threshold else M
        #: Whether the user holds it at zero.
        self.is_zero = self.offset_symbol in search.given and given[self.offset_symbol] == 0 and search.holds
        self.names: dict[Case, str] = {}
        self.regimes: dict[str, Callable[[], Regime]] = {}
        for case in self._likely_cases():
            self.name(case)

    def form(self) -> Implicit:
        search = self.search
        load = () if search.solves_load else (alpha,)
        heat = (temperature,) if any(phase.thermal for phase in search.phases) else ()
        bias = () if search.symmetric and m_o not in self.given else (m_o,)
        own = (*self.model.cost.parameters, *search.given, *self.observable.parameters)
        return Implicit(
            free_symbols(*load, *heat, *bias, kappa, m_i, *own), self.regimes, self.locate, search.rule
        )

    def name(self, case: Case) -> str:
        """The name of the case's regime, which is added if it is new."""
        if case.phase == BELOW_CAPACITY and self._constant(case) is not None:
            case = replace(case, offset=S.Zero)
            name = str(case.phase)
        else:
            plain = case.offset == (self.offset if self.model.threshold else 0)
            name = str(case.phase) + (
                "" if plain or self.is_zero else ", symmetric" if self.model.threshold else ", biased inputs"
            )
        if case not in self.names:
            rivals = sum(other.split(" (")[0] == name for other in self.regimes)
            self.names[case] = name + f" (layout {rivals + 1})" * bool(rivals)
            self.regimes[self.names[case]] = partial(self.regime, case)
        return self.names[case]

    def regime(self, case: Case) -> Regime:
        return cached((*self.key, case), lambda: self._derive(case))

    def theory(self, case: Case) -> Theory:
        return Theory(self.model, case)

    def _derive(self, case: Case) -> Regime:
        if (constant := self._constant(case)) is not None:
            return Regime((), (), constant)
        theory, search = self.theory(case), self.search
        unknowns = [symbol for symbol in theory.order_parameters if symbol not in search.given]
        equations = [theory.slope(symbol) for symbol in unknowns]
        value = self.observable.exact(theory)
        if case.phase.at_capacity:
            equations.append(theory.free_energy)
            value = substitute(value, {alpha: theory.capacity})
        elif search.condition:
            equations.append(search.condition[1](theory))
        return Regime((*unknowns, *[alpha] * search.solves_load), tuple(equations), value)

    def _constant(self, case: Case) -> Expr | None:
        return self.observable.below(case) if case.phase == BELOW_CAPACITY else None

    def _likely_cases(self) -> Iterator[Case]:
        """The cases that occur at the given parameters, or at generic ones. `locate` adds any other."""
        for phase, offset in product(self.search.phases, self._likely_offsets()):
            if not self.observable.missing(phase):
                yield from likely_cases(self.model, phase, offset, self.given)

    def _likely_offsets(self) -> list[Expr]:
        search, threshold = self.search, self.model.threshold
        unbiased = self.given.get(m_o, m_o).is_zero
        if search.symmetric or self.is_zero:
            return [S.Zero]
        if self.offset_symbol in search.given or (threshold and unbiased is False):
            return [self.offset]
        if (unbiased and search.phases[0].at_capacity) or (
            not threshold and self.given.get(m_i, m_i).is_zero
        ):
            return [S.Zero]
        return [self.offset, S.Zero] if threshold else [S.Zero, self.offset]

    def setting(self, point: Point) -> Setting:
        return setting_at(self.model, point, self.offset_symbol in self.search.given and self.search.holds)

    def case(self, saddle: Saddle, point: Point) -> Case:
        setting, held = saddle.setting, self.offset_symbol in self.search.given
        offset = self.offset if (held and not self.is_zero) or saddle.theta else S.Zero
        values = saddle.prior.order_parameters(saddle.coordinates, setting.temperature)
        x = setting.variance * saddle.state.x
        return Case.at(self.model, saddle.phase, setting.pieces, x, offset, values.get(Q_hat, 0) or 1)

    def locate(self, point: Point, near: Solution | None) -> Solution:
        point = {m_o: 0, **point}
        setting, before = self.setting(point), getattr(near, "saddle", None)
        found = self.search.find(setting, point, before)
        if found.saddle.phase.at_capacity and not self.search.solves_load:
            if solution := self._without_volume(found.saddle, setting.pieces, point):
                return solution
            found = Found.of(self.solver.below(setting, before))
        if reason := self.observable.missing(found.saddle.phase):
            raise NoSolution(reason)
        case = self.case(found.check, point)
        rough, value = (self.number(Reading(saddle, point), case) for saddle in found)
        if not isfinite(value):
            raise NoSolution("the value is past the range of float64.")
        error = abs(value - rough) + 1e-14 * abs(value)
        unknowns = Reading(found.check, point).unknowns(case)
        solved = [
            symbol for symbol in Theory(self.model, case).order_parameters if symbol not in self.search.given
        ]
        unknowns = {symbol: unknowns[symbol] for symbol in (*solved, *[alpha] * self.search.solves_load)}
        return Located(self.name(case), unknowns, value, error, found.saddle)

    def _without_volume(self, capacity: Saddle, pieces: Pieces, point: Point) -> Solution | None:
        """Below capacity, a value that needs no saddle point."""
        if reason := self.observable.missing(BELOW_CAPACITY):
            require_valid(capacity)
            raise NoSolution(reason)
        case = Case.at(self.model, BELOW_CAPACITY, pieces, 0.0, S.Zero, 1)
        if (constant := self._constant(case)) is None:
            return None
        require_valid(capacity)
        return Solution(self.name(case), {}, float(evaluator(constant)(point)[0]) if constant else 0.0)

    def number(self, reading: Reading, case: Case) -> float:
        if self.observable.number:
            return self.observable.number(reading)
        exact = self.observable.exact(Theory(self.model, case))
        values: dict[Symbol, Any] = reading.unknowns(case)
        return float(values.get(exact, exact))


def setting_at(model: Perceptron, point: Point, holds_offset: bool) -> Setting:
    """The solver's parameters. 1 − |m_o| is formed before rounding, so that it keeps its digits."""
    offset = None if model.has_offset(point[m_i] != 0) else 0.0
    if holds_offset:
        offset = float(point[theta] if model.threshold else -point[m_i] * point[M]) * (
            -1 if point[m_o] > 0 else 1
        )
    return Setting(
        model.cost.pieces(point),
        alpha=float(point.get(alpha, 1)),
        kappa=float(point[kappa]),
        minority=float(1 - abs(point.get(m_o, 0))),
        variance=float(1 - point[m_i] ** 2),
        temperature=float(point.get(temperature, 0)),
        theta=offset,
    )
