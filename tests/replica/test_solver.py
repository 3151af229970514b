"""The solver over its stated range, and the facts of the subject that its solutions must obey."""

from math import log, log10, pi
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad
from scipy.stats import norm
from sympy import Heaviside, Rational, Symbol

from derive import load
from derive.replica.cost import Cost
from derive.replica.envelope import envelope
from derive.replica.storage import Storage
from derive.replica.symbols import excess, kappa, margin

RS, RSB, ISING = load("spherical-rs"), load("spherical-1rsb"), load("ising-1rsb")


def storage(model, stability):
    return Storage(model.family.model, {Symbol("kappa"): stability})


@pytest.mark.parametrize("seed", range(20))
def test_every_solve_converges_and_less_freedom_makes_more_errors(seed):
    random = Random(seed)
    stability = random.choice([0, 10 ** random.uniform(-4, 0.7), random.uniform(0, 2)])
    minority = random.choice([1, 1 - 10 ** random.uniform(-6, 0), 10 ** random.uniform(-12, 0)])
    capacity = storage(RS, stability).capacity(minority)
    alpha = capacity * (1 + 10 ** random.uniform(-3, max(1, log10(1e8 / capacity))))
    rs, rsb, ising = (
        sum(storage(model, stability).errors(alpha, minority)[:2]) for model in (RS, RSB, ISING)
    )
    assert 0 < rs < rsb < ising < minority / 2


@pytest.mark.parametrize(
    ("stability", "minority", "excess"), [(8.11, 4.6e-7, 400), (7.0, 1e-9, 1e-3), (3.7, 1.0, 1.2e8)]
)
def test_large_stabilities_converge_too(stability, minority, excess):
    alpha = storage(RS, stability).capacity(minority) * (1 + excess)
    rs, rsb, ising = (sum(storage(each, stability).errors(alpha, minority)[:2]) for each in (RS, RSB, ISING))
    assert 0 < rs < rsb < ising < minority / 2


def test_of_two_symmetric_solutions_that_with_the_larger_free_energy_is_taken():
    """At this stability the overlap jumps up, long before the uncorrelated solution ends."""
    swept = RSB.sweep("q0", "error_rate", alpha="1e7:1e9:9:log", kappa=3.7, theta=0)
    assert swept["q0"][0] < 0.1 and swept["q0"][-1] > 0.8 and np.diff(swept["error_rate"]).min() > 0


@pytest.mark.parametrize(
    ("model", "stability", "minority", "loads"),
    [
        (RS, 0.1, 1e-6, (5e4, 1e8)),
        (RSB, 1.0, 1.0, (1.0, 4.0)),  # through α_p
        (RSB, 0.03, 1.0, (4.5e5, 9e5)),  # through the jump of q0
        (ISING, 2.2, 1.0, (10.0, 90.0)),  # the same
    ],
)
def test_a_warm_start_never_changes_the_result(model, stability, minority, loads):
    solver, alphas = storage(model, stability), np.geomspace(*loads, 9).tolist()
    cold = {alpha: solver.errors(alpha, minority)[:2] for alpha in alphas}
    near = None
    for alpha in alphas + alphas[::-1]:
        *errors, near = solver.errors(alpha, minority, near)
        assert errors == approx(cold[alpha], rel=1e-9, abs=0)


def test_the_free_energy_is_continuous_where_the_overlap_jumps():
    swept = ISING.sweep("q0", "free_energy - alpha/2", alpha="40:55:31", kappa=2.2)
    assert np.diff(swept["q0"]).min() < -0.3
    assert abs(np.diff(swept["free_energy - alpha/2"])).max() < 1e-4


@given(st.lists(st.floats(-2, 2), min_size=5, max_size=5), st.floats(0.01, 10), st.floats(-6, 6))
def test_envelope_holds_the_least_of_cost_plus_quadratic(numbers, x, field):
    a, b, c, d, knot = (Rational(round(8 * each), 8) for each in numbers)
    shifted = margin - kappa
    cost = Cost(
        Heaviside(-shifted) * (a + b * shifted - shifted**3 / 4)
        + Heaviside(shifted - knot) * (c + d * shifted),
        "",
    )
    pieces, grid = cost.pieces({}), np.linspace(-60, 60, 240_001)
    values = np.select(
        [grid <= piece.upper.at for piece in pieces], [piece(grid) + 0 * grid for piece in pieces]
    )
    segment = next(each for each in envelope(pieces, x) if field <= each.upper)
    inside = np.linspace(max(segment.first, -60), min(segment.last, 60), 240_001)
    found = (segment.piece(inside) + (inside - field) ** 2 / (2 * x)).min()
    assert found == approx((values + (grid - field) ** 2 / (2 * x)).min(), abs=1e-3 * (2 + 8 / x))
    assert segment.piece.exact.free_symbols <= {excess}


@pytest.mark.parametrize("point", [{"alpha": 3}, {"alpha": 2.5, "kappa": 0.3, "m_o": 0.4}])
def test_two_steps_give_an_error_a_little_above_one(model_file, point):
    two = load(model_file('kind = "replica"\nansatz = "2rsb"')).eval("error_rate", **point)
    assert 1 < two / RSB.eval("error_rate", **point) < 1.01


@pytest.mark.parametrize("model", [RS, RSB, ISING])
def test_stability_density_sums_to_one_and_holds_the_errors(model):
    point = {"alpha": 3, "kappa": 0.5, "m_o": 0.3, "m_i": 0.4}
    known = model.eval("error_rate", "peak_mass", "gap", **point)
    nodes, weights = np.polynomial.legendre.leggauss(24)

    def mass(lower, upper):
        margins = (lower + upper + (upper - lower) * nodes) / 2
        return (
            (upper - lower)
            / 2
            * weights
            @ model.sweep("stability_density", margin=margins, **point)["stability_density"]
        )

    assert mass(-7.5, 0.5 - known["gap"]) == approx(known["error_rate"], rel=1e-8)
    assert known["error_rate"] + known["peak_mass"] + mass(0.5, 8) == approx(1, rel=1e-8)


def test_below_capacity_the_overlap_solves_gardners_equation():
    q = RS.eval("q", alpha=1.2, kappa=0.1)

    def integrand(t):
        u = (0.1 + np.sqrt(q) * t) / np.sqrt(1 - q)
        return norm.pdf(t) * np.exp(2 * (norm.logpdf(u) - norm.logsf(u)))

    assert 1.2 * quad(integrand, -10, 10)[0] == approx(q / (1 - q), rel=1e-9)
    assert RS.eval("error_rate", "free_energy", alpha=2) == {"error_rate": 0, "free_energy": 0}


def test_each_of_few_patterns_halves_the_weights():
    assert load("ising-rs").eval("entropy", alpha=1e-5) == approx((1 - 1e-5) * log(2), abs=1e-9)


@pytest.mark.parametrize("model", [RS, RSB])
def test_a_low_temperature_approaches_zero_with_a_logarithmic_entropy(model):
    point = {"alpha": 3, "kappa": 0.2, "theta": 0}
    warm, cool, cold = (
        model.eval("entropy", "error_rate", temperature=each, **point) for each in (16e-6, 4e-6, 1e-6)
    )
    assert (4 * cold["error_rate"] - cool["error_rate"]) / 3 == approx(
        model.eval("error_rate", **point), rel=1e-4
    )
    rough, fine = ((a["entropy"] - b["entropy"]) / log(4) for a, b in ((warm, cool), (cool, cold)))
    assert 2 * fine - rough == approx(model.eval("entropy_slope", **point), rel=5e-4)  # corrections go as √T


def test_discrete_weights_are_frozen_below_the_temperature_one_over_v():
    frozen = ISING.eval("v", "free_energy", alpha=2)
    assert load("ising-rs").eval("entropy", alpha=2, temperature=1 / frozen["v"]) == approx(0, abs=1e-11)
    assert ISING.eval("free_energy", alpha=2, temperature=0.5 / frozen["v"]) == approx(frozen["free_energy"])
    assert ISING.eval("entropy", alpha=2, temperature=1.2 / frozen["v"]) > 0


def test_symmetric_ising_weights_act_as_the_sphere_at_a_larger_load():
    assert load("ising-rs").eval("error_rate", alpha=2, m_o=0.2) == approx(
        RS.eval("error_rate", alpha=pi, m_o=0.2)
    )


def test_input_bias_only_rescales_and_output_bias_only_mirrors():
    biased = RSB.eval("error_on", "theta", alpha=3, kappa=0.4, m_i=0.6, m_o=0.3)
    plain = RSB.eval("error_off", "theta", alpha=3, kappa=0.5, m_o=-0.3)
    assert (biased["error_on"], biased["theta"]) == approx((plain["error_off"], -0.8 * plain["theta"]))


def test_biased_inputs_stand_in_for_a_missing_threshold(model_file):
    bare = load(model_file('kind = "replica"\nthreshold = false'))
    assert bare.eval("alpha_c", m_o=0.5) == approx(2)
    assert bare.eval("alpha_c", m_o=0.5, m_i=0.3) == approx(2.4058705965)


def test_the_symmetric_branch_is_given_on_request_and_is_worse():
    point = {"alpha": 5, "kappa": 1}
    assert RSB.eval("theta", **point) > 1
    assert RSB.eval("error_rate", theta=0, **point) > RSB.eval("error_rate", **point)


def test_the_threshold_is_at_the_lowest_minimum(model_file):
    """The path from capacity ends on the maximum near theta = 1.7."""
    cost = "step(-margin) + step(kappa + 2 - margin) + relu(-3 - margin)"
    model, point = load(model_file(f'kind = "replica"\ncost = "{cost}"')), {"alpha": 27.8, "kappa": 1.21}
    held = model.sweep("free_energy", theta="0:3:16", **point)["free_energy"]
    assert model.eval("free_energy", **point) == approx(held.min())


def test_a_stable_convex_cost_keeps_its_symmetry(model_file):
    text = 'kind = "replica"\ncost = "relu(kappa - margin)"\nansatz = "1rsb"'
    model = load(model_file(text))
    limit = model.eval("alpha_AT", kappa=0.5)
    assert (
        model.eval("q0", alpha=0.9 * limit, kappa=0.5) == 1 > model.eval("q0", alpha=1.5 * limit, kappa=0.5)
    )


def test_a_negative_stability_lowers_the_broken_capacity():
    limit, broken, symmetric = (
        RS.eval("alpha_AT", kappa=-0.5),
        *(m.eval("alpha_c", kappa=-0.5) for m in (RSB, RS)),
    )
    assert limit < broken < symmetric
    assert RSB.eval("error_rate", alpha=0.999 * broken, kappa=-0.5) == 0
    assert 0 < RSB.eval("error_rate", alpha=1.001 * broken, kappa=-0.5) < 1e-4
