"""The physical saddle point, from the parameters alone.

A phase is first solved where that is easy, a little above capacity, and followed in α with the threshold
held. The threshold then moves downhill in the free energy until it reaches a minimum. So the solver never
has to choose among the roots of the equations: it only arrives at the physical one.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from math import copysign, exp, inf, log, log1p

from derive.core.errors import NoSolution
from derive.replica.envelope import ground
from derive.replica.model import BELOW_CAPACITY, FROZEN, VANISHING_VOLUME, Perceptron, Phase
from derive.replica.solver.newton import Lost, newton
from derive.replica.solver.priors import Listed, Prior, Sphere
from derive.replica.solver.saddle import ROUGH, Problem, Saddle, Setting, followed
from derive.replica.solver.sheets import best_sheet, surveyed, with_overlap_held

MAX_THRESHOLD = 40.0
CLEAR_OF_ZERO = 0.3
#: A replicon up to this is 1 but for rounding, as it is for quadratic costs at κ = 0.
MARGINAL = 1 + 1e-10
#: The step in log α between two descents of the threshold.
STAGE = 1.5


@dataclass(frozen=True)
class Loads:
    """The range of α in which a phase exists, mapped onto the whole line."""

    lower: float = 0.0
    upper: float = inf

    def position(self, alpha: float) -> float:
        return log(alpha - self.lower) - log1p(-alpha / self.upper)

    def alpha(self, position: float) -> float:
        return (self.lower + exp(position)) / (1 + exp(position) / self.upper)

    @property
    def easy(self) -> float:
        return self.upper / 2 if self.upper < inf else 1.5 * self.lower or 1.0


class Solver:
    def __init__(self, model: Perceptron) -> None:
        self.model = model
        self.prior: Callable[[Phase], Prior] = cache(
            lambda phase: (Listed if model.weights else Sphere)(model, phase)
        )
        self._capacity = lru_cache(maxsize=16)(self._cold_capacity)

    def saddle(self, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The physical saddle point. Below a capacity it is the one at that capacity: see `below`."""
        try:
            return self._thermal(setting, near) if setting.temperature else self._ground(setting, near)
        except Lost:
            raise NoSolution("the saddle-point equations did not converge at these parameters.") from None

    def capacity(self, setting: Setting, near: Saddle | None = None, phase: Phase | None = None) -> Saddle:
        if ground(setting.pieces) is None:
            raise NoSolution("the cost has no flat minimum, so there is no load below which it is reached.")
        phase = phase or self.model.capacity_phase
        if setting.minority == 1 and setting.theta is None:
            setting = replace(setting, theta=0.0)
        try:
            if near and near.phase == phase:
                with suppress(Lost):
                    return Problem(near.prior, setting).solve(near)
            return self._capacity(replace(setting, alpha=1.0, temperature=0.0), phase)
        except Lost:
            raise NoSolution("the equations for the capacity did not converge at these parameters.") from None

    def below(self, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The replica-symmetric volume of the weights that have the least cost on every pattern."""
        try:
            return self._settle(BELOW_CAPACITY, setting, near)
        except Lost:
            raise NoSolution("the overlap did not converge: the volume of solutions is vanishing.") from None

    def _ground(self, setting: Setting, near: Saddle | None) -> Saddle:
        model = self.model
        top = model.cold_phases[0]
        frozen = top.frozen
        if near and near.phase == top and (found := self._warm(setting, near)):
            return found
        if ground(setting.pieces):
            for phase in dict.fromkeys([model.capacity_phase, *([] if frozen else [VANISHING_VOLUME])]):
                if setting.alpha <= (capacity := self.capacity(setting, None, phase)).setting.alpha * (
                    1 + 1e-13
                ):
                    return capacity
        if frozen:
            return self._settle(FROZEN, setting)
        return self._broken(self._settle(Phase(contracted=True), setting, near), setting, None)

    def _thermal(self, setting: Setting, near: Saddle | None) -> Saddle:
        symmetric = self._settle(Phase(), setting, near)
        if not self.model.weights:
            return self._broken(symmetric, setting, near)
        if self.model.breaks and symmetric.entropy < 0:
            return self._settle(FROZEN, replace(setting, temperature=0.0), near)
        return symmetric

    def _broken(self, symmetric: Saddle, setting: Setting, near: Saddle | None) -> Saddle:
        """The model's own ansatz, unless replica symmetry is stable."""
        if not self.model.breaks or symmetric.replicon < MARGINAL:
            return symmetric
        return self._settle(
            replace(symmetric.phase, breaks=self.model.breaks), setting, near, symmetric.theta
        )

    def _settle(
        self, phase: Phase, setting: Setting, near: Saddle | None = None, hint: float = 0.0
    ) -> Saddle:
        if near and near.phase == phase and (found := self._warm(setting, near)):
            return found
        loads, easy_theta = self.loads(phase, setting)
        starts = [(loads.easy, easy_theta), (setting.alpha, hint if phase.breaks else easy_theta)]
        if phase.breaks or phase.frozen:
            starts += [(factor * setting.alpha, starts[1][1]) for factor in (1.5, 4)]
        for alpha, theta in starts:
            start = replace(setting, alpha=alpha, theta=theta if setting.theta is None else setting.theta)
            for found in self._searched(phase, start):
                with suppress(Lost):
                    return self._climb(found, loads, setting)
                break
        raise Lost

    def _climb(self, saddle: Saddle, loads: Loads, setting: Setting) -> Saddle:
        """From a solution with the threshold held, to the physical one at the load of `setting`.

        Near θ = 0 branches meet. There the load moves in stages, and the threshold descends after each.
        """
        while setting.theta is None and abs(saddle.theta) < CLEAR_OF_ZERO:
            at, stop = loads.position(saddle.setting.alpha), loads.position(setting.alpha)
            alpha = setting.alpha if stop < at + STAGE else loads.alpha(at + STAGE)
            held = Problem(saddle.prior, replace(saddle.setting, theta=saddle.theta)).solve(saddle, ROUGH)
            saddle = self._descend(carried(held, loads, alpha), replace(setting, alpha=alpha))
            if alpha == setting.alpha:
                return best_sheet(saddle)
        if setting.theta is None and saddle.setting.theta is not None:
            saddle = self._descend(saddle, replace(setting, alpha=saddle.setting.alpha))
        try:
            return best_sheet(Problem(saddle.prior, setting).solve(carried(saddle, loads, setting.alpha)))
        except Lost:  # the solution has ended in a fold
            if saddle.prior.overlap_index is None:
                raise
            return surveyed(with_overlap_held(saddle, setting), [])

    def _warm(self, setting: Setting, near: Saddle) -> Saddle | None:
        """The solution by Newton's method from a neighbour, if it is sure to be the physical one."""
        with suppress(Lost):
            if setting.theta is None and setting.minority == 1 and near.theta == 0:
                return self._descend(
                    Problem(near.prior, replace(setting, theta=0.0)).solve(near, patience=16), setting
                )
            found = Problem(near.prior, setting).solve(near, patience=16)
            least = -inf if setting.theta is not None else 1e-3 if setting.minority == 1 else 0
            if found.theta > least and found.is_ordered:
                return best_sheet(found, near.survey)
        return None

    def loads(self, phase: Phase, setting: Setting) -> tuple[Loads, float]:
        """Where the phase exists, and the threshold at which that range is widest."""
        if ground(setting.pieces) is None:
            return Loads(), 0.0
        edge = self.capacity(setting, None, self.model.capacity_phase if phase.frozen else VANISHING_VOLUME)
        alpha = edge.setting.alpha
        return Loads(0, alpha) if phase.hard else Loads() if phase.thermal else Loads(alpha), edge.theta

    def _searched(self, phase: Phase, setting: Setting, theta: float = 0.0) -> Iterator[Saddle]:
        """Solutions from the prior's seeds. Breaking the symmetry must raise the free energy."""
        parent = None
        if phase.breaks:
            parent = next(self._searched(replace(phase, breaks=phase.breaks - 1), setting), None)
            if parent is None or (phase.breaks == 1 and parent.replicon < MARGINAL):
                return
        origin = self.capacity(setting) if phase == FROZEN and ground(setting.pieces) else parent
        problem = Problem(self.prior(phase), setting, broken=False)
        for seed in problem.prior.seeds(setting.temperature, origin.coordinates if origin else []):
            with suppress(Lost):
                found = problem.found(newton(problem, problem.pack(seed, theta, 1.0), None, ROUGH, 60))
                if parent is None or (found.is_ordered and found.free_energy > parent.free_energy):
                    yield found

    def _cold_capacity(self, setting: Setting, phase: Phase) -> Saddle:
        """Followed from unbiased patterns without stability. The sphere needs no such detour."""
        plain = replace(setting, kappa=0.0, minority=1.0, variance=1.0, theta=setting.theta and 0.0)

        def problem(start: Setting, part: float) -> Problem:
            return Problem(self.prior(phase), start.towards(setting, part), broken=False)

        for start in [plain] if self.model.weights else [setting, plain]:
            for found in self._searched(phase, start):
                length = 1 + abs(setting.kappa - start.kappa) + log(start.minority / setting.minority) / 2
                return followed(found, partial(problem, start), 0, 1, 0.5 / length, 1e-12)
        raise Lost

    def _descend(self, held: Saddle, setting: Setting) -> Saddle:
        """From a solution with the threshold held, downhill to the nearest minimum in the threshold."""
        if setting.minority == 1 and held.theta == 0 and held.restoring >= 0:
            return Problem(held.prior, held.setting).solve(held)
        direction = -copysign(1, held.restoring)
        step = 0.5
        while abs(held.theta) < MAX_THRESHOLD:
            # The minimum never lies across θ = 0 from a start on the side of the commoner target.
            theta = held.theta + direction * step
            ahead = _moved(held, 0.0 if theta < 0 < held.theta else theta)
            if direction * ahead.restoring >= 0:
                return self._between(held, ahead, setting)
            if ahead.theta == 0 and setting.minority == 1:
                return Problem(ahead.prior, ahead.setting).solve(ahead)
            held, step = ahead, min(1.5 * step, 1.0)
        raise NoSolution("the free energy keeps falling as the threshold grows: it has no minimum.")

    def _between(self, first: Saddle, second: Saddle, setting: Setting) -> Saddle:
        """The minimum in the threshold between two solutions that enclose it."""
        for _ in range(30):
            part = first.restoring / (first.restoring - second.restoring)
            power = 2 if setting.minority == 1 else 1  # without bias the equations are even in θ
            theta = (first.theta**power + part * (second.theta**power - first.theta**power)) ** (1 / power)
            middle = _moved(first if part < 0.5 else second, theta)
            with suppress(Lost):
                found = Problem(middle.prior, setting).solve(middle)
                if (found.theta - first.theta) * (found.theta - second.theta) <= 1e-12:
                    return found
            middle = _moved(middle, (first.theta + second.theta) / 2)
            first, second = (middle, second) if middle.restoring * first.restoring > 0 else (first, middle)
        raise Lost


def carried(saddle: Saddle, loads: Loads, alpha: float) -> Saddle:
    """A solution, followed to another load."""
    stop = loads.position(alpha)

    def problem(at: float) -> Problem:
        return Problem(saddle.prior, replace(saddle.setting, alpha=alpha if at == stop else loads.alpha(at)))

    return followed(saddle, problem, loads.position(saddle.setting.alpha), stop, 0.7)


def _moved(saddle: Saddle, theta: float) -> Saddle:
    return followed(
        saddle, lambda at: Problem(saddle.prior, replace(saddle.setting, theta=at)), saddle.theta, theta, 0.5
    )
