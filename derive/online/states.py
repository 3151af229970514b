"""Seeded states at which the generated module is checked."""

from random import Random
from typing import Any

import numpy as np

from derive.online.rule import Rule


def random_state(
    rule: Rule, seed: int, students: int, teachers: int, length: float = 1.0, spread: float | None = None
) -> dict[str, Any]:
    """Keywords for `rhs`, from random weights. With `spread`, each student is that far from a teacher."""
    generator, units = np.random.default_rng([seed, students, teachers]), students + teachers
    vectors = generator.normal(size=(units, 2 * units + 2))
    if spread is not None:
        vectors[:students] = vectors[students + np.arange(students) % teachers] + spread * vectors[:students]
    overlaps = length * vectors @ vectors.T / vectors.shape[1]
    state = {"Q": overlaps[:students, :students], "R": overlaps[:students, students:]}
    state |= {"T": overlaps[students:, students:], "eta": generator.uniform(0.5, 1.5)}
    for wanted, own, taught, rate, centre in (
        (rule.biases, "theta", "rho", "eta_theta", 0.0),
        (rule.second_layer, "v", "u", "eta_v", 0.5),
    ):
        if wanted:
            values = centre + generator.uniform(-1, 1, units)
            state |= {own: values[:students], taught: values[students:], rate: generator.uniform(0.5, 1.5)}
    chosen = rule.domains.sample(rule.parameters, Random(seed))
    return state | {symbol.name: float(value) for symbol, value in chosen.items()}


def check_states(rule: Rule, seed: int, singular_kernels: bool) -> list[dict[str, Any]]:
    """Generic states, small and large weights, biases far in the tails, and students near their teachers."""
    if singular_kernels:  # every pattern of indices occurs in these, and each kernel costs an integral
        return [random_state(rule, seed, *case) for case in ((2, 2), (3, 1, 0.5), (2, 1, 4.0))]
    states = [random_state(rule, seed, *sizes) for sizes in ((1, 1), (3, 2), (2, 3))]
    states += [random_state(rule, seed + 1, 2, 2, length) for length in (1e-4, 30.0)]
    states.append(random_state(rule, seed + 2, 2, 2, spread=1e-6))
    if rule.biases:
        states.append(states[1] | {"theta": np.array([7.0, -6.0, 0.3]), "rho": np.array([-8.0, 6.5])})
    return states
