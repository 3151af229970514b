"""The physical saddle point from the parameters alone: which phase holds, and where its search starts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from math import log

from derive.core.errors import NoSolution
from derive.replica.envelope import ground
from derive.replica.model import BELOW_CAPACITY, FROZEN, VANISHING_VOLUME, Perceptron, Phase
from derive.replica.solver.newton import Lost, newton
from derive.replica.solver.paths import RUNAWAY, Loads, climb, from_neighbour, lowest_minimum
from derive.replica.solver.priors import prior_of
from derive.replica.solver.saddle import ROUGH, Problem, Saddle, Setting, followed
from derive.replica.symbols import Q

#: A load this close to a capacity is at it, but for rounding.
AT_CAPACITY = 1 + 1e-13
#: A search that ends on a level with so small a variance has found the parent solution in disguise.
VANISHING = 1e-8


@contextmanager
def _failing(message: str) -> Iterator[None]:
    try:
        yield
    except Lost:
        raise NoSolution(message) from None


class Solver:
    """`near` is a solution at a neighbouring setting. It speeds the search but never changes its result."""

    def __init__(self, model: Perceptron) -> None:
        self.model = model
        #: Several quantities are often read off one solution in a row.
        self._last: tuple[Setting, Saddle] | None = None

    def saddle(self, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The physical saddle point. Below a capacity it is the one at that capacity: see `below`."""
        if self._last and self._last[0] == setting:
            return self._last[1]
        with _failing("the saddle-point equations did not converge at these parameters."):
            found = self._thermal(setting, near) if setting.temperature else self._ground(setting, near)
        if setting.theta is None and not found.phase.hard and self._runs_away(found, setting):
            raise NoSolution(RUNAWAY)
        self._last = setting, found
        return found

    def _runs_away(self, found: Saddle, setting: Setting) -> bool:
        """Whether an infinite threshold is better. There the weights are free, and keep all their entropy."""
        first, last = setting.pieces[0], setting.pieces[-1]
        if first.degree or last.degree:
            return False
        costs = min(found.shares @ ends for ends in ([first(0), last(0)], [last(0), first(0)]))
        free = setting.alpha * costs - setting.temperature * log(len(self.model.weights) or 1)
        return bool(free < found.free_energy - 1e-12 * abs(free))

    def capacity(self, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The capacity in the model's own ansatz."""
        symmetric = self.edge(self.model.capacity_phase, setting, near)
        if self.model.weights or not self.model.breaks or symmetric.is_stable:
            return symmetric
        return self.edge(replace(VANISHING_VOLUME, breaks=self.model.breaks), setting, near)

    def edge(self, phase: Phase, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The solution of a phase that exists at one load only."""
        if (least := ground(setting.pieces)) is None:
            raise NoSolution("the cost has no flat minimum, so there is no load below which it is reached.")
        if 0 in self.model.weights and any(
            each.lower.at < -setting.kappa < each.upper.at for each in least[1]
        ):
            raise NoSolution(
                "weights that are all zero have the least cost on every pattern at this kappa, "
                "so there is no capacity, and no saddle point above it."
            )
        if setting.minority == 1 and setting.theta is None:
            setting = replace(setting, theta=0.0)
        if near and near.phase == phase:
            with suppress(Lost):
                return Problem(near.prior, setting).solve(near)
        with _failing("the equations for the capacity did not converge at these parameters."):
            return self._cold_edge(phase, replace(setting, alpha=1.0, temperature=0.0))

    def below(self, setting: Setting, near: Saddle | None = None) -> Saddle:
        """The replica-symmetric volume of the weights that have the least cost on every pattern."""
        with _failing("the overlap did not converge: the volume of solutions is vanishing."):
            found = self._settle(BELOW_CAPACITY, setting, near)
        if self.model.breaks and not found.is_stable:
            raise NoSolution(
                "above alpha_AT and below capacity, only the replica-symmetric ansatz is solved."
            )
        return found

    def loads(self, phase: Phase, setting: Setting) -> tuple[Loads, float]:
        """Where the phase exists, and the threshold at which that range is widest."""
        if ground(setting.pieces) is None:
            return Loads(), 0.0
        edge = self.edge(self.model.capacity_phase if phase.frozen else VANISHING_VOLUME, setting)
        if phase.contracted and phase.breaks and setting.alpha < 1.05 * edge.setting.alpha:
            with suppress(NoSolution):
                edge = self.capacity(setting)
        alpha = edge.setting.alpha
        return Loads(0, alpha) if phase.hard else Loads() if phase.thermal else Loads(alpha), edge.theta

    def _ground(self, setting: Setting, near: Saddle | None) -> Saddle:
        top = self.model.cold_phases[0]
        if near and near.phase == top and (found := from_neighbour(near, setting)):
            return lowest_minimum(found, setting)
        edges = dict.fromkeys([self.model.capacity_phase, *[VANISHING_VOLUME] * top.contracted])
        for phase in edges if ground(setting.pieces) else ():
            edge = self.edge(phase, setting)
            if setting.alpha <= edge.setting.alpha * AT_CAPACITY:
                return self._up_to(edge, setting) if top.breaks and not edge.is_stable else edge
        if top.frozen:
            return self._settle(FROZEN, setting)
        symmetric = self._settle(
            Phase(contracted=True), setting, None if near and near.phase == top else near
        )
        return self._broken(symmetric, setting, None)

    def _up_to(self, unstable: Saddle, setting: Setting) -> Saddle:
        """Below a symmetric capacity that is unstable. The true one is lower, but above α_AT."""
        with suppress(NoSolution):
            self.below(setting)
            return unstable
        capacity = self.capacity(setting)
        if setting.alpha <= capacity.setting.alpha * AT_CAPACITY:
            return capacity
        return self._settle(self.model.cold_phases[0], setting)

    def _thermal(self, setting: Setting, near: Saddle | None) -> Saddle:
        found = self._settle(Phase(), setting, near)
        if not self.model.weights:
            found = self._broken(found, setting, near)
        elif self.model.breaks and found.entropy < 0:
            found = self._settle(FROZEN, replace(setting, temperature=0.0), near)
        return found

    def _broken(self, symmetric: Saddle, setting: Setting, near: Saddle | None) -> Saddle:
        """The model's own ansatz, unless replica symmetry is stable."""
        if not self.model.breaks or symmetric.is_stable:
            return symmetric
        phase = replace(symmetric.phase, breaks=self.model.breaks)
        with _failing(
            f"replica symmetry is unstable here, but no {phase.breaks}RSB solution was found. "
            "It may be too close to that with a step less to be told apart in float64."
        ):
            if phase.breaks > 1 and not near and (found := self._one_step_more(phase, symmetric, setting)):
                return found
            return self._settle(phase, setting, near, symmetric.theta)

    def _one_step_more(self, phase: Phase, symmetric: Saddle, setting: Setting) -> Saddle | None:
        """Beside the physical solution with a step less, to which the path is far cheaper."""
        parent = self._settle(replace(phase, breaks=phase.breaks - 1), setting, None, symmetric.theta)
        held = replace(setting, theta=parent.theta)
        found = next(self._seeded(phase, held, parent.coordinates, parent), None)
        return from_neighbour(found, setting) if found else None

    def _settle(
        self, phase: Phase, setting: Setting, near: Saddle | None = None, hint: float = 0.0
    ) -> Saddle:
        """The physical solution within one phase."""
        return lowest_minimum(self._reached(phase, setting, near, hint), setting)

    def _reached(self, phase: Phase, setting: Setting, near: Saddle | None, hint: float) -> Saddle:
        """A phase is first solved where that is easy: a little above capacity, or else at or above α."""
        if near and near.phase == phase and (found := from_neighbour(near, setting)):
            return found
        loads, easy_theta = self.loads(phase, setting)
        starts = [(loads.easy, easy_theta), (setting.alpha, hint if phase.breaks else easy_theta)]
        if phase.breaks and phase.thermal:
            starts.reverse()
        if phase.breaks or phase.frozen:
            starts += [(factor * setting.alpha, starts[1][1]) for factor in (1.5, 4)]
        for alpha, theta in starts:
            start = replace(setting, alpha=alpha, theta=theta if setting.theta is None else setting.theta)
            if found := next(self._searched(phase, start), None):
                with suppress(Lost):
                    return climb(found, loads, setting)
        raise Lost

    def _searched(self, phase: Phase, setting: Setting) -> Iterator[Saddle]:
        """Solutions near that with a step less, or near the one at capacity."""
        parent = None
        if phase.breaks:
            parent = next(self._searched(replace(phase, breaks=phase.breaks - 1), setting), None)
            if parent is None or (phase.breaks == 1 and parent.is_stable):
                return
        origin = parent.coordinates if parent else []
        if not (phase.breaks or phase.hard or phase.thermal) and ground(setting.pieces):
            # Errors set in once x or v is as small as the energy that a pattern has at capacity.
            edge = self.edge(replace(phase, hard=True), setting)
            origin = [log(1 + edge.means.energy.max()), *edge.coordinates]
        yield from self._seeded(phase, setting, origin, parent)

    def _seeded(
        self, phase: Phase, setting: Setting, origin: list[float], parent: Saddle | None
    ) -> Iterator[Saddle]:
        """Solutions from the prior's seeds, which it lays around `origin`."""
        problem = Problem(prior_of(self.model, phase), setting, broken=False)
        for seed in problem.prior.seeds(setting.temperature, origin):
            with suppress(Lost):
                start = problem.pack(seed, *((parent.theta, parent.setting.alpha) if parent else (0.0, 1.0)))
                found = problem.found(newton(problem, start, None, ROUGH, 25 if parent else 60))
                if parent is None or (found.is_ordered and _is_broken(found, parent)):
                    yield found

    @lru_cache(maxsize=16)  # noqa: B019
    def _cold_edge(self, phase: Phase, setting: Setting) -> Saddle:
        """Directly for the sphere, or else followed from a setting in which it is easily found."""
        easy = replace(setting, kappa=0.0, minority=1.0, variance=1.0, theta=setting.theta and 0.0)
        if phase.breaks:
            easy = replace(setting, kappa=-0.5)

        def problem(start: Setting, part: float) -> Problem:
            return Problem(prior_of(self.model, phase), start.towards(setting, part), broken=False)

        found = []
        for start in [easy] if self.model.weights else [setting, easy]:
            length = 1 + abs(setting.kappa - start.kappa) + log(start.minority / setting.minority) / 2
            # Weights of very different sizes have a solution on each scale, and the best is physical.
            solutions = islice(self._searched(phase, start), None if self.model.self_overlap == Q else 1)
            for each in {round(log(each.setting.alpha), 4): each for each in solutions}.values():
                with suppress(Lost):
                    found.append(followed(each, partial(problem, start), 0, 1, 0.5 / length, 1e-12))
            if found:
                return max(found, key=lambda each: each.setting.alpha)
        raise Lost


def _is_broken(broken: Saddle, parent: Saddle) -> bool:
    """Breaking the symmetry must make things worse than they seemed."""
    if broken.state.levels[broken.phase.breaks].variance < VANISHING:
        return False
    if broken.phase.at_capacity:
        return broken.setting.alpha < parent.setting.alpha
    return broken.free_energy > parent.free_energy
