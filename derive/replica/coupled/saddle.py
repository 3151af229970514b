"""The second unit's saddle-point equations in float64.

The first unit's field is integrated by quadrature. Given that field, the second unit is a single perceptron
whose own field has a shifted mean and the variance 1 − r², so the recursion of one unit gives its means.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import atanh, ceil, exp, log, pi, sqrt, tanh
from typing import NamedTuple

import numpy as np
from sympy import Symbol

from derive.core.errors import InputError
from derive.replica.coupled.model import Rule, portions, r, theta2, x2, z_hat
from derive.replica.envelope import Pieces, ground
from derive.replica.solver.newton import Residual, Root
from derive.replica.solver.recursion import ERROR, Level, Recursion
from derive.replica.solver.saddle import Saddle
from derive.replica.solver.windows import Array, gauss_legendre

#: The first unit's field is integrated over this many deviations, in panels no wider than this.
REACH, PANEL = 13.0, 2.0
#: Each order parameter from a coordinate that ranges over all reals, and back.
_CHARTS: dict[Symbol, tuple[Callable[[float], float], Callable[[float], float]]] = {
    x2: (exp, log),
    theta2: (float, float),
    r: (tanh, atanh),
    z_hat: (float, float),
}


class Band(NamedTuple):
    """The patterns of one rule whose first margin, had they not been learnt, lies in a range.

    That margin is a constant plus the standard normal u. Learning added `push` + `give`·u to it.
    Both are in units of the inputs' deviation.
    """

    rule: Rule
    weight: float
    lower: float = -REACH
    upper: float = REACH
    push: float = 0.0
    give: float = 0.0

    def nodes(self, layers: Array, thickness: float, order: int) -> tuple[Array, Array]:
        """A quadrature of u, for an integrand that changes within `thickness` of each of the `layers`."""
        edges = [np.linspace(self.lower, self.upper, 2 + ceil((self.upper - self.lower) // PANEL))]
        if thickness < PANEL / 3:
            edges += [(layers[:, None] + thickness * np.arange(-9, 10, 3)).ravel()]
        cuts = np.unique(np.clip(np.concatenate(edges), self.lower, self.upper))[:, None]
        nodes, weights = gauss_legendre(order)
        u, widths = cuts[:-1] + np.diff(cuts, axis=0) * nodes, np.diff(cuts, axis=0) * weights
        return u.ravel(), (self.weight * widths * np.exp(-u * u / 2) / sqrt(2 * pi)).ravel()


class TrainingSet:
    """What a saddle point of the first unit leaves to the second. `mirror` is the rarer target."""

    def __init__(self, first: Saddle, mirror: int, rules: tuple[Rule, ...]) -> None:
        self.first, self.mirror, self.rules = first, mirror, rules
        #: By the second unit's cost.
        self.bands: dict[Pieces, list[Band]] = defaultdict(list)
        for band in self._counted() if first.phase.breaks else self._resolved():
            if band.weight and band.lower < band.upper:
                self.bands[band.rule.pieces].append(band)

    def _resolved(self) -> Iterator[Band]:
        recursion, deviation = self.first.recursion, sqrt(self.first.setting.variance)
        for rule, index, *cuts in portions(self.rules, recursion.segments):
            segment, row, x = recursion.segments[index], int(rule.target != self.mirror), recursion.x
            cost, centre = segment.piece, self.first.centres[row]
            ends = [
                cut.at + x * cost(cut.at, 1) if cut else end
                for cut, end in zip(cuts, (segment.lower, segment.upper), strict=True)
            ]
            lower, upper = np.clip((np.array(ends) - centre) / deviation, -REACH, REACH)
            if segment.knot:
                push, give = segment.first - centre, -1.0
            else:
                push, give = (-x * cost(centre, order) / (1 + x * cost(centre, 2)) for order in (1, 2))
            yield Band(rule, rule.chance * self.first.shares[row], lower, upper, push / deviation, give)

    def _counted(self) -> Iterator[Band]:
        """Without coupling only the numbers of patterns matter, and any ansatz gives those of the errors."""
        errors = self.first.fractions(ERROR)
        for rule in self.rules:
            if {abs(rule.lower.at), abs(rule.upper.at)} != {0, np.inf}:
                raise InputError(
                    "with symmetry breaking, the second task may switch only at margin1 = kappa."
                )
            row = int(rule.target != self.mirror)
            yield Band(
                rule, rule.chance * (self.first.shares[row] - errors[row] if rule.upper.at else errors[row])
            )


class Sums(NamedTuple):
    """α times means over the patterns. The pull x₂ ∂e/∂h is minus what learning adds to the second field."""

    energy: float
    squared_pull: float
    pull: float
    pull_by_cavity: float
    pull_by_push: float
    #: x₂ ∂²e/∂h².
    stiffness: float
    error_on: float
    error_off: float


@dataclass(frozen=True)
class State:
    """The second unit's order parameters. If `hard`, only margins of least cost are allowed, and x₂ = 1."""

    training: TrainingSet
    hard: bool
    truncated: bool
    values: dict[Symbol, float]
    #: What Newton's method knew when it stopped here.
    root: Root | None = None

    def at(self, values: dict[Symbol, float]) -> "State":
        return replace(self, values=self.values | values)

    def pieces(self, cost: Pieces) -> Pieces:
        least = ground(cost) if self.hard else None
        return least[1] if least else cost

    @cached_property
    def sums(self) -> Sums:
        setting, total = self.training.first.setting, np.zeros(len(Sums._fields))
        softness, deviation = self.values[x2], sqrt(setting.variance)
        level = Level(setting.variance * (1 - self.values[r] ** 2), 0.0)
        for cost, bands in self.training.bands.items():
            recursion = Recursion(self.pieces(cost), setting.variance * softness, (level,), setting.order)
            weight, label, cavity, push, field = np.hstack(
                [self._patterns(band, recursion) for band in bands]
            )
            means = recursion.means(field)
            pull, errors = softness * deviation * label * means.slope, means.carried[ERROR]
            square = pull**2 + softness * recursion.x * means.variances[0]
            rows = [means.energy, square, pull, pull * cavity, pull * push, recursion.x * means.curvature]
            total += np.array([*rows, errors * (label < 0), errors * (label > 0)]) @ weight
        return Sums(*(setting.alpha * total).tolist())

    def _patterns(self, band: Band, recursion: Recursion) -> Array:
        """Rows of weights, labels, the first field before learning, its push, and the mean second margin.

        As r nears ±1 the second margin follows the first, and its segments show as thin layers in u.
        """
        setting, label, target = self.training.first.setting, band.rule.label, band.rule.target
        scale, response = label * target * sqrt(setting.variance), self.values[z_hat]
        centre = scale * response * band.push - label * self.values[theta2] - setting.kappa
        slope = scale * (self.values[r] + response * band.give)
        run = 1 / slope if abs(slope) > 1e-6 else 1e6
        layers = run * (np.array([segment.lower for segment in recursion.segments[1:]]) - centre)
        u, weight = band.nodes(layers, abs(run) * sqrt(recursion.levels[0].variance), setting.order)
        push = band.push + band.give * u
        return np.array([weight, label + 0 * u, target * u, target * push, centre + slope * u])

    @property
    def norm(self) -> float:
        """|W₂ − ẑW₁|²/N."""
        response = self.values[z_hat]
        return 1 - 2 * response * self.values[r] + (0 if self.truncated else response**2)

    @property
    def free_energy(self) -> float:
        return self.sums.energy - self.norm / (2 * self.values[x2])

    def error(self, label: int) -> float:
        sums = self.sums
        return (sums.error_off if label > 0 else sums.error_on) / self.training.first.setting.alpha

    @property
    def residuals(self) -> dict[Symbol, float]:
        """The derivatives of the free energy, scaled. If `hard`, the first is positive above capacity.

        Hard constraints have no saddle point far above capacity, so there the patterns are thinned out.
        """
        sums, overlap, response = self.sums, self.values[r], self.values[z_hat]
        kept = min(1.0, self.norm / sums.squared_pull) if self.hard else 1.0
        return {
            x2: log(sums.squared_pull / self.norm),
            theta2: -sums.pull / sums.squared_pull,
            r: kept * (sums.pull_by_cavity - overlap * sums.stiffness) + response,
            z_hat: kept * sums.pull_by_push + overlap - (0 if self.truncated else response),
        }

    def coordinates(self, free: Iterable[Symbol]) -> Array:
        return np.array([_CHARTS[symbol][1](self.values[symbol]) for symbol in free])

    def moved(self, free: Iterable[Symbol], coordinates: Iterable[float]) -> "State":
        return self.at({each: _CHARTS[each][0](at) for each, at in zip(free, coordinates, strict=True)})

    def equations(self, free: list[Symbol]) -> Residual:
        def residual(coordinates: Array) -> Array:
            residuals = self.moved(free, coordinates).residuals
            return np.array([residuals[symbol] for symbol in free])

        return residual
