"""The named quantities of coupled perceptrons."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sympy import S, Symbol

from derive.core.calculus import free_symbols
from derive.core.errors import InputError
from derive.core.family import Quantity
from derive.core.forms import Form, Given, Procedure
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
    hard=True,
)
_BIAS = ("saturating_bias", r"\tilde{m}_c", "The 1 + m_o, for m_o <= 0, at which the capacity is alpha")


def quantities(pair: Pair, first: Solver) -> Iterator[Quantity]:
    solver = PairSolver(first)
    yield from _of_pair(pair, solver, truncated=False)
    for each in _of_pair(pair, solver, truncated=True):
        yield _variant(each, "truncated", "without the weights' term in z_hat^2, as in West's thesis")
    for each in _with_broken_symmetry(pair):
        yield _variant(each, "rsb", "uncoupled, with one step of symmetry breaking in the first unit")


def of_first_unit(quantity: Quantity) -> Quantity:
    """The second unit cannot act back on the first, which is a single perceptron."""
    return _variant(quantity, "first", "of the first unit alone")


def _variant(quantity: Quantity, prefix: str, meaning: str) -> Quantity:
    return replace(
        quantity,
        name=f"{prefix}.{quantity.name}",
        latex=rf"{{{quantity.latex}}}^{{\mathrm{{{prefix}}}}}",
        definition=f"{quantity.definition} ({meaning})",
        headline=False,
    )


def _of_pair(pair: Pair, solver: PairSolver, truncated: bool) -> Iterator[Quantity]:
    def form(observable: Observable, given: Given) -> Form:
        return Question(pair, solver, replace(observable, truncated=truncated), given).form()

    steps = partial(derivation, pair, truncated)
    for each in (*_at_load(), _CAPACITY):
        varies = (alpha, x2) * each.hard
        yield Quantity(
            each.name, each.latex, each.definition, partial(form, each), steps, each.headline, varies
        )
    yield Quantity(*_BIAS, partial(_procedure, pair, solver.saturating_bias, alpha, truncated), varies=(x2,))


def _with_broken_symmetry(pair: Pair) -> Iterator[Quantity]:
    """At the pair's capacity the second unit makes no error, so only the first can break the symmetry."""
    solver, off = PairSolver(Solver(replace(pair.first, breaks=1))), {r: S.Zero, z_hat: S.Zero}

    def form(solve: Callable[[Task], float], known: Symbol, given: Given) -> Form:
        if any(given.get(symbol, 0) != 0 for symbol in off):
            raise InputError("with symmetry breaking the units are uncoupled. Leave out r and z_hat.")
        held = _procedure(pair, solve, known, False, {**given, **off})
        parameters = tuple(symbol for symbol in held.parameters if symbol not in off)
        return Procedure(parameters, lambda point: held.compute({**point, **off}))

    capacity = partial(form, lambda task: _CAPACITY.number(solver.capacity(task).check), m_o)
    yield Quantity(_CAPACITY.name, _CAPACITY.latex, _CAPACITY.definition, capacity, varies=(alpha, x2))
    yield Quantity(*_BIAS, partial(form, solver.saturating_bias, alpha), varies=(x2,))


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


def _procedure(
    pair: Pair, solve: Callable[[Task], float], known: Symbol, truncated: bool, given: Given
) -> Procedure:
    """One of the load and the bias, as a function of the other, which is `known`."""
    held = held_in(pair, given)
    return Procedure(
        free_symbols(known, m_i, *pair.parameters, *held),
        lambda point: solve(task_at(pair, {m_o: 0, **point}, held, truncated)),
    )
