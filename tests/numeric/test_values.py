import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp, mpf
from sympy import Rational, cos, exp, log, oo, sin, sqrt, symbols

from derive import NoSolution
from derive.core.forms import ClosedForm
from derive.numeric.solving import bracketed_root, maximise, real_root
from derive.numeric.values import value_at

x = symbols("x")


def number(expression, at):
    return value_at(ClosedForm(expression), {x: at}).number


def test_cancellation_raises_the_precision():
    assert number((exp(x) - 1 - x) / x**2, Rational(1, 10**60)) == pytest.approx(0.5, rel=1e-15)


def test_a_term_that_rounding_drops_whole_is_not_lost():
    assert number((sqrt(1 + x) - 1) / x + 1, Rational(1, 10**900)) == pytest.approx(1.5, rel=1e-15)
    assert number((sqrt(1 + exp(-x)) - 1) * exp(x) + 1, Rational(900)) == pytest.approx(1.5, rel=1e-15)


def test_an_exact_zero_is_zero():
    assert number(sin(x) ** 2 + cos(x) ** 2 - 1, Rational(1, 3)) == 0


def test_an_infinite_value_is_a_limit():
    assert number(sqrt(x**2 + 3 * x) - x, oo) == pytest.approx(1.5, rel=1e-15)
    assert number(1 / sqrt(x), oo) == 0


@pytest.mark.parametrize(
    ("expression", "at"), [(1 / (x - 1), 1), (sqrt(x), -1), (log(x), oo), (1 + 1 / log(x), oo)]
)
def test_what_has_no_value_is_refused(expression, at):
    with pytest.raises(NoSolution):
        number(expression, at * Rational(1))


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=4, unique=True))
def test_roots_come_in_descending_order(roots):
    with mp.workdps(40):
        coefficients = [mpf(1)]
        for root in roots:
            coefficients = [a - root * b for a, b in zip([*coefficients, 0], [0, *coefficients], strict=True)]
        found = [float(real_root(coefficients, rank)) for rank in range(len(roots))]
    assert found == pytest.approx(sorted(roots, reverse=True), abs=1e-15)


def test_searches_reach_their_tolerance_or_fail():
    with mp.workdps(40):
        assert abs(bracketed_root(mp.cos, mpf(0), mpf(3)) - mp.pi / 2) < 1e-23
        best = maximise(lambda a, b: -mp.cosh(a - 20) - (b + a) ** 2, [0, 0], mpf(1e-7), "none")
        assert [float(each) for each in best] == pytest.approx([20, -20], abs=1e-10)
        with pytest.raises(NoSolution):
            maximise(lambda a: a, [0], mpf(1e-7), "none")
