"""The reduced equations against the full solver, and their laws against the thesis."""

from pathlib import Path

import pytest
import sympy
from pytest import approx

from derive import load

EXAMPLES = Path(__file__).parents[2] / "examples"
SPHERE, ISING = (load(EXAMPLES / f"scaling-{name}.toml") for name in ("spherical", "ising"))
alpha, kappa = sympy.symbols("alpha kappa", positive=True)
L, log2, sqrt, exp, pi = sympy.log(alpha), sympy.log(2), sympy.sqrt, sympy.exp, sympy.pi


def mismatch(model, names, **point):
    return max(abs(model.eval(f"reduced.{name}", **point) / model.eval(name, **point) - 1) for name in names)


@pytest.mark.parametrize(
    ("model", "names", "point", "power"),
    [
        (SPHERE, ("x", "w", "q0"), {"theta": 0, "kappa": 0.5, "m_i": 0.3}, 0.5),
        (ISING, ("v", "y", "q0", "theta", "error_on"), {"kappa": 0.7, "m_o": 0.2}, 1),
    ],
)
def test_reduced_equations_close_in_on_the_full_solver_as_a_power_of_the_load(model, names, point, power):
    coarse, fine = (mismatch(model, names, alpha=load, **point) for load in (1e5, 1e7))
    assert fine < 2e-3 and 1 / 3 < fine / coarse * 100**power < 3


def test_reduced_transition_closes_in_on_the_full_one():
    coarse, fine = (mismatch(SPHERE, ["alpha_p"], kappa=each) for each in (0.02, 0.002))
    assert fine < coarse / 5 < 1e-3


@pytest.mark.parametrize(
    ("model", "quantity", "given", "terms", "law"),
    [
        (
            SPHERE,
            "x",
            {"theta": 0, "kappa": 1},
            1,
            9 * sqrt(exp(1)) / (4 * alpha * L ** sympy.Rational(3, 2)),
        ),
        (SPHERE, "w", {"theta": 0, "kappa": 0}, 1, 4 * sqrt(pi * alpha) * L ** sympy.Rational(9, 4) / 9),
        (SPHERE, "error_rate", {"theta": 0, "kappa": 0}, 2, (1 - 2 * sqrt(sqrt(L) / (pi * alpha))) / 2),
        (ISING, "y", {}, 1, log2 / (kappa * sqrt(alpha))),
        (ISING, "theta", {"kappa": 3}, 2, sqrt(2 * L) + 3),
        (ISING, "error_rate", {"kappa": 1, "m_o": -0.5}, 2, (1 - 2 * log2 / (alpha * sqrt(2 * L))) / 4),
        (ISING, "y", {"kappa": 1, "m_o": -0.6}, 1, 5 * log2 / (4 * sqrt(alpha))),
    ],
)
def test_law_is_that_of_the_thesis(model, quantity, given, terms, law):
    """(3.40) to (3.45)."""
    point = {"m_i": 0, "m_o": 0} | given
    found = model.expand(f"reduced.{quantity}", limit="alpha=oo", terms=terms, assume="kappa>0", **point)
    positive = found.expression.subs({sympy.Symbol(each.name): each for each in (alpha, kappa)})
    assert sympy.simplify(positive - law) == 0


def test_transition_load_has_a_root_of_a_logarithm():
    """(3.46b), with log α_p = 2 log(1/κ) at leading order."""
    found = SPHERE.expand("reduced.alpha_p", limit="kappa=0", terms=1, m_i=0).expression
    assert float(found.subs("kappa", exp(-8))) == approx(float(sqrt(16) * exp(16) / 2))


def test_the_law_is_approached_far_beyond_the_full_solver():
    ratios = [
        (1 - SPHERE.eval("reduced.q0", theta=0, alpha=f"1e{decades}")) * float(L.subs(alpha, 10**decades)) / 2
        for decades in (10, 100)
    ]
    assert 0.5 < ratios[0] < ratios[1] < 1


def test_the_ising_overlap_stays_finite_on_the_symmetric_branch(model_file):
    model = load(model_file('kind="replica"\nweights="ising"\nansatz="1rsb"\nscaling={v="1/sqrt(alpha)"}'))
    assert model.eval("reduced.q0", theta=0, kappa=0.1, alpha=1e9) == approx(0.51114, abs=5e-6)


@pytest.mark.parametrize(
    ("scaling", "words", "status", "cause"),
    [
        ('y = "1/alpha"', "", 2, "not one of the order parameters x, w, q0"),
        ('x = "2/alpha"', "", 2, "expected a power of alpha"),
        ('x = "alpha^99"', "", 2, "expected a power of alpha"),
        ('q0 = "1/alpha"', "theta=0", 1, "does not describe this solution"),
        ('x = "1/alpha"', "w=2", 2, "cannot be held"),
        ('x = "1/alpha"', "temperature=1", 2, "zero temperature"),
    ],
)
def test_a_scaling_that_does_not_fit_is_refused(cli, model_file, scaling, words, status, cause):
    path = model_file(f'kind = "replica"\nansatz = "1rsb"\n[scaling]\n{scaling}')
    outcome = cli("eval", path, "reduced.x", "alpha=1e6", "kappa=0.5", *words.split())
    assert outcome.status == status and cause in outcome.err


def test_symmetric_laws_need_no_scaling():
    """(3.42) and (3.46a)."""
    model = load("spherical-rs")
    error = model.expand("error_rate", limit="alpha=oo", terms=2, theta=0, kappa=0, m_i=0, m_o=0).expression
    assert float(error.subs("alpha", 8)) == approx(float(1 - sympy.cbrt(12 / (8 * pi))) / 2)
    load_p = model.expand("alpha_p", limit="kappa=0", terms=1, m_i=0).expression
    assert load_p == 8 * sqrt(2 * pi) / (9 * sympy.Symbol("kappa") ** 3)
