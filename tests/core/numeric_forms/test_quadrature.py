"""Orthant probabilities and Gaussian integrals that have no closed form."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from pytest import approx
from scipy.integrate import quad
from scipy.special import ndtr
from sympy import Abs, Heaviside, cos, erf, exp, symbols

from codegen.function import compile_function
from derive.core.special import GaussianIntegral, Orthant

a, b, s, t = symbols("a b s t")


def orthant(bounds, correlations, target="numpy"):
    names = symbols(f"z:{len(bounds) + len(correlations)}")
    return compile_function(names, [Orthant(*names)], target)(*bounds, *correlations)[0]


def one_factor(bounds, loads):
    """With r_ab = c_a c_b the variables are independent, given their common factor."""
    bounds, loads = np.array(bounds), np.array(loads)

    def given_factor(z):
        return np.exp(-z * z / 2) * ndtr((bounds - loads * z) / np.sqrt(1 - loads**2)).prod()

    edges = [h / c for h, c in zip(bounds, loads, strict=True) if abs(h) < 9 * abs(c)]
    return quad(given_factor, -9, 9, points=edges, epsabs=1e-13, epsrel=0, limit=500)[0] / np.sqrt(2 * np.pi)


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-0.999, 0.999)), min_size=3, max_size=4))
def test_an_orthant_probability_is_good_to_ten_digits(variables):
    bounds, loads = zip(*variables, strict=True)
    assert orthant(bounds, [p * q for p, q in combinations(loads, 2)]) == approx(
        one_factor(bounds, loads), abs=1e-10
    )


@pytest.mark.parametrize("n", [3, 4, 5])
def test_at_correlation_one_half_each_order_of_the_variables_is_equally_likely(n):
    assert orthant([0] * n, [0.5] * (n * (n - 1) // 2)) == approx(1 / (n + 1), abs=1e-10)


@given(st.lists(st.floats(0, 3), min_size=4, max_size=4))
@settings(max_examples=15)
def test_a_singular_orthant_is_an_angle_in_the_plane(angles):
    correlations = [np.cos(p - q) for p, q in combinations(angles, 2)]
    # An error ε in a correlation near 1 is an error √ε in the angle.
    tolerance = 1e-10 + 1e-15 / max(np.diff(sorted(angles)).min(), 1e-7)
    assert orthant([0] * 4, correlations) == approx((np.pi - np.ptp(angles)) / (2 * np.pi), abs=tolerance)


def test_an_orthant_in_mpmath_has_the_ambient_precision():
    with mp.workdps(30):
        assert abs(orthant([0] * 4, [0.5] * 6, "mpmath") - mp.mpf(1) / 5) < 1e-28


@pytest.mark.parametrize("loads", [(0.3, -0.8, 0.6), (0.9, 0.5, -0.99, 0.2)])
def test_a_shifted_orthant_in_mpmath(loads):
    bounds = (0.4, -1.0, 1.5, 0.1)[: len(loads)]
    value = orthant(bounds, [p * q for p, q in combinations(loads, 2)], "mpmath")
    assert value == approx(one_factor(bounds, loads), abs=1e-13)


def test_impossible_correlations_give_nan():
    assert np.isnan(orthant([0, 0, 1], [0.9, 0.9, -0.9]))


@pytest.mark.parametrize("target", ["numpy", "mpmath"])
@given(slope=st.floats(-2, 5).map(lambda power: 10**power), place=st.floats(-6, 6))
@settings(max_examples=10)
def test_a_thin_layer_is_found(target, slope, place):
    """⟨1 + erf(a(t − b))⟩ = 2Φ(−ab/√(a² + ½))."""
    function = compile_function((a, b), [GaussianIntegral(1 + erf(a * (t - b)), t)], target)
    expected = 2 * ndtr(-slope * place / np.sqrt(slope**2 + 0.5))
    assert float(function(slope, place)[0]) == approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("target", ["numpy", "mpmath"])
def test_kinks_steps_and_nested_integrals(target):
    integrands = [Abs(t), Heaviside(t - a), GaussianIntegral(cos(s + b * t), s)]
    function = compile_function((a, b), [GaussianIntegral(each, t) for each in integrands], target)
    expected = [np.sqrt(2 / np.pi), ndtr(-12), np.exp(-(1 + 0.7**2) / 2)]
    assert [*map(float, function(12, 0.7))] == approx(expected, rel=1e-12, abs=0)


def test_an_integral_beyond_the_range_of_floats_gives_no_number():
    function = compile_function((a,), [GaussianIntegral(exp(a * t**2), t)], "numpy")
    assert function(0.47)[0] == approx(0.06**-0.5, rel=1e-12)
    assert np.isnan(function(0.499)[0])
    with pytest.raises(ArithmeticError):
        function(0.49)
