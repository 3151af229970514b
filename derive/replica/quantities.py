"""The named quantities of a perceptron, and the search that each needs under the user's assignments."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import nan

from sympy import Expr, S, Symbol

from derive.core.errors import InputError
from derive.core.family import Quantity
from derive.core.forms import ClosedForm, Form, Given, Point, Procedure
from derive.replica.holding import Holding
from derive.replica.model import BELOW_CAPACITY, VANISHING_VOLUME, Perceptron, Phase
from derive.replica.observables import LOAD, Observable, Reading, observables
from derive.replica.priors import susceptibility
from derive.replica.questions import Question, Search, setting_at
from derive.replica.solver import transitions
from derive.replica.solver.phases import Solver
from derive.replica.solver.saddle import Saddle, Setting
from derive.replica.solver.transitions import Found
from derive.replica.steps import derivation
from derive.replica.symbols import M, alpha, temperature, theta
from derive.replica.theory import Theory

PHYSICAL = (
    "It is taken at the physical saddle point: the minimum in the threshold, with theta >= 0 if its sign "
    "is free, and of several solutions in the other order parameters that with the largest free energy."
)


def quantities(solver: Solver) -> Iterator[Quantity]:
    model, steps = solver.model, partial(derivation, solver.model)
    named = {observable.name: observable for observable in observables(model)}
    for each in named.values():
        yield Quantity(
            each.name, each.latex, each.definition, partial(_at_load, solver, each), steps, each.headline
        )
    yield Quantity(LOAD.name, LOAD.latex, LOAD.definition, partial(_inverted, solver), steps)

    def load(
        name: str, latex: str, definition: str, search: Callable[[Given], Search], of: Observable = LOAD
    ) -> Quantity:
        def derive(given: Given) -> Form:
            return Question(solver, of, search(given), given).form()

        return Quantity(name, latex, definition, derive, steps, name == "alpha_c", (alpha,))

    vanishes = "entropy" if model.weights else "volume"
    capacity = f"The capacity: the load at which the {vanishes} of the weights of least cost vanishes"
    yield load("alpha_c", r"\alpha_{c}", capacity, partial(_capacity, solver, model.capacity_phase))
    if model.weights:
        definition = "The load at which the replica-symmetric overlap reaches its largest value"
        yield load("alpha_E", r"\alpha_{E}", definition, partial(_capacity, solver, VANISHING_VOLUME))
    definition = "The load above which replica symmetry is locally unstable (de Almeida and Thouless)"
    yield load("alpha_AT", r"\alpha_{\mathrm{AT}}", definition, partial(_instability, solver))
    if model.threshold:
        search = partial(bifurcation_search, solver)
        yield load(
            "alpha_p",
            r"\alpha_{p}",
            "The load at which the threshold leaves zero, for unbiased outputs",
            search,
        )
        yield load("error_p", r"\epsilon_{p}", "The error rate at alpha_p", search, named["error_rate"])
        definition = "The exponent in theta ~ (log alpha - log alpha_p)^gamma, measured on the solutions"
        yield Quantity(
            "theta_exponent",
            r"\gamma_{\theta}",
            definition,
            partial(_exponent, solver),
            steps,
            varies=(alpha,),
        )


def _phases(model: Perceptron, given: Given, below: bool = True) -> tuple[Phase, ...]:
    """Those that can occur, the one to show first."""
    cold = (*model.cold_phases, *[BELOW_CAPACITY] * below)
    heat = given.get(temperature, S.Zero)
    if heat == 0:
        return cold
    warm = sorted(model.warm_phases, key=lambda phase: not phase.thermal)
    return tuple(dict.fromkeys([*warm, *(() if heat.is_number else cold)]))


def _held(model: Perceptron, given: Given) -> tuple[Symbol, ...]:
    return tuple(symbol for symbol in model.all_order_parameters if symbol in given)


def _held_offset(model: Perceptron, given: Given) -> tuple[Symbol, ...]:
    return tuple(symbol for symbol in _held(model, given) if symbol in (theta, M))


def _having(model: Perceptron, given: Given, symbols: set[Symbol]) -> tuple[Phase, ...]:
    """The phases that have all these order parameters."""
    phases = tuple(
        each for each in _phases(model, given) if symbols <= {*model.order_parameters(each), theta, M}
    )
    if not phases:
        names = ", ".join(sorted(map(str, symbols)))
        raise InputError(f"no regime at this temperature has all of these order parameters: {names}.")
    return phases


def at_load_search(solver: Solver, given: Given) -> Search:
    return Search(
        PHYSICAL,
        _phases(solver.model, given),
        lambda setting, point, near: Found.of(solver.saddle(setting, near)),
        given=_held(solver.model, given),
    )


def _at_load(solver: Solver, observable: Observable, given: Given) -> Form:
    search = at_load_search(solver, given)
    if search.given == _held_offset(solver.model, given):
        return Question(solver, observable, search, given).form()
    rule = "The order parameters that were given are held. The others follow from the physical saddle point."
    phases = _having(solver.model, given, set(search.given))[:1]
    return Holding(solver, observable, replace(search, rule=rule, phases=phases), given).form()


def _inverted(solver: Solver, given: Given) -> Form:
    model, held = solver.model, _held(solver.model, given)
    if alpha in given:
        return ClosedForm(alpha)
    if len(held) != 1:
        names = ", ".join(map(str, model.all_order_parameters))
        raise InputError(f"to solve for the load, give a value to exactly one of {names}.")
    (symbol,) = held
    phases = _having(model, given, {symbol})

    def find(setting: Setting, point: Point, near: Saddle | None) -> Found:
        if symbol == theta and point[theta] == 0 and setting.minority == 1:
            raise InputError("theta is 0 on a whole range of loads. It ends at alpha_p.")
        sign_is_free = symbol in (theta, M) and setting.minority == 1

        def gap(saddle: Saddle) -> float:
            value = Reading(saddle, point).unknowns(question.case(saddle, point)).get(symbol, nan)
            return float(abs(value) - abs(point[symbol]) if sign_is_free else value - point[symbol])

        return transitions.load_where(
            solver, setting, gap, phases, f"{symbol} takes this value at no load.", near
        )

    rule = "It is the load at which the physical saddle point has this value."
    search = Search(
        rule, phases, find, (f"inverse of {symbol}", lambda theory: theory.slope(symbol)), held, False
    )
    question = Question(solver, LOAD, search, given)
    return question.form()


def _capacity(solver: Solver, phase: Phase, given: Given) -> Search:
    model = solver.model

    def find(setting: Setting, point: Point, near: Saddle | None) -> Found:
        own = phase == model.capacity_phase
        return Found.of(solver.capacity(setting, near) if own else solver.edge(phase, setting, near))

    rule = "The last equation says that the " + (
        "entropy is zero." if phase.frozen else "factor of 1/x in f is zero."
    )
    phases = dict.fromkeys([phase, replace(phase, breaks=0 if model.weights else model.breaks)])
    return Search(rule, tuple(phases), find, given=_held_offset(model, given))


def bifurcation_search(solver: Solver, given: Given) -> Search:
    return Search(
        "The last equation says that the free energy is flat in the threshold to second order.",
        _phases(solver.model, given, below=False),
        lambda setting, point, near: transitions.bifurcation(solver, setting, near),
        ("bifurcation", lambda theory: theory.threshold_curvature),
        symmetric=True,
    )


def _instability(solver: Solver, given: Given) -> Search:
    model = solver.model

    def replicon(theory: Theory) -> Expr:
        return alpha * susceptibility(model, theory.phase) * theory.over_targets(theory.pattern.replicon) - 1

    above = () if model.weights else (VANISHING_VOLUME, Phase(contracted=True))
    return Search(
        "The last equation says that the replicon is marginal; a gap in the stabilities is unstable at once.",
        (BELOW_CAPACITY, *above) if given.get(temperature, 0) == 0 else (Phase(),),
        lambda setting, point, near: transitions.limit_of_stability(solver, setting, near),
        ("instability", replicon),
        _held_offset(model, given),
    )


def _exponent(solver: Solver, given: Given) -> Form:
    parameters = Question(solver, LOAD, bifurcation_search(solver, given), given).form().parameters
    return Procedure(
        parameters,
        lambda point: transitions.threshold_exponent(solver, setting_at(solver.model, point, False)),
    )
