"""Adaptive integration that is explicit while it can be, and implicit where the equations are stiff.

On a plateau the mode that ends it is far below any tolerance, so error control cannot see it. An
explicit method follows it all the same, for stability keeps the steps short. An implicit method would
stride over the escape or damp it away, so its steps are held to a fraction of that mode's time.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.integrate import DOP853, Radau

from derive.core.errors import NoSolution

Field = Callable[[np.ndarray], np.ndarray]

#: DOP853 is stable while step × spectral radius is below about 6.
STABILITY_LIMIT = 6.0
EXPLICIT_STAGES = 12
#: Step × growth rate of the implicit method, at which an exponential is right to 1e-7 per e-fold.
GROWTH_STEP = 0.25
#: Larger systems stay explicit: their Jacobians cost more than they save.
MAX_IMPLICIT = 400
IMPLICIT_REVIEW = 4


def steps(
    slope: Field, start: np.ndarray, until: float, rtol: float, atol: Any, jacobian: Field | None = None
) -> Iterator[Any]:
    """SciPy's solver after each accepted step of dy/dt = slope(y), with `t`, `y` and `dense_output`."""
    size = len(start)
    cost = 1 if jacobian else size
    linearised = jacobian or (lambda state: _differences(slope, state))

    def solver_from(time: float, state: np.ndarray, implicit: bool, **options: Any) -> Any:
        if implicit:
            options["jac"] = lambda _, state: np.nan_to_num(linearised(state))
        method = Radau if implicit else DOP853
        return method(lambda _, state: slope(state), time, state, until, rtol=rtol, atol=atol, **options)

    if not np.isfinite(slope(start)).all():
        raise NoSolution("the equations are not finite at the start.")
    solver, unreviewed = solver_from(0.0, start, False), 0
    while solver.status == "running":
        solver.step()
        if solver.status == "failed":
            raise NoSolution(f"the step size fell to zero at {solver.t:.6g}.")
        yield solver
        implicit, unreviewed = isinstance(solver, Radau), unreviewed + 1
        if size > MAX_IMPLICIT or unreviewed < (IMPLICIT_REVIEW if implicit else 20 + cost // 2):
            continue
        unreviewed, left = 0, until - solver.t
        radius, longest = _time_scales(linearised(solver.y), left)
        # What an implicit step costs, in explicit steps at the limit of their stability.
        price = (7 + cost / IMPLICIT_REVIEW) / EXPLICIT_STAGES * STABILITY_LIMIT
        if implicit:
            wanted = solver.step_size * radius > price / 10 or min(longest, left / 20) * radius > 1e3 * price
        else:
            wanted = (
                solver.step_size * radius > STABILITY_LIMIT / 3
                and min(longest, left / 20) * radius > 3 * price
            )
        if wanted != implicit and left > solver.step_size:
            solver = solver_from(solver.t, solver.y, wanted, first_step=solver.step_size)
        solver.max_step = longest if isinstance(solver, Radau) else np.inf


def _time_scales(matrix: np.ndarray, left: float) -> tuple[float, float]:
    """The spectral radius, and the longest step that follows the fastest growing mode."""
    if not np.isfinite(matrix).all() or not left:
        return 0.0, np.inf
    eigenvalues = np.linalg.eigvals(matrix)
    growth = eigenvalues.real.max()
    return np.abs(eigenvalues).max(), GROWTH_STEP / growth if growth > 0 else np.inf


def _differences(slope: Field, state: np.ndarray) -> np.ndarray:
    shifts = 1e-7 * np.maximum(np.abs(state), 0.1)
    here = slope(state)
    return np.array([slope(state + shift) - here for shift in np.diag(shifts)]).T / shifts
