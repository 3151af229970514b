import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, Symbol, erf, sqrt, symbols

from derive import InputError
from derive.core.reading import read_expression, read_value

x, eta, beta = symbols("x eta beta")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1", Rational(1, 10)),
        ("1e-3*x", x / 1000),
        ("-x^2", -(x**2)),
        ("2**-x^2", 2 ** -(x**2)),
        ("2^3^2", 512),
        ("1/2*x", x / 2),
        ("erf(x/sqrt(2))", erf(x / sqrt(2))),
        ("η² − β·x", eta**2 - beta * x),
        ("gamma + Q + S + N + E + I", sum(map(Symbol, ["gamma", "Q", "S", "N", "E", "I"]))),
    ],
)
def test_reads_mathematics(text, expected):
    assert read_expression(text, "here") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", r"Write 2\*x"),
        ("erff(x)", "Did you mean 'erf'"),
        ("a*x", "unknown name 'a'"),
        ("e^x", r"Write exp\(x\)"),
        ("x(1 + x)", r"Write x\*"),
        ("(x + 1", r"missing '\)'"),
        ("0,5*x", "decimals with a point"),
        (r"\sqrt{x}", "not LaTeX"),
        ("1/(x - x)", "division by zero"),
        ("sqrt(-1)", "not real"),
        ("x^(9^9^9)", "limit"),
        ("((9^999)^999)^999", "limit"),
        ("exp(10^30*log(2))", "limit"),
        ("1e999999999", "limit"),
        ("(" * 500 + "x" + ")" * 500, "limit"),
        ("x+" * 20_000 + "x", "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_names_the_cause_and_the_place(text, message):
    with pytest.raises(InputError, match=f"^here: .*{message}"):
        read_expression(text, "here", ["x"])


def test_python_is_never_run(tmp_path):
    with pytest.raises(InputError):
        read_expression(f"__import__('pathlib').Path('{tmp_path}/ran').touch()", "here")
    assert not (tmp_path / "ran").exists()


def test_a_float_means_its_decimal_digits():
    assert read_value(0.1, "here") == Rational(1, 10)


TOKENS = "x y 0 1 2 .5 9 1e3 oo pi + - * / ^ ( ) , erf( log( sqrt( step( delta( max( Phi2( exp( sign( η ² ["


@settings(max_examples=600)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9).map(" ".join) | st.text(max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        expression = read_expression(text, "here")
    except InputError as error:
        assert str(error).startswith("here: ")
    else:
        assert expression.is_commutative
