from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sympy import Rational, Symbol

import derive

EXAMPLES = Path(__file__).parents[2] / "examples"
RATES = ("convergence.eta_max", "convergence.eta_opt", "convergence.lambda_opt")


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [
        ("scm", dict(K=3, T=1), (4.86202351828, 3.84113019540, -0.0963681866397)),
        (
            "scm-biases",
            dict(K=5, T=1, rho=1, eta_theta="eta"),
            (6.57052495698, 5.18012452531, -0.0842468031029),
        ),
    ],
)
def test_known_rates(model, given, expected):
    assert tuple(derive.load(model).eval(*RATES, **given).values()) == approx(expected, rel=2e-12)


def test_known_optimum_of_adaptive_back_propagation():
    names = ("convergence.beta_opt", *RATES[1:])
    values = derive.load("abp").eval(*names, K=3, T=1, beta="convergence.beta_opt")
    assert tuple(values.values()) == approx((1.83125251422, 4.27656389821, -0.111829780234), rel=5e-12)


def test_one_unit_has_the_rate_of_biehl_and_schwarze():
    assert derive.load("scm").eval(RATES[0], K=1, T=1) == approx(np.pi * np.sqrt(5 / 3), rel=1e-14)


def test_critical_teacher_length_of_a_large_network():
    assert derive.load("scm").eval("convergence.T_crit", K="oo") == approx(1.27795059521, rel=5e-12)


def test_an_optimum_ignores_an_assignment_to_its_own_variable():
    model, given = derive.load("scm-biases"), dict(K=3, T=3, rho=1, eta_theta="eta")
    assert model.eval(RATES[1], **given, eta=0.1) == model.eval(RATES[1], **given)


def test_an_infinite_bias_rate_is_the_limit_of_large_ones():
    model, given = derive.load("scm-biases"), dict(K=3, T=3, rho=1)
    assert model.eval(RATES[2], **given, eta_theta="oo") == approx(
        model.eval(RATES[2], **given, eta_theta=1e13)
    )


def test_frozen_zero_biases_give_the_model_without_them():
    frozen = derive.load("scm-biases").eval(*RATES, K=4, T=2, rho=0, eta_theta=0)
    assert frozen == approx(derive.load("scm").eval(*RATES, K=4, T=2), rel=1e-14)


def test_the_optimum_beats_every_rate_on_a_grid():
    model, given = derive.load("abp"), dict(K=4, T=2.5, beta=0.7)
    eta_max, _, best = model.eval(*RATES, **given).values()
    grid = [
        model.eval("convergence.lambda1", "convergence.lambda3", **given, eta=float(eta)).values()
        for eta in eta_max * np.linspace(0.5, 0.999, 200)
    ]
    slowest = min(max(first, 2 * third) for first, third in grid)
    assert best <= slowest < 0.99 * best


@pytest.mark.parametrize(
    ("name", "extra", "tolerance"),
    [("scm-biases", dict(rho=0.6, eta_theta=0.8), 1e-9), (EXAMPLES / "relu.toml", {}, 1e-4)],
)
def test_the_jacobian_is_the_slope_of_the_reduced_equations(name, extra, tolerance):
    """The step leads out of the teachers' span, where every state is valid. A kink leaves a √step term."""
    model, step = derive.load(name), Rational(1, 10**12)
    given = dict(K=4, T=Rational(13, 10), eta=0.9, **extra)
    deviation = np.array([3, -2, 1, 3, 1][: 4 + bool(extra)])
    teacher = {"R": given["T"], "Q": given["T"], "S": 0, "C": 0, "theta": Rational(3, 5)}
    signs = np.array([-1, -1, 1, 1, -1])
    state = {p: at + s * d * step for (p, at), s, d in zip(teacher.items(), signs, deviation, strict=False)}
    for row, p in enumerate(state):
        entries = [model.eval(f"convergence.m{row + 1}{n + 1}", **given) for n in range(len(state))]
        slope = signs[row] * model.eval(f"reduced.d{p}", **given, **state) / float(step)
        assert np.dot(entries, deviation) == approx(slope, rel=tolerance)


def test_eigenvalues_and_eigenvectors_belong_to_the_jacobian():
    model, given, numbers = (
        derive.load("scm-biases"),
        dict(K=4, T=1.3, rho=0.6, eta=2, eta_theta=0.8),
        range(1, 6),
    )
    matrix = np.array([[model.eval(f"convergence.m{a}{b}", **given) for b in numbers] for a in numbers])
    values = [model.eval(f"convergence.lambda{n}", **given) for n in numbers]
    assert sorted(values) == approx(sorted(np.linalg.eigvals(matrix)), rel=1e-10)
    for n in (1, 4):
        vector = np.array([model.eval(f"convergence.v{n}{b}", **given) for b in numbers])
        assert vector.any() and matrix @ vector == approx(values[n - 1] * vector, rel=1e-8, abs=0)


def test_the_error_expansion_is_right_to_second_order():
    model, h = derive.load("scm-biases"), Rational(1, 10**6)
    given = dict(K=4, T=2, rho=0.5)
    near = model.eval("convergence.generalization_error", **given, r=3 * h, q=h, s=h, c=2 * h, vartheta=h)
    exact = model.eval(
        "reduced.generalization_error", **given, R=2 - 3 * h, Q=2 - h, S=h, C=2 * h, theta=0.5 - h
    )
    assert abs(near - exact) < 1e-16
    assert model.show("convergence.generalization_error").has(Symbol("vartheta") ** 2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("noise", "noise"), ("weight-decay", "weight decay"), ("sign-teacher", "activation differs")],
)
def test_a_model_that_cannot_reach_its_teacher_says_why(cli, name, cause):
    outcome = cli("eval", EXAMPLES / f"{name}.toml", RATES[0], "K=3", "T=1")
    assert outcome.status == 1 and cause in outcome.err


def test_a_parameter_named_c_is_not_taken_for_the_deviation(model_file):
    text = 'kind = "online"\nparameters = ["{0}"]\nactivation = "erf({0}*x)"'
    plain, clashing = (derive.load(model_file(text.format(name), name)) for name in "ac")
    given = dict(K=3, T=1, r=0.1, q=0.05, s=0.02)
    error = "convergence.generalization_error"
    assert clashing.eval(error, **given, c=2, c0=0.01) == plain.eval(error, **given, a=2, c=0.01)
