"""The general and the reduced equations, against quadrature of the update rule."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import erf

import derive

EXAMPLES = Path(__file__).parents[2] / "examples"
CLOSED = ["mismatched", "relu", "sign-teacher", "second-layer", "noise", "weight-decay", "gains"]


def example(name):
    return derive.load(EXAMPLES / f"{name}.toml")


@pytest.mark.parametrize("name", [*CLOSED, "leaky-relu", "gelu", "tanh", "softplus"])
def test_the_module_agrees_with_quadrature_of_the_rule(name):
    model = example(name)
    rows = model.family.check_definitions(model.module(), seed=1)
    assert rows and all(row.passed for row in rows), rows


def test_a_flipped_sign_fails_the_check_against_the_definition():
    model = derive.load("scm")
    module = model.module()

    def flipped(**state):
        return module.rhs(**state)[0], -module.rhs(**state)[1]

    broken = SimpleNamespace(rhs=flipped, generalization_error=module.generalization_error)
    assert [row.subject for row in model.family.check_definitions(broken, seed=1) if not row.passed] == ["dR"]


def test_a_changed_rule_agrees_with_quadrature_written_by_hand(model_file):
    text = """
        kind = "online"
        activation = "erf(x) + x^2/4"
        teacher_activation = "sin(x)"
        update = "(target - output/2)*(1 + x)"
        scale = "2/K"
        biases = true
        input_variance = 0.5
        noise_variance = 0.3
        weight_decay = 0.1
    """
    Q, R, T, theta, rho, eta = 0.7, 0.3, 1.1, 0.2, -0.4, 0.9
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weight = np.outer(weights, weights) / (2 * np.pi)
    x, y = np.tensordot(np.linalg.cholesky(0.5 * np.array([[Q, R], [R, T]])), np.meshgrid(nodes, nodes), 1)
    z = x - theta
    delta = (2 * np.sin(y - rho) - (erf(z) + z**2 / 4)) * (1 + z)
    square = delta**2 + 0.3 * (1 + z) ** 2
    expected = [
        np.sum(weight * (2 * eta * delta * x + 0.5 * eta**2 * square)) - 0.2 * Q,
        np.sum(weight * eta * delta * y) - 0.1 * R,
        -0.6 * np.sum(weight * delta),
    ]
    module = derive.load(model_file(text)).module()
    computed = module.rhs(Q=[[Q]], R=[[R]], T=[[T]], theta=[theta], rho=[rho], eta=eta, eta_theta=0.6)
    assert [part.item() for part in computed] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", ["scm-biases", "relu", "second-layer", "weight-decay"])
def test_counting_patterns_gives_the_general_equations_at_a_symmetric_state(name):
    model = derive.load(name) if name == "scm-biases" else example(name)
    K, scalars = 4, dict(Q=0.8, C=0.1, R=0.45, S=0.07, T=1.2, eta=0.9)
    extra = dict(theta=0.3, rho=-0.2, eta_theta=0.7, v=0.8, u=1.3, eta_v=0.4, gamma=0.05)
    extra = {key: value for key, value in extra.items() if key in model.parameters}
    eye = np.eye(K)
    arrays = dict(Q=0.7 * eye + 0.1, R=0.38 * eye + 0.07, T=1.2 * eye, eta=0.9)
    arrays |= {
        key: np.full(K, value) if key in ("theta", "rho", "v", "u") else value for key, value in extra.items()
    }
    dQ, dR, *rest = model.module().rhs(**arrays)
    expected = {"dQ": dQ[0, 0], "dC": dQ[0, 1], "dR": dR[0, 0], "dS": dR[0, 1]}
    expected |= {
        f"d{key}": part[0] for key, part in zip([k for k in ("theta", "v") if k in extra], rest, strict=True)
    }
    for key, value in expected.items():
        assert model.eval(f"reduced.{key}", K=K, **scalars, **extra) == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize("name", ["relu", "tanh"])
def test_a_student_that_equals_its_teacher_stays_there(name):
    T = np.array([[1.3, 0.4], [0.4, 0.7]])
    dQ, dR = example(name).module().rhs(Q=T, R=T, T=T, eta=1.0)
    assert np.abs([dQ, dR]).max() < 1e-7


def test_four_nested_integrals_with_kinks_are_refused(model_file):
    model = derive.load(model_file('kind = "online"\nactivation = "x/(1 + abs(x))"'))
    with pytest.raises(derive.DeriveError, match="kink and no closed averages"):
        model.module()
