from pathlib import Path

import numpy as np
import pytest

import derive

EXAMPLES = Path(__file__).parents[3] / "examples"
START = {"eta": 1, "T": [0.8, 1.3], "correlation": 0.2, "Q": [0.5, 0.3], "R": [0.2, 0.1], "overlap": 0.1}
MODELS = {
    "abp": {"beta": 3},
    "scm-biases": {"rho": [-0.4, 0.7], "eta_theta": 0.5},
    "gains.toml": {"gain": 1.5, "gamma": 0.8, "sigma": 1.2, "rho": 0.3},
    "leaky-relu.toml": {"leak": 0.3},
    "noise.toml": {"sigma": 1},
    "second-layer.toml": {"u": [1, -0.7], "eta_v": 2},
    "sign-teacher.toml": {},
    "weight-decay.toml": {"gamma": 0.1},
}


def deviation(model, inputs, repeats):
    """The largest distance of any column from the theory."""
    loaded = derive.load(EXAMPLES / model if model.endswith(".toml") else model)
    settings = {"until": 3, "points": 4, "target": "numpy", "tolerance": 1e-5, **START, **MODELS[model]}
    run = loaded.run(simulate=inputs, repeats=repeats, **settings)
    return max(
        np.abs(run[f"simulated_{name}"] - run[name]).max() for name in run if f"simulated_{name}" in run
    )


@pytest.mark.parametrize("model", MODELS)
def test_real_networks_follow_the_theory(model):
    assert deviation(model, 200, 60) < 0.025


def test_the_distance_falls_as_the_inputs_grow():
    assert deviation("scm-biases", 1600, 4) < deviation("scm-biases", 16, 4) / 4
