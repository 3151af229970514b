import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from sympy import Rational, Symbol, asin, pi, sqrt

from derive import InputError, NoSolution, average
from derive.core.forms import ClosedForm
from derive.core.special import GaussianIntegral
from derive.numeric.precise import integral_depth
from derive.numeric.values import value_at

#: A factor as text in `z`, the same in NumPy, and where it has kinks.
FACTORS = [
    ("z^2 - z", lambda z: z**2 - z, []),
    ("erf(z - 1/3)", lambda z: special.erf(z - 1 / 3), []),
    ("H(2*z)", lambda z: special.ndtr(-2 * z), []),
    ("exp(-z^2/2 + z)", lambda z: np.exp(-(z**2) / 2 + z), []),
    ("sin(z + 1)", lambda z: np.sin(z + 1), []),
    ("cos(2*z)", lambda z: np.cos(2 * z), []),
    ("cosh(z/2)", lambda z: np.cosh(z / 2), []),
    ("tanh(z)", np.tanh, []),
    ("step(1/2 - z)", lambda z: 1.0 * (z < 0.5), [0.5]),
    ("sign(z + 1/4)", lambda z: np.sign(z + 0.25), [-0.25]),
    ("relu(z)", lambda z: np.maximum(z, 0), [0]),
    ("exp(-abs(z))", lambda z: np.exp(-abs(z)), [0]),
    ("max(-1, min(1, z))", lambda z: np.clip(z, -1, 1), [-1, 1]),
    ("step(z^2 - 1)", lambda z: 1.0 * (abs(z) > 1), [-1, 1]),
]
factors = st.sampled_from(FACTORS)
tenths = st.integers(-8, 8).map(lambda n: Rational(n, 10))


def value(expression):
    return float(value_at(ClosedForm(expression), {}).number)


def panels(kinks):
    nodes, weights = np.polynomial.legendre.leggauss(24)
    edges = np.unique([*np.arange(-12.0, 13), *kinks])
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def written(field, *chosen):
    return "*".join(f"({text.replace('z', field)})" for text, _, _ in chosen)


@given(factors, factors, factors, tenths, tenths)
def test_a_product_of_two_fields_matches_its_integral(first, second, third, c, m):
    (x, dx), (y, dy) = panels(first[2] + second[2]), panels(third[2])
    covariance = [[1, c], [c, Rational(3, 2)]]
    grid = np.stack(np.meshgrid(x, y, indexing="ij"), -1)
    density = stats.multivariate_normal([float(m), 0.2], np.array(covariance, float)).pdf(grid)
    expected = (first[1](x) * second[1](x) * dx) @ density @ (third[1](y) * dy)
    result = average(f"{written('x', first, second)}*{written('y', third)}", "x,y", covariance, [m, 0.2])
    assert value(result) == pytest.approx(expected, rel=1e-10, abs=1e-12)


@given(factors, factors, st.sampled_from([1, -1, 2]), tenths)
def test_a_singular_covariance_matches_the_integral_over_one_field(first, second, slope, m):
    x, dx = panels([*first[2], *((kink - float(m)) / slope for kink in second[2])])
    expected = np.sum(first[1](x) * second[1](slope * x + float(m)) * stats.norm.pdf(x) * dx)
    covariance = [[1, slope], [slope, slope**2]]
    result = average(f"{written('x', first)}*{written('y', second)}", "x,y", covariance, [0, m])
    assert value(result) == pytest.approx(expected, rel=1e-10, abs=1e-12)


@pytest.mark.parametrize(("g", "expected"), [("relu(z)", 0.3044989), ("z*H(-z)", 0.2272949)])
def test_published_kernels_at_correlation_one_half(g, expected):
    result = average(f"{g.replace('z', 'x')}*{g.replace('z', 'y')}", "x,y", "[[1,c],[c,1]]")
    assert not result.has(GaussianIntegral)
    assert value(result.subs("c", Rational(1, 2))) == pytest.approx(expected, abs=5e-8)


def test_two_erfs_give_the_arcsine_law():
    a, b = Symbol("a"), Symbol("b")
    result = average("erf(a*z/sqrt(2))*erf(b*z/sqrt(2))", "z")
    assert result == 2 / pi * asin(a * b / sqrt(1 + a**2) / sqrt(1 + b**2))


def test_four_steps_of_correlation_one_half_have_probability_one_fifth():
    covariance = (np.eye(4, dtype=int) + 1).tolist()
    assert value(average("step(a)*step(b)*step(c)*step(d)", "a,b,c,d", covariance)) == pytest.approx(
        0.2, rel=1e-11
    )


def test_many_erfs_of_one_field_take_one_integral():
    """erf(x/√2) of a standard normal is uniform on (−1, 1)."""
    result = average("erf(x/sqrt(2))^8", "x")
    assert integral_depth(result) == 1 and value(result) == pytest.approx(1 / 9, rel=1e-14)


def test_a_delta_conditions_the_other_field():
    def integrand(y):
        return math.tanh(y) * stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]]).pdf([0.4, y]) / 2

    result = average("delta(2*x - 0.8)*tanh(y)", "x,y", "[[1,0.5],[0.5,1]]")
    assert value(result) == pytest.approx(integrate.quad(integrand, -10, 10)[0], rel=1e-9)


def test_a_far_tail_keeps_its_relative_accuracy():
    assert value(average("step(x - 30)", "x")) == pytest.approx(special.ndtr(-30), rel=1e-12, abs=0)


@pytest.mark.parametrize("text", ["exp(x^2)", "exp(x^2 + y^2)", "exp(2*x*y)", "delta(x)^2"])
def test_a_divergent_average_is_refused(text):
    with pytest.raises(NoSolution):
        average(text, "x,y")


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        ("[[1,2],[2,1]]", "positive semi-definite"),
        ("[[-1,0],[0,-1]]", "positive semi-definite"),
        ("[[1,0.5],[0.4,1]]", "not symmetric"),
        ("[[1,0]]", "2 rows of 2"),
    ],
)
def test_a_bad_covariance_is_refused(covariance, message):
    with pytest.raises(InputError, match=message):
        average("x*y", "x,y", covariance)
