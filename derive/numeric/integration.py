"""Adaptive integration that is explicit while it can be, and implicit where the equations are stiff.

On a plateau the mode that ends it is far below any tolerance, so error control cannot see it. An
explicit method follows it all the same, for stability keeps the steps short. An implicit method would
stride over the escape or damp it away, so its steps are held to a fraction of that mode's time.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.integrate import DOP853, Radau

from derive.core.errors import NoSolution

Field = Callable[[np.ndarray], np.ndarray]

#: Step × spectral radius of the explicit method. At its limit, about 6, the fast modes would ring.
EXPLICIT_STEP = 5.0
EXPLICIT_STAGES = 12
#: Radau is of order 5, but estimates the error of order 3, which is larger by more than this factor.
IMPLICIT_SLACK = 30
#: Step × growth rate of the implicit method, at which an exponential is right to 1e-7 per e-fold.
GROWTH_STEP = 0.25
#: Larger systems stay explicit: their Jacobians cost more than they save.
MAX_IMPLICIT = 400
#: Steps between two looks at the Jacobian's spectrum.
IMPLICIT_REVIEW = 4
EXPLICIT_REVIEW = 20
#: So many steps that gain less than a ten-thousandth of the time are going nowhere.
STALLED_STEPS = 500


def steps(
    slope: Field, start: np.ndarray, until: float, rtol: float, atol: Any, jacobian: Field | None = None
) -> Iterator[Any]:
    """SciPy's solver after each accepted step of dy/dt = slope(y), with `t`, `y` and `dense_output`."""
    size = len(start)
    cost = 1 if jacobian else size
    linearised = jacobian or (lambda state: _differences(slope, state))

    # What an implicit step costs, as the step × radius that explicit steps cover for the same work.
    price = (7 + cost / IMPLICIT_REVIEW) / EXPLICIT_STAGES * EXPLICIT_STEP

    def solver_from(time: float, state: np.ndarray, implicit: bool, **options: Any) -> Any:
        if implicit:
            options["jac"] = lambda _, state: np.nan_to_num(linearised(state))
        method, slack = (Radau, IMPLICIT_SLACK) if implicit else (DOP853, 1)
        return method(
            lambda _, y: slope(y), time, state, until, rtol=rtol * slack, atol=atol * slack, **options
        )

    if not np.isfinite(slope(start)).all():
        raise NoSolution("the equations are not finite at the start.")
    solver, unreviewed = solver_from(0.0, start, False), 0
    recent: deque[float] = deque(maxlen=STALLED_STEPS)
    while solver.status == "running":
        solver.step()
        recent.append(solver.t)
        if solver.status == "failed" or (len(recent) == STALLED_STEPS and recent[0] > solver.t * (1 - 1e-4)):
            raise NoSolution(f"the step size fell to zero at {solver.t:.6g}.")
        yield solver
        implicit, unreviewed, left = isinstance(solver, Radau), unreviewed + 1, until - solver.t
        due = unreviewed >= (IMPLICIT_REVIEW if implicit else EXPLICIT_REVIEW + cost // 4)
        if not due or size > MAX_IMPLICIT or left <= solver.step_size:
            continue
        radius, longest = _time_scales(linearised(solver.y))
        stride, room = solver.step_size * radius, min(longest, left / 20) * radius
        if implicit:
            stiff = stride > price / 5 or room > 1000 * price
        else:
            stiff = stride > 0.7 * EXPLICIT_STEP and room > 3 * price
        if stiff != implicit:
            solver = solver_from(solver.t, solver.y, stiff, first_step=solver.step_size)
        solver.max_step, unreviewed = longest if stiff else EXPLICIT_STEP / radius if radius else np.inf, 0


def _time_scales(matrix: np.ndarray) -> tuple[float, float]:
    """The spectral radius, and the longest step that follows the fastest growing mode."""
    if not np.isfinite(matrix).all():
        return 0.0, np.inf
    eigenvalues = np.linalg.eigvals(matrix)
    growth = eigenvalues.real.max()
    return np.abs(eigenvalues).max(), GROWTH_STEP / growth if growth > 0 else np.inf


def _differences(slope: Field, state: np.ndarray) -> np.ndarray:
    shifts = 1e-7 * np.maximum(np.abs(state), 0.1)
    here = slope(state)
    return np.array([slope(state + shift) - here for shift in np.diag(shifts)]).T / shifts
