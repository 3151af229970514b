"""A point in the space of order parameters, and the saddle-point equations there."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import exp, inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from derive.replica.envelope import Pieces, ground, never_rises
from derive.replica.model import Phase
from derive.replica.solver.newton import Lost, Root, follow, newton
from derive.replica.solver.priors import Prior, Response, State
from derive.replica.solver.recursion import COST, ORDER, REPLICON, Level, Means, Recursion
from derive.replica.solver.windows import Array

#: Enough for a solution that only serves as the start of the next.
ROUGH = 1e-6


@dataclass(frozen=True)
class Setting:
    """The parameters. The target +1 is taken to be the rarer, so that a threshold tends to be positive."""

    pieces: Pieces
    alpha: float
    kappa: float = 0.0
    #: 1 − |m_o|.
    minority: float = 1.0
    #: 1 − m_i².
    variance: float = 1.0
    temperature: float = 0.0
    #: The threshold, if it is held fixed.
    theta: float | None = None
    #: Nodes on each panel of a quadrature.
    order: int = ORDER

    def distance(self, other: "Setting") -> float:
        if (self.pieces, self.temperature) != (other.pieces, other.temperature):
            return inf
        ratios = (self.alpha / other.alpha, self.minority / other.minority, self.variance / other.variance)
        biases = (2 - self.minority) / self.minority, (2 - other.minority) / other.minority
        # What favours a threshold matters by its ratio, however small it is.
        pulls = [
            abs(each.kappa) + log(bias) + 1e-300 for each, bias in zip((self, other), biases, strict=True)
        ]
        shifts = abs(self.kappa - other.kappa) + abs((self.theta or 0) - (other.theta or 0))
        return sum(abs(log(ratio)) for ratio in (*ratios, pulls[0] / pulls[1])) + 10 * shifts

    def towards(self, other: "Setting", fraction: float) -> "Setting":
        """A point on the way from here to `other`."""
        if fraction == 1:
            return other
        scales = {
            name: getattr(self, name) ** (1 - fraction) * getattr(other, name) ** fraction
            for name in ("alpha", "minority", "variance", "temperature")
        }
        theta = None if other.theta is None else (self.theta or 0) * (1 - fraction) + other.theta * fraction
        return replace(other, kappa=self.kappa + (other.kappa - self.kappa) * fraction, theta=theta, **scales)


class Survey(NamedTuple):
    """Within `radius` of this setting, a solution has no rival."""

    setting: Setting
    radius: float


@dataclass(frozen=True)
class Saddle:
    """Means over patterns come as pairs: for the rarer target, and for the commoner."""

    prior: Prior
    setting: Setting
    coordinates: list[float]
    theta: float
    #: What Newton's method knew when it stopped here.
    root: Root | None = field(default=None, compare=False)
    survey: Survey | None = field(default=None, compare=False)

    def marked(self, **notes: Any) -> "Saddle":
        """With a `root` or a `survey`. Unlike `replace`, it keeps the means that were computed."""
        marked = copy(self)
        vars(marked).update(notes)
        return marked

    @property
    def dispersion(self) -> float:
        """The coordinate that grows as the smallest overlap falls."""
        return self.coordinates[self.prior.overlap_index or 0]

    @property
    def is_ordered(self) -> bool:
        """Whether inner blocks are the larger, as in a Parisi matrix."""
        tilts = [level.tilt for level in self.state.levels]
        return tilts == sorted(tilts)

    @property
    def phase(self) -> Phase:
        return self.prior.phase

    @cached_property
    def state(self) -> State:
        return self.prior.state(self.coordinates, self.setting.temperature, self.setting.order)

    @property
    def recursion(self) -> Recursion:
        setting, scale = self.setting, self.setting.variance
        least = ground(setting.pieces) if self.phase.hard else None
        levels = tuple(Level(scale * level.variance, level.tilt) for level in self.state.levels)
        return Recursion(least[1] if least else setting.pieces, scale * self.state.x, levels, setting.order)

    @property
    def centres(self) -> Array:
        return np.array([-self.theta - self.setting.kappa, self.theta - self.setting.kappa])

    @property
    def shares(self) -> Array:
        return np.array([self.setting.minority / 2, 1 - self.setting.minority / 2])

    @cached_property
    def means(self) -> Means:
        return self.recursion.means(self.centres)

    def fractions(self, row: int) -> Array:
        """A carried mean for each target, per pattern of either."""
        return self.shares * self.means.carried[row]

    @cached_property
    def response(self) -> Response:
        means, weights, scale = self.means, self.setting.alpha * self.shares, self.setting.variance
        squares = scale * (means.variances @ weights)
        squares[0] += scale * (means.slope**2 @ weights)
        divergences = means.divergences[1:] @ weights
        return Response(squares.tolist(), divergences.tolist(), scale * float(means.curvature @ weights))

    @property
    def imbalance(self) -> float:
        """∂f/∂θ, times something positive."""
        rarer, commoner = (self.shares * self.means.slope).tolist()
        if never_rises(self.setting.pieces):
            return log(rarer / commoner)
        return (commoner - rarer) / self._typical_slope

    @property
    def restoring(self) -> float:
        """The imbalance; but over θ where θ = 0 is always a root, so that only the other roots are left."""
        if self.setting.minority < 1:
            return self.imbalance
        if abs(self.theta) > 1e-6:
            return self.imbalance / self.theta
        pull = -self.means.slope[0] / 2 if never_rises(self.setting.pieces) else self._typical_slope
        return float(self.means.curvature[0] / pull)

    @property
    def _typical_slope(self) -> float:
        return sqrt(self.response.squares[0] / (self.setting.alpha * self.setting.variance))

    @property
    def replicon(self) -> float:
        """A symmetric solution is stable while this is at most 1 (de Almeida and Thouless)."""
        patterns = self.setting.alpha * self.setting.variance**2 * float(self.fractions(REPLICON).sum())
        return patterns * self.state.susceptibility

    @property
    def is_stable(self) -> bool:
        """The replicon is exactly 1 for quadratic costs at κ = 0, which rounding must not tip."""
        return self.replicon < 1 + 1e-10

    @property
    def energy(self) -> float:
        return self.setting.alpha * float(self.fractions(COST).sum())

    @property
    def free_energy(self) -> float:
        """The function that is extremised. For a hard cost it is minus the entropy."""
        return self.setting.alpha * float(self.shares @ self.means.energy) + self.state.term

    @property
    def entropy(self) -> float:
        """β(energy − free energy), in which all but the divergences of the levels cancel."""
        tilts = [level.tilt for level in self.state.levels[1:]]
        patterns = sum(each / tilt for each, tilt in zip(self.response.divergences, tilts, strict=True))
        return -tilts[-1] * (patterns + self.state.term)


@dataclass(frozen=True)
class Problem:
    """The equations of a phase as a function of the prior's coordinates, θ, and at capacity log α."""

    prior: Prior
    setting: Setting
    #: Whether to divide out the root θ = 0 of unbiased outputs.
    broken: bool = True
    #: The value at which `Saddle.dispersion` is held, with its equation left out.
    held: float | None = None
    _seen: dict[bytes, Saddle] = field(default_factory=dict)

    def pack(self, coordinates: list[float], theta: float, alpha: float) -> Array:
        coordinates = [
            each for n, each in enumerate(coordinates) if self.held is None or n != self.prior.overlap_index
        ]
        free = [theta] if self.setting.theta is None else []
        return np.array([*coordinates, *free, *([log(alpha)] if self.prior.phase.at_capacity else [])])

    def unpack(self, vector: Array) -> Saddle:
        numbers, setting = vector.tolist(), self.setting
        if self.held is not None:
            numbers.insert(self.prior.overlap_index, self.held)
        if self.prior.phase.at_capacity:
            setting = replace(setting, alpha=exp(numbers.pop()))
        return Saddle(self.prior, setting, numbers, numbers.pop() if setting.theta is None else setting.theta)

    def __call__(self, vector: Array) -> Array:
        saddle = self._seen[vector.tobytes()] = self.unpack(vector)
        residuals = saddle.state.residuals(saddle.response)[self.held is not None :]
        if self.setting.theta is None:
            residuals.append(saddle.restoring if self.broken else saddle.imbalance)
        return np.array(residuals)

    def found(self, root: Root) -> Saddle:
        return (self._seen.get(root.at.tobytes()) or self.unpack(root.at)).marked(root=root)

    def solve(self, near: Saddle, tolerance: float = 1e-12, patience: int = 30) -> Saddle:
        """Newton's method from a solution of a similar problem."""
        start = self.pack(near.coordinates, near.theta, near.setting.alpha)
        inverse = near.root.inverse if near.root and len(near.root.at) == len(start) else None
        return self.found(newton(self, start, inverse, tolerance, patience))


def followed(
    saddle: Saddle,
    problem: Callable[[float], Problem],
    start: float,
    stop: float,
    step: float,
    tolerance: float = ROUGH,
) -> Saddle:
    """A solution of `problem(start)`, carried to `stop`."""
    assert saddle.root is not None
    root, last = follow(problem, saddle.root, start, stop, step), problem(stop)
    found = last.found(newton(last, root.at, root.inverse, tolerance))
    if not found.is_ordered:
        raise Lost
    return found


def refined(saddle: Saddle) -> Saddle:
    """The same saddle point with a finer quadrature. The change in a value estimates its error."""
    setting = replace(saddle.setting, order=saddle.setting.order + 6)
    if saddle.root is None:
        return replace(saddle, setting=setting)
    problem = Problem(saddle.prior, setting)
    return problem.unpack(saddle.root.at - saddle.root.inverse @ problem(saddle.root.at))
