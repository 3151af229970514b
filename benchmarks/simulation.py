"""How far real networks are from the theory, as their inputs grow: `python -m benchmarks.simulation`."""

from pathlib import Path

import numpy as np

import derive

EXAMPLES = Path(__file__).parents[1] / "examples"
INPUTS = (16, 128, 1024)
RUN = {"until": 2, "points": 5, "repeats": 16, "tolerance": 1e-4, "target": "numpy"}
START = {"eta": 0.5, "T": [0.8, 1.3], "correlation": 0.2, "Q": [0.5, 0.3], "R": [0.2, 0.1], "overlap": 0.1}
VALUES = {"gain": 1.5, "gamma": 0.3, "sigma": 1.2, "leak": 0.3, "rho": [-0.4, 0.7], "u": [1, -0.7]}


def distance(model: derive.Model, inputs: int) -> float:
    """The root mean square over the order parameters and the times after the start."""
    values = {name: value for name, value in VALUES.items() if name in model.parameters}
    run = model.run(simulate=inputs, **RUN, **START, **values)
    names = [name for name in run if f"simulated_{name}" in run and name != "generalization_error"]
    return float(np.sqrt(np.mean([(run[f"simulated_{name}"] - run[name])[1:] ** 2 for name in names])))


if __name__ == "__main__":
    print("| Example |", " | ".join(f"N = {inputs}" for inputs in INPUTS), "|")
    print("|---" * (1 + len(INPUTS)) + "|")
    for model in map(derive.load, sorted(EXAMPLES.glob("*.toml"))):
        if "dQ" in model.quantities:
            print(
                f"| {model.name} |", " | ".join(f"{distance(model, n):.4f}" for n in INPUTS), "|", flush=True
            )
