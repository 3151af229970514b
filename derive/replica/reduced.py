"""Solutions of the reduced equations. They start from the full solver's, and go to any load."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol

from derive.core.errors import InputError, NoSolution
from derive.core.family import Quantity
from derive.core.forms import Form, Given, Point, Solution
from derive.numeric.cache import cached
from derive.numeric.precise import polish, to_point
from derive.replica.observables import LOAD, Observable, observables
from derive.replica.quantities import at_load_search, bifurcation_search
from derive.replica.questions import Located, Question, Search
from derive.replica.scaling import ReducedTheory, Scaling
from derive.replica.solver.phases import Solver
from derive.replica.symbols import alpha, kappa, temperature
from derive.replica.theory import Case, Theory

#: The two solutions are compared at this multiple of the capacity, or for alpha_p at this stability.
LARGE_LOAD, SMALL_STABILITY = 1e11, 1e-4
#: There no order parameter may differ by a larger share.
AGREEMENT = 0.02
Equations = tuple[Expr, ...]
Unknowns = tuple[Symbol, ...]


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
        moving = kappa if self.search.solves_load else alpha
        if point[moving] <= 0:
            raise NoSolution("the transition needs kappa > 0.")
        fixed = sorted(
            (symbol.name, mp.nstr(value, 30)) for symbol, value in point.items() if symbol != moving
        )
        key = ("reduced anchor", self.model.fingerprint, tuple(self.scaling.items()), self.is_zero, *fixed)
        case, start = cached(key, lambda: self._anchored(point, moving))
        name = self.name(case)
        regime = self.regimes[name]()
        solved = _carried(regime.equations, regime.unknowns, frozenset(start.items()), moving, point[moving])
        return Solution(name, {each: solved[each] for each in regime.unknowns})

    def _anchored(self, point: Point, moving: Symbol) -> tuple[Case, Point]:
        """The case and the root of the reduced equations, where they must agree with the full ones."""
        (phase,), anchor = self.search.phases, SMALL_STABILITY
        if moving == alpha:
            anchor = LARGE_LOAD * self.solver.loads(phase, self.setting({**point, alpha: 1}))[0].easy
        origin = {**point, moving: mpf(anchor)}
        full = super().locate(origin, None)
        solved = None
        if isinstance(full, Located) and full.saddle and full.saddle.phase == phase:
            regime = self.regimes[full.regime]()
            with _precision(anchor):
                guess = origin | to_point(full.unknowns)
                solved = _close_root(regime.equations, regime.unknowns, guess, AGREEMENT)
        if solved is None:
            raise NoSolution(
                f"the stated scaling does not describe this solution: at {moving} = {anchor:.3g} the "
                "reduced equations have no root beside it. `derive expand --measure` shows its exponents."
            )
        return next(case for case, name in self.names.items() if name == full.regime), solved


def _precision(*sizes: Any) -> AbstractContextManager:
    """The equations cancel to about 1/α, or κ²."""
    return mp.workdps(20 + 2 * int(max(abs(mp.log10(size)) for size in sizes)))


def _close_root(equations: Equations, unknowns: Unknowns, guess: Point, tolerance: float) -> Point | None:
    """The root, if no unknown differs from the guess by more than this share."""
    with suppress(ArithmeticError, NoSolution, TypeError):  # mpmath 1.3 raises the last for a zero column
        found = polish(equations, unknowns, guess)
        if all(abs(found[u] - guess[u]) <= tolerance * abs(guess[u]) for u in unknowns):
            return found
    return None


@lru_cache(maxsize=256)
def _carried(
    equations: Equations, unknowns: Unknowns, start: frozenset, moving: Symbol, target: Any
) -> Point:
    """In steps along which each unknown is extrapolated as a power of the moving parameter.

    All quantities of one solution share this path.
    """
    solved: Point = dict(start)
    with _precision(solved[moving], target):
        powers, step = dict.fromkeys(unknowns, mpf(0)) | {moving: mpf(1)}, mpf(0.1)
        while abs(left := mp.log(target / solved[moving])) > mp.sqrt(mp.eps):
            stride = max(-step, min(step, left))
            guess = {each: solved[each] * mp.exp(power * stride) for each, power in powers.items()}
            if found := _close_root(equations, unknowns, {**solved, **guess}, 0.3):
                powers = {each: mp.log(found[each] / solved[each]).real / stride for each in powers}
                solved, step = found, 2 * step
            elif (step := abs(stride) / 3) < 0.01:
                last = mp.nstr(solved[moving], 3)
                raise NoSolution(f"this solution of the reduced equations ends at {moving} = {last}.")
    return solved
