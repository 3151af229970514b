import csv
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import derive
from derive import InputError
from derive.constructive import units
from derive.constructive.algorithms import ALGORITHMS

load = cache(derive.load)


@pytest.mark.parametrize(
    ("algorithm", "K", "kappa", "known"),
    [
        ("tiling", 1, 0, 2),
        ("tiling", 2, 0, 2.300498),
        ("tiling", 5, 0, 2.990262),
        ("tiling", 5, 0.5, 1.047013),
        ("upstart2a", 3, 0, 2.258017),
        ("upstart2b", 5, 0, 2.465946),
        ("upstart3b", 3, 0, 2.258017),
        ("upstart3a", 5, 0, 2.551113),
        ("upstart3a", 5, 0.5, 0.954491),
    ],
)
def test_known_capacities(algorithm, K, kappa, known):
    assert load("spherical-rs").eval(f"capacity.{algorithm}", K=K, kappa=kappa) == approx(known, abs=5e-7)


def test_the_local_exponent_is_that_of_the_thesis():
    names = [
        f"{kind}.tiling{suffix}" for kind in ("exponent", "bias_exponent") for suffix in ("", ".extrapolated")
    ]
    found = load("spherical-rs").eval(*names, K=1000)
    assert list(found.values()) == approx([1.174, 1.167, 1.079, 1.070], abs=0.001)


def test_interpolation_changes_nothing_that_matters(monkeypatch):
    at = {"K": 60, "kappa": 0.2, "m_o": 0.3}
    interpolated = derive.load("spherical-rs").eval("capacity.upstart3b", **at)
    monkeypatch.setattr(units, "CROWDED", np.inf)
    direct = derive.load("spherical-rs").eval("capacity.upstart3b", **at)
    assert interpolated != direct and interpolated == approx(direct, rel=1e-7)


def test_replica_symmetry_breaking_and_binary_weights_each_lower_the_capacity():
    rs, broken, ising = (
        load(name).eval("capacity.tiling", K=3) for name in ("spherical-rs", "spherical-1rsb", "ising-1rsb")
    )
    assert rs > broken > 2 > ising > 0.5


def test_the_sign_of_the_bias_is_immaterial_but_the_criterion_is_not():
    model = load("spherical-rs")
    a, mirrored = (model.eval("capacity.upstart2a", K=9, m_o=bias) for bias in (0.3, -0.3))
    assert a == mirrored != approx(model.eval("capacity.upstart2b", K=9, m_o=0.3), rel=1e-4)


def test_the_trace_ends_with_a_unit_at_gardners_capacity(cli):
    """Gardner's capacity with a threshold, at κ = 0: 1/α = min over θ of ⟨∫ Dt (t ± θ)² above ∓θ⟩."""
    rows = list(csv.DictReader(cli("construct", "spherical-rs", "tiling", "K=5").out.splitlines()))
    share = float(rows[-1]["minority"]) / 2

    def moment(a):
        return (1 + a * a) * norm.cdf(a) + a * norm.pdf(a)

    least = minimize_scalar(lambda t: share * moment(t) + (1 - share) * moment(-t)).fun
    assert [float(row["load"]) for row in rows] == approx([1 / least] * 5, rel=1e-8)
    assert share == float(rows[-2]["error"]) and float(rows[-1]["error"]) == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_little_more_than_the_capacity_needs_more_units(algorithm):
    model, at = load("spherical-rs"), {"kappa": 0.3, "m_o": 0.2}
    alpha = 6 * model.eval(f"capacity.{algorithm}", K=6, **at)
    below, above = (model.construct(algorithm, alpha=alpha * f, **at) for f in (0.9999, 1.0001))
    assert len(below["unit"]) == 6 < len(above["unit"])
    assert (np.diff(above["error"]) < 0).all()


@pytest.mark.parametrize(("algorithm", "slack"), [("upstart2a", 0), ("upstart3a", 1)])
def test_upstart_meets_the_bounds_of_appendix_4c(algorithm, slack):
    """(4.C.1) is exact for upstart II, and is the lower bound in (4.C.3) for upstart III."""
    model, K = load("spherical-rs"), 15
    capacity, bias = model.eval(f"capacity.{algorithm}", f"last_bias.{algorithm}", K=K).values()
    last = model.eval("alpha_c", m_o=1 - bias) / K
    assert last * (2 - bias) - 1e-8 < capacity < last * (2 - bias + slack * bias) + 1e-8


def test_the_saturating_bias_inverts_the_capacity():
    assert load("spherical-rs").eval("saturating_bias", alpha=2.4058705965) == approx(0.5, rel=1e-8)


@pytest.mark.parametrize(
    ("algorithm", "K", "others"), [("upstart3a", 2, "K=1 and K=3"), ("upstart2a", 6, "K=5 and K=7")]
)
def test_a_size_that_cannot_be_built_names_those_that_can(cli, algorithm, K, others):
    outcome = cli("eval", "spherical-rs", f"capacity.{algorithm}", f"K={K}")
    assert outcome.status == 2 and others in outcome.err


def test_other_costs_and_held_order_parameters_are_refused(model_file):
    smooth = model_file('kind = "replica"\ncost = "(kappa - margin)*step(kappa - margin)"')
    with pytest.raises(InputError, match="step"):
        derive.load(smooth).eval("capacity.tiling", K=2)
    with pytest.raises(InputError, match="Leave out theta"):
        load("spherical-rs").eval("capacity.tiling", K=2, theta=0)
    with pytest.raises(InputError, match="limit"):
        load("spherical-rs").eval("capacity.tiling", K=10**9)
