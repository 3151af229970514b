"""A quantity of the pair as an implicit form: its regimes, and the solver that picks one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sympy import Expr, S, Symbol

from derive.core.calculus import free_symbols
from derive.core.errors import InputError, NoSolution
from derive.core.forms import Given, Implicit, Point, Regime, Solution
from derive.numeric.cache import cached
from derive.replica.coupled.model import ORDER_PARAMETERS, Pair, r, theta2, z_hat
from derive.replica.coupled.saddle import State
from derive.replica.coupled.solver import PairSolver, Task
from derive.replica.coupled.theory import Layout, PairTheory, layout_at, likely_layouts
from derive.replica.envelope import ground
from derive.replica.questions import setting_at
from derive.replica.symbols import alpha, m_i, m_o, temperature, theta, x

RULE = (
    "The first unit is at its physical saddle point, with theta >= 0 if that sign is free. The second is "
    "stationary in x2, r and z_hat, and at the lower of its minima in theta2."
)
AT_CAPACITY = " The last equation says that the factor of 1/x2 in its free energy is zero."
BELOW = "below capacity"
#: Where the problem has a symmetry, an order parameter smaller than this is rounding noise.
NOISE = 1e-10


@dataclass(frozen=True)
class Observable:
    """In symbols, and as the number that the solver has for it."""

    name: str
    latex: str
    definition: str
    exact: Callable[[PairTheory], Expr]
    number: Callable[[State], float]
    #: Whether it is zero below the pair's capacity, if the second unit's best margins cost nothing.
    vanishes: bool = False
    headline: bool = False
    #: Whether it is taken at the pair's capacity, and not at a load.
    hard: bool = False
    #: Whether the weights' term is kept to first order in ẑ only.
    truncated: bool = False


def held_in(pair: Pair, given: Given) -> tuple[Symbol, ...]:
    """The order parameters that the user holds."""
    if given.get(temperature, 0) != 0:
        raise InputError("coupled perceptrons are solved at zero temperature. Leave out temperature.")
    allowed = [*[theta] * pair.first.threshold, *ORDER_PARAMETERS]
    if others := [each for each in pair.first.all_order_parameters if each in given and each not in allowed]:
        raise InputError(f"the first unit is trained freely, but for its threshold. Leave out {others[0]}.")
    if theta2 in given and not pair.threshold:
        raise InputError("the second unit has threshold = false. Leave out theta2.")
    return tuple(symbol for symbol in allowed if symbol in given)


def task_at(pair: Pair, point: Point, held: tuple[Symbol, ...], truncated: bool) -> Task:
    if point[m_i] and not (pair.first.threshold and pair.threshold):
        raise InputError("with m_i ≠ 0, both coupled perceptrons need threshold = true.")
    values = {symbol: float(point[symbol]) for symbol in held if symbol != theta}
    values |= {} if pair.threshold else {theta2: 0.0}
    setting = setting_at(pair.first, point, theta in held)
    return Task(setting, -1 if point[m_o] > 0 else 1, pair.rules(point), tuple(values.items()), truncated)


class Question:
    """One observable, with what the user assigned."""

    def __init__(self, pair: Pair, solver: PairSolver, observable: Observable, given: Given) -> None:
        self.pair, self.solver, self.observable, self.hard = pair, solver, observable, observable.hard
        self.held = held_in(pair, given)
        self.zeros = {symbol for symbol in self.held if given[symbol] == 0}
        self.names: dict[Layout, str] = {}
        self.regimes: dict[str, Callable[[], Regime]] = {}
        for layout in likely_layouts(pair, given, self.hard):
            self.name(layout)
        if observable.vanishes:
            self.regimes[BELOW] = partial(Regime, (), (), S.Zero)

    def form(self) -> Implicit:
        parameters = free_symbols(*[alpha] * (not self.hard), m_o, m_i, *self.pair.parameters, *self.held)
        return Implicit(parameters, self.regimes, self.locate, RULE + AT_CAPACITY * self.hard)

    def name(self, layout: Layout) -> str:
        """The name of the layout's regime, which is added if it is new."""
        if layout not in self.names:
            vanishing = [*[theta] * (layout.first.offset == 0), *layout.zero]
            name = ("at" if self.hard else "above") + " capacity"
            name += f", {' = '.join(map(str, vanishing))} = 0" * bool(vanishing)
            rivals = sum(other.split(" (")[0] == name for other in self.regimes)
            self.names[layout] = name + f" (layout {rivals + 1})" * bool(rivals)
            key = (
                "coupled regime",
                self.pair.fingerprint,
                layout,
                self.observable.name,
                self.observable.truncated,
                self.held,
            )
            self.regimes[self.names[layout]] = partial(cached, key, partial(self._derive, layout))
        return self.names[layout]

    def _derive(self, layout: Layout) -> Regime:
        theory = PairTheory(self.pair, layout, self.observable.truncated)
        slopes = {symbol: slope for symbol, slope in theory.equations.items() if symbol not in self.held}
        slopes |= {alpha: theory.free_energy} if self.hard else {}
        return Regime(tuple(slopes), tuple(slopes.values()), self.observable.exact(theory))

    def locate(self, point: Point, near: Solution | None) -> Solution:
        task = task_at(self.pair, point, self.held, self.observable.truncated)
        rough, state = self.solver.capacity(task) if self.hard else self.solver.saddle(task)
        if state.hard and not self.hard:
            return self._below(task)
        first, values = state.training.first, state.values
        symmetric = point[m_o] == 0 and first.theta == 0
        noise = [each for each in (theta2, r, z_hat) if symmetric and abs(values[each]) < NOISE]
        zero = {*self.zeros, *(each for each in noise if each not in self.held)}
        zero |= set() if self.pair.threshold else {theta2}
        values = values | dict.fromkeys(zero, 0.0)
        values |= {x: first.state.x, theta: task.mirror * first.theta, alpha: first.setting.alpha}
        offset = theta if first.theta or theta in set(self.held) - self.zeros else S.Zero
        ordered = tuple(each for each in ORDER_PARAMETERS if each in zero)
        layout = layout_at(self.pair, {**point, **values}, offset, self.hard, ordered)
        theory = PairTheory(self.pair, layout)
        solved = [*theory.first.order_parameters, *theory.order_parameters, *[alpha] * self.hard]
        before, value = (
            self.observable.number(each.at(dict.fromkeys(ordered, 0.0))) for each in (rough, state)
        )
        unknowns = {symbol: values[symbol] for symbol in solved if symbol not in self.held}
        return Solution(self.name(layout), unknowns, value, abs(value - before) + 1e-14 * abs(value))

    def _below(self, task: Task) -> Solution:
        grounds = [ground(rule.pieces) for rule in task.rules if rule.chance]
        if self.observable.vanishes and all(
            least and least[0](0.0) == 0 and least[1][0].lower.at >= 0 for least in grounds
        ):
            return Solution(BELOW, {}, 0.0)
        raise NoSolution(
            "the second unit is below its capacity, where its weights are not unique. See alpha_c."
        )
