import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from sympy import pi, simplify, sqrt, symbols

import derive

K, T, beta, eta = symbols("K T beta eta")


def test_the_truncated_plateau_is_that_of_saad_and_solla():
    assert derive.load("scm").show("truncated.Q", T=1) == 1 / (2 * K - 1)


def test_the_truncated_escape_rate_and_its_optimum_are_wests():
    model, point = derive.load("abp"), {K: 7, T: 0.6, beta: 1.7, eta: 0.3}
    escape = 2 / pi * eta * beta * T**2 / sqrt(K * (1 + T) - T) / sqrt(K * (1 + T) + beta * T) ** 3  # (6.9)
    assert float(model.show("truncated.lambda1").subs(point)) == approx(float(escape.subs(point)), rel=1e-13)
    assert simplify(model.show("truncated.beta_opt") - 2 * K * (1 + T) / T) == 0  # (6.10)


def symmetric_flow(model, units, eta, Q, C, T=1.5, **extra):
    """Integrates the general equations from R = S. Returns the final (R, Q, C) and the velocity function."""
    eye, module = np.eye(units), model.module()

    def velocity(R, S, Q, C):
        dQ, dR = module.rhs(Q=(Q - C) * eye + C, R=(R - S) * eye + S, T=T * eye, eta=eta, **extra)
        return np.array([dR[0, 0], dR[0, 1], dQ[0, 0], dQ[0, 1]])

    def flow(alpha, y):
        return velocity(y[0], y[0], y[1], y[1] if Q == C else y[2])[[0, 2, 3]]

    return solve_ivp(flow, (0, 1e5), [0.01, Q, C], method="LSODA", rtol=1e-10, atol=1e-12).y[:, -1], velocity


@pytest.mark.parametrize(("kind", "start"), [("symmetric", 0.0), ("collapsed", 0.3)])
def test_the_fixed_point_is_where_the_dynamics_settle(kind, start):
    model, given = derive.load("abp"), dict(K=3, T=1.5, eta=1.2, beta=1.4)
    (R, Q, C), velocity = symmetric_flow(model, 3, 1.2, 0.3, start, beta=1.4)
    assert [model.eval(f"{kind}.{p}", **given) for p in "RQC"] == approx([R, Q, C], rel=1e-7)
    here = np.array([R, R, Q, C])
    slopes = np.array([(velocity(*here + step) - velocity(*here - step)) / 2e-5 for step in 1e-5 * np.eye(4)])
    values = [model.eval(f"{kind}.lambda{n}", **given) for n in range(1, 5)]
    assert sorted(values) == approx(sorted(np.linalg.eigvals(slopes)), rel=1e-5)
    assert values[0] == approx(slopes[0, 0] - slopes[0, 1], rel=1e-5)


def test_the_best_rate_is_a_maximum_of_the_escape_rate():
    model, given = derive.load("scm"), dict(K=5, T=1)
    best, rate = model.eval("symmetric.eta_opt", "symmetric.lambda_opt", **given).values()
    below, at, above = (model.eval("symmetric.lambda1", **given, eta=best * f) for f in (0.9999, 1, 1.0001))
    assert at == approx(rate, rel=1e-12) and below < at > above and below == approx(above, rel=1e-10)


def test_escape_ends_at_the_largest_rate():
    model, given = derive.load("scm"), dict(K=5, T=1)
    largest = model.eval("symmetric.eta_max", **given)
    assert model.eval("symmetric.lambda1", **given, eta=0.999 * largest) > 0
    try:
        beyond = model.eval("symmetric.lambda1", **given, eta=1.001 * largest)
    except derive.NoSolution:
        beyond = -np.inf
    assert beyond < 0


def test_there_is_no_plateau_at_a_rate_that_diverges(cli):
    outcome = cli("eval", "scm", "symmetric.Q", "K=5", "T=1", "eta=20")
    assert (outcome.status, outcome.out) == (1, "")


@pytest.mark.parametrize(("K", "T"), [(3, 10), (10**6, 1), (5, 100)])
def test_the_plateau_is_found_far_from_the_usual_values(K, T):
    model, given = derive.load("abp"), dict(K=K, T=T, beta=2)
    eta = model.eval("symmetric.eta_opt", **given)
    state = {p: model.eval(f"symmetric.{p}", **given, eta=eta) for p in "RQC"}
    velocities = model.eval("reduced.dR", "reduced.dQ", "reduced.dC", **given, **state, S="R", eta=eta)
    assert state["Q"] > state["C"] and list(velocities.values()) == approx([0, 0, 0], abs=1e-12)
    assert eta < model.eval("symmetric.eta_max", **given)


def test_the_largest_rate_is_the_fold_where_that_comes_first():
    """Here λ₁ changes sign only on the far side of the fold, at η = 2.55."""
    model, given = derive.load("abp"), dict(K=5, T=0.316, beta=12)
    largest = model.eval("symmetric.eta_max", **given)
    (_, Q, _), _ = symmetric_flow(model, 5, 0.99 * largest, 0.1, 0.0, T=0.316, beta=12)
    assert model.eval("symmetric.lambda1", **given, eta=0.99 * largest) > 0
    assert Q < 1 < symmetric_flow(model, 5, 1.01 * largest, 0.1, 0.0, T=0.316, beta=12)[0][1]


def test_the_largest_rate_may_be_where_the_lengths_diverge():
    model, given = derive.load("scm"), dict(K=5, T=100)
    largest = model.eval("symmetric.eta_max", **given)
    assert model.eval("symmetric.Q", **given, eta=0.999 * largest) > 1e4
    with pytest.raises(derive.NoSolution):
        model.eval("symmetric.Q", **given, eta=1.001 * largest)


def test_strong_decay_merges_the_students(model_file):
    model = derive.load(model_file('kind = "online"\nactivation = "erf(x/sqrt(2))"\nweight_decay = 0.003'))
    assert model.eval("collapsed.lambda2", K=3, T=1, eta=1) < 0
    with pytest.raises(derive.NoSolution, match="the students merge"):
        model.eval("symmetric.Q", K=3, T=1, eta=1)


def test_at_the_critical_length_the_fastest_plateau_has_the_truncated_overlap():
    model = derive.load("scm")
    length = model.eval("symmetric.T_crit", K=5)
    found = model.eval("symmetric.C", "truncated.C", K=5, T=length, eta="symmetric.eta_opt")
    assert found["symmetric.C"] == pytest.approx(found["truncated.C"], rel=1e-8)


def test_a_plateau_of_long_vectors_is_found_at_the_rate_that_the_optimiser_reached():
    model, point = derive.load("abp"), {"K": 1000, "T": 1, "beta": "symmetric.beta_opt"}
    found = model.eval("symmetric.lambda1", eta="symmetric.eta_opt", **point)
    assert found == pytest.approx(model.eval("symmetric.lambda_opt", **point), rel=1e-9)
