"""One evaluation of the right-hand side at K = M, beside hand-written C and DimensionlessDynamicsSGD.

Every contender is called from Python. The C functions get arrays and pointers that are made beforehand.
"""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import derive
from benchmarks._timing import best_times, difference, duration, print_table, require

ETA = 0.7
TARGETS = {"Numba": "numba", "NumPy": "numpy"} if find_spec("numba") else {"NumPy": "numpy"}
LARGE = """
import re, sys, time, derive
from benchmarks.velocities import state
rhs, keywords = derive.load("scm").module(sys.argv[1]).rhs, state(100)[1]
start = time.perf_counter()
rhs(**keywords)
print(time.perf_counter() - start, re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""


def state(K: int, crowded: bool = False) -> tuple[Any, dict[str, Any]]:
    """The covariance of 2K random vectors of length near 1, and its blocks as keywords.

    If `crowded`, they are long and lie near a space of five dimensions, so that correlations are large.
    """
    vectors = np.random.default_rng(K).normal(size=(2 * K, 4 * K))
    vectors[:, :5] *= 3 * np.sqrt(K) if crowded else 1
    C = vectors @ vectors.T / (4 * K)
    return C, {"Q": C[:K, :K].copy(), "R": C[:K, K:].copy(), "T": C[K:, K:].copy(), "eta": ETA}


@cache
def c_function(name: str) -> Any:
    with TemporaryDirectory() as scratch:
        source, library = Path(__file__).with_name(f"{name}.c"), Path(scratch, f"{name}.so")
        subprocess.run(
            ["cc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True
        )
        return ctypes.CDLL(str(library)).rhs


def in_c(name: str, inputs: list[Any], outputs: list[Any]) -> Callable[[], list[Any]]:
    converted = [
        x.ctypes.data_as(ctypes.c_void_p) if np.ndim(x) else ctypes.c_double(x) if isinstance(x, float) else x
        for x in [*inputs, *outputs]
    ]
    call = partial(c_function(name), *converted)

    def run() -> list[Any]:
        call()
        return outputs

    return run


def generated(model: str, keywords: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    return {
        name: partial(derive.load(model).module(target).rhs, **keywords) for name, target in TARGETS.items()
    }


def race(ours: dict[str, Callable[[], Any]], theirs: dict[str, Callable[[], Any]]) -> dict[str, str]:
    times = best_times(ours | theirs)
    ratios = {f"{peer} / {name}": f"{times[peer] / times[name]:.1f}" for peer in theirs for name in ours}
    return {name: duration(seconds) for name, seconds in times.items()} | ratios


def without_biases(K: int, crowded: bool = False) -> dict[str, object]:
    C, keywords = state(K, crowded)
    ours, theirs = generated("scm", keywords), {"C": in_c("baseline", [K, K, C, ETA], [*np.empty((2, K, K))])}
    expected = theirs["C"]()
    for name, call in ours.items():
        require(difference(call(), expected) < 1e-12, f"{name} and C at K = {K}")
    if find_spec("committee_learning"):
        from committee_learning.ode.cython_erf import erf_updates

        theirs["peer"] = partial(erf_updates, keywords["Q"], keywords["R"], keywords["T"], 0, ETA, 0.0, 1)
        require(
            difference([ETA * x for x in theirs["peer"]()], expected) < 1e-12, f"the peer and C at K = {K}"
        )
    return {"K = M": f"{K}, crowded" if crowded else K} | race(ours, theirs)


def with_biases(K: int) -> dict[str, object]:
    """The quadrature gets the fewest nodes that reach 1e-10."""
    C, keywords = state(K)
    biases = np.random.default_rng(0).uniform(-1, 1, 2 * K)
    ours = generated("scm-biases", keywords | {"theta": biases[:K], "rho": biases[K:], "eta_theta": ETA})
    for nodes in range(2, 200):
        t, weights = np.polynomial.hermite_e.hermegauss(nodes)
        inputs = [K, K, C, biases, ETA, nodes, t, weights / weights.sum()]
        quadrature = in_c("quadrature", inputs, [*np.empty((2, K, K)), np.empty(K)])
        if difference(ours["NumPy"](), quadrature()) < 1e-10:
            break
    for name, call in ours.items():
        require(difference(call(), quadrature()) < 1e-10, f"{name} and the quadrature at K = {K}")
    return {"K = M": K, "nodes": nodes} | race(ours, {"C": quadrature})


def large(name: str, threads: int) -> dict[str, object]:
    environment = os.environ | {"NUMBA_NUM_THREADS": str(threads)}
    command = [sys.executable, "-c", LARGE, TARGETS[name]]
    seconds, peak = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.split()
    megabytes = int(peak) / 1024
    return {
        "K = M = 100": name,
        "threads": threads,
        "elapsed": duration(float(seconds)),
        "peak memory": f"{megabytes:.0f} MB",
    }


def main() -> None:
    threaded = [("Numba", os.cpu_count() or 1)] * ("Numba" in TARGETS)
    print_table([*map(without_biases, (4, 8, 16, 32, 64)), without_biases(16, crowded=True)])
    print_table(map(with_biases, (4, 8, 16)))
    print_table(large(*case) for case in [*((name, 1) for name in TARGETS), *threaded])
