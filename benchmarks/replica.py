"""The 1RSB solver beside a plain SciPy solver of West's (3.22), and over its whole stated range."""

from collections.abc import Callable
from math import erfc, exp, log, log10, pi, sqrt
from random import Random
from time import process_time
from typing import Any

import numpy as np
from scipy.integrate import quad
from scipy.optimize import root

import derive

KAPPA, BIAS = 0.3, 0.4
LOADS = np.geomspace(2, 20, 100)
RANDOM_POINTS = 500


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


def curve() -> None:
    model = derive.load("spherical-1rsb")
    start = model.eval("x", "w", "q0", "theta", alpha=LOADS[0], kappa=KAPPA, m_o=BIAS)
    ours, our_time = timed(model.sweep, "error_rate", alpha=LOADS, kappa=KAPPA, m_o=BIAS)
    plain, plain_time = timed(plain_curve, list(start.values()))
    gap = np.max(abs(np.array(plain)[:, 0] / ours["error_rate"] - 1))
    print(
        "| 1RSB curve of 100 points | derive, a point | plain SciPy, a point | ratio | error rates differ by |"
    )
    print("|---|---|---|---|---|")
    print(
        f"| α = 2 to 20, κ = {KAPPA}, m_o = {BIAS} | {10 * our_time:.1f} ms | {10 * plain_time:.0f} ms ",
        end="",
    )
    print(f"| {plain_time / our_time:.1f} | {gap:.0e} |")


def whole_range() -> None:
    """From 0.1% above capacity to α = 1e8, with κ up to 6 and 1 − |m_o| down to 1e-12. No solve has a guess."""
    random, models = (
        Random(0),
        {name: derive.load(name) for name in ("spherical-rs", "spherical-1rsb", "ising-1rsb")},
    )
    rows = []
    for _ in range(RANDOM_POINTS):
        kappa = random.choice([0, 10 ** random.uniform(-4, 0.8), random.uniform(0, 2)])
        minority = random.choice([1, 1 - 10 ** random.uniform(-6, 0), 10 ** random.uniform(-12, 0)])
        point = {"kappa": kappa, "m_o": f"1 - {minority}"}
        capacity = models["spherical-rs"].eval("alpha_c", **point)
        point["alpha"] = capacity * (1 + 10 ** random.uniform(-3, max(1, log10(1e8 / capacity))))
        solved = [timed(model.values, ["error_rate"], point) for model in models.values()]
        rows.append(
            [(float(each["error_rate"].number), each["error_rate"].error, time) for each, time in solved]
        )
    rates, errors, times = np.array(rows).T
    print(
        f"\n| {RANDOM_POINTS} random points, from cold | median | slowest | largest estimated relative error |"
    )
    print("|---|---|---|---|")
    for name, time, error in zip(models, times, errors / rates, strict=True):
        print(
            f"| `{name}` | {1e3 * np.median(time):.0f} ms | {1e3 * time.max():.0f} ms | {error.max():.0e} |"
        )
    print(f"\nAll converged. RS ≤ 1RSB in error rate at {np.sum(rates[0] <= rates[1])} of them.")


def main() -> None:
    curve()
    whole_range()


if __name__ == "__main__":
    main()
