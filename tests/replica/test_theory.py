"""The derived expressions: against the thesis, against their definitions, and against the float solver."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from pytest import approx
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from derive import load
from derive.core.calculus import free_symbols
from derive.numeric.precise import evaluate, evaluator
from derive.replica.definitions import Definition
from derive.replica.model import Phase
from derive.replica.priors import listed_term


@pytest.fixture
def replica(model_file):
    return lambda *lines: load(model_file("\n".join(['kind = "replica"', *lines])))


def at(expression, **values):
    return float(
        evaluate(
            expression, {each: sympy.Rational(str(values[each.name])) for each in free_symbols(expression)}
        )
    )


@pytest.mark.parametrize(("name", "prior"), [("spherical-rs", 1 / 2), ("ising-rs", 1 / np.pi)])
def test_symmetric_free_energy_is_that_of_the_thesis(name, prior):
    alpha, kappa, m_o, m_i, x, theta = 2.7, 0.4, 0.3, 0.2, 0.8, -0.35

    def pattern(target):  # (3.18), (3.35)
        tau, gap = (kappa + target * theta) / np.sqrt(1 - m_i**2), np.sqrt(2 * x)
        return quad(lambda t: norm.pdf(t) * (t + tau) ** 2 / (2 * x), -tau, gap - tau)[0] + norm.sf(gap - tau)

    expected = alpha * ((1 + m_o) * pattern(1) + (1 - m_o) * pattern(-1)) / 2 - prior / x
    values = {"alpha": alpha, "kappa": kappa, "m_o": m_o, "m_i": m_i, "x": x, "theta": theta}
    assert at(load(name).show("free_energy"), **values) == approx(expected, rel=1e-12)
    assert load(name).eval("free_energy", **values) == approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "lines",
    [
        (),
        ('ansatz = "1rsb"',),
        ('weights = "ising"', 'ansatz = "1rsb"'),
        ('cost = "min(1, a*relu(kappa - margin))"', 'parameters = ["a"]'),
        ('cost = "step(kappa - margin)*(1 + (kappa - margin)^3)"', "threshold = false"),
        ("weights = [-1, 0, 2]", 'cost = "relu(kappa - margin)^2"'),
    ],
)
def test_module_agrees_with_the_defining_integrals(replica, lines):
    model = replica(*lines)
    rows = model.family.check_definitions(model.module(), 0)
    assert len(rows) == 6 and [row for row in rows if not row.passed] == []


@pytest.mark.parametrize("routine", ["free_energy", "saddle_point_equations", "jacobian", "error_on"])
def test_a_flipped_sign_fails_the_check_of_the_definition(routine):
    model = load("spherical-rs")
    functions = vars(model.module())
    wrong = SimpleNamespace(
        **functions | {routine: lambda theta, **rest: functions[routine](theta=-theta, **rest)}
    )
    assert routine in [row.subject for row in model.family.check_definitions(wrong, 0) if not row.passed]


def test_module_agrees_with_mpmath():
    assert all(row.passed for row in load("spherical-rs").check())


def test_own_cost_agrees_with_a_direct_extremum(replica):
    model = replica('cost = "step(kappa - margin) + relu(-margin)/2"', "threshold = false")
    definition, point = Definition(model.family.model), {"alpha": 2.2, "kappa": 0.6, "m_o": 0, "m_i": 0}
    best = minimize_scalar(lambda x: -definition(point | {"x": x})["free_energy"], bounds=(0.1, 3))
    assert model.eval("free_energy", **point) == approx(-best.fun, rel=1e-9)
    assert model.eval("x", **point) == approx(best.x, rel=1e-4)


def test_own_weights_and_cost_agree_with_a_direct_saddle_point(replica):
    model = replica("weights = [-1, 0, 2]", 'cost = "relu(kappa - margin)"', 'ansatz = "1rsb"')
    definition, point = Definition(model.family.model), {"alpha": 3, "kappa": 0.3, "m_o": 0.2, "m_i": 0.3}
    solved = model.eval("v", "y", "q0", "Q", "Q_hat", "theta", **point)

    def free_energy(vector):
        return definition(point | dict(zip(solved, vector, strict=True)))["free_energy"]

    found = np.array(list(solved.values()))
    gradient = [(free_energy(found + step) - free_energy(found - step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert gradient == approx(np.zeros(6), abs=1e-7)
    assert model.eval("free_energy", **point) == approx(free_energy(found), rel=1e-9)


@pytest.mark.parametrize(
    ("lines", "quantities", "point"),
    [
        (
            (),
            "free_energy error_off peak_mass_on gap entropy_slope stability_density",
            {"alpha": 4, "margin": 1},
        ),
        ((), "x error_rate", {"alpha": 1e8, "m_o": 0, "kappa": 0}),
        ((), "theta error_on error_off", {"alpha": 1e11, "m_o": "1 - 1e-12"}),
        ((), "q entropy", {"alpha": 0.5}),
        ((), "entropy", {"alpha": 2, "temperature": 0.2}),
        ((), "alpha_c alpha_p error_p", {"m_o": 0}),
        ((), "alpha", {"x": 0.7}),
        ((), "alpha_AT", {"kappa": -0.5, "m_o": 0}),
        (('cost = "relu(kappa - margin)"',), "alpha_AT", {}),
        (("threshold = false",), "M error_rate", {"alpha": 4}),
        (("weights = [0, 1, 3]",), "Q Q_hat error_rate", {"alpha": 6}),
        (('cost = "min(1, relu(kappa - margin))"',), "gap stability_density", {"alpha": 9, "margin": 0.2}),
        (('weights = "ising"', 'ansatz = "1rsb"'), "v", {"alpha": 1e7, "m_o": 0}),
        (('ansatz = "1rsb"',), "w", {"alpha": 3, "m_o": 0, "kappa": 0}),
    ],
)
def test_solver_agrees_with_the_root_of_the_derived_equations(replica, lines, quantities, point):
    model, point = replica(*lines), {"kappa": 0.4, "m_o": 0.3, "m_i": 0.2} | point
    for quantity in quantities.split():
        assert model.eval(quantity, **point) == approx(
            float(model.eval(quantity, digits=12, **point)), rel=1e-10, abs=0
        )


def test_digits_of_the_capacity_are_those_of_gardners_integral():
    kappa = sympy.Rational(1, 2)
    tail, density = (
        (1 + sympy.erf(kappa / sympy.sqrt(2))) / 2,
        sympy.exp(-(kappa**2) / 2) / sympy.sqrt(2 * sympy.pi),
    )
    expected = 1 / ((1 + kappa**2) * tail + kappa * density)
    assert abs(load("spherical-rs").eval("alpha_c", kappa=kappa, digits=40) - expected.evalf(50)) < 1e-39


def test_two_steps_reduce_to_one_when_two_levels_merge(replica):
    two, point = (
        replica('ansatz = "2rsb"').module(),
        {"alpha": 3, "kappa": 0.2, "m_o": 0.3, "theta": -0.4, "x": 0.5},
    )
    one = load("spherical-1rsb").module().free_energy(w=6, q0=0.6, **point)
    assert two.free_energy(w1=6, w2=6, q0=0.6, q1=0.85, **point) == approx(one, rel=1e-9)
    assert two.free_energy(w1=2, w2=6, q0=0.6, q1=0.6, **point) == approx(one, rel=1e-9)


def test_broken_ising_term_freezes_as_its_inner_conjugate_grows():
    """(3.33b) becomes the prior's part of (3.36a)."""
    m, q0, y, outer, inner = 0.7, 0.5, 1.2, *sympy.symbols("outer inner")
    term = listed_term(load("ising-1rsb").family.model, Phase(breaks=1), [outer, inner])
    value = evaluator(term, target="math")(
        {outer: y / m, inner: 10.0} | dict(zip(sympy.symbols("m q0 q1"), (m, q0, 1), strict=True))
    )[0]
    site = quad(lambda t: norm.pdf(t) * np.log(2 * np.cosh(y * t)), -10, 10)[0]
    assert m * value == approx((1 - q0) * y**2 / 2 - site, rel=1e-8)


def test_a_held_order_parameter_leaves_the_others_at_their_saddle_point():
    model, point = load("spherical-rs"), {"alpha": 4, "kappa": 0.2, "m_o": 0.5, "x": 0.3}
    best = minimize_scalar(lambda theta: model.module().free_energy(theta=theta, **point), bounds=(-3, 0))
    assert model.eval("theta", **point) == approx(best.x, abs=1e-4)
    assert model.eval("free_energy", **point) == approx(best.fun, rel=1e-9)


def test_steps_lead_from_the_cost_to_the_free_energy(cli):
    shown = cli("show", "spherical-1rsb", "free_energy", "--steps")
    assert shown.status == 0
    for part in ("Parisi matrix", "h_to = -sqrt(2)*sqrt(x)", "rests on a knot", "are eliminated", "f_prior"):
        assert part in shown.out
