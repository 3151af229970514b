from functools import wraps
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sympy import expand, symbols

import derive
from derive import InputError, NoSolution
from derive.numeric.modules import load_module

EXAMPLES = Path(__file__).parents[2] / "examples"
MEDIAN = """
kind = "moments"
parameters = ["eta", "b"]
inputs = { x = "Normal(b, 1)" }
update = { w = "eta*sign(x - w)" }
"""
alpha, sigma, mu1, mu2 = symbols("alpha sigma mu1 mu2")


def expression(model, name):
    return derive.load(model).form(name, {}).expression


def test_goerick_10_12_and_13_come_out_of_the_file():
    own, other = 1 - 2 * sigma**2 + 3 * sigma**4, (1 - sigma**2) ** 2
    published = {
        "langevin.mean.w1": mu1 - alpha * (mu1 + mu2),
        "mean.w1": mu1 - alpha * (mu1 * own + mu2 * other),
        "mean.w2": mu2 - alpha * (mu1 * other + mu2 * own),
    }
    for name, formula in published.items():
        assert expand(expression("goerick", name) - formula) == 0


def test_langevin_has_a_neutral_line_of_fixed_points_where_the_exact_mean_has_only_the_origin():
    assert expression("goerick", "langevin.fixed.w1") == -mu2
    assert expression("goerick", "mean.fixed.w1") == 0
    assert derive.load("goerick").eval("langevin.radius", alpha=0.1) == 1


def test_largest_stable_rates():
    rates = derive.load("goerick").eval("mean.alpha_max", "covariance.alpha_max", sigma=1.2)
    assert list(rates.values()) == approx([0.44107268878, 0.02677959939], abs=5e-12)


@given(st.floats(0.2, 3), st.sampled_from(["mean", "covariance"]))
def test_the_radius_passes_one_at_the_largest_rate(deviation, moment):
    model = derive.load("goerick")
    rate = model.eval(f"{moment}.alpha_max", sigma=deviation)
    below, above = (model.eval(f"{moment}.radius", sigma=deviation, alpha=rate * f) for f in (0.999, 1.001))
    assert below < 1 < above


def test_lms_has_its_textbook_misadjustment_and_bounds():
    model, at = derive.load(EXAMPLES / "lms.toml"), {"sigma": 2, "b": -3, "nu": 0.5}
    assert model.eval("mean.fixed.w", eta=0.1, **at) == -3
    assert model.eval("covariance.fixed.w.w", eta=0.1, **at) == approx(0.1 * 0.25 / (2 - 3 * 0.1 * 4))
    assert model.eval("covariance.eta_max", **at) == approx(2 / (3 * 4))
    with pytest.raises(NoSolution, match="diverge"):
        model.eval("covariance.fixed.w.w", eta=0.2, **at)


def test_many_weights_are_solved_in_numbers(model_file):
    """For white Gaussian inputs in N dimensions, LMS is stable below 2/(N + 2)."""
    error = " - ".join(["Y", *(f"w{i}*x{i}" for i in range(4))])
    text = 'kind = "moments"\nparameters = ["eta"]\n[inputs]\n'
    text += "".join(f'x{i} = "Normal(0, 1)"\n' for i in range(4)) + 'Y = "x0 + Normal(0, 1)"\n[update]\n'
    model = derive.load(model_file(text + "".join(f'w{i} = "eta*x{i}*({error})"\n' for i in range(4))))
    assert model.eval("covariance.eta_max") == approx(2 / 6, rel=1e-11)
    assert model.eval("covariance.fixed.w1.w1", eta=0.1) == approx(0.1 / (2 - 0.6), rel=1e-12)


@pytest.mark.parametrize(
    ("model", "values", "tolerance"),
    [
        ("goerick", {"alpha": 0.02, "sigma": 0.8, "w1": 1, "w2": -0.3, "C11": 0.2}, 0.05),
        (EXAMPLES / "oja.toml", {"eta": 0.005, "sigma": 2, "w1": 0.5, "w2": 0.5}, 0.1),
        (MEDIAN, {"eta": 0.03, "b": 1, "w": 0}, 0.05),
    ],
    ids=["exact", "Gaussian closure", "second-order closure"],
)
def test_the_maps_follow_an_ensemble_of_real_weights(model, values, tolerance, model_file):
    run = derive.load(model_file(model) if model == MEDIAN else model).run(
        until=60, simulate=40_000, **values
    )
    for group, bound in (("mean", 0.01), ("covariance", tolerance)):
        for name, column in run.trajectory.groups[group].items():
            assert np.abs(run[f"simulated_{name}"] - column).max() < bound * np.abs(column).max()


def test_a_nonlinear_rule_states_its_closure_and_finds_the_principal_component():
    model = derive.load(EXAMPLES / "oja.toml")
    assert "Gaussian closure" in model.quantity("mean.w1").definition
    assert model.eval("mean.fixed.w1", eta=1e-6, sigma=2, w1=-0.2, w2=0.7) == approx(-1, abs=1e-5)
    assert model.eval("mean.eta_max", sigma=2, w1=0.2, w2=0.7) == approx(1 / 4)


def test_the_simulated_vector_field_is_the_exact_one_and_not_langevins():
    run = derive.load("goerick").run(alpha=0.01, sigma=1.2, until=1, simulate=20_000)
    simulated, langevin, exact = (np.array(field[2:]) for field in run.trajectory.fields.values())
    assert (
        np.abs(simulated - exact).max() < 0.1 * np.abs(exact).max() < np.abs(simulated - langevin).max() / 5
    )


def test_diverging_second_moments_are_reported(cli):
    outcome = cli("run", "goerick", "alpha=0.1", "sigma=1.2", "--until", 20)
    assert outcome.status == 1 and "covariance diverges" in outcome.err
    assert len(outcome.out.splitlines()) == 22


@pytest.mark.parametrize(
    "model", ["goerick", EXAMPLES / "oja.toml", MEDIAN], ids=["goerick", "oja", "median"]
)
def test_the_module_agrees_with_its_definitions_and_the_check_can_fail(model, model_file, monkeypatch):
    family = derive.load(model_file(model) if model == MEDIAN else model).family
    module = load_module(family)
    assert all(row.passed for row in family.check_definitions(module, 0))
    drift = module.drift
    monkeypatch.setattr(module, "drift", wraps(drift)(lambda **point: -drift(**point)))
    assert [row.subject for row in family.check_definitions(module, 0) if not row.passed] == ["drift"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Normal(b, 1)", "Normal(b)", "takes 2 arguments"),
        ("Normal(b, 1)", "Normal(b, -1)", "negative"),
        ("Normal(b, 1)", "b", "random inputs"),
        ("x - w", "x - z", "update.w: unknown name 'z'"),
        ("update = { w", "update = { x", "taken"),
        ('"b"]', '"b", "mu_w"]', "taken by a moment"),
        ("update =", "updates =", "Did you mean 'update'"),
    ],
)
def test_a_bad_file_names_its_fault(model_file, old, new, message):
    with pytest.raises(InputError, match=message):
        derive.load(model_file(MEDIAN.replace(old, new)))
