import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp
from pytest import approx
from sympy import Piecewise, Rational, cosh, exp, log, sinh, sqrt, symbols

from codegen.function import compile_function
from codegen.library import Unsupported

x, y = symbols("x y")


def _grown(parts):
    """Every step keeps the value real and moderate."""
    unary = [sympy.sin, sympy.atan, sympy.erf, lambda a: -a, lambda a: sqrt(1 + a**2), lambda a: exp(-(a**2))]
    binary = [lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / (2 + b**2)]
    return st.builds(lambda f, a: f(a), st.sampled_from(unary), parts) | st.builds(
        lambda f, a, b: f(a, b), st.sampled_from(binary), parts, parts
    )


EXPRESSIONS = st.recursive(st.sampled_from([x, y, x - y, sympy.pi, Rational(-2, 3)]), _grown, max_leaves=10)


@given(EXPRESSIONS, st.floats(-2, 2), st.floats(-2, 2))
def test_every_target_agrees_with_sympy(expression, first, second):
    expected = float(expression.xreplace({x: sympy.Float(first, 30), y: sympy.Float(second, 30)}))
    for target in ("math", "numpy", "mpmath"):
        [value] = compile_function((x, y), [expression], target)(first, second)
        assert float(value) == approx(expected, rel=1e-11, abs=1e-12)


@pytest.mark.parametrize("target", ["math", "numpy"])
@pytest.mark.parametrize(
    "expression, at, expected",
    [
        (exp(x) - 1, 1e-20, 1e-20),
        (log(1 + x), 1e-20, 1e-20),
        (log(1 + exp(x)), 1000, 1000),
        (log(2 * cosh(x)), 1000, 1000),
        (sinh(x) / cosh(x), 1000, 1),
        (exp(x) / (1 + exp(x)), 1000, 1),
        (sympy.Heaviside(x) * sqrt(x), -1, 0),
    ],
)
def test_forms_that_cancel_or_overflow_are_rewritten(target, expression, at, expected):
    assert compile_function((x,), [expression], target)(at)[0] == approx(expected, rel=1e-15, abs=0)


def test_constants_and_cases_broadcast_and_a_dead_branch_does_no_harm():
    function = compile_function((x, y), [2, Piecewise((log(x), x > 0), (y, True))], "numpy")
    constant, cases = function([[-1], [1]], [5, 6])
    assert (constant.tolist(), cases.tolist()) == ([[2, 2], [2, 2]], [[5, 6], [0, 0]])


def test_undefined_values_are_nan_for_floats_too():
    assert np.isnan(compile_function((x,), [sqrt(x)], "math")(-1.0)[0])


def test_rational_numbers_are_exact_in_mpmath():
    with mp.workdps(60):
        assert abs(compile_function((x,), [x / 3 + Rational(1, 7)], "mpmath")(1)[0] * 21 - 10) < 1e-58


def test_an_unknown_function_is_refused():
    with pytest.raises(Unsupported, match="zeta"):
        compile_function((x,), [sympy.zeta(x)], "numpy")
