"""The load at which something happens along a branch: a transition, or a value of an order parameter."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from math import exp, log
from typing import NamedTuple

from derive.core.errors import NoSolution
from derive.replica.envelope import ground
from derive.replica.model import BELOW_CAPACITY, VANISHING_VOLUME, Phase
from derive.replica.solver.paths import Loads
from derive.replica.solver.phases import Solver
from derive.replica.solver.saddle import Saddle, Setting, refined

#: How far a scan goes from its start, in log α.
SCAN_UP, SCAN_DOWN = 70.0, 25.0


class Found(NamedTuple):
    """A saddle point, and the same computed more finely: their difference estimates the error."""

    saddle: Saddle
    check: Saddle

    @classmethod
    def of(cls, saddle: Saddle) -> "Found":
        return cls(saddle, refined(saddle))


class Branch:
    """Solutions as a function of the position on a range of loads. Each starts from the nearest one known."""

    def __init__(
        self, solve: Callable[[Setting, Saddle | None], Saddle], setting: Setting, loads: Loads
    ) -> None:
        self.solve, self.setting, self.loads = solve, setting, loads
        self.known: dict[float, Saddle] = {}

    def __call__(self, position: float) -> Saddle:
        if position not in self.known:
            nearest = min(self.known, key=lambda other: abs(other - position), default=None)
            setting = replace(self.setting, alpha=self.loads.alpha(position))
            self.known[position] = self.solve(setting, None if nearest is None else self.known[nearest])
        return self.known[position]

    def crossing(self, gap: Callable[[Saddle], float], otherwise: str, near: Saddle | None = None) -> Found:
        """Where `gap` changes sign. The scan goes first to the side on which it shrinks."""
        from scipy.optimize import brentq

        inside = near and self.loads.lower < near.setting.alpha < self.loads.upper
        start = self.loads.position(near.setting.alpha if near and inside else self.loads.easy)
        shrinking = (
            abs(gap(self(start + 0.5))) <= abs(gap(self(start)))
            or gap(self(start + 0.5)) * gap(self(start)) < 0
        )
        for reach in (SCAN_UP, -SCAN_DOWN)[:: 1 if shrinking else -1]:
            if bracket := self._bracket(gap, start, reach):
                at = brentq(lambda position: gap(self(position)), *bracket, xtol=1e-13)
                slope = (gap(self(at + 1e-4)) - gap(self(at - 1e-4))) / 2e-4
                shift = gap(refined(self(at))) / slope
                if abs(shift) < 1e-5:  # or else the gap jumps over zero
                    return Found(self(at), refined(self(at - shift)))
        raise NoSolution(otherwise)

    def _bracket(
        self, gap: Callable[[Saddle], float], start: float, reach: float
    ) -> tuple[float, float] | None:
        at, step = start, 0.5
        with suppress(NoSolution):
            while abs(at - start) < abs(reach):
                ahead = at + step * (1 if reach > 0 else -1)
                noise = abs(gap(refined(self(ahead))) - gap(self(ahead)))
                if gap(self(at)) * gap(self(ahead)) <= 0:
                    return (at, ahead) if 1000 * noise < abs(gap(self(at)) - gap(self(ahead))) else None
                at, step = ahead, 1.0
        return None


def physical_branch(solver: Solver, setting: Setting) -> Branch:
    """Above capacity, or at a finite temperature."""
    phase = Phase() if setting.temperature else solver.model.cold_phases[0]
    return Branch(solver.saddle, setting, solver.loads(phase, setting)[0])


def volume_branch(solver: Solver, setting: Setting) -> Branch:
    return Branch(solver.below, setting, solver.loads(BELOW_CAPACITY, setting)[0])


def load_where(
    solver: Solver,
    setting: Setting,
    gap: Callable[[Saddle], float],
    phases: Collection[Phase],
    otherwise: str,
    near: Saddle | None,
) -> Found:
    """The load at which `gap` vanishes on the physical branch, above capacity or else below."""
    if setting.temperature or set(phases) != {BELOW_CAPACITY}:
        with suppress(NoSolution):
            return physical_branch(solver, setting).crossing(gap, otherwise, near)
    if setting.temperature or BELOW_CAPACITY not in phases or not ground(setting.pieces):
        raise NoSolution(otherwise)
    found = volume_branch(solver, setting).crossing(gap, otherwise, near)
    if solver.model.breaks and found.saddle.setting.alpha > solver.capacity(setting).setting.alpha:
        raise NoSolution(otherwise)
    return found


def bifurcation(solver: Solver, setting: Setting, near: Saddle | None = None) -> Found:
    """α_p, where the free energy of θ = 0 turns from a minimum in θ into a maximum."""
    if setting.minority < 1:
        raise NoSolution("biased outputs smooth the transition out. Set m_o=0.")
    return physical_branch(solver, replace(setting, theta=0.0)).crossing(
        lambda saddle: saddle.restoring, "the threshold stays zero at every load that can be solved.", near
    )


def threshold_exponent(solver: Solver, setting: Setting) -> float:
    """γ in θ ∝ (log α − log α_p)^γ (3.39), from three loads ever nearer to α_p."""
    critical = bifurcation(solver, setting).saddle
    loads = (critical.setting.alpha * exp(distance) for distance in (4e-4, 2e-4, 1e-4))
    far, middle, close = (solver.saddle(replace(setting, alpha=alpha), critical).theta for alpha in loads)
    return (2 * log(middle / close) - log(far / middle)) / log(2)


def limit_of_stability(solver: Solver, setting: Setting, near: Saddle | None = None) -> Found:
    """α_AT, where the replica-symmetric solution becomes locally unstable."""
    symmetric = Solver(replace(solver.model, breaks=0))
    stable = "replica symmetry is stable at every load that can be solved."

    def gap(saddle: Saddle) -> float:
        return min(saddle.replicon, 1e6) - 1

    if not setting.temperature and ground(setting.pieces):
        capacity = symmetric.edge(VANISHING_VOLUME, setting)
        if not capacity.is_stable:
            return volume_branch(symmetric, setting).crossing(gap, stable, near)
        if not symmetric.saddle(replace(setting, alpha=capacity.setting.alpha * (1 + 1e-7))).is_stable:
            return Found.of(capacity)
    return physical_branch(symmetric, setting).crossing(gap, stable, near)
