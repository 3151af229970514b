import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, Symbol, exp, sqrt

import derive
from derive.core.algebra import is_zero
from derive.core.domains import REAL, Domains
from derive.core.reading import read_expression
from derive.core.special import GaussianIntegral, H
from derive.numeric.precise import evaluate
from derive.series import engine
from derive.series.limits import NoExpansion

x, z = Symbol("x"), Symbol("z")


def same(expression, text):
    return is_zero(expression - read_expression(text, "test"), Domains({Symbol("a"): REAL}))


@pytest.mark.parametrize(
    ("text", "point", "terms", "expected", "order"),
    [
        ("sin(x)", 0, 3, "x - x^3/6 + x^5/120", "x^7"),
        ("1/sin(x)^2", 0, 3, "1/x^2 + 1/3 + x^2/15", "x^4"),
        ("(x + x^2)^(1/3)", 0, 2, "x^(1/3) + x^(4/3)/3", "x^(7/3)"),
        ("x^x", 0, 3, "1 + x*log(x) + (x*log(x))^2/2", "(x*log(x))^3"),
        ("(1 + 1/x)^x", "oo", 3, "exp(1)*(1 - 1/(2*x) + 11/(24*x^2))", "1/x^3"),
        ("(x + x^2)^b", 0, 2, "x^b + b*x^(b + 1)", "x^(b + 2)"),
        ("asin(x)", 1, 2, "pi/2 - sqrt(2)*sqrt(1 - x)", "(1 - x)^(3/2)"),
        ("atan(x)", "-oo", 3, "-pi/2 - 1/x + 1/(3*x^3)", "-1/x^5"),
        ("log(x)", 2, 3, "log(2) + (x - 2)/2 - (x - 2)^2/8", "(x - 2)^3"),
        ("abs(x - 1)*x", "1-", 1, "1 - x", "(1 - x)^2"),
        ("tanh(x)", "oo", 3, "1 - 2*exp(-2*x) + 2*exp(-4*x)", "exp(-6*x)"),
        ("sqrt(x^2 + 2*x + 1)", 0, 4, "1 + x", "0"),
        ("sin(b + x)^2 + cos(b)^2 - 1", 0, 1, "2*x*sin(b)*cos(b)", "x^2"),
        ("(1 + x)*(1 - x + x^2 + x^7) + sin(x)*x^3 - x^4", 0, 2, "1 + x^3", "x^6"),
        # Abramowitz and Stegun 26.2.12, and the logarithm and reciprocal of that series
        ("H(x)", "oo", 3, "exp(-x^2/2)/sqrt(2*pi)*(1/x - 1/x^3 + 3/x^5)", "exp(-x^2/2)/x^7"),
        ("logH(x)", "oo", 4, "-x^2/2 - log(x) - log(2*pi)/2 - 1/x^2", "1/x^4"),
        ("exp(-x^2/2)/H(x)", "oo", 3, "sqrt(2*pi)*(x + 1/x - 2/x^3)", "1/x^5"),
        ("H(x + b)/H(x)", "oo", 2, "exp(-b*x - b^2/2)*(1 - b/x)", "exp(-b*x)/x^2"),
        ("H(-x)", "oo", 2, "1 - exp(-x^2/2)/(sqrt(2*pi)*x)", "exp(-x^2/2)/x^3"),
        ("H(sqrt(2*log(x)))", "oo", 2, "(1 - 1/(2*log(x)))/(2*x*sqrt(pi*log(x)))", "1/(x*log(x)^(5/2))"),
        ("1/(1 + log(x)) + 1/x", "oo", 2, "1/log(x) - 1/log(x)^2", "1/log(x)^3"),
        # The tetrachoric series
        ("Phi2(b, c, x)", 0, 2, "H(-b)*H(-c) + x*exp(-(b^2 + c^2)/2)/(2*pi)", "x^2"),
    ],
)
def test_known_series(text, point, terms, expected, order):
    series = derive.expand(text, {"x": point}, terms)
    assert same(series.expression, expected)
    assert same(series.order, order)


@pytest.mark.parametrize("tiny", ["1 - erf(30)", "1 - erf(300)", "cos(1e-300) - 1", "1 - tanh(200*b)"])
def test_a_tiny_coefficient_is_not_taken_for_zero(tiny):
    assert derive.expand(f"{tiny} + x", {"x": 0}, 1, confirm=False).order == x


def test_a_zero_that_the_algebra_cannot_prove_is_noticed():
    assert derive.expand("1/(atan(1/2) + atan(1/3) - pi/4 + x)", {"x": 0}).expression == 1 / x


def test_long_coefficients_are_abbreviated_and_keep_their_values():
    text = "1/(sqrt(a + x) + sqrt(b + 2*x) + sqrt(c + 3*x) + sqrt(a + b + c + x))"
    series = derive.expand(text, {"x": 0}, 7, confirm=False)
    point = dict(zip(sympy.symbols("a b c x"), (2, 3, 5, 1), strict=True))
    exact = sympy.lambdify(list(point), read_expression(text, "test"), "mpmath")
    with mpmath.workdps(40):
        expected = mpmath.taylor(lambda t: exact(2, 3, 5, t), 0, 6)
    assert [evaluate(term, point) for term in series.terms] == pytest.approx(expected, rel=1e-14)


def test_a_series_too_long_to_print_is_refused():
    with pytest.raises(derive.DeriveError, match="monomials"):
        derive.expand("log(x)*exp(a*x + b*x^2 + c*x^3 + d*x^4)/(1 + e*x + f*x^2)", {"x": 0}, 100)


def test_gaussian_integral_is_expanded_under_the_integral_sign():
    """⟨1/(1 + x z²)⟩ = Σ (−x)^n (2n − 1)!!"""
    series = derive.expand(GaussianIntegral(1 / (1 + x * z**2), z), {"x": 0}, 4)
    assert series.expression == 1 - x + 3 * x**2 - 15 * x**3


@pytest.mark.parametrize("integrand", [H(z / x), 1 / (x + z**2), exp(-(z**2) / x), sqrt(x + z**2)])
def test_gaussian_integral_with_a_boundary_layer_is_refused(integrand):
    with pytest.raises(derive.DeriveError):
        derive.expand(GaussianIntegral(integrand, z), {"x": 0}, 2, confirm=False)


def test_limits_in_sequence_do_not_commute():
    text = "(K + 2*T)/(K + T) + 1/T"
    assert derive.expand(text, {"K": "oo", "T": "oo"}, 2).expression == 1 + 1 / Symbol("T")
    assert derive.expand(text, {"T": "oo", "K": "oo"}, 2).expression == 2


def test_a_later_limit_decides_a_sign_in_an_earlier_one():
    assert same(derive.expand("sqrt((1 - T)^2 + 1/K)", ["K=oo", "T=0"], 3).expression, "1 - T")
    assert same(derive.expand("sqrt((1 - T)^2 + 1/K)", ["K=oo", "T=oo"], 3).expression, "T - 1")


def test_an_undecided_sign_is_asked_for_and_the_answer_is_used():
    text = "sqrt((b - c)^2 + x)"
    with pytest.raises(derive.Undecided, match='--assume "b - c > 0"'):
        derive.expand(text, {"x": 0}, 2)
    assert same(derive.expand(text, {"x": 0}, 2, assume="b - c > 0").expression, "b - c + x/(2*(b - c))")
    assert same(derive.expand(text, {"x": 0}, 2, assume="b < c").expression, "c - b + x/(2*(c - b))")


@pytest.mark.parametrize(("fact", "side"), [("b < pi", 1), ("b < pi*sqrt(1 + 2*c)", 1), ("b > 4 + 4*c", -1)])
def test_an_assumption_proves_the_signs_that_follow_from_it(fact, side):
    series = derive.expand("sqrt((pi*(1 + c) - b)^2 + x)", {"x": 0}, 1, assume=fact)
    assert same(side * series.expression, "pi*(1 + c) - b")
    assert "not proved" not in repr(series)


def test_an_assumption_proves_nothing_more():
    with pytest.raises(derive.Undecided):
        derive.expand("sqrt((pi*(1 + c) - b)^2 + x)", {"x": 0}, 1, assume="b < 4 + c")


def test_a_sign_that_rests_on_sampling_is_stated_and_one_that_changes_is_not_assumed():
    series = derive.expand("sqrt((exp(b/(1 + b)) - 1 - b/(1 + b))^2 + x)", {"x": 0}, 1)
    assert "not proved" in repr(series)
    assert "assumed_positive" in series.json()
    with pytest.raises(derive.Undecided):
        derive.expand("sqrt((log(1 + b) - 9)^2 + x)", {"x": 0}, 1)


@pytest.mark.parametrize(
    ("text", "point", "reason"),
    [
        ("sin(1/x)", 0, "oscillates"),
        ("cos(log(x))", 0, "oscillates"),
        ("exp(exp(x))", "oo", "exponential of an exponential"),
        ("exp(x)*(exp(1/x - exp(-x)) - exp(1/x))", "oo", "all terms cancel"),
        ("sqrt(x - 1)", 0, "not real"),
        ("log(-x)", 0, "not real"),
        ("1/(sin(x)^2 + cos(x)^2 - 1)", 0, "divide by zero"),
        ("abs(x - 1)", 1, "two sides"),
    ],
)
def test_what_has_no_series_is_refused(text, point, reason):
    with pytest.raises(derive.DeriveError, match=reason):
        derive.expand(text, {"x": point})


@pytest.mark.parametrize(("text", "point"), [("exp(x)", 0), ("logH(x)", "oo"), ("erf(x)", "oo"), ("x^x", 0)])
def test_a_wrong_last_coefficient_fails_the_numerical_check(text, point, monkeypatch):
    right = engine.expand_closed

    def wrong(*arguments):
        found = right(*arguments)
        *terms, (coefficient, power) = found.terms
        return engine.replace(found, terms=(*terms, (coefficient * Rational(1001, 1000), power)))

    monkeypatch.setattr(engine, "expand_closed", wrong)
    with pytest.raises(NoExpansion, match="fails its numerical check"):
        derive.expand(text, {"x": point}, 3)


def test_sympy_symbols_keep_their_assumptions():
    a, y = Symbol("a", negative=True), Symbol("y", positive=True)
    assert derive.expand(sqrt(a**2 + y), {y: 0}, 2).expression == -a - y / (2 * a)


def test_the_timeout_is_kept():
    with pytest.raises(NoExpansion, match="out of time"):
        derive.expand("asin(sqrt(b + x)/sqrt(1 + c + x + x^2))", {"x": 0}, 150, timeout=0.2)


def _grow(inner):
    positive = inner.map(lambda a: 1 + a**2)
    bounded = inner.map(lambda a: a / sqrt(1 + a**2))
    return st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a / b, inner, positive),
        st.builds(sympy.Pow, positive, st.sampled_from([Rational(1, 2), Rational(-1, 3), Rational(3, 2)])),
        st.builds(lambda f, a: f(a), st.sampled_from([exp, sympy.sin, sympy.cos, sympy.asin, H]), bounded),
        st.builds(lambda f, a: f(a), st.sampled_from([sympy.erf, sympy.atan]), bounded),
        st.builds(sympy.log, positive),
    )


LEAVES = st.sampled_from([x, 2 * x, 1 / x, sqrt(x), 1 + x, x - 2, x**2 / 3])


@settings(max_examples=80)
@given(st.recursive(LEAVES, _grow, max_leaves=5), st.sampled_from([0, "oo"]))
def test_random_series_agree_with_mpmath(expression, point):
    """Far into the limit, the remainder is of the stated order, and smaller than the last term."""
    series = derive.expand(expression, {"x": point}, 3, confirm=False)
    functions = [{"H": lambda y: mpmath.ncdf(-y)}, "mpmath"]
    with mpmath.workdps(1500):
        at = mpmath.mpf(10) ** (-30 if point == 0 else 30)
        exact, order, *terms = sympy.lambdify(x, [expression, series.order, *series.terms], functions)(at)
        remainder = abs(exact - sum(terms))
        assert remainder <= 1e6 * abs(order) + mpmath.mpf(10) ** -1000
        assert not terms or remainder < abs(terms[-1]) / 5
