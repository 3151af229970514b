"""Paths from an easy solution to the physical one.

A solution is followed in α with the threshold held, and the threshold then moves downhill in the free
energy until it reaches a minimum. So the solver never chooses among the roots of the equations: it only
arrives at the physical one.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import copysign, exp, inf, log, log1p, sqrt

from derive.core.errors import NoSolution
from derive.replica.solver.newton import Lost
from derive.replica.solver.saddle import ROUGH, Problem, Saddle, Setting, followed
from derive.replica.solver.sheets import best_sheet, surveyed, with_overlap_held

#: A threshold this far from zero is away from the branches that meet there.
CLEAR_OF_ZERO = 0.3
#: The step in log α between two descents of the threshold.
STAGE = 1.5
RUNAWAY = "the free energy is least at an infinite threshold, where all patterns get the same output."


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


def from_neighbour(near: Saddle, setting: Setting) -> Saddle | None:
    """The solution by Newton's method from a neighbour, if it is sure to be the physical one."""
    with suppress(Lost):
        if setting.theta is None and setting.minority == 1 and near.theta == 0:
            symmetric = Problem(near.prior, replace(setting, theta=0.0)).solve(near, patience=16)
            return best_sheet(_descend(symmetric, setting))
        found = Problem(near.prior, setting).solve(near, patience=16)
        least = -inf if setting.theta is not None else 1e-3 if setting.minority == 1 else 0
        if found.theta > least and found.is_ordered:
            return best_sheet(found, near.survey)
    return None


def climb(saddle: Saddle, loads: Loads, setting: Setting) -> Saddle:
    """From a solution with the threshold held, to the physical one at the load of `setting`."""
    if setting.theta is not None:
        return _onwards(saddle, loads, setting)
    if setting.temperature:  # a finite threshold that is best at one load need not exist at another
        return best_sheet(_descend(_carried(saddle, loads, setting.alpha), setting))
    if saddle.phase.breaks and setting.minority < 1 and setting.alpha < saddle.setting.alpha:
        # Where symmetry is broken only weakly, a threshold away from its minimum can restore it.
        with suppress(Lost):
            found = _onwards(_descend(saddle, replace(setting, alpha=saddle.setting.alpha)), loads, setting)
            if found.theta > 0:
                return found
    while abs(saddle.theta) < CLEAR_OF_ZERO:
        at, stop = loads.position(saddle.setting.alpha), loads.position(setting.alpha)
        alpha = setting.alpha if stop < at + STAGE else loads.alpha(at + STAGE)
        saddle = _descend(_carried(_held(saddle), loads, alpha), replace(setting, alpha=alpha))
        if alpha == setting.alpha:
            return best_sheet(saddle)
    if saddle.setting.theta is not None:
        saddle = _descend(saddle, replace(setting, alpha=saddle.setting.alpha))
    return _onwards(saddle, loads, setting)


def _onwards(saddle: Saddle, loads: Loads, setting: Setting) -> Saddle:
    try:
        return best_sheet(Problem(saddle.prior, setting).solve(_carried(saddle, loads, setting.alpha)))
    except Lost:  # the solution may have ended in a fold
        if saddle.prior.overlap_index is None or setting.alpha < saddle.setting.alpha:
            raise
        return surveyed(with_overlap_held(saddle, setting), [])


def lowest_minimum(found: Saddle, setting: Setting) -> Saddle:
    """The lowest minimum in the threshold, given any solution."""
    if setting.theta is not None or not _may_have_rivals(found):
        return found
    minima, (deviation, farthest) = [found], _reach(found)
    nearest = 0.0 if setting.minority == 1 else -farthest
    for direction, end in ((1, farthest), (-1, nearest)):
        with suppress(Lost, NoSolution):  # the row ends where the phase does, or runs away
            here = _held(found)
            while direction * (end - here.theta) > 0:
                here = _moved(here, max(here.theta + direction * 0.4 * deviation, nearest))
                if direction * here.restoring < 0:
                    minima.append(best_sheet(_descend(here, setting)))
                    here = _held(minima[-1])
    return min(minima, key=lambda each: each.free_energy)


def _may_have_rivals(saddle: Saddle) -> bool:
    """A cost with several knots can have several minima, and a path can cross over to a maximum."""
    phase, root = saddle.phase, saddle.root
    # The dearest phases start at the threshold of that with a step less, which has been surveyed.
    if phase.hard or phase.breaks + phase.thermal > 1:
        return False
    return len(saddle.setting.pieces) > 2 or bool(saddle.theta and root and root.inverse[-1, -1] < 0)


def _reach(saddle: Saddle) -> tuple[float, float]:
    """The deviation of the fields, and the threshold beyond which no pattern is within reach of a knot."""
    setting, deviation = saddle.setting, sqrt(sum(level.variance for level in saddle.state.levels))
    knots = max(abs(setting.kappa + piece.upper.at) for piece in setting.pieces[:-1])
    return deviation, knots + deviation * (3 + sqrt(2 * log((1 + setting.alpha) / setting.minority)))


def _held(saddle: Saddle) -> Saddle:
    return Problem(saddle.prior, replace(saddle.setting, theta=saddle.theta)).solve(saddle, ROUGH)


def _descend(held: Saddle, setting: Setting) -> Saddle:
    """From a solution with the threshold held, downhill to the nearest minimum in the threshold."""
    unbiased = setting.minority == 1
    direction, step = -copysign(1, held.restoring), 0.5
    deviation, farthest = _reach(held)
    while abs(held.theta) < farthest:
        if unbiased and held.theta == 0 and held.restoring >= 0:
            return Problem(held.prior, held.setting).solve(held)
        theta = held.theta + direction * step * deviation
        ahead = _moved(held, 0.0 if theta < 0 < held.theta else theta)
        if direction * ahead.restoring >= 0:
            return _between(held, ahead, setting)
        held, step = ahead, min(1.5 * step, 1.0)
    raise NoSolution(RUNAWAY)


def _between(first: Saddle, second: Saddle, setting: Setting) -> Saddle:
    """The minimum in the threshold between two solutions that enclose it."""
    power = 2 if setting.minority == 1 else 1  # without bias the equations are even in θ
    for _ in range(30):
        part = first.restoring / (first.restoring - second.restoring)
        theta = (first.theta**power + part * (second.theta**power - first.theta**power)) ** (1 / power)
        middle = _moved(first if part < 0.5 else second, theta)
        with suppress(Lost):
            found = Problem(middle.prior, setting).solve(middle)
            if (found.theta - first.theta) * (found.theta - second.theta) <= 1e-12:
                return found
        middle = _moved(middle, (first.theta + second.theta) / 2)
        first, second = (middle, second) if middle.restoring * first.restoring > 0 else (first, middle)
    raise Lost


def _carried(saddle: Saddle, loads: Loads, alpha: float) -> Saddle:
    stop = loads.position(alpha)

    def problem(at: float) -> Problem:
        return Problem(saddle.prior, replace(saddle.setting, alpha=alpha if at == stop else loads.alpha(at)))

    return followed(saddle, problem, loads.position(saddle.setting.alpha), stop, 0.7)


def _moved(saddle: Saddle, theta: float) -> Saddle:
    def problem(at: float) -> Problem:
        return Problem(saddle.prior, replace(saddle.setting, theta=at))

    return followed(saddle, problem, saddle.theta, theta, 0.5)
