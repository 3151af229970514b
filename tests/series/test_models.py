"""Expansions of models' quantities. Numbers such as 6.D.17 are equations of West (1997)."""

import json
import math
import runpy

import pytest
from mpmath import mp
from sympy import Symbol, sympify

import derive
from derive.core.algebra import is_zero
from derive.core.domains import Domain, Domains
from derive.core.reading import read_expression
from derive.numeric.precise import evaluate

K, T = Symbol("K"), Symbol("T")
BEST = {"beta": "convergence.beta_opt"}
EFFECTIVE = {"rho": "rho_hat*sqrt(1+T)"}

# The model, its quantity, the assignments, the limit, the number of terms, and what the thesis prints.
PRINTED = {
    "5.B.10a": ("scm-biases", "eta_max", {"T": 2}, "K=oo", 1, "pi*sqrt(5)*exp(rho^2/5)"),
    "5.B.14c": (
        *("scm-biases", "lambda_opt", {"rho": "r0*sqrt(T)", "eta_theta": "eta"}, "T=0", 2),
        "-2*T^2/K*(1 + 2*r0^2 - 2*(1 + 3*r0^2 + sqrt((K - 1)/(2*K))*(1 + 2*r0^2)^(3/2))*T)",
    ),
    "5.B.16e": (
        *("scm-biases", "lambda_opt", {**EFFECTIVE, "eta_theta": "oo"}, "T=oo", 2),
        "-2*T^(-3/2)*exp(-rho_hat^2/2)*(1 - (K - 1)/sqrt(T)*exp(-rho_hat^2/2))",
    ),
    "6.D.7b": (
        *("abp", "lambda3", {}, "K=oo", 1),
        "-2*eta/(pi*K)*((1 + (1 + beta)*T)^(-3/2) - ((1 + T)*(1 + beta*T))^(-3/2))",
    ),
    "6.D.14c": (
        *("scm", "lambda_opt", {"T": "u0*K"}, "K=oo", 3),
        "-2/(u0*K^2)*(1 - sqrt(u0/K) + (u0^2 + u0 - 1)/(u0*K))",
    ),
    "6.D.16c": ("scm", "lambda_opt", {}, "T=0", 2, "-2*T^2/K*(1 - 2*(1 + sqrt((K - 1)/(2*K)))*T)"),
    "6.D.17d": ("abp", "lambda_opt", BEST, "T=0", 1, "-20*T/(3*(5*(K - 1) + 3*sqrt(5)))"),
    "6.D.18a": ("scm", "eta_max", {}, "T=oo", 2, "pi*sqrt(2)*K*(1 - (K - 1)/sqrt(T))"),
    "6.D.19a": ("abp", "beta_opt", {"K": 4}, "T=oo", 2, "(108/T)^(1/3)/6 - 39/54*(54/T^2)^(1/3)"),
}


@pytest.mark.parametrize("equation", PRINTED)
def test_limits_of_the_thesis(equation):
    model, quantity, given, limit, terms, printed = PRINTED[equation]
    series = derive.load(model).expand(f"convergence.{quantity}", limit, terms, **given)
    assert is_zero(series.expression - read_expression(printed, equation), Domains({K: Domain(sympify(1))}))


@pytest.mark.parametrize(
    ("model", "quantity", "limit", "terms", "at", "near"),
    [
        ("abp", "convergence.eta_max", "K=oo", 4, {"T": "7/5", "beta": "3/7"}, (1000, 2000)),
        ("scm", "collapsed.Q", "eta=0", 3, {"K": 4, "T": "7/5"}, ("1/1000", "1/2000")),
        ("own", "convergence.lambda_opt", "T=0", 3, {"K": 5, "a": "2/7"}, ("1/1000", "1/2000")),
    ],
)
def test_the_remainder_falls_as_stated_at_values_that_the_engine_did_not_try(
    model, quantity, limit, terms, at, near, model_file
):
    own = model_file('kind = "online"\nparameters = ["a"]\nactivation = "sin(x) + a*x^3"')
    loaded = derive.load(own if model == "own" else model)
    series, ratios = loaded.expand(quantity, limit, terms), []
    for value in near:
        values = {**at, limit.split("=")[0]: value}
        point = {Symbol(name): sympify(number) for name, number in values.items()}
        with mp.workdps(40):
            remainder = loaded.eval(quantity, digits=40, **values) - evaluate(series.expression, point, 40)
        ratios.append(float(remainder / evaluate(series.order, point)))
    assert ratios[0] == pytest.approx(ratios[1], rel=0.03)


def test_an_optimum_whose_regime_depends_on_a_symbol_is_refused(cli):
    """The regime changes at T = 1.278."""
    outcome = cli(
        "expand", "scm", "convergence.eta_opt", "--limit", "K=oo", "--terms", 1, "--assume", "T>1.2"
    )
    assert (outcome.status, outcome.out) == (1, "")
    assert "depends on the other parameters" in outcome.err


def test_json_and_the_generated_module_hold_the_series(cli, tmp_path):
    module, plot = tmp_path / "series.py", tmp_path / "series.png"
    words = ["expand", "scm", "convergence.eta_max", "K=3", "--limit", "T=0", "--terms", 5]
    outcome = cli(*words, "--format", "json", "--generate", module, "--plot", plot)
    expected = sympify("pi*(1 + T - 7*T**2/6 + 5*T**3/2 - 1679*T**4/216)")
    assert (sympify(json.loads(outcome.out)["expression"]) - expected).expand() == 0
    assert json.loads(outcome.out)["order"] == "T**5"
    assert runpy.run_path(str(module))["series"](T=0.25) == pytest.approx(float(expected.subs(T, 0.25)))
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_measured_exponent():
    """Table 6.3 has λ_opt ∝ T^(−3/2)."""
    rows = derive.load("scm").power_law("convergence.lambda_opt", "T=oo", K=3)
    assert math.isclose(rows[-1].exponent, -1.5, abs_tol=1e-3)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--expr", "sin(x)/x", "--limit", "y=0"], "y does not occur"),
        (["scm", "convergence.eta_max", "--limit", "t=0"], "no parameter 't'"),
        (["scm", "convergence.eta_max", "T=1", "--limit", "T=0"], "both assigned"),
        (["scm", "convergence.eta_max", "--limit", "T=-1"], "outside the domain"),
        (["scm", "convergence.eta_max", "--limit", "T=0", "--terms", "0"], "between 1 and"),
        (["scm", "convergence.eta_max"], "name a limit"),
        (["scm", "dQ", "--limit", "eta=0"], "only closed forms"),
    ],
)
def test_bad_requests_are_refused(cli, words, reason):
    outcome = cli("expand", *words)
    assert (outcome.status, outcome.out) == (2, "")
    assert reason in outcome.err
