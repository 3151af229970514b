"""The fastest convergence: λ_opt = min over η of max(λ₁, 2λ₃), and optima in further parameters.

With P(λ, η) the characteristic polynomial of λ₁ and P′ that of λ₃, the optimum is either the minimum of
λ₁, where P = ∂P/∂η = 0, or the crossing, where P(λ) = P′(λ/2) = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from mpmath import mp, mpf
from sympy import Add, Expr, Symbol

from derive.core.algebra import is_zero
from derive.core.calculus import differentiate, free_symbols, hoist, jacobian
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Point, Regime, Solution
from derive.numeric.cache import derived
from derive.numeric.precise import evaluator
from derive.numeric.solving import bracketed_root, maximise, nearest_root, real_root, within
from derive.online.convergence import Convergence
from derive.online.spectrum import determinant
from derive.online.symbols import T, eta, rate

MINIMUM = "minimum of lambda1"


@dataclass(frozen=True)
class _Polynomials:
    """Monic polynomials whose top roots are λ₁ and each 2λ of the other blocks, split for a search in η."""

    coefficients: list[list[Expr]]
    skeletons: list[list[Expr]]
    fixed: dict[Symbol, Expr]

    def at_rate(self, block: int) -> Expr:
        return Add(*(c * rate**power for power, c in enumerate(self.coefficients[block][::-1])))


@derived
def _polynomials(phase: Convergence) -> _Polynomials:
    modes, domains = phase.modes(), phase.rule.domains.symbolic()
    polynomials = [modes.outside.coefficients]
    for block in modes.inside:
        coefficients = [2**power * c for power, c in enumerate(block.coefficients)]
        while is_zero(
            coefficients[-1], domains
        ):  # a symmetry of the network, or a variable that is not trained
            coefficients.pop()
        polynomials += [coefficients] * (len(coefficients) > 1)
    slopes = [differentiate(c, eta) for c in polynomials[0]]
    flat, fixed = hoist([c for each in (*polynomials, slopes) for c in each], eta)
    parts = iter(flat)
    return _Polynomials(polynomials, [[next(parts) for _ in each] for each in (*polynomials, slopes)], fixed)


class _Search:
    """The rates as functions of η at one point. A position y stands for η = η_max/(1 + exp(−y))."""

    def __init__(self, phase: Convergence, point: Point) -> None:
        self.polynomials, limit = _polynomials(phase), _limit(phase)
        fixed = self.polynomials.fixed
        numbers = evaluator(*fixed.values(), limit.expression, *(c.positive for c in limit.conditions))(point)
        self.values = dict(zip(fixed, numbers, strict=False))
        self.eta_max, *signs = numbers[len(fixed) :]
        for condition, value in zip(limit.conditions, signs, strict=True):
            if mp.im(value) or not value > 0:
                raise NoSolution(condition.otherwise)
        self.reach = mpf(mp.dps)

    def eta(self, position: Any) -> Any:
        return self.eta_max / (1 + mp.exp(-position))

    def coefficients(self, block: int, position: Any) -> list[Any]:
        return evaluator(*self.polynomials.skeletons[block])({**self.values, eta: self.eta(position)})

    def rate(self, block: int, position: Any) -> Any:
        return real_root(self.coefficients(block, position))

    def slowest_inside(self, position: Any) -> tuple[Any, int]:
        blocks = range(1, len(self.polynomials.coefficients))
        return max(((self.rate(block, position), block) for block in blocks), default=(-mp.inf, 0))

    def lead(self, position: Any) -> Any:
        """Positive where λ₁ is the slowest rate."""
        return self.rate(0, position) - self.slowest_inside(position)[0]

    def minimum(self) -> Any:
        def slope(position: Any) -> Any:
            coefficients = self.coefficients(0, position)
            top = real_root(coefficients)
            return -mp.polyval(self.coefficients(-1, position), top) / mp.polyval(coefficients, top, True)[1]

        return bracketed_root(slope, mpf(-10), self.reach)

    def optimum(self) -> Solution:
        position, regime = self.minimum(), MINIMUM
        if self.lead(position) < 0:
            before = self.slowest_inside(position)[0]
            if before >= 0:
                raise NoSolution("the teacher is not a stable fixed point.")
            position = bracketed_root(self.lead, position, self.reach)
            after, block = self.slowest_inside(position)
            if after > before * (1 - mp.sqrt(mp.eps)):
                raise NoSolution("λ₃ slows down as η grows, so the optimum is of a kind that is not covered.")
            regime = _crossing(block)
        return Solution(regime, {eta: self.eta(position), rate: self.rate(0, position)})


@derived
def _limit(phase: Convergence) -> Any:
    return phase.eta_max()


def _crossing(block: int) -> str:
    return f"crossing with block {block}"


@derived
def _equations(phase: Convergence, block: int, parameter: Symbol | None) -> tuple[Expr, ...]:
    """Block 0 stands for the minimum of λ₁. At an optimal parameter, λ is stationary along the solutions."""
    polynomials = _polynomials(phase)
    first = polynomials.at_rate(0)
    if block == 0:
        return (first, *(differentiate(first, symbol) for symbol in (eta, parameter) if symbol))
    pair = (first, polynomials.at_rate(block))
    return (*pair, determinant(jacobian(pair, (eta, parameter)))) if parameter else pair


def _implicit(
    phase: Convergence,
    value: Symbol,
    parameter: Symbol | None,
    locate: Callable[[Point, Solution | None], Solution],
    rule: str,
) -> Implicit:
    unknowns = (eta, rate, parameter) if parameter else (eta, rate)

    def regime(block: int) -> Regime:
        return Regime(unknowns, _equations(phase, block, parameter), value)

    blocks = range(len(_polynomials(phase).coefficients))
    regimes = {_crossing(block) if block else MINIMUM: cache(partial(regime, block)) for block in blocks}
    return Implicit(_parameters(phase, parameter), regimes, locate, rule)


def _parameters(phase: Convergence, solved: Symbol | None) -> tuple[Symbol, ...]:
    return tuple(symbol for symbol in free_symbols(*_polynomials(phase).fixed.values()) if symbol != solved)


def optimum(phase: Convergence, value: Symbol) -> Implicit:
    """η_opt or λ_opt."""
    rule = "The minimum of λ₁ over η, if λ₁ is the slowest rate there; else the crossing λ₁ = 2λ₃ above it."
    return _implicit(phase, value, None, lambda point, near: _Search(phase, point).optimum(), rule)


@lru_cache(maxsize=256)
def _best(phase: Convergence, parameter: Symbol, values: tuple[Any, ...], digits: int) -> Solution:
    """Remembered, since every quantity at the optimal parameter asks for the same slow search."""
    domain, point = (
        phase.rule.domains[parameter],
        dict(zip(_parameters(phase, parameter), values, strict=True)),
    )

    def solved(position: Any) -> Solution:
        return _Search(phase, {**point, parameter: within(domain, position)}).optimum()

    failure = (
        f"the convergence rate has no maximum in {parameter}: it is flat, or best at an end of the range."
    )
    spacing = mpf(10) ** (-digits // 7)
    (best,) = maximise(lambda y: mp.log(-solved(y).unknowns[rate]), [0], spacing, failure)
    solution = solved(best)
    return Solution(solution.regime, {**solution.unknowns, parameter: within(domain, best)})


def optimal_parameter(phase: Convergence, parameter: Symbol) -> Implicit:
    others = _parameters(phase, parameter)

    def locate(point: Point, near: Solution | None) -> Solution:
        return _best(phase, parameter, tuple(point[symbol] for symbol in others), mp.dps)

    rule = f"The maximum of |λ_opt| in {parameter} that is reached uphill from the middle of its range."
    return _implicit(phase, parameter, parameter, locate, rule)


def critical_length(phase: Convergence) -> Implicit:
    """T_crit, where the minimum of λ₁ is also a crossing."""

    def locate(point: Point, near: Solution | None) -> Solution:
        def lead(position: Any) -> Any:
            search = _Search(phase, {**point, T: mp.exp(position)})
            minimum = search.minimum()
            return 1 - search.slowest_inside(minimum)[0] / search.rate(0, minimum)

        length = mp.exp(nearest_root(lead, 14, "the optimum keeps its kind for all T from 1e-6 to 1e6."))
        search = _Search(phase, {**point, T: length})
        position = search.minimum()
        unknowns = {eta: search.eta(position), rate: search.rate(0, position), T: length}
        return Solution(_crossing(search.slowest_inside(position)[1]), unknowns)

    def regime(block: int) -> Regime:
        return Regime((eta, rate, T), (*_equations(phase, 0, None), _polynomials(phase).at_rate(block)), T)

    blocks = range(1, len(_polynomials(phase).coefficients))
    regimes = {_crossing(block): cache(partial(regime, block)) for block in blocks}
    return Implicit(_parameters(phase, T), regimes, locate, "The root that is nearest to T = 1, in log T.")
