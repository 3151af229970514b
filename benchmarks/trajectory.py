"""A trajectory of the erf committee, K = M = 4, to α = 1000, beside DimensionlessDynamicsSGD's integrator.

The peer takes Euler steps of 1e-3, as in its own example. Its clock is ηα. Errors are the largest in Q and R
along the way, against SciPy's DOP853 at a tolerance of 1e-13 on the hand-written C.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from time import process_time
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import derive
from benchmarks._timing import best_times, duration, print_table, require
from benchmarks.velocities import TARGETS, in_c

K, ETA, UNTIL, POINTS, STEP = 4, 1.0, 1000, 101, 1e-3
Q0, R0 = np.diag([0.2, 0.4, 0.6, 0.8]), np.random.default_rng(0).uniform(0, 1e-2, (K, K))


def reference() -> Any:
    C = np.eye(2 * K)
    rhs = in_c("baseline", [K, K, C, ETA], [*np.empty((2, K, K))])

    def velocity(_: float, y: Any) -> Any:
        C[:K, :K], C[:K, K:] = y.reshape(2, K, K)
        C[K:, :K] = C[:K, K:].T
        return np.ravel(rhs())

    times = np.linspace(0, UNTIL, POINTS)
    solved = solve_ivp(velocity, (0, UNTIL), np.ravel([Q0, R0]), "DOP853", times, rtol=1e-13, atol=1e-15)
    return solved.y.T.reshape(POINTS, 2, K, K)


def ours(target: str) -> Any:
    start = {"K": K, "eta": ETA, "Q": str(Q0.tolist()), "R": str(R0.tolist())}
    run = derive.load("scm").run(until=UNTIL, points=POINTS, target=target, **start)
    units = range(1, K + 1)
    Q = [[run[f"Q_{min(i, j)}_{max(i, j)}"] for j in units] for i in units]
    return np.moveaxis(np.array([Q, [[run[f"R_{i}_{n}"] for n in units] for i in units]]), -1, 0)


def peer() -> Any:
    from committee_learning.ode.erf import ErfActivationODE

    ode = ErfActivationODE(np.eye(K), Q0, R0, STEP, gamma_over_p=ETA, noise=0.0, quadratic_terms=True)
    ode.fit(ETA * UNTIL, POINTS - 1, show_progress=False)
    return np.stack([[*ode.saved_Qs, ode.Q], [*ode.saved_Ms, ode.M]], axis=1)


def rows() -> Iterator[dict[str, object]]:
    expected, theirs = reference(), None
    if find_spec("committee_learning"):
        start = process_time()
        error, theirs = np.abs(peer() - expected).max(), process_time() - start
        require(error < 1e-2, "the peer's trajectory and the reference")
        yield {"Integrator": "peer", "time": duration(theirs), "error": f"{error:.0e}", "peer / derive": ""}
    for name, target in TARGETS.items():
        error = np.abs(ours(target) - expected).max()
        require(error < 1e-7, f"the {name} trajectory and the reference")
        seconds = best_times({name: lambda target=target: ours(target)})[name]
        ratio = f"{theirs / seconds:.0f}" if theirs else "no peer"
        yield {
            "Integrator": f"`run`, {name}",
            "time": duration(seconds),
            "error": f"{error:.0e}",
            "peer / derive": ratio,
        }


def main() -> None:
    print_table(rows())
