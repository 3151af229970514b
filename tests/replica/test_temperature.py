"""A finite temperature, against the extremum of the defining integrals, which are typed in here."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import root
from scipy.special import logsumexp, softmax

from derive import load

COST = 'kind = "replica"\ncost = "step(kappa - margin)/2 + relu(kappa - margin)^2"\n'
ALPHA, KAPPA, M_O, M_I, BETA = 3, 0.4, 0.3, 0.2, 4
POINT = {"alpha": ALPHA, "kappa": KAPPA, "m_o": M_O, "m_i": M_I, "temperature": 1 / BETA}
FIELDS = np.linspace(-7, 7, 351)
CHANCES = softmax(-(FIELDS**2) / 2)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(300)
#: A rule on each side of the step.
MARGINS, SIZES = KAPPA + 7 * np.concatenate([NODES - 1, NODES + 1]), 7 * np.tile(WEIGHTS, 2)


def patterns(q, norm, theta):
    """⟨∫Dt log ∫Dz exp(−βV)⟩ over the targets."""
    cost = (MARGINS < KAPPA) * (0.5 + (KAPPA - MARGINS) ** 2)
    outer, inner = (1 - M_I**2) * q, (1 - M_I**2) * (norm - q)
    total = 0
    for target in (1, -1):
        exponent = -((MARGINS + target * theta - np.sqrt(outer) * FIELDS[:, None]) ** 2) / (2 * inner)
        logarithm = logsumexp(exponent - BETA * cost, b=SIZES / np.sqrt(2 * np.pi * inner), axis=1)
        total += (1 + target * M_O) / 2 * CHANCES @ logarithm
    return total


def sphere(q, theta):
    return -(ALPHA * patterns(q, 1, theta) + np.log(1 - q) / 2 + q / (2 * (1 - q))) / BETA


def listed(q, theta, y, Q, Q_hat):
    values = np.array([-1, 0.5, 1.5])
    site = CHANCES @ logsumexp(y * FIELDS[:, None] * values - Q_hat * values**2 / 2, axis=1)
    return -(ALPHA * patterns(q, Q, theta) + site + Q_hat * Q / 2 - (Q - q) * y**2 / 2) / BETA


@pytest.mark.parametrize(
    ("weights", "free_energy", "names"),
    [('"spherical"', sphere, ("q", "theta")), ("[-1, 0.5, 1.5]", listed, ("q", "theta", "y", "Q", "Q_hat"))],
)
def test_own_cost_and_weights_agree_with_a_direct_extremum(model_file, weights, free_energy, names):
    model = load(model_file(f"{COST}weights = {weights}"))
    solved = np.array(list(model.eval(*names, **POINT).values()))

    def gradient(at):
        return [free_energy(*(at + step)) - free_energy(*(at - step)) for step in 1e-5 * np.eye(len(at))]

    direct = root(gradient, 1.02 * solved, options={"eps": 1e-9}).x
    assert solved == approx(direct, rel=1e-6)
    assert model.eval("free_energy", **POINT) == approx(free_energy(*direct), rel=1e-9)
