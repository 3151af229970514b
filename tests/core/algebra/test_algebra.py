from random import Random

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, Symbol, exp, sqrt

from derive.core.algebra import is_zero, sign_of, tidy
from derive.core.domains import BIAS, COUNT, REAL, Domains
from derive.core.reading import read_expression

DOMAINS = Domains({Symbol("K"): COUNT, Symbol("x"): REAL, Symbol("y"): REAL, Symbol("m"): BIAS}).symbolic()


def read(text):
    return read_expression(text, "test")


@pytest.mark.parametrize(
    ("messy", "neat"),
    [
        ("(T^2 - 1)/(T - 1)", "T + 1"),
        ("sqrt(T^2 + 2*T + 1)", "T + 1"),
        ("sqrt(4*K^2 - 8*K + 4)/(K - 1)", "2"),
        ("sqrt(3 + 2*sqrt(2))", "1 + sqrt(2)"),
        ("sqrt(5 - 2*sqrt(6))", "sqrt(3) - sqrt(2)"),
        ("sqrt(2 + T - 2*sqrt(1 + T))", "sqrt(1 + T) - 1"),
        ("1/(1 + sqrt(2))", "sqrt(2) - 1"),
        ("1/(1 + sqrt(1 + T))", "1/(1 + sqrt(1 + T))"),
        ("(1 + 2*T)/sqrt(1 + 4*T + 4*T^2)^(5/2)", "(1 + 2*T)^(-3/2)"),
        ("(1 - x^2)^(-1/2)/(1 - x^2)", "(1 - x^2)^(-3/2)"),
        ("(1 - m)^(1/2)*(m^2 - 2*m + 1)", "(1 - m)^(5/2)"),
        ("sqrt(x^2)", "sqrt(x^2)"),
        ("sqrt(x/y)", "sqrt(x/y)"),
        ("exp(x/(1 + T))*exp(x*T/(1 + T))", "exp(x)"),
        ("asin((T^2 + T)/(1 + T)^2)", "asin(T/(1 + T))"),
        ("step(K - 1) + sign(-T)*T", "1 - T"),
        ("1/sqrt(1 + T) + (K - 2)/sqrt(1 + 2*T)", "1/sqrt(1 + T) + (K - 2)/sqrt(1 + 2*T)"),
    ],
)
def test_tidy_writes_what_a_person_would(messy, neat):
    assert tidy(read(messy), DOMAINS) == read(neat)


@pytest.mark.parametrize(
    ("text", "vanishes"),
    [
        ("sqrt((1 + T)*(1 + 2*T)) - sqrt(1 + T)*sqrt(1 + 2*T)", True),
        ("exp(x + y) - exp(x/2)^2*exp(y)", True),
        ("log(4*T^2) - 2*log(T) - 2*log(2)", True),
        ("H(x) + H(-x) - 1", True),
        ("cosh(x)^2 - sinh(x)^2 - 1", True),
        ("(12*T)^(1/3)*(18*T^2)^(1/3) - 6*T", True),
        ("sqrt(10 + 6*sqrt(5)/1)^2 - 10 - 6*sqrt(5)", True),
        ("sqrt(10 + 6*sqrt(5)) - 5^(1/4)*(1 + sqrt(5))", True),
        ("sqrt(x^2) - x", False),
        ("sqrt((K - 3)^2) - (K - 3)", False),
        ("log(x^2) - 2*log(x)", False),
    ],
)
def test_zero_is_recognised_and_never_invented(text, vanishes):
    assert is_zero(read(text), DOMAINS) is vanishes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("K - 1", 1),
        ("K - 2", None),
        ("x^2", None),
        ("1 + x^2", 1),
        ("x^2 - x*y + y^2 + 1", 1),
        ("m^2 - 1", -1),
        ("T^2 - T + 1", 1),
        ("T - 1", None),
        ("1 + T - sqrt(1 + 2*T)", 1),
        ("5*(K - 1) - 3*sqrt(5)", None),
        ("pi - 22/7", -1),
        ("H(x) - 1", -1),
        ("T - T", 0),
    ],
)
def test_signs_follow_from_the_domains(text, expected):
    assert sign_of(read(text), DOMAINS) == expected


def _grow(inner):
    return st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a / (b**2 + 1), inner, inner),
        st.builds(lambda a: sqrt(sympy.expand(a**2)), inner),
        st.builds(lambda a, b: (a**2 + b**2 + 1) ** Rational(-1, 3), inner, inner),
        st.builds(lambda a: exp(a / (1 + a**2)), inner),
    )


LEAVES = st.sampled_from(
    [*map(read, ["K", "T", "x", "m", "2", "-3", "sqrt(2)", "sqrt(1 + T)", "sqrt(K - 1)"])]
)


@settings(max_examples=150)
@given(st.recursive(LEAVES, _grow, max_leaves=6), st.integers(0, 1000))
def test_tidy_keeps_the_value_and_signs_are_true(expression, seed):
    point = DOMAINS.sample(map(Symbol, "KTxm"), Random(seed))
    value = expression.xreplace(point).evalf(40)
    assert abs(tidy(expression, DOMAINS).xreplace(point).evalf(40) - value) <= 1e-25 * (1 + abs(value))
    if side := sign_of(expression, DOMAINS):
        assert side * value > 0
