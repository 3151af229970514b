"""The named quantities of coupled perceptrons."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sympy import S, Symbol

from derive.core.calculus import free_symbols
from derive.core.errors import InputError
from derive.core.family import Quantity
from derive.core.forms import Form, Given, Point, Procedure
from derive.replica.coupled.model import Pair, r, theta2, x2, z_hat
from derive.replica.coupled.questions import Observable, Question, held_in, task_at
from derive.replica.coupled.solver import PairSolver, Task
from derive.replica.coupled.steps import derivation
from derive.replica.solver.phases import Solver
from derive.replica.symbols import alpha, m_i, m_o

_ORDER_PARAMETERS = {
    r: ("r", "The overlap of the two units' weights"),
    z_hat: (r"\hat{z}", "How far the second unit's field moves with the first's, when that learns a pattern"),
    x2: ("x_{2}", "beta_2 (1 - q_2) as beta_2 -> oo, for the overlap q_2 of the second unit"),
    theta2: (r"\theta_{2}", "The second unit's threshold, less m_i times its weights' bias"),
}
_CAPACITY = Observable(
    "alpha_c",
    r"\alpha_{c}",
    "The capacity of the pair: the load, per input and not per weight, at which the second unit saturates",
    lambda theory: alpha,
    lambda state: state.training.first.setting.alpha,
    headline=True,
)
_BIAS = "The 1 + m_o, with m_o <= 0, at which the pair has the capacity alpha"


def quantities(pair: Pair, first: Solver) -> Iterator[Quantity]:
    solver, steps = PairSolver(first), partial(derivation, pair)

    def quantity(of: Observable, hard: bool) -> Quantity:
        def derive(given: Given) -> Form:
            return Question(pair, solver, of, hard, given).form()

        return Quantity(of.name, of.latex, of.definition, derive, steps, of.headline, (alpha, x2) * hard)

    yield from (quantity(each, False) for each in _at_load())
    yield quantity(_CAPACITY, True)
    bias = partial(_procedure, pair, solver.saturating_bias, alpha, False)
    yield Quantity("saturating_bias", r"\tilde{m}_c", _BIAS, bias, varies=(x2,))

    broken = PairSolver(Solver(replace(pair.first, breaks=1)))
    where = ", without coupling and with one step of replica symmetry breaking in the first unit"
    capacity = partial(
        _procedure, pair, lambda task: _CAPACITY.number(broken.capacity(task).check), m_o, True
    )
    yield Quantity(
        "rsb.alpha_c", r"\alpha_{c}^{\mathrm{RSB}}", "The capacity" + where, capacity, varies=(x2,)
    )
    bias = partial(_procedure, pair, broken.saturating_bias, alpha, True)
    yield Quantity("rsb.saturating_bias", r"\tilde{m}_c^{\mathrm{RSB}}", _BIAS + where, bias, varies=(x2,))


def _at_load() -> Iterator[Observable]:
    yield Observable(
        "free_energy",
        "f_{2}",
        "The second unit's free energy: its least cost per weight, once the first unit is trained",
        lambda theory: theory.free_energy,
        lambda state: state.free_energy,
        vanishes=True,
        headline=True,
    )
    yield _error("rate", (1, -1))
    yield _error("on", (-1,))
    yield _error("off", (1,))
    yield from map(_order_parameter, _ORDER_PARAMETERS)


def _error(kind: str, labels: tuple[int, ...]) -> Observable:
    partly = len(labels) == 1
    return Observable(
        f"error_{kind}",
        r"\epsilon_{2}" + rf"^{{\mathrm{{{kind}}}}}" * partly,
        "The fraction of all patterns on which the second unit is trained"
        + f" with the label {labels[0]:+d}" * partly
        + ", and has a margin below kappa",
        lambda theory: theory.error(labels),
        lambda state: sum(map(state.error, labels)),
        vanishes=True,
    )


def _order_parameter(symbol: Symbol) -> Observable:
    return Observable(
        symbol.name,
        *_ORDER_PARAMETERS[symbol],
        lambda theory: theory.fixed.get(symbol, symbol),
        lambda state: state.values[symbol],
    )


def _procedure(pair: Pair, solve: Callable[[Task], float], known: Symbol, broken: bool, given: Given) -> Form:
    """One of the load and the bias, as a function of the other, which is `known`."""
    if broken and (given.get(r, 0), given.get(z_hat, 0)) != (0, 0):
        raise InputError("with symmetry breaking the units are uncoupled. Leave out r and z_hat.")
    fixed = {r: S.Zero, z_hat: S.Zero} if broken else {}
    held = held_in(pair, {**given, **fixed})

    def compute(point: Point) -> float:
        return solve(task_at(pair, {m_o: 0, **point, **fixed}, held))

    return Procedure(free_symbols(known, m_i, *pair.parameters, *(set(held) - set(fixed))), compute)
