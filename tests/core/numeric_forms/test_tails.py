"""H, log H and Φ2 keep their relative accuracy in the far tails, in every target."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp, mpf
from pytest import approx
from sympy import erf, erfc, exp, log, sqrt, symbols

from codegen.function import compile_function
from codegen.module import module_source
from codegen.program import Argument, Output, Program, Routine
from derive.core.special import H, Phi2, logH
from derive.numeric.modules import import_source

x, y, r = symbols("x y r")
TARGETS = ["math", "numpy", "numba", "mpmath"]


def tail(z):
    return mp.erfc(z / mp.sqrt(2)) / 2


#: Each expression, its value in mpmath's own functions, and the points to try.
FAR = [-37, -9, -1, -1e-9, 0, 0.3, 1, 5, 8.5, 20, 37]
CASES = {
    H(x): (tail, FAR),
    1 - H(x): (lambda z: tail(-z), FAR),
    logH(x): (lambda z: mp.log(tail(z)), [*FAR, 1e3, 1e9]),
    log(H(x)): (lambda z: mp.log(tail(z)), [*FAR, 1e3]),
    H(x) - H(x + 1): (lambda z: tail(z) - tail(z + 1), FAR),
    exp(-(x**2) / 2) / H(x): (lambda z: mp.exp(-z * z / 2) / tail(z), [*FAR, 1e3, 1e7]),
    exp(x**2) * erfc(x): (lambda z: mp.exp(z * z) * mp.erfc(z), [-5, 0, 30, 1e5]),
    erfc(-x): (lambda z: mp.erfc(-z), [-7, 0, 7]),
    1 + erf(x / sqrt(2)): (lambda z: 2 * tail(-z), FAR),
    erf(x): (mp.erf, [*FAR, 0.999, 1.001]),
}


@pytest.fixture(scope="module", params=TARGETS)
def evaluate(request):
    """All the cases and then Φ2, at one point."""
    expressions = [*CASES, Phi2(x, y, r)]
    if request.param != "numba":
        single = [compile_function((x, y, r), [each], request.param) for each in expressions]
        return mp.workdps(30)(lambda n, *point: float(single[n](*point)[0]))
    pytest.importorskip("numba")
    outputs = tuple(Output(f"value{n}", each) for n, each in enumerate(expressions))
    program = Program("", (Routine("values", "", tuple(map(Argument, (x, y, r))), outputs),))
    module = import_source(module_source(program, "numba"), "numba")
    return lambda n, *point: module.values(**dict(zip("xyr", point, strict=True)))[n]


@pytest.mark.parametrize("n", range(len(CASES)), ids=map(str, CASES))
def test_tails_have_relative_accuracy(evaluate, n):
    exact, points = list(CASES.values())[n]
    with mp.workdps(400):
        expected = [float(exact(mpf(z))) for z in points]
    assert [evaluate(n, z, 0, 0) for z in points] == approx(expected, rel=1e-12, abs=0)


def bivariate(h, k, c):
    """∫_−∞^h Dt Φ((k − ct)/√(1 − c²)) by the trapezoid rule in log(h − t), on logarithms of the terms."""
    from scipy.special import log_ndtr, logsumexp

    u, step = np.linspace(-45, 4.5, 200_001, retstep=True)
    t = h - np.exp(u)
    terms = u - t * t / 2 + log_ndtr((k - c * t) / np.sqrt((1 - c) * (1 + c)))
    return np.exp(logsumexp(terms)) * step / np.sqrt(2 * np.pi)


@pytest.mark.parametrize(
    "point",
    [(0.3, -0.8, 0.2), (-9, -9, 0.5), (-20, -25, 0.9), (-6, -6, -0.9), (-30, 10, -0.5), (2, -2.5, -0.999)],
)
def test_the_bivariate_distribution_has_relative_accuracy(evaluate, point):
    assert evaluate(-1, *point) == approx(bivariate(*point), rel=1e-12, abs=0)


@given(h=st.floats(-12, 6), k=st.floats(-12, 6), c=st.floats(-0.75, 0.999))
def test_the_bivariate_distribution_is_its_integral(evaluate, h, k, c):
    assert evaluate(-1, h, k, c) == approx(bivariate(h, k, c), rel=1e-12, abs=0)


@pytest.mark.parametrize("h, c", [(-1.5, 0.6), (-8, 0.99), (2, 0.9)])
def test_equal_bounds(evaluate, h, c):
    assert evaluate(-1, h, h, c) == approx(bivariate(h, h, c), rel=1e-12, abs=0)


def test_perfect_correlations_and_impossible_ones(evaluate):
    assert evaluate(-1, -3, 1, 1) == approx(float(tail(3)), rel=1e-13)
    assert evaluate(-1, 2, 1, -1) == approx(float(tail(-1) - tail(2)), rel=1e-13)
    assert evaluate(-1, -2, 1, -1) == 0
    assert np.isnan(evaluate(-1, 0.5, 0.5, 1.01))
