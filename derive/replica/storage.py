"""The solver for callers that need many solutions in a row, in plain floats."""

from collections.abc import Callable, Mapping
from math import exp, log, nan
from typing import NamedTuple

from sympy import Rational, Symbol

from derive.core.calculus import jacobian, substitute
from derive.core.errors import NoSolution
from derive.core.special import GaussianIntegral
from derive.replica import symbols
from derive.replica.model import VANISHING_VOLUME, Perceptron
from derive.replica.solver.phases import Solver
from derive.replica.solver.recursion import ERROR
from derive.replica.solver.saddle import Saddle, Setting
from derive.replica.symbols import m_o, theta, x
from derive.replica.theory import TARGETS, Theory, likely_cases

#: Below this x the closed forms cancel more than four digits.
SMALLEST_CLOSED = 1e-3


class Errors(NamedTuple):
    """The errors on patterns of the rarer target and of the commoner, as fractions of all patterns."""

    rarer: float
    commoner: float
    #: Give it as `near` to start the next solution from this one.
    saddle: Saddle


class Storage:
    """One perceptron at zero temperature. `values` holds kappa, m_i and the model's own parameters.

    `minority` is 1 − |m_o|, twice the share of the rarer target.
    """

    def __init__(self, model: Perceptron, values: Mapping[Symbol, float]) -> None:
        self.solver = Solver(model)
        known = {symbols.kappa: 0.0, symbols.m_i: 0.0, **values}
        self._kappa, self._variance = float(known[symbols.kappa]), float(1 - known[symbols.m_i] ** 2)
        self._pieces = model.cost.pieces(known)
        self._theta = None if model.has_offset(self._variance < 1) else 0.0
        self._closed = _closed_equations(model, known)

    def _setting(self, alpha: float, minority: float) -> Setting:
        return Setting(self._pieces, alpha, self._kappa, minority, self._variance, 0.0, self._theta)

    def capacity(self, minority: float) -> float:
        return self.solver.capacity(self._setting(1.0, minority)).setting.alpha

    def errors(self, alpha: float, minority: float, near: Saddle | None = None) -> Errors:
        """Both are zero up to the capacity."""
        if near and minority < 1 and (found := self._by_closed_form(alpha, minority, near)):
            return found
        saddle = self.solver.saddle(self._setting(alpha, minority), near)
        require_valid(saddle)
        rarer, commoner = saddle.fractions(ERROR).tolist()
        return Errors(rarer, commoner, saddle)

    def _by_closed_form(self, alpha: float, minority: float, near: Saddle) -> Errors | None:
        """A few Newton steps in log x and θ. None leaves the solution to the general solver."""
        if self._closed is None or near.phase.hard:
            return None
        softness, threshold = exp(near.coordinates[0]), near.theta
        for _ in range(8):
            by_x, by_theta, xx, mixed, thetas, *errors = self._closed(alpha, minority, softness, threshold)
            # The derivatives of x²∂f/∂x and x∂f/∂θ, which are nearly linear in log x.
            a, b, c = 2 * by_x + softness * xx, mixed, by_theta + softness * mixed
            determinant = a * thetas - b * c or nan
            rise, shift = (
                (b * by_theta - thetas * by_x) / determinant,
                (c * by_x - a * by_theta) / determinant,
            )
            size = abs(rise) + abs(shift)
            if not (size < 1 and softness > SMALLEST_CLOSED and threshold > 0):
                break
            if size < 1e-11:
                saddle = Saddle(near.prior, self._setting(alpha, minority), [log(softness)], threshold)
                return Errors(errors[0], errors[1], saddle)
            softness, threshold = softness * exp(rise), threshold + shift
        return None


def _closed_equations(
    model: Perceptron, values: Mapping[Symbol, float]
) -> Callable[..., tuple[float, ...]] | None:
    """The RS gradient, Hessian and errors, if they are closed forms in x and θ that hold for every x."""
    from codegen.function import compile_function

    exact = {symbol: Rational(value) for symbol, value in values.items()}
    if model.breaks or not model.threshold:
        return None
    cases = likely_cases(model, model.cold_phases[0], theta, exact)
    theory = Theory(model, cases[0])
    if len(cases) > 1 or theory.order_parameters != (x, theta) or theory.free_energy.has(GaussianIntegral):
        return None
    slopes, minority = [theory.slope(x), theory.slope(theta)], Symbol("_minority")
    (xx, mixed), (_, thetas) = jacobian(slopes, (x, theta))
    errors = [theory.over_targets(theory.pattern.error, (target,)) for target in TARGETS]
    outputs = [
        substitute(each, {**exact, m_o: minority - 1}) for each in (*slopes, xx, mixed, thetas, *errors)
    ]
    return compile_function((symbols.alpha, minority, x, theta), outputs, "math")


def require_valid(saddle: Saddle) -> None:
    """Refuses the loads between the two capacities of discrete weights."""
    if saddle.phase == VANISHING_VOLUME and saddle.prior.model.weights:
        raise NoSolution(
            f"replica symmetry is invalid between alpha_c and alpha = {saddle.setting.alpha:.10g}: "
            'its entropy is negative there, and its error still zero. Use ansatz = "1rsb".'
        )
