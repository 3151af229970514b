from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import derive
from derive import InputError, NoSolution
from derive.api.catalogue import model_path

load = cache(derive.load)
STEP = 'cost = "step(kappa - margin)"'


def with_cost(name, cost):
    return model_path(name).read_text(encoding="utf-8").replace(STEP, f'cost = "{cost}"')


def test_unbiased_tiling_is_uncoupled_and_has_the_known_capacity():
    model = load("coupled-tiling")
    assert model.eval("alpha_c") == approx(2 * 2.300498, abs=1e-6)
    assert model.eval("r", "z_hat", alpha=6) == {"r": 0, "z_hat": 0}
    assert model.eval("error_rate", alpha=4.6) == 0 < model.eval("error_rate", alpha=4.61)


@settings(max_examples=4)
@given(st.floats(0, 1), st.floats(-0.6, 0), st.floats(10, 50), st.sampled_from([0, 1, None]))
def test_without_coupling_the_pair_is_two_single_perceptrons(kappa, m_o, alpha, gamma):
    kappa, m_o = round(kappa, 2), round(m_o, 2)
    single, at = load("spherical-rs"), {"kappa": kappa, "m_o": m_o, "alpha": alpha}
    on, off = single.eval("error_on", "error_off", **at).values()
    if gamma is None:
        pair, plus, minus = load("coupled-tiling"), 1 - on - off, on + off
    else:
        pair, plus, minus = load("coupled-upstart"), off, (1 - m_o) / 2 - (1 - gamma) * on
        at["gamma"] = gamma
    seen = plus + minus
    alone = single.eval("free_energy", "error_on", kappa=kappa, alpha=alpha * seen, m_o=(plus - minus) / seen)
    found = pair.eval("free_energy", "error_on", r=0, z_hat=0, **at)
    assert list(found.values()) == approx([alone["free_energy"], seen * alone["error_on"]], rel=1e-8)


def test_with_symmetry_breaking_the_pair_is_a_network_of_two_units():
    at = {"kappa": 0.5, "m_o": -0.4}
    network = load("spherical-1rsb").eval("capacity.tiling", K=2, **at)
    assert load("coupled-tiling").eval("rsb.alpha_c", **at) == approx(2 * network, rel=1e-8)


def train(inputs, labels, kappa):
    """Unit weights, threshold and cost per weight, for the squared hinge."""

    def cost(parameters):
        length = np.linalg.norm(parameters[:-1])
        weights = parameters[:-1] / length
        shortfall = np.maximum(kappa - labels * (inputs @ weights - parameters[-1]), 0)
        pull = (shortfall * labels) @ inputs
        gradient = np.append((weights * (pull @ weights) - pull) / length, shortfall @ labels)
        return shortfall @ shortfall / len(weights), 2 * gradient / len(weights)

    hebb = labels @ inputs
    best = minimize(cost, np.append(hebb / np.linalg.norm(hebb), 0), jac=True, method="L-BFGS-B")
    return best.x[:-1] / np.linalg.norm(best.x[:-1]), best.x[-1], best.fun


def test_real_perceptrons_follow_the_full_theory_and_not_the_truncated_one(model_file):
    """With a convex cost the ground state can be found, and replica symmetry holds."""
    random, N, trials = np.random.default_rng(0), 400, []
    for _ in range(20):
        inputs = random.normal(size=(2 * N, N))
        targets = np.repeat([1, -1], [200, 600])
        first, threshold, _ = train(inputs, targets, 1)
        second, _, cost = train(inputs, np.sign(targets * (inputs @ first - threshold) - 1), 1)
        trials.append((first @ second, cost))
    mean, error = np.mean(trials, axis=0), np.std(trials, axis=0) / np.sqrt(len(trials))
    model = derive.load(model_file(with_cost("coupled-tiling", "relu(kappa - margin)^2")))
    full, truncated = (
        [model.eval(prefix + name, alpha=2, kappa=1, m_o=-0.5) for name in ("r", "free_energy")]
        for prefix in ("", "truncated.")
    )
    assert (abs(full - mean) < 3 * error).all() and (abs(truncated - mean) > 30 * error).all()


@pytest.mark.parametrize(
    ("name", "signs", "exponents", "errors"),
    [("tiling", (-1, 1), (-1.9, -0.95), (0.1, 0.05)), ("upstart", (1, -1), (-0.995, -0.96), (0.01, 0.05))],
)
def test_the_truncated_theory_has_the_power_laws_of_the_thesis(name, signs, exponents, errors):
    """(4.A.20) and (4.A.21)."""
    near, far = (
        np.array(
            [*load(f"coupled-{name}").eval("truncated.r", "truncated.z_hat", kappa=1, alpha=at).values()]
        )
        for at in (1e5, 1e6)
    )
    assert tuple(np.sign(far)) == signs
    assert (abs(np.log10(far / near) - exponents) < errors).all()


def test_the_solver_and_the_closed_forms_agree_where_the_units_are_nearly_opposite():
    model, at = load("coupled-upstart"), {"alpha": 20000, "m_o": 0.3}
    solved = model.eval("first.x", "first.theta", "x2", "theta2", "r", "z_hat", "free_energy", **at)
    *values, free_energy = solved.values()
    at |= dict(zip(("x", "theta", "x2", "theta2", "r", "z_hat"), values, strict=True))
    module = model.module()
    step = np.linalg.solve(module.jacobian(**at), module.saddle_point_equations(**at))
    assert at["r"] < -0.99 and abs(step / values).max() < 1e-7
    assert module.free_energy(**at) == approx(free_energy, rel=1e-9)


def test_far_above_capacity_unbiased_tiling_gains_by_breaking_the_symmetry_in_r():
    model = load("coupled-tiling")
    assert model.eval("r", alpha=100) < -0.5
    assert model.eval("free_energy", alpha=100) < model.eval("free_energy", alpha=100, r=0)


def test_a_changed_task_meets_its_definition_and_a_flipped_sign_does_not(model_file):
    text = """kind = "replica"
        parameters = ["c"]
        cost = "relu(kappa - margin)"
        threshold = false
        [second]
        share = "step(1 - field1)*step(target)"
        cost = "(1 + c*step(kappa - margin1))*relu(kappa - margin)" """
    model = derive.load(model_file(text))
    module = model.module()
    assert all(row.passed for row in model.family.check_definitions(module, 0))
    flipped = SimpleNamespace(**vars(module))
    flipped.free_energy = lambda z_hat, **rest: module.free_energy(z_hat=-z_hat, **rest)
    assert [row.subject for row in model.family.check_definitions(flipped, 0) if not row.passed] == [
        "free_energy"
    ]


def test_the_saturating_bias_inverts_the_capacity():
    model = load("coupled-upstart")
    alpha = model.eval("alpha_c", kappa=1, m_o=-0.7, gamma=0)
    assert model.eval("saturating_bias", kappa=1, alpha=alpha, gamma=0) == approx(0.3, rel=1e-8)


def test_a_regime_that_only_the_solver_finds_survives_an_assignment():
    series = load("coupled-tiling").expand("alpha_c", m_o=0, m_i=0, limit={"kappa": 0}, terms=1)
    assert float(series.expression) == approx(2 * 2.300498, abs=1e-6)


def test_singular_points_are_named(model_file):
    with pytest.raises(NoSolution, match="below its capacity"):
        load("coupled-tiling").eval("r", alpha=3)
    # Only errors pull on the first unit, and upstart II trains the second on all of them.
    with pytest.raises(NoSolution, match="parallel"):
        derive.load(model_file(with_cost("coupled-upstart", "relu(kappa - margin)^2"))).eval(
            "r", alpha=3, kappa=1
        )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (f'weights = "ising"\n[second]\n{STEP}', "spherical"),
        (f'ansatz = "1rsb"\n[second]\n{STEP}', '"rs" only'),
        ('[second]\ncost = "margin1*step(kappa - margin)"', "second.cost.*step or sign"),
        ('[second]\ncost = "step(margin1)"', "must depend on `margin`"),
        (f'[second]\n{STEP}\nlabel = "2*target"', "second.label"),
        (f'[second]\n{STEP}\nshare = "2"', "between 0 and 1"),
        (f'[second]\n{STEP}\nshare = "0"', "no pattern"),
        (f'parameters = ["c"]\n[second]\n{STEP}\ndefaults = {{c = -1}}', "second.defaults.c"),
    ],
)
def test_bad_files_are_refused(model_file, lines, message):
    with pytest.raises(InputError, match=message):
        derive.load(model_file(f'kind = "replica"\n{lines}')).eval("r", alpha=10)
