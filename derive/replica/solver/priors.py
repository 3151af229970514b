"""What the weights contribute to the saddle-point equations, in numbers.

Each prior turns its coordinates, which range over all reals, into the Parisi levels that a pattern sees.
Given the patterns' response it returns one residual for each coordinate, mostly the logarithm of a ratio
of two positive sides. At capacity there is one residual more, which gives α.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate, pairwise, product
from math import exp, hypot, log, sinh
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp, mpf
from sympy import Expr, Symbol, factor, symbols

from derive.core.calculus import differentiate, substitute
from derive.core.domains import Domains
from derive.numeric.cache import cached
from derive.replica.collecting import collected
from derive.replica.model import Perceptron, Phase
from derive.replica.priors import generic_levels, spherical_term
from derive.replica.solver.panels import graded_rule
from derive.replica.solver.recursion import ORDER, PANEL, REACH, Level
from derive.replica.solver.windows import Array
from derive.replica.symbols import Q, Q_hat, temperature, v, x, y

#: A conjugate field y so strong that each weight takes its best value, to within rounding.
SATURATING = 1e8


class Response(NamedTuple):
    """α times the patterns' means. Each derivative in the field is in units of the inputs' deviation."""

    #: ⟨e_0′²⟩, then its increase at each further level.
    squares: list[float]
    divergences: list[float]
    curvature: float


class State(NamedTuple):
    """The prior at given coordinates."""

    x: float
    levels: tuple[Level, ...]
    #: Its term of the free energy.
    term: float
    residuals: Callable[[Response], list[float]]
    #: The factor by which it turns the patterns' α⟨e″²⟩ into the replicon, which is below 1 if RS is stable.
    susceptibility: float


class Prior(ABC):
    def __init__(self, model: Perceptron, phase: Phase) -> None:
        self.model, self.phase = model, phase

    @property
    @abstractmethod
    def overlap_index(self) -> int | None:
        """The coordinate that grows as −log q0 when q0 → 0, if rival solutions can differ in it."""

    @abstractmethod
    def state(self, coordinates: list[float], heat: float, order: int = ORDER) -> State:
        """`heat` is the temperature."""

    @abstractmethod
    def order_parameters(self, coordinates: list[float], heat: float) -> dict[Symbol, Any]: ...

    @abstractmethod
    def seeds(self, heat: float, parent: list[float]) -> Iterator[list[float]]:
        """Where to start a search, the likeliest first.

        `parent` solves the ansatz with one step less, or is an estimate from the capacity, or is empty.
        """


class Sphere(Prior):
    """Coordinates: log x if contracted; log v_l; the logarithm of each inner variance over the one before."""

    @property
    def overlap_index(self) -> int | None:
        phase = self.phase
        return phase.contracted + phase.breaks if phase.breaks and not phase.hard else None

    def _unpack(
        self, coordinates: list[Any], exponential: Callable[[Any], Any], breaks: int
    ) -> tuple[Any, list, list]:
        phase, numbers = self.phase, [exponential(value) for value in coordinates]
        softness = (1 if phase.hard else numbers.pop(0)) if phase.contracted else 0
        shares = list(accumulate(numbers[breaks:], mul, initial=1))
        total = sum(shares)
        return softness, numbers[:breaks], [share / total for share in shares]

    def state(self, coordinates: list[float], heat: float, order: int = ORDER) -> State:
        phase, heat = self.phase, heat if self.phase.thermal else 1.0
        softness, tilts, variances = self._unpack(coordinates, exp, phase.breaks)
        term, *targets = _spherical_targets(phase.breaks, phase.contracted)(
            softness, heat, *tilts, *variances
        )
        levels = tuple(map(Level, variances, [0.0, *tilts, 1 / heat]))

        def residuals(response: Response) -> list[float]:
            means = [*response.squares[: phase.breaks + 1], *response.divergences[: phase.breaks]]
            return [log(mean / target) for mean, target in zip(means, targets, strict=True)]

        return State(softness, levels, term, residuals, (softness or variances[-1] / heat) ** 2)

    def order_parameters(self, coordinates: list[float], heat: float) -> dict[Symbol, Any]:
        softness, tilts, variances = self._unpack(coordinates, mp.exp, self.phase.breaks)
        blocks = [tilt / softness if softness else tilt * (heat or 1) for tilt in tilts]
        values = {x: softness, **dict(zip(self.phase.blocks, blocks, strict=True))}
        return values | dict(zip(self.phase.overlaps, accumulate(variances), strict=False))

    def seeds(self, heat: float, parent: list[float]) -> Iterator[list[float]]:
        phase = self.phase
        if not phase.breaks:
            yield from _around(parent)
            yield from [[]] if phase.at_capacity else [[0.0], [-4.0], [-8.0], [4.0]]
            return
        softness, tilts, variances = self._unpack(parent, exp, phase.breaks - 1)
        softness = softness or variances.pop() / heat

        def seed(kept: float, all_tilts: list[float], all_variances: list[float]) -> list[float]:
            """`kept` is the share that is left of χ, which is x or β(1 − q)."""
            scale = [kept * softness] * (phase.contracted and not phase.hard)
            levels = [*all_variances, *[kept * softness * heat] * phase.thermal]
            ratios = [after / before for before, after in pairwise(levels)]
            return [log(each) for each in (*scale, *all_tilts, *ratios)]

        *outer, last = variances
        if tilts:  # a further step mostly splits the last block, to both sides of its size
            yield seed(
                0.84, [*tilts[:-1], 0.86 * tilts[-1], 1.6 * tilts[-1]], [*outer, 0.9 * last, 0.18 * last]
            )
        # A new innermost block takes over a part of χ, so that χ + vΔ stays as it was.
        for kept, share in product((0.35, 0.8, 0.97), (0.2, 0.03, 0.003, 0.5)):
            added = max(share * last, 2 * (1 - kept) * softness * heat * phase.thermal)
            # A hard cost has no scale of its own: there x stays 1, and the tilt is larger instead.
            tilt = (1 - kept) * softness / added / (kept if phase.hard else 1)
            yield seed(kept, [*tilts, tilt], [*outer, (1 - share) * last, added])


@cache
def _spherical_targets(breaks: int, contracted: bool) -> Callable[..., tuple[float, ...]]:
    """The prior's term, and what it asks of each of the patterns' means, as functions of the levels."""
    from codegen.function import compile_function

    overlaps, tilts = generic_levels(breaks)
    variances = symbols(f"Delta:{breaks + 1 + (not contracted)}")

    def derive() -> list[Expr]:
        term = spherical_term(breaks, contracted)
        jumps = [inner - outer for outer, inner in pairwise([0, *tilts, 1 / temperature])]
        squares = [-2 * differentiate(term, q) / jump for q, jump in zip(overlaps, jumps, strict=True)]
        if contracted:
            squares[-1] = 2 * differentiate(term, x)
        increases = [inner - outer for outer, inner in pairwise([0, *squares])]
        divergences = [tilt**2 * differentiate(term, tilt) for tilt in tilts]
        sums = dict(zip((*overlaps, Q), accumulate(variances), strict=False))
        term, *others = (collected(substitute(each, sums), Domains()) for each in (term, *divergences))
        return [term, *(factor(substitute(each, sums)) for each in increases), *others]

    expressions = cached(("spherical targets", breaks, contracted), derive)
    return compile_function((x, temperature, *tilts, *variances), expressions, "math")


class Site(NamedTuple):
    """One weight under the weight exp(ytW − Q̂W²/2), averaged over t."""

    overlap: float
    variance: float
    squared_variance: float
    entropy: float
    #: ⟨tW⟩, which is y times the variance.
    alignment: float


class Listed(Prior):
    """Weights from a list. Coordinates: log x or log v if free; −log y² unless contracted; Q̂ if Q is free.

    The overlaps follow from the conjugates: q = ∫Dt ⟨W⟩² and Q = ∫Dt ⟨W²⟩.
    """

    @property
    def overlap_index(self) -> int | None:
        return None if self.phase.contracted or self.phase.hard else int(self.phase.frozen)

    @cached_property
    def _values(self) -> Array:
        return np.array([float(value) for value in self.model.weights])

    def _unpack(self, coordinates: list[float], heat: float) -> tuple[float, float, float]:
        phase, numbers = self.phase, list(coordinates)
        scale = 1.0 if phase.hard else 1 / heat if phase.thermal else exp(numbers.pop(0))
        size = float(self._values[-1] - self._values[0]) / 2
        field = SATURATING if phase.contracted else exp(-numbers.pop(0) / 2)
        return scale, field / size, sinh(numbers[0]) * (1 + field) / size**2 if numbers else 0.0

    @lru_cache(maxsize=16)  # noqa: B019
    def _site(self, field: float, stiffness: float, order: int) -> Site:
        values = self._values
        rivals = list(pairwise(values) if stiffness > 0 else [(values[0], values[-1])])
        layers = [(stiffness * (a + b) / (2 * field), 1 / (field * (b - a))) for a, b in rivals]
        t, weights = graded_rule([(-REACH, REACH)], PANEL, layers, order)
        weights = weights * np.exp(-(t**2) / 2)
        weights /= weights.sum()
        exponent = values[:, None] * (field * t - stiffness * values[:, None] / 2)
        exponent -= exponent.max(axis=0)
        exponent -= np.logaddexp.reduce(exponent, axis=0)
        chance = np.exp(exponent)
        mean = values @ chance
        variance = (chance * (values[:, None] - mean) ** 2).sum(axis=0)
        rows = [mean**2, variance, variance**2, -(chance * exponent).sum(axis=0), t * mean]
        return Site(*(np.array(rows) @ weights).tolist())

    def state(self, coordinates: list[float], heat: float, order: int = ORDER) -> State:
        scale, field, stiffness = self._unpack(coordinates, heat)
        site, phase = self._site(field, stiffness, order), self.phase
        # The factor that turns the conjugates y and Q̂ into energies.
        unit = site.alignment / (scale * field) if phase.contracted else 1 / scale
        # log Z − (Q − q)y²/2 + Q̂Q/2, integrated by parts.
        entropy = site.entropy + site.variance * field**2 / 2

        def residuals(response: Response) -> list[float]:
            found = [log(response.squares[0] / (unit * field) ** 2)]
            if self.model.self_overlap == Q:
                found.append((response.curvature / unit - stiffness) / hypot(stiffness, 1 + field))
            return [*found, log(response.divergences[0] / entropy)] if phase.frozen else found

        if phase.contracted:
            whole = Level(site.overlap + site.variance, 0.0)
            return State(scale, (whole,), -(site.alignment**2) / (2 * scale), residuals, np.inf)
        levels = Level(site.overlap, 0.0), Level(site.variance, scale)
        return State(0.0, levels, -entropy / scale, residuals, site.squared_variance * scale**2)

    def order_parameters(self, coordinates: list[float], heat: float) -> dict[Symbol, Any]:
        scale, field, stiffness = self._unpack(coordinates, heat)
        site = self._site(field, stiffness, ORDER)
        norm = mpf(site.overlap) + site.variance
        if self.phase.contracted:
            return {x: scale, Q: norm, Q_hat: stiffness / field}
        return {v: scale, y: field, self.phase.overlaps[0]: mpf(site.overlap), Q: norm, Q_hat: stiffness}

    def seeds(self, heat: float, parent: list[float]) -> Iterator[list[float]]:
        phase = self.phase
        yield from _around(parent)
        stiffnesses = [[0.6], [0.0], [2.0], [3.0], [4.5]] if self.model.self_overlap == Q else [[]]
        scales = [[]] if phase.hard or phase.thermal else [[1.0], [-1.0]]
        fields = [[]] if phase.contracted else [[-0.7], [-4.0], [2.0]]
        for scale, field, stiffness in product(scales, fields, stiffnesses):
            yield [*scale, *field, *stiffness]


def _around(estimate: list[float]) -> Iterator[list[float]]:
    """Seeds that differ in log x or log v. The equations go flat where that is too large."""
    for shift in (0.0, 0.1, -0.5, 0.5, -1.0, 1.0, 3.0, -4.0, -8.0) if estimate else ():
        yield [estimate[0] + shift, *estimate[1:]]


@lru_cache(maxsize=64)
def prior_of(model: Perceptron, phase: Phase) -> Prior:
    return (Listed if model.weights else Sphere)(model, phase)
