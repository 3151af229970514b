"""The 1RSB solver beside a plain SciPy solver of West's (3.22), and over its whole stated range."""

from collections.abc import Callable, Iterator
from math import erfc, exp, log, log10, pi, sqrt
from random import Random
from time import process_time
from typing import Any

import numpy as np
from scipy.integrate import quad
from scipy.optimize import root

import derive
from benchmarks._timing import duration, print_table, require

KAPPA, BIAS = 0.3, 0.4
LOADS = np.geomspace(2, 20, 100)
#: The driver takes a sample of the random points. `python -m benchmarks.replica` solves them all.
SAMPLE, RANDOM_POINTS = 120, 500


def tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def free_energy(alpha: float, x: float, w: float, q0: float, theta: float) -> float:
    """(3.22), typed in, with its inner integral closed."""
    gap, spread, stiffness = sqrt(2 * x), sqrt(1 - q0), 1 + w * (1 - q0)

    def integrand(t: float, tau: float) -> float:
        mu = tau + sqrt(q0) * t
        window = tail(-mu / spread / sqrt(stiffness)) - tail(
            (gap * stiffness - mu) / spread / sqrt(stiffness)
        )
        weight = window * exp(-w * mu**2 / (2 * stiffness)) / sqrt(stiffness)
        return exp(-t * t / 2) * log(weight + tail(mu / spread) + exp(-w * x) * tail((gap - mu) / spread))

    patterns = sum(
        (1 + target * BIAS)
        / 2
        * quad(integrand, -9, 9, (KAPPA + target * theta,), epsabs=1e-12, epsrel=1e-12)[0]
        for target in (1, -1)
    )
    return (
        -alpha * patterns / (sqrt(2 * pi) * w * x) - q0 / (2 * x * stiffness) - log(stiffness) / (2 * w * x)
    )


def plain_curve(start: list[float]) -> list[list[float]]:
    """Each point starts from the one before, and the first from the exact solution."""

    def gradient(point: np.ndarray, alpha: float) -> list[float]:
        steps = 1e-5 * np.diag(point)
        return [
            free_energy(alpha, *(point + step).tolist()) - free_energy(alpha, *(point - step).tolist())
            for step in steps
        ]

    rows = [start]
    for alpha in LOADS.tolist():
        rows.append(root(gradient, rows[-1], (alpha,), options={"eps": 1e-8}).x.tolist())
    return [[free_energy(alpha, *row) / alpha, *row] for alpha, row in zip(LOADS, rows[1:], strict=True)]


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = process_time()
    return work(*arguments, **keywords), process_time() - start


def curve() -> dict[str, object]:
    model = derive.load("spherical-1rsb")
    start = model.eval("x", "w", "q0", "theta", alpha=LOADS[0], kappa=KAPPA, m_o=BIAS)
    ours, our_time = timed(model.sweep, "error_rate", alpha=LOADS, kappa=KAPPA, m_o=BIAS)
    plain, plain_time = timed(plain_curve, list(start.values()))
    gap = np.max(abs(np.array(plain)[:, 0] / ours["error_rate"] - 1))
    require(gap < 1e-8, "the error rates along the 1RSB curve")
    return {
        f"1RSB curve of {len(LOADS)} points": f"α = 2 to 20, κ = {KAPPA}, m_o = {BIAS}",
        "derive, a point": duration(our_time / len(LOADS)),
        "plain SciPy, a point": duration(plain_time / len(LOADS)),
        "ratio": f"{plain_time / our_time:.1f}",
        "error rates differ by": f"{gap:.0e}",
    }


def random_points(count: int) -> Iterator[dict[str, Any]]:
    """From 0.1% above capacity to α = 1e8, with κ up to 10 and 1 − |m_o| down to 1e-12."""
    random, model = Random(0), derive.load("spherical-rs")
    for _ in range(count):
        kappa = random.choice([0, 10 ** random.uniform(-4, 1), random.uniform(0, 2), random.uniform(2, 10)])
        minority = random.choice([1, 1 - 10 ** random.uniform(-6, 0), 10 ** random.uniform(-12, 0)])
        point = {"kappa": kappa, "m_o": f"1 - {minority}"}
        capacity = model.eval("alpha_c", **point)
        yield point | {"alpha": capacity * (1 + 10 ** random.uniform(-3, max(1, log10(1e8 / capacity))))}


def whole_range(count: int) -> Iterator[dict[str, object]]:
    """No solve has a guess, and one that fails stops the benchmark."""
    points, below = list(random_points(count)), 0.0
    for name in ("spherical-rs", "spherical-1rsb", "ising-1rsb"):
        model = derive.load(name)
        solved, times = zip(*(timed(model.values, ["error_rate"], point) for point in points), strict=True)
        rates, errors = np.array(
            [(float(each["error_rate"].number), each["error_rate"].error) for each in solved]
        ).T
        require(bool(np.all(rates >= below)), f"{name} makes fewer errors than the model before it")
        below = rates
        yield {
            f"{count} random points, from cold": f"`{name}`",
            "median": duration(np.median(times)),
            "slowest": duration(max(times)),
            "largest estimated relative error": f"{np.max(errors / rates):.0e}",
        }


def main(count: int = SAMPLE) -> None:
    print_table([curve()])
    print_table(whole_range(count))


if __name__ == "__main__":
    main(RANDOM_POINTS)
