import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp
from sympy import Rational, symbols

from derive.core.calculus import differentiate, hoist, substitute
from derive.core.special import GaussianIntegral, H, Phi2, logH
from derive.numeric.precise import evaluate

x, y, t = symbols("x y t")
UNARY = [sympy.sin, sympy.erf, H, logH, lambda a: sympy.sqrt(1 + a**2), lambda a: 1 / (2 + a**2)]
expressions = st.recursive(
    st.sampled_from([x, y, x + Rational(2, 3)]),
    lambda inner: (
        st.builds(lambda f, a: f(a), st.sampled_from(UNARY), inner)
        | st.builds(sympy.Add, inner, inner)
        | st.builds(sympy.Mul, inner, inner)
    ),
    max_leaves=6,
)
POINT = {x: Rational(3, 7), y: Rational(-5, 11)}


def difference_quotient(expression):
    step = Rational(1, 10**8)
    above, below = (evaluate(expression, POINT | {x: POINT[x] + side * step}, 30) for side in (1, -1))
    with mp.workdps(30):
        return float((above - below) * 10**8 / 2)


@given(expressions)
def test_derivative_is_the_difference_quotient(expression):
    slope = float(evaluate(differentiate(expression, x), POINT))
    assert slope == pytest.approx(difference_quotient(expression), rel=1e-11, abs=1e-13)


@pytest.mark.parametrize("expression", [Phi2(x, y * x, x / 2), GaussianIntegral(sympy.tanh(x * t + y), t)])
def test_special_functions_have_their_derivatives(expression):
    slope = float(evaluate(differentiate(expression, x), POINT))
    assert slope == pytest.approx(difference_quotient(expression), rel=1e-11)


@given(expressions)
def test_hoisting_keeps_the_value(expression):
    (skeleton,), parts = hoist([expression], x)
    assert not skeleton.has(y)
    assert float(evaluate(substitute(skeleton, parts), POINT)) == pytest.approx(
        float(evaluate(expression, POINT))
    )


def test_the_variable_of_an_integral_is_not_substituted():
    assert substitute(t * GaussianIntegral(t**2 * x, t), {t: 2, x: 3}) == 2 * GaussianIntegral(3 * t**2, t)
