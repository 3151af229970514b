"""The choice between saddle points that differ in the smallest overlap.

Where nearly all patterns of a target are given up, q0 can fall by a jump: at one load there is then
a correlated solution and an uncorrelated one. The physical one has the larger free energy. All of them
are found by holding q0 at a row of values and solving the other equations there.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import copysign

import numpy as np

from derive.replica.solver.newton import Lost
from derive.replica.solver.recursion import ERROR
from derive.replica.solver.saddle import ROUGH, Problem, Saddle, Setting, Survey, followed

#: The range of the coordinate −log q0 + … in which its equation can turn back, and the step through it.
CORRELATED, UNCORRELATED, STEP = -2.0, 4.0, 0.6
#: A correlated solution has no rival until this share of the rarer patterns is given up.
GIVEN_UP = 0.98
SMALL_OVERLAP = 0.8
FARTHEST_TRUSTED = 0.7


def best_sheet(saddle: Saddle, survey: Survey | None = None) -> Saddle:
    """The physical solution, given any one. An earlier `survey` spares a new one while it is near enough."""
    if saddle.prior.overlap_index is None:
        return saddle
    if saddle.dispersion < SMALL_OVERLAP and saddle.means.carried[ERROR].max() < GIVEN_UP:
        return saddle
    if survey and survey.setting.distance(saddle.setting) <= survey.radius:
        return saddle.marked(survey=survey)
    return surveyed(saddle, [saddle])


def with_overlap_held(saddle: Saddle, setting: Setting) -> Saddle:
    """The solution of all equations but that of q0, which has no folds, carried to `setting`."""
    start = Problem(saddle.prior, saddle.setting, held=saddle.dispersion).solve(saddle, ROUGH)

    def problem(part: float) -> Problem:
        return Problem(saddle.prior, saddle.setting.towards(setting, part), held=saddle.dispersion)

    return followed(start, problem, 0, 1, 0.7 / max(saddle.setting.distance(setting), 0.7))


def surveyed(start: Saddle, known: list[Saddle]) -> Saddle:
    """The best of all solutions on the line through `start` along which only q0 is out of balance."""
    origin = Problem(start.prior, start.setting, held=start.dispersion).solve(start, ROUGH)
    row = [*reversed(_marched(origin, -1)), origin, *_marched(origin, 1)]
    for _ in range(2):
        turns = [_turn(*three) for three in zip(row, row[1:], row[2:], strict=False)]
        row = sorted([*row, *filter(None, turns)], key=lambda each: each.dispersion)
    found, radius = list(known), FARTHEST_TRUSTED
    for left, right in pairwise(row):
        if _excess(right) - _excess(left) < 0.05 * (right.dispersion - left.dispersion):
            crossing = _excess(left) * _excess(right) < 0
            radius = 0 if crossing else min(radius, abs(_excess(left)) / 2, abs(_excess(right)) / 2)
        is_known = any(
            left.dispersion - ROUGH <= each.dispersion <= right.dispersion + ROUGH for each in found
        )
        if _excess(left) <= 0 < _excess(right) and not is_known:
            found.append(_root_between(left, right))
    if not found:
        raise Lost
    best = max(found, key=lambda each: each.free_energy)
    return best.marked(survey=Survey(start.setting, radius))


def _excess(saddle: Saddle) -> float:
    """The residual of the equation of q0. It rises through zero at a solution that can be physical."""
    return saddle.state.residuals(saddle.response)[0]


def _shifted(saddle: Saddle, dispersion: float) -> Saddle:
    def problem(at: float) -> Problem:
        return Problem(saddle.prior, saddle.setting, held=at)

    return followed(saddle, problem, saddle.dispersion, dispersion, abs(dispersion - saddle.dispersion))


def _marched(saddle: Saddle, direction: int) -> list[Saddle]:
    """Through the range that can fold, and on until the residual has the sign that it keeps."""
    row: list[Saddle] = []
    near, far = (CORRELATED, UNCORRELATED)[::direction]
    with suppress(Lost):
        while len(row) < 40:
            at = saddle.dispersion
            if direction * (at - far) > 0:
                if direction * _excess(saddle) > 0:
                    break
                at -= copysign(min(abs(_excess(saddle)), 8), _excess(saddle))
            row.append(
                saddle := _shifted(saddle, near if direction * (near - at) > STEP else at + direction * STEP)
            )
    return row


def _turn(*three: Saddle) -> Saddle | None:
    """The extremum of the residual among three neighbours, which may hide two roots."""
    places, values = [each.dispersion for each in three], [_excess(each) for each in three]
    if (values[1] - values[0]) * (values[2] - values[1]) >= 0:
        return None
    curvature, slope, _ = np.polyfit(places, values, 2)
    vertex = float(-slope / (2 * curvature))
    return _shifted(three[1], vertex) if abs(vertex - places[1]) > 1e-3 else None


def _root_between(left: Saddle, right: Saddle) -> Saddle:
    for _ in range(12):
        with suppress(Lost):
            start = replace(min(left, right, key=lambda each: abs(_excess(each))), root=None)
            found = Problem(left.prior, left.setting).solve(start)
            if left.dispersion - 0.01 <= found.dispersion <= right.dispersion + 0.01:
                return found
        middle = _shifted(left, (left.dispersion + right.dispersion) / 2)
        left, right = (middle, right) if _excess(middle) <= 0 else (left, middle)
    raise Lost
