"""Solutions of the reduced equations. They start from the full solver's, and go to any load."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mpmath import mp, mpf
from sympy import Symbol

from derive.core.errors import InputError, NoSolution
from derive.core.family import Quantity
from derive.core.forms import Form, Given, Point, Regime, Solution
from derive.numeric.precise import polish, to_point
from derive.replica.observables import LOAD, Observable, observables
from derive.replica.quantities import at_load_search, bifurcation_search
from derive.replica.questions import Question, Search
from derive.replica.scaling import ReducedTheory, Scaling
from derive.replica.solver.phases import Solver
from derive.replica.symbols import alpha, kappa, temperature
from derive.replica.theory import Case, Theory

#: The two solutions are compared at this multiple of the capacity, or for alpha_p at this stability.
LARGE_LOAD, SMALL_STABILITY = 1e8, 1e-3
#: There no order parameter may differ by a larger share.
AGREEMENT = 0.05
MAX_STEPS = 200


def reduced_quantities(solver: Solver, scaling: Scaling) -> Iterator[Quantity]:
    model = solver.model
    named = {each.name: each for each in observables(model)}

    def quantity(of: Observable, name: str, latex: str, transition: bool = False) -> Quantity:
        definition = f"{name} from the reduced equations, which keep the leading order in the stated scaling"
        derive = partial(_form, solver, scaling, of, transition)
        return Quantity(f"reduced.{name}", latex, definition, derive, varies=(alpha,) * transition)

    orders = [each.name for each in model.order_parameters(model.cold_phases[0])]
    for name in ("free_energy", "error_rate", "error_on", "error_off", *orders, "theta"):
        yield quantity(named[name], name, named[name].latex)
    if model.threshold:
        yield quantity(LOAD, "alpha_p", r"\alpha_{p}", True)
        yield quantity(named["error_rate"], "error_p", r"\epsilon_{p}", True)


def _form(solver: Solver, scaling: Scaling, observable: Observable, transition: bool, given: Given) -> Form:
    if given.get(temperature, 0) != 0:
        raise InputError("the reduced equations hold at zero temperature only.")
    if held := [each for each in solver.model.order_parameters(solver.model.cold_phases[0]) if each in given]:
        raise InputError(f"{held[0]} cannot be held in the reduced equations. Only the threshold can.")
    search = (bifurcation_search if transition else at_load_search)(solver, given)
    return Reduced(solver, observable, replace(search, phases=search.phases[:1]), given, scaling).form()


class Reduced(Question):
    def __init__(
        self, solver: Solver, observable: Observable, search: Search, given: Given, scaling: Scaling
    ) -> None:
        self.scaling = scaling
        super().__init__(solver, observable, search, given)
        self.key += (tuple(scaling.items()),)

    def theory(self, case: Case) -> Theory:
        return ReducedTheory(self.model, case, self.scaling)

    def locate(self, point: Point, near: Solution | None) -> Solution:
        if self.search.solves_load:
            moving, anchor = kappa, SMALL_STABILITY
            if point[kappa] <= 0:
                raise NoSolution("the transition needs kappa > 0.")
        else:
            setting = self.setting({**point, alpha: 1})
            moving, anchor = alpha, LARGE_LOAD * self.solver.loads(self.search.phases[0], setting)[0].easy
        origin = {**point, moving: mpf(anchor)}
        full = super().locate(origin, None)
        if full.saddle.phase != self.search.phases[0]:  # type: ignore[attr-defined]
            raise NoSolution(f"at {moving} = {anchor:.3g} the solution is in the regime '{full.regime}'.")
        regime = self.regimes[full.regime]()
        with mp.workdps(30 + int(3 * abs(mp.log10(point[moving])) + abs(mp.log10(anchor)))):
            solved = _close_root(regime, origin | to_point(full.unknowns), AGREEMENT)
            if solved is None:
                raise NoSolution(
                    f"the stated scaling does not describe this solution: at {moving} = {anchor:.3g} the "
                    "reduced equations have no root beside it. `derive expand --measure` shows its exponents."
                )
            solved = _carried(regime, solved, moving, point[moving])
        return Solution(full.regime, {each: solved[each] for each in regime.unknowns})


def _close_root(regime: Regime, guess: Point, tolerance: float) -> dict[Symbol, Any] | None:
    """The root, if no unknown differs from the guess by more than this share."""
    with suppress(ArithmeticError, NoSolution, TypeError):  # mpmath raises the last for a zero column
        found = polish(regime.equations, regime.unknowns, guess)
        if all(abs(found[u] - guess[u]) <= tolerance * abs(guess[u]) for u in regime.unknowns):
            return found
    return None


def _carried(regime: Regime, solved: Point, moving: Symbol, target: Any) -> Point:
    """In steps along which each unknown is extrapolated as a power of the moving parameter."""
    powers, step = dict.fromkeys(regime.unknowns, mpf(0)), mpf(0.05)
    for _ in range(MAX_STEPS):
        left = mp.log(target / solved[moving])
        if abs(left) < mp.sqrt(mp.eps):
            return solved
        stride = max(-step, min(step, left))
        guess = {each: solved[each] * mp.exp(power * stride) for each, power in powers.items()}
        if found := _close_root(regime, {**solved, **guess, moving: solved[moving] * mp.exp(stride)}, 0.3):
            powers = {each: mp.log(found[each] / solved[each]).real / stride for each in powers}
            solved, step = found, 1.5 * step
        elif (step := step / 3) < 0.01:
            break
    raise NoSolution(
        f"the reduced equations have no solution beyond {moving} = {mp.nstr(solved[moving], 3)}."
    )
