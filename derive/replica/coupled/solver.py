"""The physical saddle point of the second unit, and the capacity of the pair, from the parameters alone.

The free energy is a maximum in x₂ and ẑ, and a minimum in r and θ₂. The threshold is held while the others
are solved for, and moves downhill until it reaches a minimum.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from math import copysign, exp, log
from typing import NamedTuple

from sympy import Symbol

from derive.core.errors import NoSolution
from derive.replica.coupled.model import ORDER_PARAMETERS, Rule, r, theta2, x2, z_hat
from derive.replica.coupled.saddle import State, TrainingSet
from derive.replica.envelope import ground
from derive.replica.solver.newton import Lost, follow, newton
from derive.replica.solver.phases import Solver
from derive.replica.solver.saddle import ROUGH, Saddle, Setting, refined
from derive.replica.solver.transitions import physical_branch

UNCOUPLED = {x2: 1.0, theta2: 0.0, r: 0.0, z_hat: 0.0}
#: A descent starts this far from its seed, which symmetry may have put on a maximum.
NUDGE = 1e-3
#: How far a descent goes, in the coordinates θ₂ and artanh r.
FURTHEST = {theta2: 40.0, r: 6.0}
#: The overlap from which strongly correlated minima are looked for.
ALIGNED = 0.9
#: The smallest 1 − |m_o| at which a capacity is looked for.
LEAST_MINORITY = 1e-12


@dataclass(frozen=True)
class Task:
    """The first unit's parameters, its rarer target, the second unit's rules, and what the user holds."""

    setting: Setting
    mirror: int
    rules: tuple[Rule, ...]
    held: tuple[tuple[Symbol, float], ...]
    truncated: bool

    def free(self, hard: bool) -> list[Symbol]:
        return [
            each for each in ORDER_PARAMETERS if each not in dict(self.held) and (each, hard) != (x2, True)
        ]

    def state(self, first: Saddle, hard: bool, seed: dict[Symbol, float]) -> State:
        return State(
            TrainingSet(first, self.mirror, self.rules), hard, self.truncated, seed | dict(self.held)
        )


class Solved(NamedTuple):
    """A saddle point, and the same computed more finely: their difference estimates the error."""

    state: State
    check: State


class PairSolver:
    def __init__(self, first: Solver) -> None:
        self.first = first
        self.saddle = lru_cache(maxsize=16)(self._saddle)
        self._capacity = lru_cache(maxsize=16)(self._cold_capacity)

    def capacity(self, task: Task) -> Solved:
        """The load at which x₂ → ∞."""
        return self._capacity(replace(task, setting=replace(task.setting, alpha=1.0)))

    def _cold_capacity(self, task: Task) -> Solved:
        saturation = _Saturation(task)
        found = physical_branch(self.first, task.setting).crossing(
            lambda first: saturation(first).residuals[x2],
            "no load above the first unit's capacity was found at which the second saturates.",
        )
        return Solved(*map(saturation, found))

    def saturating_bias(self, task: Task) -> float:
        """The 1 − |m_o| at which the load is the pair's capacity."""
        from scipy.optimize import brentq

        saturation, near = _Saturation(task), list[Saddle]()

        @cache
        def excess(position: float) -> float:
            first = self.first.saddle(replace(task.setting, minority=exp(position)), *near[-1:])
            if first.phase.hard:
                return -1.0
            near.append(first)
            return saturation(first).residuals[x2]

        # Without bias a large load lies far above capacity, so the search starts from the other side.
        at = log(LEAST_MINORITY)
        if excess(at) < 0:
            at = brentq(lambda y: self._single(task, y), at, 0, xtol=1e-2) if self._single(task, 0) > 0 else 0
            while at < 0:
                if excess(ahead := min(at + 0.7, 0)) > 0:
                    return exp(brentq(excess, at, ahead, xtol=1e-12))
                at = ahead
        raise NoSolution(f"no bias between {LEAST_MINORITY:g} and 1 gives the pair this capacity.")

    def _single(self, task: Task, position: float) -> float:
        """Positive if the first unit is above its capacity at this log(1 − |m_o|)."""
        capacity = self.first.capacity(replace(task.setting, minority=exp(position)))
        return log(task.setting.alpha / capacity.setting.alpha)

    def _saddle(self, task: Task) -> Solved:
        """While the second unit is below its capacity, the state that is returned is a hard one."""
        seeds, free = [UNCOUPLED], task.free(False)
        with suppress(NoSolution):
            capacity = self.capacity(replace(task, held=tuple(each for each in task.held if each[0] != x2)))
            if x2 in free and task.setting.alpha <= capacity.state.training.first.setting.alpha:
                return capacity
            seeds.insert(0, capacity.state.values)
        first = self.first.saddle(task.setting)
        if first.phase.hard:
            raise NoSolution("the first unit is below its capacity, where its weights are not unique.")
        if x2 in free and len(seeds) == 1:
            with suppress(NoSolution):
                if (hard := _Saturation(task)(first)).residuals[x2] < 0:
                    return Solved(hard, hard)
        for seed in seeds:
            with suppress(Lost):
                state = _lowest(task.state(first, False, seed), free)
                finer = task.state(refined(first), False, state.values)
                step = (
                    state.root.inverse @ finer.equations(free)(finer.coordinates(free)) if state.root else 0
                )
                return Solved(state, finer.moved(free, finer.coordinates(free) - step))
        raise NoSolution("the second unit's saddle-point equations did not converge at these parameters.")


class _Saturation:
    """The second unit with hard constraints, on each first unit in turn. Each starts from the one before."""

    def __init__(self, task: Task) -> None:
        if not all(ground(rule.pieces) for rule in task.rules):
            raise NoSolution(
                "the second cost has no flat minimum, so there is no load below which it is reached."
            )
        self.task, self.latest = task, UNCOUPLED

    def __call__(self, first: Saddle) -> State:
        state, free = self.task.state(first, True, self.latest), self.task.free(True)
        for method in (_solved, partial(_descended, along=theta2)):
            with suppress(Lost):
                found = method(state, free)
                self.latest = found.values
                return found
        raise NoSolution("the equations for the capacity of the pair did not converge at these parameters.")


def _solved(state: State, free: list[Symbol], tolerance: float = 1e-13) -> State:
    if not free:
        return state
    root = newton(state.equations(free), state.coordinates(free), None, tolerance, 80)
    return replace(state.moved(free, root.at), root=root)


def _lowest(seed: State, free: list[Symbol]) -> State:
    """The unit may give up one label or the other, and may ignore the first unit, follow it or oppose it.

    Each can be a minimum. A tie goes to θ₂ ≥ 0, and then to r ≤ 0.
    """
    found = _minimum(seed, free)
    if theta2 in free:
        found = _lower(found, found.at({theta2: -found.values[theta2]}), free)
    if r in free and not seed.truncated:
        for overlap in (-ALIGNED, ALIGNED):
            if abs(overlap - found.values[r]) > 1 - ALIGNED:
                # Moving r and ẑ together adds a multiple of the first unit's field after learning.
                found = _lower(found, found.at({each: overlap for each in (r, z_hat) if each in free}), free)
    if r in free and abs(found.coordinates([r])[0]) >= FURTHEST[r]:
        raise NoSolution("the second unit's best weights are parallel to the first's: r = ±1 is singular.")
    return found


def _lower(found: State, seed: State, free: list[Symbol]) -> State:
    try:
        rival = _minimum(seed, free)
    except Lost:
        return found
    if abs(rival.free_energy - found.free_energy) > 1e-13 * abs(found.sums.energy):
        return min(found, rival, key=lambda state: state.free_energy)
    return min(found, rival, key=lambda state: (state.values[theta2] < 0, state.values[r] > 0))


def _minimum(seed: State, free: list[Symbol]) -> State:
    """Strongly correlated units are out of Newton's reach, so then the overlap too moves downhill."""
    try:
        return _descended(seed, free, theta2)
    except Lost:
        if r not in free or seed.truncated:
            raise
    return _descended(_descended(seed, [each for each in free if each != r], theta2), free, r)


def _descended(seed: State, free: list[Symbol], along: Symbol) -> State:
    """From the seed, downhill in one order parameter to its nearest minimum. The others follow it."""
    others = [symbol for symbol in free if symbol != along]
    if along in free:
        seed = seed.moved([along], seed.coordinates([along]) + NUDGE)
    here = _solved(_solved(seed, [x2] * (x2 in free), 1e-3), others, ROUGH)
    if along not in free:
        return _solved(here, free)
    step = -copysign(0.1, here.residuals[along])
    while abs(position := here.coordinates([along])[0]) < FURTHEST[along]:
        ahead = _carried(here, others, along, position + step)
        if step * ahead.residuals[along] >= 0:
            return _between(here, ahead, free, along)
        here, step = ahead, copysign(min(2 * abs(step), 0.8), step)
    if along == r:
        return here
    raise Lost


def _carried(state: State, others: list[Symbol], along: Symbol, stop: float) -> State:
    """A solution with one order parameter held, followed to another value of its coordinate."""
    moved = state.moved([along], [stop])
    if not others or state.root is None:
        return moved
    (start,) = state.coordinates([along])
    root = follow(lambda at: state.moved([along], [at]).equations(others), state.root, start, stop, 0.8)
    root = newton(moved.equations(others), root.at, root.inverse, ROUGH)
    return replace(moved.moved(others, root.at), root=root)


def _between(first: State, second: State, free: list[Symbol], along: Symbol) -> State:
    """The minimum between two solutions that enclose it: by bisection, until Newton's method stays inside."""
    others = [symbol for symbol in free if symbol != along]
    for _ in range(20):
        lower, upper = sorted(state.coordinates([along])[0] for state in (first, second))
        middle = _carried(first, others, along, (lower + upper) / 2)
        with suppress(Lost):
            if lower <= (found := _solved(middle, free)).coordinates([along])[0] <= upper:
                return found
        beyond = middle.residuals[along] * first.residuals[along] > 0
        first, second = (middle, second) if beyond else (first, middle)
    raise Lost
